//! One copy or zeroing of host memory, and the fastest way for one core to do it.

use super::cores::thread_count;
use super::host_slice::HostSlice;
use crate::element::Padding;

/// From this many bytes on, data for the device is written past the cache, with non-temporal
/// stores. The device would otherwise have to fetch it from the cache.
const UNCACHED_IN: usize = 512 << 10;
/// From this many bytes on, a result would not stay in the cache anyway.
const UNCACHED_OUT: usize = 8 << 20;
/// Writing a result past the cache pays on few threads, and is slower on many, where memory is the
/// limit. This bound is an estimate between four threads, which gain, and fourteen, which lose.
const FEW_THREADS: usize = 7;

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
    Copy,
    /// Writes past the cache, which spares reading each line before it is overwritten.
    Uncached,
    /// Copies whole elements, and zeroes their padding.
    Padded(&'static Padding),
}

impl HostCopy {
    pub fn zeros(to: *mut u8, bytes: usize) -> Self {
        Self { to, from: std::ptr::null(), bytes, method: Method::Zero }
    }

    /// Copies `from`, which is part of `total` bytes that go to the device, into a staging buffer.
    pub fn into_staging(to: *mut u8, from: HostSlice, total: usize) -> Self {
        let plain = if total >= UNCACHED_IN { Method::Uncached } else { Method::Copy };
        let method = from.padding.map_or(plain, Method::Padded);
        Self { to, from: from.start, bytes: from.bytes, method }
    }

    /// Copies part of a result of `total` bytes out of a staging buffer.
    pub fn out_of_staging(to: *mut u8, from: *const u8, bytes: usize, total: usize) -> Self {
        let uncached = total >= UNCACHED_OUT && thread_count() <= FEW_THREADS;
        Self { to, from, bytes, method: if uncached { Method::Uncached } else { Method::Copy } }
    }

    /// The smallest size of at least `bytes` into which the copy may be cut.
    pub fn round_up(&self, bytes: usize) -> usize {
        match self.method {
            Method::Padded(padding) => bytes.next_multiple_of(padding.size),
            _ => bytes,
        }
    }

    pub fn part(self, offset: usize, bytes: usize) -> Self {
        Self {
            to: self.to.wrapping_add(offset),
            from: self.from.wrapping_add(offset),
            bytes,
            ..self
        }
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
                Method::Uncached => copy_uncached(to, from, bytes),
                _ => to.copy_from_nonoverlapping(from, bytes),
            }
        }
    }
}

/// Copies with non-temporal stores. The C library uses them only for single copies that are far
/// larger than the blocks here.
///
/// # Safety
///
/// As for `ptr::copy_nonoverlapping`.
#[cfg(target_arch = "x86_64")]
unsafe fn copy_uncached(to: *mut u8, from: *const u8, bytes: usize) {
    use std::arch::asm;
    use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch, _mm_sfence};

    const LINE: usize = 64;
    /// The processor's own prefetching stops at the end of each page.
    const AHEAD: usize = 2048;
    let head = (to.addr().wrapping_neg() % LINE).min(bytes);
    let tail = bytes - (bytes - head) % LINE;
    // SAFETY: the three parts make up the caller's bytes, and the lines of the middle one are
    // aligned. Assembly may move a struct's padding, which a vector type may not hold. The fence
    // makes the stores ordinary again, and a prefetch may name any address.
    unsafe {
        let line = |offset: usize| {
            asm!(
                "movdqu {a}, [{from}]",
                "movdqu {b}, [{from} + 16]",
                "movdqu {c}, [{from} + 32]",
                "movdqu {d}, [{from} + 48]",
                "movntdq [{to}], {a}",
                "movntdq [{to} + 16], {b}",
                "movntdq [{to} + 32], {c}",
                "movntdq [{to} + 48], {d}",
                from = in(reg) from.add(offset),
                to = in(reg) to.add(offset),
                a = out(xmm_reg) _, b = out(xmm_reg) _, c = out(xmm_reg) _, d = out(xmm_reg) _,
                options(nostack, preserves_flags),
            )
        };
        to.copy_from_nonoverlapping(from, head);
        for offset in (head..tail).step_by(LINE) {
            if offset + AHEAD < tail {
                _mm_prefetch::<_MM_HINT_T1>(from.wrapping_add(offset + AHEAD).cast());
            }
            line(offset);
        }
        _mm_sfence();
        to.add(tail).copy_from_nonoverlapping(from.add(tail), bytes - tail);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_uncached_copy_is_exact_at_any_alignment_and_length() {
        let source: Vec<u8> = (0..40_000u32).map(|i| (i % 251) as u8 + 1).collect();
        for offset in 0..70 {
            for bytes in [0, 1, 63, 64, 65, 200, 16_384, 39_000] {
                let mut target = vec![0; source.len()];
                let copy = HostCopy {
                    to: target[offset..].as_mut_ptr(),
                    from: source[3..].as_ptr(),
                    bytes,
                    method: Method::Uncached,
                };
                // SAFETY: both vectors are long enough.
                unsafe { copy.run() };
                assert!(target[offset..][..bytes] == source[3..][..bytes]);
                assert!(
                    target[..offset].iter().chain(&target[offset + bytes..]).all(|&byte| byte == 0)
                );
            }
        }
    }
}
