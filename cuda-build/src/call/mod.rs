//! Parses the tokens of a `cuda_kernel!` call into a [`Call`], and maps diagnostics back to its
//! spans.
//!
//! `parse.rs` is the entry point. It leaves the options to `options.rs`, and a source in bare
//! tokens to `layout.rs`. The result holds a [`Request`](crate::request::Request), which has no
//! spans, so `spans.rs` later finds the Rust token for each diagnostic.

mod generic;
mod layout;
mod model;
mod nested;
mod operation;
mod options;
mod parse;
mod report;
mod spans;
mod text;
mod tokens;

pub use layout::one_line;
pub use model::Call;
pub use report::Report;
pub use tokens::{entries, flatten, is_punct, path, split_label};
