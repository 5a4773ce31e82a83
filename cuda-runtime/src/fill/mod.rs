//! Sets all the elements of a buffer to one value.
//!
//! A value that repeats after 1, 2 or 4 bytes takes one `memset`. For any other, a few elements are
//! uploaded as a *seed*, which `repeat` spreads on the device.

mod repeat;

use crate::backend::{Command, Word};
use crate::element::{Element, freeze};
use crate::error::Result;
use crate::memory::{CopyTarget, Region};
use crate::staging::{HostSlice, enqueue_upload};
use crate::stream::Stream;
use repeat::{Seeded, VECTOR_BYTES};

/// The seed has up to about this many bytes, unless the elements are very large.
const SEED_BYTES: usize = 64 << 10;

impl Stream {
    /// Enqueues setting each element of a buffer, a view, an image or pinned memory to `value`, like
    /// `cudaMemsetAsync` for elements of any size.
    ///
    /// The first call that fills over 1 MiB with a value of more than four bytes may load a kernel,
    /// which like any kernel's first launch can wait for the GPU's earlier work.
    ///
    /// # Errors
    ///
    /// - The errors of [`zero`](Self::zero), except that `target` may be pinned memory.
    /// - [`Error::OutOfMemory`](crate::Error::OutOfMemory) if it is, and the device has no room for a
    ///   temporary buffer of its size.
    /// - [`Error::OutOfHostMemory`](crate::Error::OutOfHostMemory) if the host cannot pin memory for a
    ///   copy of `value`.
    ///
    /// # Examples
    ///
    /// ```
    /// # let device = cuda_runtime::Device::auto()?;
    /// let mut buffer = device.zeros::<f64>(3)?;
    /// device.fill(buffer.slice_mut(1..), 0.1)?;
    /// assert_eq!(buffer.to_vec()?, [0.0, 0.1, 0.1]);
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    pub fn fill<T: Element>(&self, target: impl CopyTarget<T>, value: T) -> Result<()> {
        let (target, len) = target.elements();
        self.check_memset_target(target, "`fill`")?;
        let element = &bytes_of(&value);
        let filled = |len| {
            // SAFETY: all its elements are written next.
            let buffer = unsafe { self.uninit::<T>(len) }?;
            self.fill_region(buffer.region(), element).map(|()| buffer)
        };
        if target.is_image() {
            self.fill_image(target, filled)
        } else if target.is_pinned() {
            // SAFETY: both sides are `len` elements, and the target is borrowed exclusively.
            unsafe { self.copy_region(filled(len)?.region(), target) }
        } else {
            self.fill_region(target, element)
        }
    }

    /// `target` is device memory of this device, which the caller holds exclusively. It holds a whole
    /// number of `element`s.
    fn fill_region(&self, target: Region<'_>, element: &[u8]) -> Result<()> {
        let Some(used) = target.memory_use(true) else {
            return self.context().check_fault();
        };
        let (address, bytes) = (target.address(), target.bytes);
        if let Some(word) = repeated_word(element, address) {
            // SAFETY: the target is a whole number of these words, and aligned for them.
            return unsafe {
                self.enqueue([used], &[], &[Command::Fill { to: address, word, bytes }])
            };
        }
        // A power of two of elements keeps the repeats aligned.
        let period = element.len() << (SEED_BYTES / element.len()).max(VECTOR_BYTES).ilog2();
        let seeded = bytes.min(period + VECTOR_BYTES);
        let seed = element.repeat(seeded.div_ceil(element.len()));
        // SAFETY: the seed is no longer than the target, and is written first.
        unsafe {
            let range = target.device_range(true).part(0, seeded);
            enqueue_upload(self, range, HostSlice::input(&seed[..seeded]))?;
            if seeded < bytes {
                Seeded { used, address, period, bytes }.repeat(self)
            } else {
                Ok(())
            }
        }
    }
}

/// The bytes of `value`, with zeros for its padding.
fn bytes_of<T: Element>(value: &T) -> Vec<u8> {
    let mut bytes = vec![0; size_of::<T>()];
    // SAFETY: the vector is as long as a value, and each of its bytes stays initialised.
    unsafe {
        freeze(bytes.as_mut_ptr(), std::ptr::from_ref(value).cast(), bytes.len());
        T::zero_padding(bytes.as_mut_ptr().cast());
    }
    bytes
}

/// The word of which `element` consists, if a `memset` can write that from `address` on.
fn repeated_word(element: &[u8], address: u64) -> Option<Word> {
    fn of<const N: usize>(element: &[u8], address: u64) -> Option<[u8; N]> {
        let (words @ [first, ..], []) = element.as_chunks() else { return None };
        (address.is_multiple_of(N as u64) && words.iter().all(|word| word == first))
            .then_some(*first)
    }
    (of(element, address).map(u8::from_le_bytes).map(Word::U8))
        .or_else(|| of(element, address).map(u16::from_le_bytes).map(Word::U16))
        .or_else(|| of(element, address).map(u32::from_le_bytes).map(Word::U32))
}
