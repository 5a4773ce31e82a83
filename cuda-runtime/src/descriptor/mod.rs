//! Plain descriptions of the launches, textures and arrays that a backend is asked for.
//!
//! The layers above the backend validate a request, and then pass it down in these types.

mod arguments;
mod array;
mod shape;
mod texture;

pub(crate) use arguments::{ArgInfo, RawArgs};
pub(crate) use array::{ArrayLayout, ArrayRows};
pub(crate) use shape::Shape;
pub use texture::{AddressMode, Sampling};
pub(crate) use texture::{Channel, HandleKind, TextureLayout, TextureRows};
