//! Turns a failed compile into one error for each mistake.
//!
//! A compiler reports a mistake many times over, and often not where it is. So its errors are taken
//! a statement at a time (`triage.rs`), and `rules/` looks for the cause among that statement's
//! tokens. A rule that knows the repair supplies it, and the source is compiled again
//! (`errors.rs`): whatever is still wrong then is a separate mistake. Where no repair is known,
//! errors that likely follow from the first are dropped.
//!
//! Where several compilers or dialects have failed, `rejection.rs` tells which failure to explain.

mod architecture;
mod assembler;
mod constants;
mod diagnosis;
mod errors;
mod finding;
mod host_code;
mod locate;
mod operations;
mod options;
mod refusals;
mod rejection;
mod rules;
mod statement;
mod triage;
mod user_names;
mod warnings;

pub(crate) use assembler::{impossible_bounds, in_checked_code};
pub use constants::{explain_rust_constant, unexported_constant};
pub(crate) use diagnosis::Diagnosis;
pub(crate) use errors::{errors, header_to_supply};
pub(crate) use host_code::WithoutNvcc;
pub(crate) use operations::uncallable;
pub(crate) use refusals::{address_routes, mixed_handles, refusals};
pub(crate) use rejection::{Rejection, Retry};
pub(crate) use user_names::restore_user_names;
pub(crate) use warnings::warnings;
