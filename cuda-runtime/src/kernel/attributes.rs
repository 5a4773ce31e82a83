//! What a kernel takes on one device: registers, shared memory and occupancy.

use crate::backend::Attribute;
use crate::code::Kernel;
use crate::device::Device;
use crate::error::Result;

/// What a kernel takes on one device, from [`Kernel::attributes`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct KernelAttributes {
    /// The registers of each thread. The simulator allocates none, and says 0.
    pub registers: u32,
    /// The shared memory that the kernel declares, for each block.
    pub static_shared_bytes: usize,
    /// The most that a launch can add with `shared_bytes`.
    pub max_dynamic_shared_bytes: usize,
    /// The local memory of each thread: its stack and its spills.
    pub local_bytes: usize,
    /// The constant memory of its module.
    pub constant_bytes: usize,
    /// The largest block, given its registers and its `__launch_bounds__`.
    pub max_threads_per_block: u32,
    /// The block that [`Stream::threads`](crate::Stream::threads) picks for a large count.
    pub block_size: u32,
    /// With that block, the share of the device's threads that are resident at once, from 0 to 1.
    pub occupancy: f64,
    /// The architecture of the code that the device runs, such as `sm_90`.
    pub arch: &'static str,
    /// Whether that code is PTX, because no embedded machine code suits the device.
    pub from_ptx: bool,
}

impl Kernel {
    /// Loads the kernel on `device`, and says what it takes there.
    pub fn attributes(&self, device: &Device) -> Result<KernelAttributes> {
        let context = device.context();
        let function = self.function(context)?;
        let (info, block_size) = (function.info, function.preferred_threads());
        let resident =
            function.resident_blocks(context, block_size.into(), 0)? * u64::from(block_size);
        let each = device
            .raw_attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR as u32);
        let capacity = each.unwrap_or(0) as u64 * context.limits.multiprocessors;
        Ok(KernelAttributes {
            registers: info.registers,
            static_shared_bytes: info.static_shared_bytes,
            max_dynamic_shared_bytes: (context.limits.shared_bytes as usize)
                .saturating_sub(info.static_shared_bytes),
            local_bytes: info.local_bytes,
            constant_bytes: info.constant_bytes,
            max_threads_per_block: info.max_threads,
            block_size,
            occupancy: resident as f64 / capacity.max(1) as f64,
            arch: function.image.arch,
            from_ptx: function.image.as_ptx().is_some(),
        })
    }

    /// How many blocks of `threads` threads and `shared_bytes` of dynamic shared memory `device`
    /// runs at once. That is also the largest cooperative grid.
    pub fn resident_blocks(
        &self,
        device: &Device,
        threads: u32,
        shared_bytes: usize,
    ) -> Result<usize> {
        let context = device.context();
        Ok(self.function(context)?.resident_blocks(context, threads.into(), shared_bytes as u64)?
            as usize)
    }
}
