//! Format 2, the one that `cargo cuda prepare` writes. It is released, so its files must go on meaning
//! what they mean now.
//!
//! The body is one line of JSON (`stored.rs`), and then the machine code and the PTX of each image,
//! whose lengths are in the JSON. The file's name and digest are format 1's.
//!
//! # Adding to it
//!
//! A released reader ignores a field that it does not know, so any addition makes a new format:
//!
//! 1. Raise `format::VERSION`, and send the new version to this reader too. An older release then tells
//!    its user to update.
//! 2. Add a field to `stored.rs` with `#[serde(default)]`, or a variant, and convert it in `read.rs` and
//!    `write.rs`. The default must be what a file without the field meant. Never rename or remove one.
//! 3. Add a crate that uses the addition to `cuda-build/tests/fixtures`, and run it in
//!    `tests/user/frozen.rs`. The `format-2*` crates there must go on running as they are.
//!
//! A change to what stored code and the runtime agree on makes a new format too, and the runtime must
//! still serve the old code. docs/architecture.md lists those agreements.

mod read;
mod stored;
mod write;

pub(super) use read::read;
pub(super) use write::write;
