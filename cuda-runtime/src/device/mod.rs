//! Devices as a program sees them: choosing and opening one, and reading its attributes.

mod attributes;
mod gpus;
mod handle;
mod select;
#[cfg(feature = "sim")]
mod simulator;

pub use attributes::DeviceAttributes;
pub use handle::{Device, MemoryInfo, has_peer_access};
#[cfg(feature = "sim")]
pub use simulator::lazy_simulator;
