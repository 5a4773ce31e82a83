//! What can be known about a flat kernel without running it.
//!
//! Checks are left out on the word of `graph`, `values` and `arithmetic`, so those must be right.
//! `origins` and `handles` only guess: a wrong guess makes a check fail, and never lets an access through.

mod arithmetic;
mod graph;
mod handles;
mod origins;
mod regions;
mod sum;
mod values;

pub(crate) use arithmetic::{Arithmetic, integer};
pub(crate) use graph::{Graph, Loop};
pub(crate) use handles::HandleOrigin;
pub(crate) use origins::Origins;
pub(crate) use regions::{ImageParameter, Place, Region, RegionId, Regions};
pub(crate) use sum::{Node, NodeId, Sum, full_range};
pub(crate) use values::{Value, Values, results, sources};
