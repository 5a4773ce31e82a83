//! Keeps compiled modules between builds, in a folder that all of a user's crates share.
//!
//! `key.rs` names an entry by a hash of its inputs, `container.rs` gives its bytes, and `cache.rs`
//! reads, writes and evicts the files.

mod cache;
pub mod container;
mod key;

pub use cache::Cache;
pub(crate) use cache::{EntryKind, mark_used};
pub use key::{Key, KeyBuilder};
