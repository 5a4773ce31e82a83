//! The 11 PTX modules of candle-kernels, bound from the unchanged files, with and without checks.

pub mod checked;
pub mod unchecked;
