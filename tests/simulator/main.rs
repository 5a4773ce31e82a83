//! Tests of the simulator, through `cuda_kernel!`.
//!
//! Most kernels take an argument that turns a bug on. With the bug, a kernel runs on a new
//! simulator and must be reported. Without it, the kernel runs on `Device::auto()`, which is a GPU
//! or a simulator in strict mode, and must give the right result.

#[macro_use]
mod expect;
#[path = "../launch/child.rs"]
mod child;

mod architectures;
mod async_copies;
mod barriers;
mod bounds;
mod checked_kernels;
mod cub;
mod devices;
mod groups;
mod images;
mod language;
mod levels;
mod limits;
mod liveness;
mod ordering;
mod races;
mod readers;
mod rewrites;
mod spare_threads;
mod tensor_cores;
mod textures;
mod undefined;
mod unoptimised;
mod volatile;
mod warps;
