//! The hidden last parameter of a checked kernel.

use std::panic::Location;

use crate::order::ThreadToken;

/// The words in front of the lengths.
pub(crate) const HEADER_WORDS: usize = 7;

/// The addresses of the status block and of the log, the launch's id, and its `Tags`.
pub(crate) type Header = [u64; HEADER_WORDS];

/// Room for the hidden parameter of a kernel with `N` parameters.
#[repr(C)]
pub(crate) struct HiddenParameter<const N: usize> {
    header: Header,
    /// The readable and the writable bytes of each pointer argument. The kernel takes only as many
    /// as it has pointers.
    pub lengths: [[u64; 2]; N],
}

impl<const N: usize> HiddenParameter<N> {
    pub const ZERO: Self = Self { header: [0; HEADER_WORDS], lengths: [[0; 2]; N] };

    #[inline(always)]
    pub fn words(&mut self) -> &mut [u64] {
        // SAFETY: the struct is `repr(C)`, and consists of that many words.
        unsafe {
            std::slice::from_raw_parts_mut(std::ptr::from_mut(self).cast(), HEADER_WORDS + 2 * N)
        }
    }
}

/// What a kernel copies into its record, so that the host knows the launch again. The host thus
/// keeps nothing for a launch that does not fail.
#[derive(Clone, Copy)]
pub(crate) struct Tags {
    /// The launch's ticket on its stream. It means nothing for a launch in a graph.
    pub ticket: u64,
    pub thread: ThreadToken,
    /// The kernel's `TableKey`.
    pub kernel: usize,
    pub location: Option<&'static Location<'static>>,
}

/// Half a word that `Tags::unpack` expects beside this address before it follows the address.
#[inline(always)]
fn seal(address: u64) -> u64 {
    address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32
}

impl Tags {
    #[inline(always)]
    pub(super) fn pack(self) -> [u64; 4] {
        let address = self.location.map_or(0, |it| std::ptr::from_ref(it).expose_provenance());
        let kernel = self.kernel as u64 | seal(address as u64) << 32;
        [self.ticket, self.thread.0, kernel, address as u64]
    }

    /// # Safety
    ///
    /// The words come from `pack`. The seal only limits the harm if an `unsafe` launch has broken
    /// its contract and overwritten them.
    pub(super) unsafe fn unpack([ticket, thread, kernel, address]: [u64; 4]) -> Self {
        let pointer = std::ptr::with_exposed_provenance::<Location<'static>>(address as usize);
        let is_intact = kernel >> 32 == seal(address) && pointer.is_aligned();
        // SAFETY: `pack` took the address from a `'static` reference, or left it null.
        let location = if is_intact { unsafe { pointer.as_ref() } } else { None };
        Self { ticket, thread: ThreadToken(thread), kernel: kernel as u32 as usize, location }
    }
}
