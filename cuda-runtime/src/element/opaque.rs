//! CUDA types that the host only carries: 8-bit floats and handles.

use super::definition::Element;
use super::pod::pod;

macro_rules! newtypes {
    ($($(#[$doc:meta])+ $name:ident($bits:ty) = $cuda:literal;)*) => {$(
        $(#[$doc])+
        ///
        #[doc = concat!(" It holds the raw bits of CUDA's `", $cuda, "`.")]
        #[repr(transparent)]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub $bits);

        // SAFETY: it is an integer.
        unsafe impl Element for $name {}

        pod!($bits: $name);
    )*};
}

newtypes! {
    /// An 8-bit float with a sign, 4 exponent bits and 3 mantissa bits.
    ///
    /// The host only stores and copies 8-bit floats. Kernels convert them and compute with them.
    ///
    /// ```
    /// use cuda_runtime::Fp8E4M3;
    ///
    /// # let device = cuda_runtime::Device::auto()?;
    /// let one = Fp8E4M3(0b0_0111_000);
    /// assert_eq!(device.upload(&[one])?.to_vec()?, [one]);
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    Fp8E4M3(u8) = "__nv_fp8_e4m3";
    /// An 8-bit float with a sign, 5 exponent bits and 2 mantissa bits. Use it like [`Fp8E4M3`].
    Fp8E5M2(u8) = "__nv_fp8_e5m2";
    /// An 8-bit scale factor: a power of two, with no sign or mantissa. Use it like [`Fp8E4M3`].
    Fp8E8M0(u8) = "__nv_fp8_e8m0";
    /// Two packed [`Fp8E4M3`] values.
    Fp8x2E4M3(u16) = "__nv_fp8x2_e4m3";
    /// Two packed [`Fp8E5M2`] values.
    Fp8x2E5M2(u16) = "__nv_fp8x2_e5m2";
    /// Four packed [`Fp8E4M3`] values.
    Fp8x4E4M3(u32) = "__nv_fp8x4_e4m3";
    /// Four packed [`Fp8E5M2`] values.
    Fp8x4E5M2(u32) = "__nv_fp8x4_e5m2";
    /// The handle through which a kernel reads a texture. [`Image`](crate::Image) and
    /// [`Texture`](crate::Texture) make one, and have examples.
    TextureObject(u64) = "cudaTextureObject_t";
    /// The handle through which a kernel reads and writes a surface. [`Image`](crate::Image) makes
    /// one, and has an example.
    SurfaceObject(u64) = "cudaSurfaceObject_t";
}
