//! CUDA types that the host only carries: 8-bit floats and handles.

use super::definition::Element;

macro_rules! newtypes {
    ($($name:ident($bits:ty) = $cuda:literal;)*) => {$(
        #[doc = concat!("The bits of CUDA's `", $cuda, "`.")]
        #[repr(transparent)]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub $bits);

        // SAFETY: it is an integer.
        unsafe impl Element for $name {}
    )*};
}

newtypes! {
    Fp8E4M3(u8) = "__nv_fp8_e4m3";
    Fp8E5M2(u8) = "__nv_fp8_e5m2";
    Fp8E8M0(u8) = "__nv_fp8_e8m0";
    Fp8x2E4M3(u16) = "__nv_fp8x2_e4m3";
    Fp8x2E5M2(u16) = "__nv_fp8x2_e5m2";
    Fp8x4E4M3(u32) = "__nv_fp8x4_e4m3";
    Fp8x4E5M2(u32) = "__nv_fp8x4_e5m2";
    TextureObject(u64) = "cudaTextureObject_t";
    SurfaceObject(u64) = "cudaSurfaceObject_t";
}
