//! Keeps a prepared module's positions right when its source moves or is reformatted.
//!
//! A stored position is an offset in a file's normalised text, which such edits do not change. On
//! reading, each becomes a position in today's file again, so that doc comments and the simulator's
//! reports follow the kernel.

use std::collections::HashMap;

use super::entry::LineTable;
use super::v1::NormalizedText;
use crate::compiler::paths;
use crate::diagnostic::Place;
use crate::module::Module;
use crate::source::Unit;

/// Makes each place an offset in one of the `texts`, and lists the lines that the PTX refers to.
pub(super) fn detach(
    mut module: Module,
    unit: &Unit,
    texts: &[NormalizedText],
) -> (Module, Vec<LineTable>) {
    for item in module.interface.items_mut() {
        if let Place::Text { file, range } = &mut item.place {
            let tokens = &texts[*file].tokens;
            let token = tokens.get(tokens.partition_point(|it| it.range.end <= range.start));
            let offset = token.map_or(0, |it| it.offset);
            *range = offset..offset;
        }
    }
    let files = unit.files.iter().zip(texts);
    let tables =
        files.map(|(file, text)| LineTable { label: file.label.clone(), lines: text.lines() });
    (module, tables.collect())
}

/// The reverse of [`detach`], for the files of `unit` as they are now.
pub(super) fn attach(
    mut module: Module,
    tables: &[LineTable],
    unit: &Unit,
    texts: &[NormalizedText],
) -> Module {
    for item in module.interface.items_mut() {
        if let Place::Text { file, ref range } = item.place {
            let token = texts.get(file).and_then(|text| text.token_at(range.start));
            item.place =
                token.map_or(Place::Call, |it| Place::Text { file, range: it.range.clone() });
        }
    }
    let mut moves = HashMap::new();
    for ((old, file), text) in tables.iter().zip(&unit.files).zip(texts) {
        let now = |&(offset, line): &(usize, usize)| Some((line, text.token_at(offset)?.line));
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
