//! From `.loc` directives to lines that the user wrote.

use crate::SourceLine;
use cuda_ptx::__private::Location;
use std::collections::HashMap;

/// The build gives this prefix to the names of the toolkit's headers.
const TOOLKIT: &str = "<cuda>/";

#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    /// The innermost line of the user's that the code was inlined into.
    pub line: Option<u32>,
    /// Whether the code is part of CUB.
    pub is_cub: bool,
}

pub(super) struct Lines<'m> {
    files: HashMap<u32, &'m str>,
    indices: HashMap<(u32, u32), u32>,
    pub lines: Vec<SourceLine>,
}

impl<'m> Lines<'m> {
    pub fn new(files: &'m [(u32, String)]) -> Self {
        let files = files.iter().map(|(number, name)| (*number, name.as_str())).collect();
        Lines { files, indices: HashMap::new(), lines: Vec::new() }
    }

    /// The place of each directive of a function.
    pub fn resolve(&mut self, locations: &[Location]) -> Vec<Place> {
        let mut latest: HashMap<[u32; 3], Place> = HashMap::new();
        let mut previous = Place::default();
        let resolve = |location: &Location| {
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
        locations.iter().map(resolve).collect()
    }

    fn place(&mut self, [file, line, _]: [u32; 3], caller: Place) -> Place {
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
