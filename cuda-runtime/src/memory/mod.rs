//! Memory that outlives a call: buffers and their views, pinned host memory, and textures.

mod allocation;
mod buffer;
mod copy;
mod pinned;
mod texture;
mod view;

pub(crate) use allocation::{Allocation, DeviceBlock, Region};
pub use buffer::Buffer;
pub use copy::{CopySource, CopyTarget};
pub use pinned::Pinned;
pub use texture::{AddressMode, Sampling, Texel, Texture};
pub(crate) use texture::{Channel, TextureLayout};
pub use view::{View, ViewMut};
