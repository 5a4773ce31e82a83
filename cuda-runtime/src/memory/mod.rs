//! Typed memory that outlives a call: buffers and their views, pinned host memory, textures and images.

mod buffer;
mod cast;
mod copy;
mod image;
mod pinned;
mod region;
mod texture;
mod view;

pub use buffer::Buffer;
pub use copy::{CopySource, CopyTarget};
pub use image::Image;
pub(crate) use image::{ImageHandle, UnknownHandle};
pub use pinned::Pinned;
pub(crate) use region::Region;
pub use texture::{Texel, Texture};
pub use view::{View, ViewMut};
