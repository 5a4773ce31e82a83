//! Floating-point numbers of any width, in any rounding mode.
//!
//! An operation unpacks its inputs to [`Exact`] values, computes with no error that rounding could
//! see, and rounds once with [`Format::round`].

mod exact;
mod format;
mod rounding;

pub(crate) use exact::Exact;
pub(crate) use format::{BF16, E4M3, E5M2, F16, F32, F64, Format, TF32};
pub(crate) use rounding::Rounding;
