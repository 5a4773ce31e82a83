//! Global memory.

pub(crate) mod address;
mod bytes;
mod global;

pub(crate) use bytes::{load, store};
pub(crate) use global::{Memory, Purpose};
