//! Frees a module from where its source stood, and ties it to where that stands now. So doc comments
//! and the simulator's reports follow a kernel that has moved.

use std::collections::HashMap;

use super::identity::Identity;
use crate::compiler::paths;
use crate::diagnostic::Place;
use crate::module::Module;
use crate::source::Unit;

/// What a module's PTX calls a file and its lines.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Numbering {
    pub(super) label: String,
    /// An offset in the file's bare text, and the line that starts there.
    pub(super) lines: Vec<(usize, usize)>,
}

/// Makes each place an offset in the bare text.
pub(super) fn detach(
    mut module: Module,
    unit: &Unit,
    identity: &Identity,
) -> (Module, Vec<Numbering>) {
    for item in module.interface.items_mut() {
        if let Place::Text { file, range } = &mut item.place {
            let token = unit.files[*file].tokens_in(range.clone()).start;
            let offset = identity.texts[*file].tokens.get(token).map_or(0, |(offset, _)| *offset);
            *range = offset..offset;
        }
    }
    let files = unit.files.iter().zip(&identity.texts);
    let numbering =
        files.map(|(file, text)| Numbering { label: file.label.clone(), lines: text.lines() });
    (module, numbering.collect())
}

pub(super) fn attach(
    mut module: Module,
    files: &[Numbering],
    unit: &Unit,
    identity: &Identity,
) -> Module {
    for item in module.interface.items_mut() {
        if let Place::Text { file, range } = &item.place {
            let token = identity.texts.get(*file).map(|text| text.token_at(range.start));
            item.place = token.map_or(Place::Call, |token| unit.place(*file, token));
        }
    }
    let mut moves = HashMap::new();
    for ((old, file), text) in files.iter().zip(&unit.files).zip(&identity.texts) {
        let now = |&(offset, line): &(usize, usize)| {
            Some((line, text.tokens.get(text.token_at(offset))?.1))
        };
        let lines: HashMap<usize, usize> = old.lines.iter().rev().filter_map(now).collect();
        if old.label != file.label || lines.iter().any(|(old, new)| old != new) {
            moves.insert(old.label.as_str(), Move { label: &file.label, lines });
        }
    }
    for image in module.images.iter_mut().filter(|_| !moves.is_empty()) {
        image.ptx = renumber(&image.ptx, &moves);
    }
    module
}

struct Move<'a> {
    label: &'a str,
    lines: HashMap<usize, usize>,
}

/// Rewrites `.file 1 "label"` and `.loc 1 line column`, which may go on with `inlined_at 1 line column`.
fn renumber(ptx: &str, moves: &HashMap<&str, Move<'_>>) -> String {
    let by_number: HashMap<String, &Move<'_>> = paths::files(ptx)
        .filter_map(|(number, label)| Some((number.to_string(), moves.get(label)?)))
        .collect();
    let mut out = String::with_capacity(ptx.len());
    for line in ptx.split_inclusive('\n') {
        if !line.starts_with("\t.loc\t") && !line.starts_with("\t.file\t") {
            out.push_str(line);
            continue;
        }
        let mut words: Vec<String> = line.split_whitespace().map(str::to_owned).collect();
        for at in 2..words.len() {
            let Some(moved) = by_number.get(&words[at - 1]) else { continue };
            if words[at - 2] == ".file" {
                words.splice(at.., [format!("\"{}\"", moved.label)]);
                break;
            } else if matches!(&*words[at - 2], ".loc" | "inlined_at")
                && let Some(new) = words[at].parse().ok().and_then(|old| moved.lines.get(&old))
            {
                words[at] = new.to_string();
            }
        }
        if words[0] == ".file" && !words.get(1).is_some_and(|it| by_number.contains_key(it)) {
            out.push_str(line);
        } else {
            out.extend(["\t", &words[0], "\t", &words[1..].join(" "), "\n"]);
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_moved_file_is_renumbered() {
        let ptx = |line: u32, label: &str| {
            format!(
                "a\n\t.loc\t1 {line} 4\n\t.loc\t2 4 1, function_name $s, inlined_at 1 {line} 9\n\
                 \t.file\t1 \"{label}\"\n\t.file\t2 \"b  c.h\"\n"
            )
        };
        let moves = HashMap::from([("a a.rs", Move { label: "new.rs", lines: [(4, 40)].into() })]);
        assert_eq!(renumber(&ptx(4, "a a.rs"), &moves), ptx(40, "new.rs"));
    }
}
