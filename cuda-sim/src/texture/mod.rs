//! Textures, surfaces and CUDA arrays, and the arithmetic of an H100's texture unit.
//!
//! A read of a texture has three steps. `footprint` turns its coordinates into texels and their weights. The
//! interpreter loads those texels, with the checks of any other load. `filter` makes the result of
//! them. CUDA documents the weights' width and little else, so the roundings here were measured, and
//! `tests/differential/textures` holds them to the hardware's results.

mod array;
mod description;
mod filter;
mod footprint;
mod lookup;
mod surface;
mod table;

pub use array::Array;
pub(crate) use array::count_bytes;
pub use description::{AddressMode, Channel, Sampling, Shape, Texture};
pub(crate) use filter::Texel;
pub(crate) use footprint::{Footprint, PLANE_TAPS, VOLUME_TAPS};
pub(crate) use lookup::Lookup;
pub(crate) use surface::{Boundary, SurfaceFault};
pub(crate) use table::{Object, ObjectKind, Objects};
