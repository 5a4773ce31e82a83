//! Guesses the Rust items that a call would have defined, if it had compiled.
//!
//! The macro emits a placeholder for each, so that rustc does not follow the call's own error with
//! one for every use of a kernel. The guess comes from the tokens of the CUDA source, and from how
//! the crate's Rust code uses those names.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use crate::call::Call;
use crate::scan;
use crate::source::{File, Unit};

/// The names that a call may have defined.
#[derive(Debug, Default)]
pub struct LikelyItems {
    /// A name too many does no harm, so the guess errs on that side.
    pub names: BTreeMap<String, Guess>,
    /// False if some of the source could not be read, so that any name may be missing.
    pub complete: bool,
}

/// What a name may stand for. It can be several of these.
#[derive(Debug, Default)]
pub struct Guess {
    /// The source declares a namespace of this name.
    pub is_namespace: bool,
    /// The source declares an enum of this name.
    pub is_enum: bool,
    /// The `types` option declares a set of this name.
    pub is_trait: bool,
    /// Rust code may call it.
    pub is_callable: bool,
    /// Rust code has `name::KERNEL`, or another item of a launcher's or a variable's module.
    pub is_module: bool,
    /// Rust code also has a mutable variable of this name.
    pub is_bound: bool,
    /// How many arguments Rust code calls it with.
    pub arguments: usize,
    /// How many arguments Rust code calls `name::to` with.
    pub to_arguments: usize,
    /// How many types Rust code gives it in `name::<...>`.
    pub type_arguments: usize,
    /// Rust code gives `name::kernel` an argument.
    pub has_variant: bool,
    /// The type's fields or enumerators, if Rust code has an `impl` for it.
    pub members: Option<Vec<String>>,
}

impl LikelyItems {
    /// The guess for `call` in the crate in `manifest`. `unit` has those of its files that could be
    /// read.
    pub fn of(call: &Call, unit: &Unit, manifest: &Path) -> LikelyItems {
        let rust = scan::files_around(call, manifest);
        let wanted = call.request.files.len() + usize::from(call.request.inline.is_some());
        let complete =
            unit.sources >= wanted.max(1) && unit.has_every_header() && call.errors.is_empty();
        let mut likely = LikelyItems { names: BTreeMap::new(), complete };
        unit.files.iter().for_each(|file| likely.declared_in(file));
        let instances = call.request.instances.iter().map(|(name, _)| name.as_str());
        let operations = call.request.operations.iter().flat_map(|it| it.path.rsplit("::").next());
        let instances =
            instances.chain(operations).chain(call.unread_names.iter().map(String::as_str));
        let launched = rust.iter().filter(|_| !complete).flat_map(launched_in);
        let values = call.request.defines.iter().map(|(_, value)| value.as_str());
        let named = values.filter(|it| {
            it.starts_with(char::is_alphabetic)
                && it.chars().all(|c| c.is_alphanumeric() || c == '_')
        });
        for name in instances.chain(launched).chain(named).chain(pasted(call, unit, &rust)) {
            likely.guess(name).is_callable = true;
        }
        for set in &call.request.sets {
            likely.guess(&set.name).is_trait = true;
        }
        for export in &call.request.exports {
            // A namespace or a struct in front of the name is among the source's own guesses.
            for name in [export.rsplit("::").next().unwrap_or_default(), &export.replace("::", "_")]
            {
                likely.guess(name).is_callable = true;
            }
        }
        for name in instances_of_source(&likely, unit, &rust) {
            likely.guess(name).is_callable = true;
        }
        rust.iter().for_each(|file| likely.used_in(file, unit));
        likely
    }

    fn guess(&mut self, name: &str) -> &mut Guess {
        self.names.entry(name.to_owned()).or_default()
    }

    /// Adds the names that a CUDA file seems to declare outside functions and types.
    fn declared_in(&mut self, file: &File) {
        for (at, outermost) in file.at_namespace_scope().into_iter().enumerate() {
            let [earlier, before, word, after, later] =
                [-2, -1, 0, 1, 2].map(|step| file.spelling(at.wrapping_add_signed(step)));
            let in_path = (after, later) == (":", ":") || (earlier, before) == (":", ":");
            // Each earlier part of `a::b::c` is three tokens back.
            let head = (0..at).rev().step_by(3).find(|&it| file.spelling(it) != ":");
            let is_namespace = (after == "{" || in_path)
                && head.is_some_and(|it| {
                    file.spelling(it) == "namespace" && file.spelling(it.wrapping_sub(1)) != "using"
                });
            // The argument of a macro may be a name too, unlike a parameter after its type.
            let is_argument = matches!(before, "(" | ",") && matches!(after, "," | ")");
            let declared = (is_argument || matches!(after, "(" | "{" | "[" | "=" | ";" | ":"))
                && !in_path
                && earlier != "using";
            // A brace that was left open must not hide the kernels after it.
            let wanted =
                (outermost && (declared || is_namespace)) || (before, after) == ("void", "(");
            let in_macro = file.tokens()[at].in_directive && before != "void";
            if wanted && file.is_word(at) && !in_macro {
                let guess = self.guess(word);
                guess.is_namespace |= is_namespace;
                guess.is_enum |= before == "enum" || earlier == "enum";
                guess.is_callable |= after == "(" || is_argument || guess.is_enum;
            }
        }
    }

    /// Notes how a Rust file uses the names that are known.
    fn used_in(&mut self, rust: &File, unit: &Unit) {
        for at in 0..rust.tokens().len() {
            let (before, word) = (rust.spelling(at.wrapping_sub(1)), rust.spelling(at));
            let Some(guess) = self.names.get_mut(word) else { continue };
            guess.is_module |= names_a_static(rust, at);
            guess.is_bound |=
                matches!(before, "mut" | "ref") && rust.spelling(at.wrapping_sub(2)) != "&";
            let count = |inside: &[usize]| {
                inside.iter().rev().skip(1).filter(|&&it| rust.spelling(it) == ",").count() + 1
            };
            let member = if rust.spelling(at + 1) == ":" { rust.spelling(at + 3) } else { "" };
            let (is_kernel, is_to) = (member == "kernel", member == "to");
            let (types, open) = turbofish(rust, if is_kernel || is_to { at + 3 } else { at });
            if !types.is_empty() {
                guess.type_arguments = count(&types);
            }
            if is_kernel {
                guess.has_variant = rust.spelling(open + 1) != ")";
            } else if is_to {
                guess.to_arguments = count(&directly_inside(rust, open));
            } else if rust.spelling(open) == "(" && !matches!(before, "void" | "." | "fn") {
                guess.arguments = count(&directly_inside(rust, open));
            }
            if before == "impl" && rust.spelling(at + 1) == "{" {
                guess.members = members(unit, word);
            }
        }
    }
}

/// Whether the token `at` is followed by an item of a launcher's or a variable's module.
fn names_a_static(rust: &File, at: usize) -> bool {
    rust.spelling(at + 1) == ":"
        && matches!(
            rust.spelling(at + 3),
            "KERNEL" | "GLOBAL" | "Variant" | "VARIANTS" | "kernel" | "to"
        )
}

/// The tokens in a `::<...>` after the token `at`, and the token that follows them.
fn turbofish(rust: &File, at: usize) -> (Vec<usize>, usize) {
    if [1, 2, 3].map(|step| rust.spelling(at + step)) != [":", ":", "<"] {
        return (Vec::new(), at + 1);
    }
    let inside: Vec<usize> = (at + 4..rust.tokens().len())
        .take_while(|&it| !matches!(rust.spelling(it), ">" | "("))
        .collect();
    let next = at + 5 + inside.len();
    (inside, next)
}

/// The words of the Rust code that could name an instance of one of the source's templates.
fn instances_of_source<'a>(likely: &LikelyItems, unit: &Unit, rust: &'a [File]) -> Vec<&'a str> {
    let is_template = |name: &str| {
        likely.names.contains_key(name)
            && unit.occurrences(name).any(|(file, at)| {
                let file = &unit.files[file];
                file.spelling(file.statement(at).start) == "template"
            })
    };
    let is_instance = |word: &&str| word.match_indices('_').any(|(at, _)| is_template(&word[..at]));
    let words = rust.iter().flat_map(File::spellings);
    words.collect::<HashSet<_>>().into_iter().filter(is_instance).collect()
}

/// The words that Rust code uses as it would a kernel or a variable.
fn launched_in(rust: &File) -> impl Iterator<Item = &str> {
    let is_launched = |&at: &usize| {
        let mut first =
            (at + 2..at + 8).take_while(|&it| !matches!(rust.spelling(it), "(" | "," | ")"));
        let is_call = rust.spelling(at + 1) == "("
            && !matches!(rust.spelling(at.wrapping_sub(1)), "." | "fn");
        names_a_static(rust, at)
            || (is_call && first.any(|it| matches!(rust.spelling(it), "launch" | "threads")))
    };
    (0..rust.tokens().len())
        .filter(|&at| rust.is_word(at))
        .filter(is_launched)
        .map(|at| rust.spelling(at))
}

/// The words of the Rust code that the preprocessor's `##` could make from words of the CUDA
/// source.
fn pasted<'a>(call: &Call, unit: &Unit, rust: &'a [File]) -> Vec<&'a str> {
    if !unit.mentions("##") {
        return Vec::new();
    }
    let values = call.request.defines.iter().map(|(_, value)| value.as_str());
    let pieces: HashSet<&str> = unit.files.iter().flat_map(File::spellings).chain(values).collect();
    let is_pasted = |word: &&str| {
        // For each prefix of the word, by its length, the fewest pieces that make it.
        let mut fewest = HashMap::from([(0, 0)]);
        for end in 1..=word.len() {
            let fits = |(&start, &count): (&usize, &usize)| {
                pieces.contains(word.get(start..end)?).then_some(count + 1)
            };
            let count = fewest.iter().filter_map(fits).min();
            fewest.extend(count.map(|count| (end, count)));
        }
        // Any short word can be made of one-letter variables.
        fewest.get(&word.len()).is_some_and(|&count| count > 1 && word.len() > count)
    };
    let is_name = |word: &&str| word.starts_with(|c: char| c.is_ascii_alphabetic());
    let all: HashSet<&str> = rust.iter().flat_map(File::spellings).filter(is_name).collect();
    all.into_iter().filter(is_pasted).collect()
}

/// The fields or the enumerators of the type `name`.
fn members(unit: &Unit, name: &str) -> Option<Vec<String>> {
    unit.occurrences(name).find_map(|(file, at)| {
        let file = &unit.files[file];
        let open = file.statement(at).end - 1;
        let defines = matches!(file.spelling(at.wrapping_sub(1)), "struct" | "class" | "enum")
            && file.spelling(open) == "{";
        let is_member = |&it: &usize| {
            file.is_word(it) && matches!(file.spelling(it + 1), ";" | "," | "[" | "=" | "}")
        };
        let names = || directly_inside(file, open).into_iter().filter(is_member);
        defines.then(|| names().map(|it| file.spelling(it).to_owned()).collect())
    })
}

/// The tokens between the bracket at `open` and its partner, without the insides of further
/// brackets.
fn directly_inside(file: &File, open: usize) -> Vec<usize> {
    let (mut depth, mut inside) = (1, Vec::new());
    for at in open + 1..file.tokens().len() {
        depth -= usize::from(matches!(file.spelling(at), ")" | "]" | "}"));
        match depth {
            0 => break,
            1 => inside.push(at),
            _ => {}
        }
        depth += usize::from(matches!(file.spelling(at), "(" | "[" | "{"));
    }
    inside
}
