//! Copies by cache lines on x86-64, with the stores that `memcpy` does not offer. The C library uses
//! non-temporal stores only for single copies that are far larger than the blocks here.

use std::arch::asm;
use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch, _mm_sfence};

use super::stores::Stores;

const LINE: usize = 64;
const PAGE: usize = 4096;
/// The processor's own prefetching stops at the end of each page.
const AHEAD: usize = 2048;

/// # Safety
///
/// As for `ptr::copy_nonoverlapping`.
pub(super) unsafe fn copy(to: *mut u8, from: *const u8, bytes: usize, stores: Stores) {
    // SAFETY: the contract is the same.
    unsafe {
        match stores {
            Stores::Plain => to.copy_from_nonoverlapping(from, bytes),
            Stores::Prefetched => copy_lines::<false>(to, from, bytes, |_| true),
            Stores::Uncached => copy_lines::<false>(to, from, bytes, |_| false),
            Stores::HalfDemoted => copy_lines::<true>(to, from, bytes, |at| at & PAGE == 0),
        }
    }
}

/// A line gets ordinary stores if `is_cached` holds for its address, and is then demoted if `DEMOTES`.
///
/// # Safety
///
/// As for `ptr::copy_nonoverlapping`.
unsafe fn copy_lines<const DEMOTES: bool>(
    to: *mut u8,
    from: *const u8,
    bytes: usize,
    is_cached: impl Fn(usize) -> bool,
) {
    let head = (to.addr().wrapping_neg() % LINE).min(bytes);
    let tail = bytes - (bytes - head) % LINE;
    // SAFETY: the three parts make up the caller's bytes, and the lines of the middle one are
    // aligned. The fence makes the stores ordinary again. A prefetch and `cldemote` are only hints,
    // and a processor that lacks the latter takes it for a `nop`.
    unsafe {
        to.copy_from_nonoverlapping(from, head);
        for offset in (head..tail).step_by(LINE) {
            let (to, from) = (to.add(offset), from.add(offset));
            if offset + AHEAD < tail {
                _mm_prefetch::<_MM_HINT_T1>(from.add(AHEAD).cast());
                if is_cached(to.addr() + AHEAD) {
                    _mm_prefetch::<_MM_HINT_T1>(to.add(AHEAD).cast());
                }
            }
            if is_cached(to.addr()) {
                to.copy_from_nonoverlapping(from, LINE);
                if DEMOTES {
                    asm!("cldemote [{to}]", to = in(reg) to, options(nostack, preserves_flags));
                }
            } else {
                copy_line_uncached(to, from);
            }
        }
        _mm_sfence();
        to.add(tail).copy_from_nonoverlapping(from.add(tail), bytes - tail);
    }
}

/// # Safety
///
/// As for `ptr::copy_nonoverlapping` of one line. `to` is aligned, and an `sfence` follows.
#[inline(always)]
unsafe fn copy_line_uncached(to: *mut u8, from: *const u8) {
    // SAFETY: the caller vouches for the line. Assembly may move a struct's padding, which a vector
    // type may not hold.
    unsafe {
        asm!(
            "movdqu {a}, [{from}]",
            "movdqu {b}, [{from} + 16]",
            "movdqu {c}, [{from} + 32]",
            "movdqu {d}, [{from} + 48]",
            "movntdq [{to}], {a}",
            "movntdq [{to} + 16], {b}",
            "movntdq [{to} + 32], {c}",
            "movntdq [{to} + 48], {d}",
            from = in(reg) from,
            to = in(reg) to,
            a = out(xmm_reg) _, b = out(xmm_reg) _, c = out(xmm_reg) _, d = out(xmm_reg) _,
            options(nostack, preserves_flags),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_store_is_exact_at_any_alignment_and_length() {
        let source: Vec<u8> = (0..20_000u32).map(|i| (i % 251) as u8 + 1).collect();
        let zeros = vec![0; source.len()];
        for stores in [Stores::Prefetched, Stores::Uncached, Stores::HalfDemoted] {
            for offset in 0..70 {
                for bytes in [0, 1, 63, 64, 65, 200, 16_384, 19_000] {
                    let (mut target, mut expected) = (zeros.clone(), zeros.clone());
                    expected[offset..][..bytes].copy_from_slice(&source[3..][..bytes]);
                    let (to, from) = (target[offset..].as_mut_ptr(), source[3..].as_ptr());
                    // SAFETY: both vectors are long enough.
                    unsafe { copy(to, from, bytes, stores) };
                    assert!(target == expected, "{stores:?}, {bytes} bytes at {offset}");
                }
            }
        }
    }
}
