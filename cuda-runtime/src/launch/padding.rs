//! Stages the struct arguments that have padding.
//!
//! The caller's value is only borrowed, so the kernel gets a copy in which the padding is zeros.

use std::mem::MaybeUninit;

use super::arg::{Arg, Source};

/// A launch whose padded values take more bytes than this allocates their copies.
const STACK_BYTES: usize = 4096;

/// Room on the stack for the copies.
pub(super) type StackSpace = MaybeUninit<[u8; STACK_BYTES]>;

/// Points each padded argument to a zero-padded copy in `stack` or, if they do not all fit, in
/// `heap`. Both must stay as they are until the launch has been submitted.
pub(super) fn stage(args: &mut [Arg<'_>], stack: &mut StackSpace, heap: &mut Vec<u8>) {
    let size = |arg: &Arg<'_>| match arg.source {
        Source::Padded { padding, .. } => padding.size,
        _ => 0,
    };
    let bytes = args.iter().map(size).sum();
    let mut next = if bytes <= STACK_BYTES {
        stack.as_mut_ptr().cast::<u8>()
    } else {
        heap.reserve(bytes);
        heap.as_mut_ptr()
    };
    for arg in args {
        if let Source::Padded { start, padding, copy } = &mut arg.source {
            // SAFETY: the argument borrows its value, and there is room for all the copies.
            unsafe { padding.copy(next, *start, padding.size) };
            (*copy, next) = (next, next.wrapping_add(padding.size));
        }
    }
}
