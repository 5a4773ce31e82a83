//! Keeps compiled modules between builds, in a folder that all of a user's crates share.
//!
//! `key.rs` names an entry by a hash of its inputs, `container.rs` gives its bytes, and `folder.rs`
//! reads, writes and evicts the files.

pub mod container;
mod folder;
mod key;

pub use folder::Cache;
pub(crate) use folder::{EntryKind, mark_used};
pub use key::{Key, KeyBuilder};
