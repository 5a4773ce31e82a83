//! The pass that puts bounds checks into PTX. It has no public interface.
//!
//! `flatten` makes one simple function of a kernel and its callees, and refuses whatever `known` does not
//! list. `analysis` and `plan` decide which checks it needs and where they go, and `rewrite` writes them.
//!
//! ```
//! use cuda_check::__private::{Kernel, Parameter, Request, check};
//!
//! let ptx = "
//!     .version 8.0 .target sm_75 .address_size 64
//!     .entry clear(.param .u64 data) {
//!         .reg .b64 %rd<2>;
//!         ld.param.u64 %rd1, [data];
//!         st.global.u32 [%rd1], 0;
//!         st.global.u32 [%rd1+4], 0;
//!         ret;
//!     }";
//! let kernels = vec![Kernel { symbol: "clear", params: vec![Parameter::Output], element_sizes: vec![4] }];
//! let checked = check(ptx, &Request { kernels, ..Request::default() }).unwrap();
//! assert_eq!((checked.summaries[0].accesses, checked.summaries[0].checks), (2, 1));
//! ```

#![forbid(unsafe_code)]

mod analysis;
mod code;
mod flatten;
mod interface;
mod known;
mod pass;
mod plan;
mod problem;
mod raw_text;
mod report;
mod rewrite;
mod symbols;

/// What the project's other crates call. It is no part of the public interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::interface::*;
    pub use crate::pass::check;
}
