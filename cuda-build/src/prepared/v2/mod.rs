//! Format 2, the one that `cargo cuda prepare` writes.
//!
//! The body is one line of JSON (`stored.rs`), and then the machine code and the PTX of each image,
//! whose lengths are in the JSON. The file's name and digest are format 1's.
//!
//! # Adding to it
//!
//! Add a field to `stored.rs` with `#[serde(default)]`, or a variant, and convert it in `read.rs` and
//! `write.rs`. The default must be what a file without the field meant. Never rename or remove one.
//!
//! The `format-2*` crates in `cuda-build/tests/fixtures` must go on reading as they are. If a release has
//! written the current `format::VERSION`, also raise that number, send the new version to this reader too,
//! and add a fixture for it. The older release then tells its user to update, and never ignores a field
//! that matters.

mod read;
mod stored;
mod write;

pub(super) use read::read;
pub(super) use write::write;
