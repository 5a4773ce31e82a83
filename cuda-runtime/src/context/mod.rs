//! The state of one device, which all its streams, buffers and handles share.
//!
//! `Context` holds the backend, the first fault and the ordering records. It also holds what higher
//! layers keep for each device: the loaded kernels, their route timings and the staging buffers.
//! The types of that state are defined here, and the operations that need a stream stay in those
//! layers.

mod allocate;
mod device_block;
mod download_pool;
mod failed_checks;
mod fault;
mod limits;
mod loaded;
mod pinned_ranges;
mod routes;
mod staging_pool;
mod state;
mod table;
mod upload_pool;
mod wait;

pub(crate) use device_block::DeviceBlock;
pub(crate) use download_pool::DownloadSlot;
pub(crate) use limits::Limits;
pub(crate) use loaded::{Function, LoadedModule};
pub(crate) use routes::{Route, Routes};
pub(crate) use staging_pool::{EVENTS, Lease};
pub(crate) use state::Context;
