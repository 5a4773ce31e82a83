//! Textures, and the arithmetic of an H100's texture unit.
//!
//! A read has three steps. `footprint` turns its coordinates into texels and their weights. The
//! interpreter loads those texels, with the checks of any other load. `filter` makes the result of
//! them. CUDA documents the weights' width and little else, so the roundings here were measured, and
//! `tests/differential/textures` holds them to the hardware's results.

mod array;
mod description;
mod filter;
mod footprint;
mod lookup;
mod table;

pub use array::Array;
pub use description::{AddressMode, Channel, Sampling, Shape, Texture};
pub(crate) use filter::Texel;
pub(crate) use footprint::{Footprint, TAPS};
pub(crate) use lookup::Lookup;
pub(crate) use table::{Object, Objects};
