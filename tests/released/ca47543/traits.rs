//! The bounds that generic code, derives and threads put on the runtime's types. It is only compiled.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::{Deref, DerefMut};

use cuda_runtime::*;

macro_rules! implement {
    ($([$($bounds:tt)*] $types:tt)*) => { $(implement!(@ [$($bounds)*] $types);)* };
    (@ [$($bounds:tt)*] ($($type:ty),*)) => {
        const _: () = {
            const fn check<T: $($bounds)*>() {}
            $(check::<$type>();)*
        };
    };
}

implement! {
    [Debug + Send + Sync + Unpin] (
        Device, Stream, Event, Graph, Kernel, Global<u8>, Buffer<u8>, Pinned<u8>, View<u8>, ViewMut<u8>,
        Launch, In<u8>, Out<u8>, InOut<u8>, Null, Texture, Sampling, AddressMode, DevicePtr<*const u8>,
        Lent<u8>, LentMut<u8>, DeviceAttributes, KernelAttributes, MemoryInfo, FaultKind, LaunchSite
    )
    [Clone] (Device, Stream, DeviceAttributes, KernelAttributes, Error)
    [Copy] (View<u8>, Launch, In<u8>, Null, Sampling, AddressMode, MemoryInfo, FaultKind, LaunchSite)
    [Eq] (Device, DeviceAttributes, MemoryInfo, Error, FaultKind, LaunchSite, Null, Sampling, AddressMode)
    [PartialEq] (KernelAttributes)
    [Default] (Null, Sampling, AddressMode)
    [Display] (LaunchSite)
    [std::error::Error + Send + Sync + 'static] (Error)
    [Deref<Target = Stream>] (Device)
    [DerefMut<Target = [u8]>] (Pinned<u8>)
    [Copy + Debug + Default + Eq + Hash] (
        DevicePtr<std::ffi::c_void>, Fp8E4M3, Fp8E5M2, Fp8E8M0, Fp8x2E4M3, Fp8x2E5M2, Fp8x4E4M3,
        Fp8x4E5M2, TextureObject, SurfaceObject
    )
    [Texel] (
        u8, Uchar2, Uchar4, u16, Ushort2, Ushort4, u32, Uint2, Uint4, i8, Char2, Char4, i16, Short2,
        Short4, i32, Int2, Int4, f16, Half2, [f16; 4], f32, Float2, Float4
    )
}

/// Generic code counts on what `Element` and `Texel` imply.
fn implied<E: Element, T: Texel>(
    element: E,
    texel: T,
) -> (impl Copy + Send + Sync + 'static, impl Element) {
    (element, texel)
}
