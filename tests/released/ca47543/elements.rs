//! What CUDA's own types become, and what a buffer may hold.

use std::ffi::{c_long, c_ulong, c_void};
use std::fmt::Debug;

use cuda_runtime::*;

cuda_kernel! {
    #include <cuda_bf16.h>
    #include <cuda_fp16.h>
    #include <cuda_fp8.h>
    #include <stdint.h>
    #include <cuda.h>

    __global__ void integers(char, signed char, unsigned char, short, unsigned short, int, unsigned, long long, unsigned long long) {}
    __global__ void sizes(size_t, ptrdiff_t, long, unsigned long, uint8_t, int64_t, uint64_t, bool, float, double) {}
    __global__ void vectors(char1, uchar2, short3, ushort4, int2, uint3, long1, ulong2, longlong2, ulonglong1, float4, double2, dim3) {}
    __global__ void small(__half2, __nv_bfloat162, __nv_fp8_e4m3, __nv_fp8_e5m2, __nv_fp8x2_e4m3, __nv_fp8x2_e5m2, __nv_fp8x4_e4m3, __nv_fp8x4_e5m2) {}
    __global__ void handles(cudaTextureObject_t, cudaSurfaceObject_t) {}
    __global__ void gather(float (*out)[2], __half a, __nv_bfloat16 b, const float3 *const *table, CUdeviceptr raw) {
        out[0][0] = __half2float(a) + __bfloat162float(b);
        out[0][1] = table[0]->z + *(const unsigned char *)raw;
    }
}

macro_rules! signatures {
    ($($kernel:ident($($type:ty),*))*) => {
        $(const _: unsafe fn(Launch<'_>, $($type),*) -> Result<()> = $kernel;)*
    };
}
signatures! {
    integers(i8, i8, u8, i16, u16, i32, u32, i64, u64)
    sizes(usize, isize, c_long, c_ulong, u8, i64, u64, bool, f32, f64)
    vectors(Char1, Uchar2, Short3, Ushort4, Int2, Uint3, Long1, Ulong2, Longlong2, Ulonglong1, Float4, Double2, Dim3)
    small(Half2, Bfloat162, Fp8E4M3, Fp8E5M2, Fp8x2E4M3, Fp8x2E5M2, Fp8x4E4M3, Fp8x4E5M2)
    handles(TextureObject, SurfaceObject)
}

fn round_trip<T: Element + Default + PartialEq + Debug>(value: T) {
    let device = Device::auto().unwrap();
    assert_eq!(device.upload(&[value]).unwrap().to_vec().unwrap(), [value]);
    assert_eq!(device.zeros::<T>(1).unwrap().to_vec().unwrap(), [T::default()]);
}

#[test]
fn halves_arrays_and_pointers_to_pointers() -> Result<()> {
    let (device, mut out) = (Device::auto()?, [[0.0f32; 2]]);
    let (a, b): (half::f16, half::bf16) = (f16::from_f32(0.5), bf16::from_f32(2.0));
    let point = device.upload(&[Float3 { x: 0.0, y: 0.0, z: 30.0 }])?;
    // SAFETY: one thread, one element behind each pointer, and `point` is alive.
    unsafe { gather(device.launch(1, 1), Out(&mut out), a, b, In(&[point.as_ptr()]), In(&[4u8])) }?;
    assert_eq!(out, [[2.5, 34.0]]);
    Ok(())
}

#[test]
fn numbers_bits_and_a_type_of_the_users() {
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    #[repr(C)]
    struct Pair(u32, f32);
    // SAFETY: any bits are a `u32` and an `f32`.
    unsafe impl Element for Pair {}

    macro_rules! each {
        ($($value:expr),*) => { $(round_trip($value);)* };
    }
    each! {
        1i8, 1i16, 1i32, 1i64, 1i128, 1isize, 1u8, 1u16, 1u32, 1u64, 1u128, 1usize, 1f32, 1f64, true,
        f16::ONE, bf16::ONE, [[1u8; 2]; 3], Pair(1, 2.0), Fp8E4M3(1u8), Fp8E5M2(1u8), Fp8E8M0(1u8),
        Fp8x2E4M3(1u16), Fp8x2E5M2(1u16), Fp8x4E4M3(1u32), Fp8x4E5M2(1u32), TextureObject(1u64),
        SurfaceObject(1u64), DevicePtr::<c_void>::from_address(1u64)
    }
    const NULL: DevicePtr<u8> = DevicePtr::null();
    const FACTS: (bool, u64) = (NULL.is_null(), DevicePtr::<u8>::from_address(64).address());
    assert_eq!((NULL, FACTS), (DevicePtr::default(), (true, 64)));
}

#[test]
fn vectors_have_cudas_alignment_and_convert_to_arrays() {
    macro_rules! vector {
        ($scalar:ty: $name:ident $align:expr, $($field:ident)*) => {{
            let mut numbers = (1u8..).map(|it| <$scalar>::try_from(it).unwrap());
            let vector = $name { $($field: numbers.next().unwrap()),* };
            let array = [$(vector.$field),*];
            assert_eq!(($name::from(array), array), (vector, vector.into()));
            assert_eq!((size_of::<$name>(), align_of::<$name>()), (size_of_val(&array), $align));
            round_trip(vector);
        }};
    }
    macro_rules! families {
        ($($scalar:ty: $one:ident $two:ident $three:ident $four:ident $($wide:ident)?;)*) => {$(
            let size = size_of::<$scalar>();
            vector!($scalar: $one size, x);
            vector!($scalar: $two 2 * size, x y);
            vector!($scalar: $three size, x y z);
            vector!($scalar: $four (4 * size).min(16), x y z w);
            $(assert_eq!(align_of::<$wide>(), 32);
            let wide = $wide { x: 1 as $scalar, y: 2 as _, z: 3 as _, w: 4 as _ };
            assert_eq!($wide::from(<[$scalar; 4]>::from(wide)), wide);
            round_trip(wide);)?
        )*};
    }
    families! {
        i8: Char1 Char2 Char3 Char4;
        u8: Uchar1 Uchar2 Uchar3 Uchar4;
        i16: Short1 Short2 Short3 Short4;
        u16: Ushort1 Ushort2 Ushort3 Ushort4;
        i32: Int1 Int2 Int3 Int4;
        u32: Uint1 Uint2 Uint3 Uint4;
        c_long: Long1 Long2 Long3 Long4 Long4A32;
        c_ulong: Ulong1 Ulong2 Ulong3 Ulong4 Ulong4A32;
        i64: Longlong1 Longlong2 Longlong3 Longlong4 Longlong4A32;
        u64: Ulonglong1 Ulonglong2 Ulonglong3 Ulonglong4 Ulonglong4A32;
        f32: Float1 Float2 Float3 Float4;
        f64: Double1 Double2 Double3 Double4 Double4A32;
    }
    vector!(f16: Half2 4, x y);
    vector!(bf16: Bfloat162 4, x y);
    vector!(u32: Dim3 4, x y z);
}
