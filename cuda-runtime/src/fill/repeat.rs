//! Repeats the first bytes of some device memory until it is full.
//!
//! Copies read as much as they write, and so reach less than half the speed of a `memset`. A large
//! buffer on a GPU is therefore filled by the kernel in `repeat.ptx`, which the driver compiles on
//! first use.

use std::panic::Location;

use crate::backend::Command;
use crate::code::{Image, Kernel, Module, Signature, kernel};
use crate::descriptor::{ArgInfo, RawArgs, Shape};
use crate::error::{Error, LaunchSite, Result};
use crate::stream::{MemoryUse, Stream};

static MODULE: Module =
    Module::new("cuda-runtime", &[Image::ptx("sm_50", include_str!("repeat.ptx"))]);
static KERNEL: Kernel = kernel(&MODULE, Signature::new("repeat"));

/// What one thread of the kernel stores at a time.
pub(super) const VECTOR_BYTES: usize = 16;
const THREADS: usize = 256;
const STORES_PER_THREAD: usize = 8;
/// Up to this size, the few copies that it takes are not worth loading the kernel.
const COPIED_BYTES: usize = 1 << 20;

/// Device memory in which the first `period + VECTOR_BYTES` bytes have been written.
#[derive(Clone, Copy)]
pub(super) struct Seeded<'a> {
    pub used: MemoryUse<'a>,
    pub address: u64,
    /// A multiple of `VECTOR_BYTES`, after which the bytes repeat.
    pub period: usize,
    /// More than have been written.
    pub bytes: usize,
}

impl Seeded<'_> {
    /// # Safety
    ///
    /// The memory is as described, on the stream's device, and is held exclusively.
    pub unsafe fn repeat(self, stream: &Stream) -> Result<()> {
        // SAFETY: the contract is the same.
        unsafe {
            if self.bytes > COPIED_BYTES && stream.context().gpu().is_some() {
                match self.by_kernel(stream) {
                    // A driver may have been installed without its compiler.
                    Err(Error::Load { .. }) => {}
                    result => return result,
                }
            }
            self.by_copies(stream)
        }
    }

    /// Doubles what has been written with each copy.
    ///
    /// # Safety
    ///
    /// As for `repeat`.
    unsafe fn by_copies(self, stream: &Stream) -> Result<()> {
        let Self { used, address: from, period, bytes } = self;
        let doublings = std::iter::successors(Some(period), |done| done.checked_mul(2));
        let copy = |done: usize| Command::Copy {
            to: from + done as u64,
            from,
            bytes: done.min(bytes - done),
        };
        let copies = Vec::from_iter(doublings.take_while(|&done| done < bytes).map(copy));
        // SAFETY: each copy stays within the memory, and starts where its source ends or later.
        unsafe { stream.enqueue([used], &[], &copies) }
    }

    /// # Safety
    ///
    /// As for `repeat`.
    unsafe fn by_kernel(self, stream: &Stream) -> Result<()> {
        let Self { used, address, period, bytes } = self;
        let (function, signature) = (KERNEL.function(stream.context())?.id, &KERNEL.signature);
        // The kernel takes the aligned part. What comes before that is within the seed.
        let head = address.wrapping_neg() as usize % VECTOR_BYTES;
        let tail = (bytes - head) % VECTOR_BYTES;
        let values = [address + head as u64, period as u64, (bytes - head - tail) as u64];
        let rows = (bytes / period).div_ceil(STORES_PER_THREAD).min(u16::MAX.into());
        let shape = &Shape {
            grid: [period.div_ceil(THREADS * VECTOR_BYTES) as u32, rows as u32, 1],
            block: [THREADS as u32, 1, 1],
            shared_bytes: 0,
            cooperative: false,
            cluster: None,
        };
        let args = RawArgs {
            params: &values.each_ref().map(|value| std::ptr::from_ref(value).cast()),
            info: &|_| ArgInfo { size: size_of::<u64>(), extent: None, is_read_only: false },
            is_checked: false,
        };
        let site = LaunchSite { kernel: signature.name, location: Location::caller() };
        let to = address + (bytes - tail) as u64;
        let commands = [
            Command::Launch { function, shape, signature, site, args },
            Command::Copy { to, from: to - period as u64, bytes: tail },
        ];
        // SAFETY: the kernel reads its first period, which is within the seed, and writes each of its
        // other bytes once. The tail repeats what lies one period before it.
        unsafe { stream.enqueue([used], &[], &commands[..1 + usize::from(tail > 0)]) }
    }
}

#[cfg(all(test, feature = "sim"))]
mod tests {
    use super::*;
    use crate::device::Device;

    /// A simulator fills by copies, so only this test runs the kernel without a GPU.
    #[test]
    fn the_kernel_repeats_from_any_address_to_any_end() -> Result<()> {
        let device = Device::simulator();
        for (start, period, bytes) in [(0, 16, 48), (1, 48, 65), (15, 4112, 90_001), (4, 32, 2000)]
        {
            let repeated = |bytes| (0..bytes).map(|index| (index % period % 251) as u8);
            let [seed, full] = [period + VECTOR_BYTES, bytes].map(|written| {
                let rest = vec![0xee; bytes - written + 20];
                [vec![0xee; start], repeated(written).collect(), rest].concat()
            });
            let buffer = device.upload(&seed)?;
            let region = buffer.slice(start..start + bytes).region();
            let (used, address) = (region.memory_use(true).unwrap(), region.address());
            // SAFETY: the region has its seed, and nothing else uses it.
            unsafe { Seeded { used, address, period, bytes }.by_kernel(&device) }?;
            assert!(buffer.to_vec()? == full, "{bytes} bytes from {start}");
        }
        Ok(())
    }
}
