//! Typed memory that outlives a call: buffers and their views, pinned host memory, and textures.

mod buffer;
mod cast;
mod copy;
mod pinned;
mod region;
mod texture;
mod view;

pub use buffer::Buffer;
pub use copy::{CopySource, CopyTarget};
pub use pinned::Pinned;
pub(crate) use region::Region;
pub use texture::{Texel, Texture};
pub use view::{View, ViewMut};
