//! Profiling some work on the simulator.

use super::handle::Device;
use crate::error::{Error, Result};
use crate::profile::Profile;
use crate::stream::Stream;

impl Device {
    /// Runs `work` on the simulator, and says which lines of its kernels would be slow on a GPU.
    ///
    /// The [`Profile`] counts uncoalesced accesses to global memory, bank conflicts, divergence, local memory and
    /// double-precision arithmetic. Print it to get the findings, or assert on its fields in a test.
    ///
    /// `work` is called with a new stream. The profile has each launch on that stream, and each that this thread
    /// makes on another stream of this device before `work` returns. It has the launches of a [`Graph`](crate::Graph)
    /// each time that one is run. It has no other launch of another thread, so tests may share a simulator.
    /// The call returns when all those launches are done.
    ///
    /// # Errors
    ///
    /// - [`Error::Unsupported`] on a GPU, without calling `work`. Use `Device::simulator`, or run the program with
    ///   `cargo cuda profile --gpu`.
    /// - Any error that `work` returns.
    /// - The errors of [`Stream::synchronize`] for the new stream, such as [`Error::CheckFailed`]. A launch that fails
    ///   a check is never counted.
    ///
    /// # Examples
    ///
    /// ```
    /// use cuda_runtime::{Device, cuda_kernel};
    ///
    /// cuda_kernel! {
    ///     #![checked]
    ///     __global__ void pick(const float *x, float *y, int step) { y[threadIdx.x] = x[threadIdx.x * step]; }
    /// }
    ///
    /// let device = Device::simulator();
    /// let (x, mut y) = (device.zeros(256)?, device.zeros(32)?);
    /// let profile = device.profile(|stream| pick(stream.launch(1, 32), &x, &mut y, 8))?;
    /// assert!(profile.to_string().starts_with("uncoalesced global loads: 32 sectors per request"));
    ///
    /// let profile = device.profile(|stream| pick(stream.launch(1, 32), &x, &mut y, 1))?;
    /// assert!(profile.is_clean(), "{profile}");
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    pub fn profile(&self, work: impl FnOnce(&Stream) -> Result<()>) -> Result<Profile> {
        #[cfg(feature = "sim")]
        if let Some(backend) = self.simulated() {
            let stream = self.new_stream()?;
            let session = backend.begin_profile(stream.id());
            work(&stream)?;
            stream.synchronize()?;
            return Ok(self.context().call(|_| session.finish())?.into_profile());
        }
        drop(work);
        Err(Error::Unsupported {
            reason: "`profile` counts on the simulator, and this device is a GPU\n\
                     help: call it on `Device::simulator()`, which needs the feature `sim`, or profile the whole \
                     program with `cargo cuda profile --gpu`"
                .into(),
        })
    }
}
