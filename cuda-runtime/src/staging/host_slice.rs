//! A slice of host memory with its element type erased.

use crate::element::{Element, Normalize, Padding, normalize_bytes};

/// The slice of an `In`, an `Out` or an `InOut`. The `Arg` that holds one borrows it.
#[derive(Clone, Copy)]
pub(crate) struct HostSlice {
    pub start: *mut u8,
    pub bytes: usize,
    pub align: usize,
    pub copies_in: bool,
    pub copies_out: bool,
    pub normalize: Normalize,
    pub padding: Option<&'static Padding>,
}

impl HostSlice {
    /// The bytes that a copy to the device must not split: a whole element if that has padding.
    pub(super) fn unit(&self) -> usize {
        self.padding.map_or(1, |padding| padding.size)
    }

    pub(super) fn part(self, offset: usize, bytes: usize) -> Self {
        Self { start: self.start.wrapping_add(offset), bytes, ..self }
    }

    pub fn input<T: Element>(slice: &[T]) -> Self {
        Self::new(slice.as_ptr().cast_mut(), size_of_val(slice), true, false)
    }

    pub fn output<T: Element>(slice: &mut [T], copies_in: bool) -> Self {
        let bytes = size_of_val(slice);
        Self::new(slice.as_mut_ptr(), bytes, copies_in, true)
    }

    pub(super) fn new<T: Element>(
        start: *mut T,
        bytes: usize,
        copies_in: bool,
        copies_out: bool,
    ) -> Self {
        Self {
            start: start.cast(),
            bytes,
            align: align_of::<T>(),
            copies_in,
            copies_out,
            normalize: normalize_bytes::<T>,
            padding: Padding::of::<T>(),
        }
    }
}
