mod global;
mod region;
mod request;

pub(crate) use global::GlobalBounds;
pub(crate) use region::{Region, Storage};
pub(crate) use request::{Request, Violation, byte_overrun, wild_access};
