//! The [`Launch`] value: the stream and the shape that the caller asks for.

use super::sizes::Sizes;
use crate::dims::Dims;
use crate::stream::Stream;

/// A launch configuration, like CUDA's `<<<grid, block, shared_bytes, stream>>>`. It is the first
/// argument of every launcher.
///
/// [`Stream::launch`] and [`Stream::threads`] make one. A launch of zero threads does nothing, and
/// succeeds.
///
/// # Errors of a launcher
///
/// The sizes are checked when the launcher is called. A launcher returns:
///
/// - [`Error::Load`](crate::Error::Load) if the device cannot run the kernel's embedded code.
/// - [`Error::BlockTooLarge`](crate::Error::BlockTooLarge),
///   [`Error::BlockAxisTooLarge`](crate::Error::BlockAxisTooLarge),
///   [`Error::GridTooLarge`](crate::Error::GridTooLarge) or
///   [`Error::TooMuchSharedMemory`](crate::Error::TooMuchSharedMemory) if a size is over the
///   device's limit.
/// - [`Error::TooManyRegisters`](crate::Error::TooManyRegisters) or
///   [`Error::LaunchBounds`](crate::Error::LaunchBounds) if the block is too large for this kernel.
/// - [`Error::CooperativeGridTooLarge`](crate::Error::CooperativeGridTooLarge) if a cooperative
///   grid does not fit on the device.
/// - [`Error::InvalidLaunch`](crate::Error::InvalidLaunch) for a negative size, an invalid cluster,
///   or a shape that a trusted kernel does not accept. Also for a handle of the wrong kind or of a
///   dropped [`Image`](crate::Image) and, if the kernel is checked, for any handle that is no image's.
/// - [`Error::Unsupported`](crate::Error::Unsupported) for a cluster or a cooperative launch on a
///   device without them.
/// - [`Error::ConditionFailed`](crate::Error::ConditionFailed) if a `requires` condition does not
///   hold.
/// - [`Error::WrongDevice`](crate::Error::WrongDevice) if a buffer or an image belongs to another
///   device.
/// - [`Error::OutOfMemory`](crate::Error::OutOfMemory) or
///   [`Error::OutOfHostMemory`](crate::Error::OutOfHostMemory) if there is no room to copy the host
///   slices.
/// - [`Error::Capture`](crate::Error::Capture) if a launch with host slices is
///   [captured](Stream::capture), or if the launch is not captured and conflicts with work that is.
/// - [`Error::CheckFailed`](crate::Error::CheckFailed) if the launch has host slices, and a check
///   has failed in it or in an earlier launch by this thread on this stream.
/// - The [common errors](crate::Error#common-errors).
///
/// # Examples
///
/// ```
/// use cuda_runtime::{Error, Out, cuda_kernel};
///
/// cuda_kernel! {
///     #![checked]
///     __global__ void block_of(int *out) {
///         out[blockIdx.x * blockDim.x + threadIdx.x] = blockIdx.x;
///     }
/// }
///
/// # let device = cuda_runtime::Device::auto()?;
/// let mut out = [0; 6];
/// block_of(device.launch(2, 3), Out(&mut out))?;
/// assert_eq!(out, [0, 0, 0, 1, 1, 1]);
///
/// let result = block_of(device.launch(1, 2048), Out(&mut [0; 2048]));
/// assert!(matches!(result, Err(Error::BlockTooLarge { limit: 1024, .. })));
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use = "pass it to a kernel's launcher"]
pub struct Launch<'a> {
    pub(super) stream: &'a Stream,
    /// In blocks if there is a `block`, and otherwise in threads.
    pub(super) extent: Sizes,
    pub(super) block: Option<Sizes>,
    pub(super) cluster: Option<Sizes>,
    pub(super) shared_bytes: usize,
    pub(super) cooperative: bool,
}

impl Stream {
    /// Configures a launch of `grid` blocks of `block` threads each on this stream, like
    /// `<<<grid, block>>>`.
    ///
    /// [`Launch`] has an example.
    pub fn launch(&self, grid: impl Dims, block: impl Dims) -> Launch<'_> {
        Launch { block: Some(Sizes::new(block)), ..self.threads(grid) }
    }

    /// Configures a launch of at least `count` threads along each axis on this stream. The runtime
    /// picks a block of up to 256 threads that the kernel allows.
    ///
    /// The count is rounded up to whole blocks, so the kernel must check its index. A simulator in
    /// strict mode adds a block where the count fills its blocks exactly, to show a missing check.
    ///
    /// # Examples
    ///
    /// ```
    /// cuda_runtime::cuda_kernel! {
    ///     #![checked]
    ///     __global__ void iota(int *out, int n) {
    ///         int i = blockIdx.x * blockDim.x + threadIdx.x;
    ///         if (i < n) out[i] = i;
    ///     }
    /// }
    ///
    /// # let device = cuda_runtime::Device::auto()?;
    /// let mut out = device.zeros(300)?;
    /// iota(device.threads(300), &mut out, 300)?;
    /// assert_eq!(out.to_vec()?, Vec::from_iter(0..300));
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    pub fn threads(&self, count: impl Dims) -> Launch<'_> {
        Launch {
            stream: self,
            extent: Sizes::new(count),
            block: None,
            cluster: None,
            shared_bytes: 0,
            cooperative: false,
        }
    }
}

impl Launch<'_> {
    /// Gives each block `bytes` of dynamic shared memory, for an `extern __shared__` array.
    ///
    /// For more than 48 KiB, the runtime makes the opt-in that CUDA requires.
    ///
    /// # Examples
    ///
    /// ```
    /// use cuda_runtime::{InOut, cuda_kernel};
    ///
    /// cuda_kernel! {
    ///     #![checked]
    ///     __global__ void reverse(int *x) {
    ///         extern __shared__ int tile[];
    ///         tile[threadIdx.x] = x[threadIdx.x];
    ///         __syncthreads();
    ///         x[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
    ///     }
    /// }
    ///
    /// # let device = cuda_runtime::Device::auto()?;
    /// let mut x = [1, 2, 3];
    /// reverse(device.launch(1, 3).shared_bytes(size_of_val(&x)), InOut(&mut x))?;
    /// assert_eq!(x, [3, 2, 1]);
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    pub fn shared_bytes(self, bytes: usize) -> Self {
        Self { shared_bytes: bytes, ..self }
    }

    /// Makes this a cooperative launch: all the blocks run at once, so that the whole grid can
    /// synchronise.
    ///
    /// [`Kernel::resident_blocks`](crate::Kernel::resident_blocks) gives the largest grid that
    /// fits.
    ///
    /// # Examples
    ///
    /// ```
    /// use cuda_runtime::{InOut, cuda_kernel};
    ///
    /// cuda_kernel! {
    ///     #![checked]
    ///     #include <cooperative_groups.h>
    ///     __global__ void rotate(int *x) {
    ///         int next = x[(blockIdx.x + 1) % gridDim.x];
    ///         cooperative_groups::this_grid().sync();
    ///         x[blockIdx.x] = next;
    ///     }
    /// }
    ///
    /// # let device = cuda_runtime::Device::auto()?;
    /// let mut x = [1, 2, 3];
    /// rotate(device.launch(3, 1).cooperative(), InOut(&mut x))?;
    /// assert_eq!(x, [2, 3, 1]);
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    pub fn cooperative(self) -> Self {
        Self { cooperative: true, ..self }
    }

    /// Groups the blocks into thread block clusters of this size, on `sm_90` and later.
    ///
    /// The cluster must divide the grid along each axis. Up to 8 blocks in a cluster work on every
    /// GPU that has clusters.
    ///
    /// # Examples
    ///
    /// ```
    /// use cuda_runtime::{Out, cuda_kernel};
    ///
    /// cuda_kernel! {
    ///     #![checked]
    ///     #![arch(sm_90..)]
    ///     __global__ void ranks(int *out) { out[blockIdx.x] = __clusterRelativeBlockRank(); }
    /// }
    ///
    /// # let device = cuda_runtime::Device::auto()?;
    /// # if device.attributes().cluster_launch != Some(true) { return Ok(()) }
    /// let mut out = [0; 4];
    /// ranks(device.launch(4, 1).cluster(2), Out(&mut out))?;
    /// assert_eq!(out, [0, 1, 0, 1]);
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    pub fn cluster(self, blocks: impl Dims) -> Self {
        Self { cluster: Some(Sizes::new(blocks)), ..self }
    }
}
