//! What generated code calls for the macro's options `use` and `derive`.
//!
//! A macro cannot look at a Rust type, so `use` is checked by constants that rustc evaluates.
//! `probe.rs` finds what kind of type a field has, `layout.rs` compares the two sides, and `text.rs`
//! builds the message.

mod layout;
mod probe;
mod text;

/// All that generated code names.
pub mod exports {
    pub use cuda_macros::{erase, give_the_rust_struct_this_field_and_make_it_pub};

    pub use super::layout::{Field, Layout, Nesting, Rule};
    pub use super::probe::{CompareOthers, DescribeArray, DescribeOther, Found, probe};
    pub use super::text::Text;
    pub use super::{After, aligned, gap, require_element};
}

use crate::element::Element;
use crate::error::{Error, Result};
use crate::launch::Arg;

/// `T`, unless `Gate` is in error. The result is then in error too, and rustc accepts every use of
/// it. So a check whose constant is an array length in `Gate` prevents all follow-up errors.
pub type After<Gate, T> = <Gate as Then<T>>::Type;

/// Defines [`After`].
pub trait Then<T: ?Sized> {
    /// Always `T`.
    type Type: ?Sized;
}

impl<Gate, T: ?Sized> Then<T> for Gate {
    type Type = T;
}

/// `Element`, with the wording for a type in the option `use`.
#[diagnostic::on_unimplemented(
    message = "`use` takes an `Element`, and `{Self}` is not one",
    label = "a device cannot hold this type",
    note = "give a struct of your own `#[derive(Clone, Copy, cuda_runtime::Element)]` and `#[repr(C)]`",
    note = "another crate's type, such as `glam::Vec3`, can be a field of such a struct, with the feature `bytemuck`",
    note = "for `Complex32` and `Complex64`, turn on the feature `num-complex`"
)]
pub trait Usable {}

#[diagnostic::do_not_recommend]
impl<T: Element> Usable for T {}

/// A length for a gate of [`After`], which compiles only for an element.
pub const fn require_element<T: Usable + ?Sized>() -> usize {
    0
}

/// Passes on a buffer of `T` for the parameter `name`, whose CUDA type is aligned to `align` bytes.
/// `T` may be less aligned, as `Complex32` is.
///
/// # Errors
///
/// If the buffer starts where CUDA's type cannot, which takes a cast or a raw address.
#[inline]
pub fn aligned<'a, T>(
    arg: Arg<'a>,
    align: u64,
    kernel: &'static str,
    name: &str,
) -> Result<Arg<'a>> {
    if align_of::<T>() as u64 >= align || arg.address.is_multiple_of(align) {
        return Ok(arg);
    }
    let reason = format!(
        "`{name}` starts at the address {:#x}, but its CUDA type is aligned to {align} bytes\n\
         help: start the view at a multiple of {align} bytes, or copy it into a buffer of its own",
        arg.address
    );
    Err(Error::InvalidLaunch { kernel, reason })
}

/// The value of a struct's hidden padding field, for serde. `Default` stops at 32 bytes.
pub fn gap<const N: usize>() -> [u8; N] {
    [0; N]
}
