//! The traits of the vector types and of the other types that come with the runtime.

use std::collections::HashSet;

use bytemuck::{Zeroable, bytes_of, cast};
use cuda_runtime::*;

#[test]
fn integer_vectors_are_keys() {
    macro_rules! check {
        ($($vector:ident $len:literal)*) => {$(
            let keys = HashSet::from([[1; $len], [2; $len], [1; $len]].map($vector::from));
            assert!(keys.len() == 2 && keys.contains(&[2; $len].into()), stringify!($vector));
        )*};
    }
    check!(Char1 1 Uchar2 2 Short3 3 Ushort4 4 Int2 2 Uint3 3 Long4 4 Ulong2 2 Longlong1 1);
    check!(Ulonglong4 4 Long4A32 4 Ulong4A32 4 Longlong4A32 4 Ulonglong4A32 4 Dim3 3);
}

#[test]
fn types_without_padding_are_pod() {
    assert_eq!(cast::<Float4, [f32; 4]>([1.0, 2.0, 3.0, 4.0].into()), [1.0, 2.0, 3.0, 4.0]);
    assert_eq!(cast::<Dim3, Uint3>([1, 2, 3].into()), [1, 2, 3].into());
    assert_eq!(cast::<Half2, [f16; 2]>([f16::ONE, f16::MAX].into()), [f16::ONE, f16::MAX]);
    assert_eq!(cast::<[bf16; 2], Bfloat162>([bf16::ONE, bf16::MAX]).y, bf16::MAX);
    assert_eq!(cast::<[Fp8E4M3; 2], Fp8x2E4M3>([Fp8E4M3(1), Fp8E4M3(2)]).0, 0x0201);
    assert_eq!(cast::<DevicePtr<f32>, TextureObject>(DevicePtr::from_address(8)).0, 8);
    assert_eq!(cast::<Double2, num_complex::Complex64>([1.0, 2.0].into()).im, 2.0);
    assert_eq!(bytes_of(&Double4A32::zeroed()), [0; 32]);
}
