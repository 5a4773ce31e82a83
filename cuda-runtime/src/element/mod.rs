//! The types that can live in device memory.

mod definition;
mod derive;
mod field;
pub(crate) mod opaque;
mod padding;
mod pod;
mod pointer;
pub(crate) mod vector;

pub use definition::Element;
pub(crate) use definition::{Normalize, normalize_bytes};
pub use derive::{Assumed, Element};
pub use field::{Field, field};
pub(crate) use padding::{Padding, Rows, freeze, padding_rows};
pub use pointer::DevicePtr;
