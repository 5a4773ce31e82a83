//! One copy or zeroing of host memory, which can be cut into blocks for several cores.

use super::host_slice::HostSlice;
use super::stores::Stores;
use crate::element::Padding;

/// Blocks start at multiples of this, unless their elements have padding.
const BLOCK_UNIT: usize = 4096;

/// Bytes to copy, or to zero.
#[derive(Clone, Copy)]
pub(crate) struct HostCopy {
    to: *mut u8,
    from: *const u8,
    pub bytes: usize,
    method: Method,
}

#[derive(Clone, Copy)]
enum Method {
    Zero,
    Copy(#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))] Stores),
    /// Copies whole elements, and zeroes their padding.
    Padded(&'static Padding),
}

impl HostCopy {
    pub fn zeros(to: *mut u8, bytes: usize) -> Self {
        Self { to, from: std::ptr::null(), bytes, method: Method::Zero }
    }

    pub fn into_staging(to: *mut u8, from: HostSlice, stores: Stores) -> Self {
        let method = from.padding.map_or(Method::Copy(stores), Method::Padded);
        Self { to, from: from.start, bytes: from.bytes, method }
    }

    pub fn out_of_staging(to: *mut u8, from: *const u8, bytes: usize, stores: Stores) -> Self {
        Self { to, from, bytes, method: Method::Copy(stores) }
    }

    /// The offset of a block, where the copy is cut into `blocks` of about the same size. Some may be
    /// empty.
    pub(super) fn block_start(&self, block: usize, blocks: usize) -> usize {
        let unit = match self.method {
            Method::Padded(padding) => padding.size,
            _ => BLOCK_UNIT,
        };
        let units = self.bytes.div_ceil(unit);
        (unit * (units / blocks * block + (units % blocks).min(block))).min(self.bytes)
    }

    pub(super) fn block(self, block: usize, blocks: usize) -> Self {
        let [start, end] = [block, block + 1].map(|block| self.block_start(block, blocks));
        let (to, from) = (self.to.wrapping_add(start), self.from.wrapping_add(start));
        Self { to, from, bytes: end - start, ..self }
    }

    /// # Safety
    ///
    /// As for `ptr::copy_nonoverlapping` or `ptr::write_bytes`. Elements with padding are whole.
    pub unsafe fn run(self) {
        let Self { to, from, bytes, method } = self;
        // SAFETY: the caller vouches for the bytes.
        unsafe {
            match method {
                Method::Zero => to.write_bytes(0, bytes),
                Method::Padded(padding) => padding.copy(to, from, bytes),
                #[cfg(target_arch = "x86_64")]
                Method::Copy(stores) => super::lines::copy(to, from, bytes, stores),
                #[cfg(not(target_arch = "x86_64"))]
                Method::Copy(_) => to.copy_from_nonoverlapping(from, bytes),
            }
        }
    }
}
