//! What a checked launch passes besides its arguments: the hidden parameter, with their lengths.

use std::sync::Arc;

use super::arg::{Arg, Source};
use super::call::Call;
use crate::check::{HEADER_WORDS, Header, Log};
use crate::code::{Param, Signature};
use crate::descriptor::{ArgInfo, ArrayLayout};
use crate::stream::CheckedLaunch;

/// A pointer to the bytes of each argument, and room for one to the hidden parameter.
#[repr(C)]
pub(super) struct Params<const N: usize> {
    pub own: [*const u8; N],
    hidden: *const u8,
}

impl<const N: usize> Params<N> {
    pub const NULL: Self = Self { own: [std::ptr::null(); N], hidden: std::ptr::null() };

    /// One pointer for each parameter that the kernel has.
    #[inline(always)]
    pub fn all(&mut self, is_checked: bool) -> &mut [*const u8] {
        let len = N + usize::from(is_checked);
        // SAFETY: the struct is `repr(C)`, and consists of `N + 1` pointers.
        unsafe { std::slice::from_raw_parts_mut(std::ptr::from_mut(self).cast(), len) }
    }
}

/// Fills in the readable and the writable bytes of each pointer argument. A host slice has these
/// before it has an address.
#[inline(always)]
pub(super) fn gather_lengths<const N: usize>(
    signature: &Signature,
    args: &[Arg<'_>; N],
    lengths: &mut [[u64; 2]; N],
) {
    let mut pointers = 0;
    for (index, arg) in args.iter().enumerate() {
        if has_lengths(arg) {
            let bytes = arg.extent().unwrap_or(0) as u64;
            let is_writable = !arg.is_read_only()
                && !matches!(
                    signature.params.get(index),
                    Some(Param::Pointer { is_const: true, .. })
                );
            lengths[pointers] = [bytes, if is_writable { bytes } else { 0 }];
            pointers += 1;
        }
    }
}

/// Fills in the two words of a handle, which follows the arguments `before`. They are among the lengths.
pub(super) fn describe_image(before: &[Arg<'_>], layout: &ArrayLayout, hidden: &mut [u64]) {
    let [width, height, depth] = layout.size.map(|size| size as u64);
    let (rank, texel) = (layout.rank as u64, layout.texel_bytes() as u64);
    let words = [(width * texel) | height << 32, depth | rank << 32 | texel << 40];
    hidden[hidden_words(before)..][..2].copy_from_slice(&words);
}

/// Completes the hidden parameter, and makes it the last of `params`.
#[inline(always)]
pub(super) fn append_hidden(header: Header, hidden: &mut [u64], params: &mut [*const u8]) {
    hidden[..HEADER_WORDS].copy_from_slice(&header);
    params[params.len() - 1] = hidden.as_ptr().cast();
}

pub(super) fn hidden_info(args: &[Arg<'_>]) -> ArgInfo {
    ArgInfo { size: hidden_words(args) * size_of::<u64>(), extent: None, is_read_only: false }
}

fn hidden_words(args: &[Arg<'_>]) -> usize {
    HEADER_WORDS + 2 * args.iter().filter(|arg| has_lengths(arg)).count()
}

/// Whether it is a pointer or a handle.
#[inline(always)]
fn has_lengths(arg: &Arg<'_>) -> bool {
    !matches!(arg.source, Source::Value { .. } | Source::Padded { .. })
}

impl Call<'_> {
    #[inline(always)]
    pub fn as_checked<'l>(&self, own_log: Option<&'l Arc<Log>>) -> CheckedLaunch<'l> {
        let (kernel, is_cooperative) = (self.kernel.key.get(), self.shape.cooperative);
        CheckedLaunch { site: self.site, kernel, is_cooperative, own_log }
    }
}
