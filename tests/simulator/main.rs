//! The simulator, through `cuda_kernel!`.
//!
//! Planted bugs run on a simulator of their own. Correct kernels, among them each bug's twin, run on
//! `Device::auto()`: the simulator with every check on, or a GPU.

#[macro_use]
mod expect;

mod barriers;
mod bounds;
mod cub;
mod groups;
mod language;
mod liveness;
mod races;
mod rewrites;
mod warps;
