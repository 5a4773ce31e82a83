//! Compares each algorithm with the standard library, on the simulator or, if there is one, on a GPU.

mod fixture;
mod huge;
mod pinned;
mod random;
mod sort;
mod sums;
