//! Keeps what lies in a struct's padding on the host from reaching a kernel.
//!
//! The host's values are only borrowed, so their padding is never written. It is zeroed in a copy
//! on the way, or on the device after a direct transfer.

use super::definition::Element;

/// How to copy the values of a type that has padding.
pub(crate) struct Padding {
    /// The size of one value, which is not zero.
    pub size: usize,
    copy: unsafe fn(*mut u8, *const u8, usize),
}

impl Padding {
    /// `None` if `T` has no padding, which is known at compile time.
    #[inline(always)]
    pub fn of<T: Element>() -> Option<&'static Self> {
        const {
            if T::HAS_PADDING && size_of::<T>() > 0 {
                Some(&Self { size: size_of::<T>(), copy: copy::<T> })
            } else {
                None
            }
        }
    }

    /// Copies values, and leaves zeros in the padding of the copy.
    ///
    /// # Safety
    ///
    /// As for `ptr::copy_nonoverlapping` of `bytes` bytes, which are whole values.
    pub unsafe fn copy(&self, to: *mut u8, from: *const u8, bytes: usize) {
        // SAFETY: the caller vouches for the bytes.
        unsafe { (self.copy)(to, from, bytes) }
    }
}

/// Copies bytes that may include a struct's padding, which Rust does not allow to be read. The copy
/// is frozen, in LLVM's sense: each of its bytes has some fixed value.
///
/// # Safety
///
/// As for `ptr::copy_nonoverlapping`.
pub(crate) unsafe fn freeze(to: *mut u8, from: *const u8, bytes: usize) {
    // SAFETY: the caller vouches for the bytes. For all that the compiler knows, the empty assembly
    // writes every byte of the copy.
    unsafe {
        to.copy_from_nonoverlapping(from, bytes);
        std::arch::asm!("/* {0} */", in(reg) to, options(nostack, preserves_flags));
    }
}

/// # Safety
///
/// As for `Padding::copy`.
unsafe fn copy<T: Element>(to: *mut u8, from: *const u8, bytes: usize) {
    for offset in (0..bytes).step_by(size_of::<T>()) {
        // SAFETY: the value lies within the caller's bytes. The copy is untyped, so it may move
        // uninitialised bytes, and neither call needs alignment.
        unsafe {
            to.add(offset).copy_from_nonoverlapping(from.add(offset), size_of::<T>());
            T::zero_padding(to.add(offset).cast());
        }
    }
}

/// `height` runs of `width` bytes that start `pitch` apart, from `offset` on: what one
/// two-dimensional `memset` covers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Rows {
    pub offset: usize,
    pub width: usize,
    pub pitch: usize,
    pub height: usize,
}

/// All the padding of `len` values of `T`, in few `Rows`.
pub(crate) fn padding_rows<T: Element>(len: usize) -> Vec<Rows> {
    let (size, mut all) = (size_of::<T>(), Vec::new());
    if Padding::of::<T>().is_none() || len == 0 {
        return all;
    }
    for rows in rows_of_one::<T>() {
        let Rows { offset, width, pitch, height } = rows;
        if pitch * height == size {
            all.push(Rows { height: height * len, ..rows });
        } else if height <= len {
            let across =
                |row| Rows { offset: offset + row * pitch, width, pitch: size, height: len };
            all.extend((0..height).map(across));
        } else {
            all.extend((0..len).map(|value| Rows { offset: offset + value * size, ..rows }));
        }
    }
    all
}

/// The gaps in one value. Those of one width that are evenly spaced, as in an array, share a `Rows`.
fn rows_of_one<T: Element>() -> Vec<Rows> {
    let mut mask = vec![1u8; size_of::<T>()];
    // SAFETY: the mask is as long as a value, and is only written.
    unsafe { T::zero_padding(mask.as_mut_ptr().cast()) };
    let (mut gaps, mut offset) = (Vec::new(), 0);
    for run in mask.chunk_by(u8::eq) {
        if run[0] == 0 {
            gaps.push((run.len(), offset));
        }
        offset += run.len();
    }
    gaps.sort_unstable();

    let mut all = Vec::<Rows>::new();
    for (width, offset) in gaps {
        match all.last_mut().filter(|rows| rows.width == width) {
            Some(rows) if rows.height == 1 => (rows.pitch, rows.height) = (offset - rows.offset, 2),
            Some(rows) if offset == rows.offset + rows.height * rows.pitch => rows.height += 1,
            _ => all.push(Rows { offset, width, pitch: size_of::<T>(), height: 1 }),
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 32 bytes, of which each is padding if its bit in `MASK` is set.
    #[derive(Clone, Copy)]
    struct Masked<const MASK: u32>(#[expect(dead_code)] [u8; 32]);

    // SAFETY: it is bytes.
    unsafe impl<const MASK: u32> Element for Masked<MASK> {
        const HAS_PADDING: bool = true;

        unsafe fn zero_padding(value: *mut Self) {
            for byte in (0..32).filter(|byte| MASK >> byte & 1 == 1) {
                // SAFETY: the byte lies within the value.
                unsafe { value.cast::<u8>().add(byte).write(0) };
            }
        }
    }

    /// How many `Rows` the padding takes, having checked that they cover exactly the padding.
    fn count<T: Element>(len: usize) -> usize {
        let ones = vec![1u8; len * size_of::<T>()];
        let (mut copied, mut cleared) = (ones.clone(), ones.clone());
        // SAFETY: both vectors hold `len` values.
        unsafe { Padding::of::<T>().unwrap().copy(copied.as_mut_ptr(), ones.as_ptr(), ones.len()) };
        let all = padding_rows::<T>(len);
        for &Rows { offset, width, pitch, height } in &all {
            (0..height).for_each(|row| cleared[offset + row * pitch..][..width].fill(0));
        }
        assert_eq!(copied, cleared);
        all.len()
    }

    #[test]
    fn rows_cover_exactly_the_padding() {
        assert_eq!([0, 1, 9].map(count::<Masked<0x0000_00fe>>), [0, 1, 1]);
        assert_eq!([1, 9].map(count::<[Masked<0xc000_00fe>; 100]>), [2, 2]);
        assert_eq!([1, 2, 9].map(count::<Masked<0x0002_2222>>), [1, 2, 5]);
        // It has 11 gaps, in no pattern.
        assert!([1, 2, 9].map(count::<Masked<0xb1d3_4a65>>).iter().all(|&rows| rows <= 11));
    }

    #[test]
    fn a_type_without_padding_needs_nothing() {
        assert!(Padding::of::<[f32; 3]>().is_none() && Padding::of::<[Masked<1>; 0]>().is_none());
        assert_eq!(padding_rows::<u64>(5), []);
    }
}
