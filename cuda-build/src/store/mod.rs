//! Keeps compiled modules between builds.

mod cache;
pub mod container;
mod key;

pub use cache::Cache;
pub(crate) use cache::{EntryKind, mark_used};
pub use key::{Key, KeyBuilder};
