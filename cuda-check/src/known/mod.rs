//! The list of what the pass knows: instructions, special registers and formats of `printf`.
//!
//! Whatever is not listed here is refused, so this folder decides what a checked kernel can do.

pub(crate) mod format;
mod image;
mod instruction;
mod matrix;
pub(crate) mod special;

pub(crate) use image::{ImageAccess, Transfer, image_access};
pub(crate) use instruction::{Effect, Kind, Reach, Size, effect};
