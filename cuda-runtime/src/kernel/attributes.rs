//! What a kernel takes on one device: registers, shared memory and occupancy.

use crate::backend::Attribute;
use crate::code::Kernel;
use crate::device::Device;
use crate::error::Result;

/// The resources that a kernel uses on one device, from [`Kernel::attributes`].
///
/// # Examples
///
/// ```
/// cuda_runtime::cuda_kernel! {
///     __global__ void __launch_bounds__(64) reverse(float *x) {
///         __shared__ float tile[64];
///         tile[threadIdx.x] = x[threadIdx.x];
///         __syncthreads();
///         x[threadIdx.x] = tile[63 - threadIdx.x];
///     }
/// }
///
/// # let device = cuda_runtime::Device::auto()?;
/// let attributes = reverse::KERNEL.attributes(&device)?;
/// assert_eq!(attributes.static_shared_bytes, 64 * 4);
/// assert_eq!(attributes.max_threads_per_block, 64);
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct KernelAttributes {
    /// The 32-bit registers that each thread uses (`CU_FUNC_ATTRIBUTE_NUM_REGS`). The simulator
    /// allocates no registers, and reports 0.
    pub registers: u32,
    /// The bytes of `__shared__` memory that the kernel declares for each block
    /// (`CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES`).
    pub static_shared_bytes: usize,
    /// The most bytes of dynamic shared memory that
    /// [`Launch::shared_bytes`](crate::Launch::shared_bytes) can ask for: the device's limit for a
    /// block, less `static_shared_bytes`.
    pub max_dynamic_shared_bytes: usize,
    /// The bytes of local memory that each thread uses for its stack and for spilled registers
    /// (`CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES`).
    pub local_bytes: usize,
    /// The bytes of `__constant__` memory in the kernel's module
    /// (`CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES`). The simulator reports 0.
    pub constant_bytes: usize,
    /// The most threads in a block, given the kernel's registers and its `__launch_bounds__`
    /// (`CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK`).
    pub max_threads_per_block: u32,
    /// The threads in each block that [`Stream::threads`](crate::Stream::threads) picks for a large
    /// launch.
    pub block_size: u32,
    /// The theoretical occupancy, from 0 to 1: the share of the device's thread capacity that is
    /// resident at once, with blocks of `block_size` and no dynamic shared memory.
    pub occupancy: f64,
    /// The architecture of the code that the device runs, such as `sm_90`.
    pub arch: &'static str,
    /// Whether the device loaded PTX, because no embedded machine code suits it. This is always
    /// true on the simulator.
    pub from_ptx: bool,
}

impl Kernel {
    /// Loads the kernel on `device`, and reports the resources that it uses there, like
    /// `cudaFuncGetAttributes`.
    ///
    /// [`KernelAttributes`] has an example.
    ///
    /// # Errors
    ///
    /// [`Error::Load`](crate::Error::Load) if the device cannot run the kernel's embedded code, and
    /// the [common errors](crate::Error#common-errors).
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

    /// How many blocks of this kernel the whole device runs at once, if each has `threads` threads
    /// and `shared_bytes` of dynamic shared memory. It is 0 if such a block cannot be launched.
    ///
    /// This is also the largest grid of a [cooperative](crate::Launch::cooperative) launch.
    ///
    /// # Errors
    ///
    /// [`Error::Load`](crate::Error::Load) if the device cannot run the kernel's embedded code, and
    /// the [common errors](crate::Error#common-errors).
    ///
    /// # Examples
    ///
    /// ```
    /// cuda_runtime::cuda_kernel! {
    ///     __global__ void idle() {}
    /// }
    ///
    /// # let device = cuda_runtime::Device::auto()?;
    /// let small = idle::KERNEL.resident_blocks(&device, 128, 0)?;
    /// assert!(idle::KERNEL.resident_blocks(&device, 1024, 0)? < small);
    /// assert_eq!(idle::KERNEL.resident_blocks(&device, 2048, 0)?, 0);
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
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
