//! Works together with cudarc: pass a `CudaSlice` to a launcher, lend a `Buffer` to cuBLAS, and
//! share streams both ways.

mod element;
mod handles;
mod loan;
mod slice;

pub use loan::{Lent, LentMut};
