//! Keeps a prepared module's positions right when its source moves or is reformatted.
//!
//! A stored position is an offset in a file's normalised text, which such edits do not change. On
//! reading, each becomes a position in today's file again, so that doc comments, failed checks and
//! the simulator's reports follow the kernel.

use std::collections::HashMap;

use cuda_ptx::__private::text::{Renumbering, renumber};

use super::entry::LineTable;
use super::v1::NormalizedText;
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
            moves.insert(old.label.as_str(), Renumbering { name: &file.label, lines });
        }
    }
    for image in module.images.iter_mut().filter(|_| !moves.is_empty()) {
        image.ptx = renumber(&image.ptx, &moves);
        for (label, number) in image.checks.iter_mut().flat_map(|it| &mut it.lines) {
            let Some(Renumbering { name, lines }) = moves.get(label.as_str()) else { continue };
            let moved = lines.get(&(*number as usize)).and_then(|&it| it.try_into().ok());
            (*label, *number) = ((*name).to_owned(), moved.unwrap_or(*number));
        }
    }
    module
}
