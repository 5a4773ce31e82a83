//! Says what in a call goes into its identity, and so into the name of its prepared file.
//!
//! Formats 1 and 2 have the same identity, so preparing a crate again replaces its files in place.

use std::collections::BTreeSet;

use super::v1::{Identity, NormalizedText, Options, SourceFile};
use crate::compiler::flags::without_folders;
use crate::diagnostic::Place;
use crate::request::{
    Argument, CompilerKind, GenericRequest, OperationRequest, Request, SetRequest,
};
use crate::source::{File, Origin, Unit};

/// The normalised text of each file of `unit`, from the file `first` on.
pub(super) fn normalize(request: &Request, unit: &Unit, first: usize) -> Vec<NormalizedText> {
    let is_tokens = request.inline.as_ref().is_some_and(|inline| inline.bare);
    let normalize = |file: &File| {
        let from_tokens = is_tokens && matches!(file.origin, Origin::Inline);
        NormalizedText::of(&file.text, file.first_line, from_tokens)
    };
    unit.files[first..].iter().map(normalize).collect()
}

/// The tokens of `text`, however they were spaced.
fn words(text: &str) -> String {
    let normalized = NormalizedText::of(text, 1, false);
    let tokens = normalized.tokens.iter().map(|it| &text[it.range.clone()]);
    tokens.collect::<Vec<_>>().join(" ")
}

/// The words for a template with its arguments, of which the first starts with `key`.
fn template(key: &str, GenericRequest { path, arguments }: &GenericRequest) -> Vec<String> {
    let arguments = arguments.iter().map(|argument| match argument {
        Argument::Fixed(text) => format!("\0fixed={}", words(text)),
        Argument::Type { name, set } => format!("\0type={name}:{set}"),
        Argument::Values { names, rows } => {
            format!("\0values={}:{}", names.join(","), words(&rows.concat().join(",")))
        }
    });
    [format!("\0{key}={path}")].into_iter().chain(arguments).collect()
}

pub(super) fn identify(request: &Request, unit: &Unit, texts: &[NormalizedText]) -> Identity {
    // This names every field, so that a new option cannot be forgotten. `v1::Options` is frozen, so a
    // call that uses a new option appends a word to a copy of `flags`, such as "\0max_registers=32".
    // No flag of a user's has a NUL, and every call without the option keeps its name.
    let Request {
        defines,
        instances,
        flags,
        compiler,
        archs,
        closed,
        checked,
        sets,
        generics,
        operations,
        exports,
        // These count through the unit's files.
        files: _,
        inline: _,
        includes: _,
        ungrouped: _,
        values,
    } = request;
    let mut flags: Vec<String> = if flags.iter().any(|it| it.variables().next().is_some()) {
        // A folder that comes from a variable has another path on each machine.
        without_folders(request).iter().map(|word| format!("\0flag={word}")).collect()
    } else {
        flags.iter().map(|flag| flag.expand(values)).collect()
    };
    flags.extend(checked.all.then(|| "\0checked".to_owned()));
    // The order of the list makes no difference to the code.
    let listed: BTreeSet<&String> = checked.paths.iter().collect();
    flags.extend(listed.iter().map(|path| format!("\0checked={path}")));
    for SetRequest { name, members } in sets {
        flags.push(format!("\0types={name}"));
        flags.extend(members.iter().map(|member| format!("\0member={}", words(member))));
    }
    flags.extend(generics.iter().flat_map(|it| template("generic", it)));
    for OperationRequest { kind, path, functions } in operations {
        flags.push(format!("\0{}={path}", kind.name()));
        flags.extend(functions.iter().flat_map(|(_, it)| template("function", it)));
    }
    flags.extend(exports.iter().map(|name| format!("\0export={}", words(name))));
    let compiler = match compiler {
        None => 0,
        Some(CompilerKind::Nvrtc) => 1,
        Some(CompilerKind::Nvcc) => 2,
    };
    let archs = archs.iter().map(ToString::to_string).collect();
    let options = Options {
        defines,
        instances,
        flags: &flags,
        compiler,
        archs,
        closed: *closed,
        sources: unit.sources,
    };
    let files = unit.files.iter().zip(texts).map(|(file, text)| SourceFile {
        text,
        includes: file.includes.iter().map(|(_, header)| *header).collect(),
        is_computed: matches!(file.origin, Origin::Named(Place::Call)),
    });
    Identity::of(&options, &files.collect::<Vec<_>>(), &unit.computed)
}
