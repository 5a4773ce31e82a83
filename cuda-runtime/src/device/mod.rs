//! Devices as a program sees them: choosing and opening one, reading its attributes and setting its limits.

mod attributes;
mod gpus;
mod handle;
mod limits;
mod profile;
mod select;
#[cfg(feature = "sim")]
mod simulator;

pub use attributes::DeviceAttributes;
pub(crate) use gpus::atexit;
pub use handle::{Device, MemoryInfo, has_peer_access};
#[cfg(feature = "sim")]
pub use simulator::lazy_simulator;
