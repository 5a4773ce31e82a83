//! Copies ordinary host memory to and from a device, as fast as the link allows.
//!
//! A device copies only page-locked memory at full speed, so the data passes through the
//! page-locked buffers of the device's `StagingPool`. A `Transfer` moves a slice through one such
//! buffer in pieces, while the threads of `copier` fill or empty it. With many threads the speed
//! depends on which cache holds a line when the device comes for it: `stores` and `ring` say how.

mod blocking;
mod copier;
mod cores;
mod device_range;
mod enqueued;
mod host_copy;
mod host_slice;
#[cfg(target_arch = "x86_64")]
mod lines;
mod ring;
#[cfg(all(test, feature = "sim"))]
mod round_trips;
mod stores;
mod sync;
mod sync_guard;
mod team;
mod transfer;
mod workers;

pub(crate) use blocking::{download, download_results, fill_new_vec, upload};
pub(crate) use copier::run_copies;
pub(crate) use device_range::DeviceRange;
pub(crate) use enqueued::enqueue_upload;
pub(crate) use host_copy::HostCopy;
pub(crate) use host_slice::HostSlice;
pub(crate) use stores::Stores;
pub(crate) use sync_guard::SyncGuard;
pub(crate) use team::ready_threads;
pub(crate) use transfer::Transfer;
