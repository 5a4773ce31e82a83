//! Decides which checks a kernel needs, and where each goes.
//!
//! 1. `accesses` lists the accesses, each with the regions that it may be in.
//! 2. `checks` leaves out those that are in bounds for certain or that an earlier check covers, and
//!    merges those that differ by a constant.
//! 3. `hoist` moves a check in front of its loop if `counting` can tell all the addresses from there.
//! 4. `images` does the like for the instructions of textures and surfaces.
//! 5. `polls` finds where a thread could come to wait for ever for a thread that has failed.
//!
//! No step makes a check fail unless the thread would go on to make an access that is out of bounds.

mod accesses;
mod checks;
mod counting;
mod hoist;
mod images;
mod polls;
mod printing;

use std::collections::{BTreeMap, BTreeSet, HashMap};

pub(crate) use accesses::{Access, Target};
pub(crate) use checks::Check;
pub(crate) use counting::Count;
pub(crate) use hoist::Preheader;
pub(crate) use images::{ImageUse, RankCheck};
pub(crate) use printing::Format;

use crate::analysis::{Arithmetic, Origins};
use crate::problem::Problems;

pub(crate) struct Plan {
    pub accesses: Vec<Access>,
    /// The uses of textures and surfaces, by their statements.
    pub images: BTreeMap<usize, ImageUse>,
    /// The statements of all these that may reach memory which the kernel writes.
    pub to_written: BTreeSet<usize>,
    pub checks: Vec<Check>,
    pub preheaders: Vec<Preheader>,
    /// The blocks at whose start a thread looks whether the launch has failed.
    pub polls: BTreeSet<usize>,
    /// The shuffles at which it looks, if a lane of its warp is missing.
    pub polled_shuffles: BTreeSet<usize>,
    /// For each call of `printf`, the formats that it may have.
    pub formats: HashMap<usize, Vec<Format>>,
}

/// `long_bytes` is the size of the compiler's `long`.
pub(crate) fn plan(
    arithmetic: &mut Arithmetic<'_, '_>,
    origins: &Origins,
    long_bytes: u32,
) -> Result<Plan, Problems> {
    let mut accesses = accesses::list(arithmetic, origins);
    let formats = printing::formats(arithmetic, origins, &accesses, long_bytes)?;
    let mut checks = checks::choose(arithmetic, &mut accesses);
    let preheaders = hoist::hoist(arithmetic, &accesses, &mut checks);
    let images = images::list(arithmetic)?;
    let mut to_written = accesses::to_written_memory(arithmetic.regions, &accesses);
    // Any two handles may stand for one image.
    if images.values().any(|it| it.access.writes()) {
        to_written.extend(images.keys());
    }
    let polls = polls::find(arithmetic, &to_written);
    let polled_shuffles = polls::at_shuffles(&arithmetic.values);
    Ok(Plan { accesses, images, to_written, checks, preheaders, polls, polled_shuffles, formats })
}
