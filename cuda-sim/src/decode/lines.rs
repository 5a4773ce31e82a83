//! Maps `.loc` directives to lines that the user wrote.
//!
//! Code from the toolkit's headers is attributed to the user's line that it was inlined into.

use crate::error::SourceLine;
use cuda_ptx::__private::{Location, Position, SourceFile};
use std::collections::HashMap;

/// The build gives this prefix to the names of the toolkit's headers.
const TOOLKIT: &str = "<cuda>/";

/// Where an instruction comes from.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    /// The innermost line that the user wrote, as an index into [`Lines::lines`].
    pub line: Option<u32>,
    /// Whether the code is part of CUB.
    pub is_cub: bool,
}

pub(super) struct Lines<'m> {
    files: HashMap<u32, &'m str>,
    /// The index in `lines` of each file number and line.
    indices: HashMap<(u32, u32), u32>,
    pub lines: Vec<SourceLine>,
}

impl<'m> Lines<'m> {
    pub fn new(files: &'m [SourceFile]) -> Self {
        let files = files.iter().map(|file| (file.number, file.name.as_str())).collect();
        Lines { files, indices: HashMap::new(), lines: Vec::new() }
    }

    /// The place of each of a function's directives.
    pub fn resolve<'l>(&mut self, locations: impl Iterator<Item = &'l Location<'l>>) -> Vec<Place> {
        let mut latest: HashMap<Position, Place> = HashMap::new();
        let mut previous = Place::default();
        let resolve = |location: &Location<'_>| {
            let caller = location.inlined_at.map(|call| match latest.get(&call) {
                Some(place) => *place,
                None => self.place(call, Place::default()),
            });
            // Line 0 marks code that the optimiser made from several lines.
            let fallback = caller.or((location.position[1] == 0).then_some(previous));
            previous = self.place(location.position, fallback.unwrap_or_default());
            latest.insert(location.position, previous);
            previous
        };
        locations.map(resolve).collect()
    }

    fn place(&mut self, [file, line, _]: Position, caller: Place) -> Place {
        let name = self.files.get(&file).copied().unwrap_or(TOOLKIT);
        if name.starts_with(TOOLKIT) || line == 0 {
            return Place { is_cub: caller.is_cub || name.contains("/cub/"), ..caller };
        }
        let index = self.indices.entry((file, line)).or_insert_with(|| {
            self.lines.push(SourceLine { file: name.to_owned(), line });
            self.lines.len() as u32 - 1
        });
        Place { line: Some(*index), is_cub: name.contains("/cub/") }
    }
}
