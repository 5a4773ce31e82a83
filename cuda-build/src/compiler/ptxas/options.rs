//! The options of ptxas that a call's flags stand for.
//!
//! The PTX of a checked kernel must reach the GPU as it was checked. So `-Xptxas` passes on only the
//! options listed here, which tune the code or report on it. Others add input (`--options-file`),
//! replace what the PTX declares (`--override-directive-values`) or leave code out (`--entry`).

use crate::compiler::flags::{Flags, among};
use crate::diagnostic::{Diagnostic, Setting};

/// Options of the compilers and of ptxas that ask for line information, or for debug information.
const WANT_LINES: &str = "-lineinfo --generate-line-info -G -g --device-debug";

/// Options of the compilers that ptxas gets as they are.
const SHARED: &str = "-maxrregcount --maxrregcount -fmad --fmad -Ofc --Ofast-compile \
    -device-stack-protector --device-stack-protector -split-compile --split-compile -w \
    --disable-warnings";

/// The options of ptxas that are allowed and take no value.
const SWITCHES: &str = "-O0 -O1 -O2 -O3 -v --verbose -w --disable-warnings -Werror \
    --warning-as-error -warn-spills --warn-on-spills -warn-lmem-usage --warn-on-local-memory-usage \
    -warn-double-usage --warn-on-double-precision-use -disable-optimizer-consts \
    --disable-optimizer-constants -no-bb-merge --dont-merge-basicblocks -ret-end --return-at-end \
    -opt-fp-atomics --optimize-float-atomics -annotate --compiler-annotations";

/// The options of ptxas that are allowed and take a value.
const WITH_VALUE: &str = "-O --opt-level -Ofc --Ofast-compile -maxrregcount --maxrregcount \
    -func-maxrregcount --device-function-maxrregcount -regUsageLevel --register-usage-level \
    -minnctapersm --minnctapersm -fmad --fmad -dlcm --def-load-cache -dscm --def-store-cache -flcm \
    --force-load-cache -fscm --force-store-cache -allow-expensive-optimizations \
    --allow-expensive-optimizations -device-stack-protector --device-stack-protector \
    -split-compile --split-compile";

/// The options for ptxas, each as one word, so that none can be taken for a file.
pub(super) fn options(flags: &Flags, mut line_info: bool) -> Result<Vec<String>, Diagnostic> {
    let mut words = flags
        .passed
        .iter()
        .flat_map(|(flag, setting)| for_ptxas(flag).into_iter().map(move |word| (word, *setting)));
    let mut options = vec!["--generate-line-info".to_owned()];
    while let Some((word, setting)) = words.next() {
        let (name, value) = word.split_once('=').map_or((word, None), |it| (it.0, Some(it.1)));
        let option = if among(WANT_LINES, word) {
            line_info = true;
            continue;
        } else if among(SWITCHES, word) || name.trim_start_matches('-').starts_with("suppress-") {
            word.to_owned()
        } else if among(WITH_VALUE, name) {
            let value = value.or_else(|| Some(words.next()?.0)).filter(|it| !it.is_empty());
            format!("{name}={}", value.ok_or_else(|| without_value(name, setting))?)
        } else {
            let message = format!("ptxas cannot get `{word}` for a checked kernel");
            return Err(Diagnostic::new(setting, message)
                .note("only options that are known to leave the checks as they are can be used")
                .help("remove it, or move the kernels that need it to a call without `checked`"));
        };
        if !options.contains(&option) {
            options.push(option);
        }
    }
    // ptxas keeps whatever lines the PTX has, asked or not. The option that removes them is
    // documented to work only together with the one that asks for them.
    options.extend((!line_info).then(|| "--suppress-debug-info".to_owned()));
    Ok(options)
}

/// The words that nvcc hands to ptxas for `flag`. Most flags, such as `--use_fast_math`, have had
/// all their effect on the PTX.
fn for_ptxas(flag: &str) -> Vec<&str> {
    let (name, value) = flag.split_once('=').unwrap_or((flag, ""));
    match name {
        "-Xptxas" | "--ptxas-options" => value.split(',').filter(|it| !it.is_empty()).collect(),
        "-res-usage" | "--resource-usage" => vec!["-v"],
        "-Werror" | "--Werror" if value.split(',').any(|it| it == "all-warnings") => {
            vec!["-Werror"]
        }
        // To nvcc, `-g` is about host code.
        "-g" => Vec::new(),
        _ if among(WANT_LINES, flag) || among(SHARED, name) => vec![flag],
        _ => Vec::new(),
    }
}

fn without_value(name: &str, setting: Setting) -> Diagnostic {
    Diagnostic::new(setting, format!("the option `{name}` of ptxas has no value"))
        .help(format!("write `-Xptxas={name}=` and then the value"))
}
