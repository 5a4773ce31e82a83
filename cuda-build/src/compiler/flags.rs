//! Sorts a call's `flags`, `define` and `include` options by where each takes effect.
//!
//! `-D`, `-U` and `-I` become source text and include folders, and are never passed to a compiler.
//! That way this crate finds each header itself, so the cache key covers it, and no path or macro
//! reaches the shell through which nvcc starts its tools.

use crate::diagnostic::{Diagnostic, Setting};
use crate::request::Request;

/// Flags that take the next word as their value, unless they have one after `=`.
const WITH_VALUE: &str = "-I --include-path -isystem --system-include -D --define-macro -U \
    --undefine-macro -include --pre-include -Xptxas --ptxas-options -Xcompiler --compiler-options \
    -Xcudafe -std --std -maxrregcount --maxrregcount -diag-suppress --diag-suppress -ccbin \
    --compiler-bindir";

/// Flags that change what kind of output is built. Only the macro decides that.
const RESERVED: &str = "-o --output-file -c --compile -E --preprocess -ptx --ptx -cubin --cubin \
    -fatbin --fatbin -dc --device-c -rdc --relocatable-device-code -dlto --dlink-time-opt -optf \
    --options-file -run --run -pch --pch --create-pch --use-pch";

/// Flags that the `arch` option replaces.
const ARCH: &str = "-arch --gpu-architecture -code --gpu-code -gencode --generate-code";

/// Flags of nvcc that NVRTC does not get: it does the same by default, or has no host compiler.
const IMPLIED: &str = "-O -O1 -O2 -O3 --optimize --expt-relaxed-constexpr -expt-relaxed-constexpr \
    --expt-extended-lambda --extended-lambda -extended-lambda -Xcompiler --compiler-options -ccbin \
    --compiler-bindir";

pub(super) fn among(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|it| it == name)
}

/// A request's flags, definitions and include folders, each with the option that it comes from.
#[derive(Debug, Default)]
pub(crate) struct Flags {
    /// The include folders, in the order in which they are searched.
    pub(crate) folders: Vec<(String, Setting)>,
    /// Preprocessor lines that go in front of everything.
    pub(crate) directives: Vec<(String, Setting)>,
    /// The flags that the compiler gets, each as one word: `-name` or `-name=value`.
    pub(crate) passed: Vec<(String, Setting)>,
}

/// Whether `text` passes unchanged through the shell with which nvcc starts its tools.
pub(super) fn is_plain(text: &str) -> bool {
    text.chars()
        .all(|c| c.is_alphanumeric() || "-_=+,./:@".contains(c) || (cfg!(windows) && c == '\\'))
}

impl Flags {
    /// Whether the user asks for device code with debug information.
    pub(super) fn has_debug(&self) -> bool {
        self.passed.iter().any(|(word, _)| matches!(&**word, "-G" | "--device-debug"))
    }

    /// Sorts the options of `request`, with one error for each flag that is refused.
    pub(crate) fn from_request(request: &Request) -> Result<Flags, Vec<Diagnostic>> {
        let mut flags = Flags::default();
        for (index, folder) in request.includes.iter().enumerate() {
            flags.folders.push((folder.clone(), Setting::Include(index)));
        }
        for (index, (name, value)) in request.defines.iter().enumerate() {
            flags.directives.push((format!("#define {name} {value}"), Setting::Define(index)));
        }
        let mut words = request.flags.iter().enumerate().flat_map(|(index, flag)| {
            let flag = flag.trim();
            // A path or a macro's value may have spaces in it. Elsewhere, spaces separate flags.
            let whole = !flag.starts_with('-')
                || ["-I", "-D", "--include-path="].iter().any(|it| flag.starts_with(it));
            let words: Vec<&str> =
                if whole { vec![flag] } else { flag.split_whitespace().collect() };
            words.into_iter().filter(|it| !it.is_empty()).map(move |it| (it, Setting::Flag(index)))
        });
        let mut errors = Vec::new();
        while let Some((word, setting)) = words.next() {
            let (name, value) = match word.split_at_checked(2) {
                Some((name @ ("-I" | "-D" | "-U"), value)) if !value.is_empty() => {
                    (name, Some(value.trim()))
                }
                _ => word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value))),
            };
            let value = value.or_else(|| Some(among(WITH_VALUE, name).then(|| words.next())??.0));
            errors.extend(flags.add(name, value, setting).err());
        }
        if errors.is_empty() { Ok(flags) } else { Err(errors) }
    }

    fn add(&mut self, name: &str, value: Option<&str>, setting: Setting) -> Result<(), Diagnostic> {
        let refuse = |why: &str, help: &str| {
            Err(Diagnostic::new(setting, format!("`{name}` {why}")).help(help))
        };
        let word = value.map_or_else(|| name.to_owned(), |value| format!("{name}={value}"));
        match (name, value) {
            _ if word.contains(['\n', '\r']) || word.ends_with('\\') || word.contains("/*") => {
                return refuse(
                    "would run on into the source",
                    "keep it to one line, with no comment",
                );
            }
            _ if among(ARCH, name) => {
                return refuse("cannot be a flag", "name architectures with `#![arch(sm_80..)]`");
            }
            ("-include" | "--pre-include", _) => {
                return refuse(
                    "cannot be a flag",
                    "name the header in a `#![file(...)]` in front of the source",
                );
            }
            _ if among(RESERVED, name) => {
                return refuse("changes what is built, which the macro decides", "remove it");
            }
            (_, None) if among(WITH_VALUE, name) => {
                return refuse("has no value", "write one after it");
            }
            ("-I" | "--include-path" | "-isystem" | "--system-include", Some(folder)) => {
                self.folders.push((folder.to_owned(), setting));
            }
            ("-D" | "--define-macro", Some(definition)) => {
                let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
                self.directives.push((format!("#define {name} {value}"), setting));
            }
            ("-U" | "--undefine-macro", Some(name)) => {
                self.directives.push((format!("#undef {name}"), setting))
            }
            _ if !name.starts_with('-') => {
                return refuse(
                    "is not a flag",
                    "a flag starts with `-`; a source goes in `#![file(...)]`",
                );
            }
            _ if !is_plain(&word) => {
                return refuse(
                    "has characters that a shell would act on",
                    "use letters, digits and `-_=+,./:@`",
                );
            }
            _ => self.passed.push((word, setting)),
        }
        Ok(())
    }

    /// Whether the flag `word` is passed to NVRTC as well as to nvcc.
    pub(super) fn suits_nvrtc(word: &str) -> bool {
        !among(IMPLIED, word.split('=').next().unwrap_or(word))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sort(flags: &[&str]) -> Result<Flags, Vec<Diagnostic>> {
        Flags::from_request(&Request {
            flags: flags.iter().map(|&it| it.to_owned()).collect(),
            ..Request::default()
        })
    }

    #[test]
    fn preprocessor_flags_never_reach_a_command() {
        let flags =
            sort(&["-DA=$(b) c", "-I", "my $dir", "-U B", "-Xptxas -v --use_fast_math"]).unwrap();
        let texts =
            |list: &[(String, Setting)]| list.iter().map(|it| it.0.clone()).collect::<Vec<_>>();
        assert_eq!(texts(&flags.directives), ["#define A $(b) c", "#undef B"]);
        assert_eq!(texts(&flags.folders), ["my $dir"]);
        assert_eq!(texts(&flags.passed), ["-Xptxas=-v", "--use_fast_math"]);
    }

    #[test]
    fn flags_that_would_break_the_build_are_refused() {
        for flag in
            ["-arch=sm_80", "-rdc=true", "-Xptxas=`id`", "-DA=1\n#error", "a.cu", "-I", "-DA=/*"]
        {
            assert_eq!(sort(&[flag]).unwrap_err().len(), 1, "{flag}");
        }
    }
}
