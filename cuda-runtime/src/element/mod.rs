//! The types that can live in device memory.

mod definition;
pub(crate) mod opaque;
mod padding;
mod pointer;
pub(crate) mod vector;

pub use definition::Element;
pub(crate) use definition::{Normalize, normalize_bytes};
pub(crate) use padding::{Padding, Rows, padding_rows};
pub use pointer::DevicePtr;
