//! Decides what each texture or surface instruction has to check.
//!
//! | What | Is checked |
//! |---|---|
//! | The handle | Unless it can only be one parameter. The instruction then reads that parameter anew. |
//! | The image's number of dimensions | Unless an earlier check has. In front of a loop, if every iteration needs it. |
//! | The coordinates | For a surface. A texture has a value everywhere. |

use std::collections::{BTreeMap, HashMap};

use super::checks::MAX_CANDIDATES;
use super::counting::Counting;
use crate::analysis::{Arithmetic, HandleOrigin, ImageParameter};
use crate::code::Width::Wide;
use crate::known::{ImageAccess, image_access};
use crate::problem::{Problem, Problems};

/// One texture or surface instruction.
pub(crate) struct ImageUse {
    /// The index of its statement.
    pub at: usize,
    pub access: ImageAccess,
    /// The handle must be one of these. There is at least one.
    pub candidates: Vec<ImageParameter>,
    /// Whether the handle is the only candidate for certain.
    pub is_known: bool,
    pub rank_check: RankCheck,
}

/// Where the image's number of dimensions is checked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RankCheck {
    Nowhere,
    InPlace,
    /// On the edge between these blocks, which leads into a loop.
    Hoisted {
        entry: usize,
        header: usize,
    },
}

impl ImageUse {
    /// Whether a check stands in front of the instruction.
    pub fn has_check(&self) -> bool {
        let has_coordinates = self.access.transfer.is_some();
        !self.is_known || self.rank_check == RankCheck::InPlace || has_coordinates
    }
}

/// The uses, by the indices of their statements.
pub(super) fn list(
    arithmetic: &mut Arithmetic<'_, '_>,
) -> Result<BTreeMap<usize, ImageUse>, Problems> {
    let (mut uses, mut problems) = (BTreeMap::new(), Vec::new());
    for &(at, instruction, _) in &arithmetic.values.instructions {
        let Some(Ok(access)) = image_access(instruction) else { continue };
        let origin = HandleOrigin::of(&arithmetic.values, access.handle);
        let suits = |it: &ImageParameter| {
            it.kind == access.kind && (origin.is_open || origin.params.contains(&it.param))
        };
        let candidates: Vec<_> = arithmetic.regions.images.iter().copied().filter(suits).collect();
        let line = arithmetic.values.flat.lines[at];
        if arithmetic.width(access.handle) != Some(Wide) {
            problems.push((line, Problem::UnknownOperand(instruction.full_opcode())));
        } else if candidates.is_empty() {
            problems.push((line, Problem::HandleIsNoParameter(access.kind)));
        }
        let is_known = !origin.is_open && !origin.is_inexact && origin.params.len() == 1;
        let rank_check = access.rank.map_or(RankCheck::Nowhere, |_| RankCheck::InPlace);
        uses.insert(at, ImageUse { at, access, candidates, is_known, rank_check });
    }
    if !problems.is_empty() {
        return Err(problems);
    }
    if !uses.is_empty() {
        place_rank_checks(arithmetic, &mut uses);
    }
    Ok(uses)
}

fn place_rank_checks(arithmetic: &mut Arithmetic<'_, '_>, uses: &mut BTreeMap<usize, ImageUse>) {
    let graph = arithmetic.values.graph;
    let fronts: Vec<_> =
        graph.loops.iter().map(|it| Counting::new(arithmetic, it)?.front()).collect();
    // For a parameter and a rank, the statements after which that has been checked.
    let mut checked: HashMap<_, Vec<usize>> = HashMap::new();
    for &block in &graph.order {
        let hoisted = graph.nest[block].iter().find_map(|&it| {
            let front = fronts[it].as_ref().filter(|it| it.always_reaches(graph, block))?;
            Some((front.entry, graph.loops[it].header))
        });
        for (&at, image) in uses.range_mut(graph.blocks[block].code.clone()) {
            let (true, Some(rank)) = (image.is_known, image.access.rank) else { continue };
            let earlier = checked.entry((image.candidates[0].param, rank)).or_default();
            if earlier.iter().rev().take(MAX_CANDIDATES).any(|&it| graph.comes_before(it, at)) {
                image.rank_check = RankCheck::Nowhere;
            } else if arithmetic.values.instruction(at).is_some_and(|it| it.guard.is_none()) {
                if let Some((entry, header)) = hoisted {
                    image.rank_check = RankCheck::Hoisted { entry, header };
                }
                earlier.push(hoisted.map_or(at, |(_, header)| graph.blocks[header].code.start));
            }
        }
    }
}
