//! Streams: putting work on one in the right order, events, and capturing work into graphs.
//!
//! `Allocation` is part of this layer, because the two types own each other: memory is freed by an
//! operation on its stream, and a capturing stream keeps the memory of its graph alive.

mod allocation;
mod array_block;
mod captures;
mod checked;
mod conflict;
#[cfg(feature = "cudarc-0_19")]
mod cudarc;
mod enqueue;
mod event;
mod graph;
mod handle;
mod journal;
#[cfg(feature = "cudarc-0_19")]
mod open_ended;
mod pinned_block;
mod record;
mod recording;
mod replay;
mod slots;
mod snapshot;
mod trial;

#[cfg(feature = "cudarc-0_19")]
pub(crate) use self::cudarc::{require_context, stream_id};
pub(crate) use allocation::{Allocation, Backing, MemoryUse};
pub(crate) use array_block::{ArrayBlock, ArrayObject};
pub(crate) use captures::is_in_capture;
pub(crate) use checked::CheckedLaunch;
pub(crate) use conflict::{UncapturedWork, VariableId, WorkKind};
pub use event::Event;
pub use graph::Graph;
pub use handle::Stream;
pub(crate) use pinned_block::PinnedBlock;
pub(crate) use recording::Hazard;
pub(crate) use trial::{Finished, Trial};
