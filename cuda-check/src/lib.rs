//! The pass that puts bounds checks into PTX. It has no public interface.

#![forbid(unsafe_code)]

mod interface;

/// What the project's other crates call. It is no part of the public interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::interface::*;

    /// Checks the requested kernels of `ptx`.
    ///
    /// # Errors
    ///
    /// Everything in them that cannot be checked.
    pub fn check(_ptx: &str, _request: &Request<'_>) -> Result<Checked, Vec<Refusal>> {
        let reason = "the pass knows none of its instructions".to_owned();
        Err(vec![Refusal { kernel: None, line: None, reason, help: "launch it in `unsafe`" }])
    }
}
