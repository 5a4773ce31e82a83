//! The types that give a launch its size, and what rustc infers for a size without one.

use std::any::type_name;

use cuda_runtime::{Dim3, Dims, Error, Out, Result, cuda_kernel};

use crate::{device, refusal};

cuda_kernel! {
    #![checked]
    __global__ void shape(dim3 *out) {
        if (blockIdx.x + blockIdx.y + blockIdx.z + threadIdx.x + threadIdx.y + threadIdx.z) return;
        out[0] = gridDim;
        out[1] = blockDim;
    }
}

/// The size that a kernel sees when `dims` is both its grid and its block.
fn seen(dims: impl Dims + Copy) -> Result<[u32; 3]> {
    let mut out = [Dim3::default(); 2];
    shape(device().launch(dims, dims), Out(&mut out))?;
    assert_eq!(out[0], out[1]);
    Ok(out[0].into())
}

#[test]
fn each_kind_of_size_reaches_the_kernel() -> Result<()> {
    assert_eq!([seen(5u64)?, seen([5])?], [[5, 1, 1]; 2]);
    assert_eq!([seen((2u64, 3))?, seen([2usize, 3])?], [[2, 3, 1]; 2]);
    assert_eq!([seen([2u64, 3, 4])?, seen(Dim3 { x: 2, y: 3, z: 4 })?], [[2, 3, 4]; 2]);
    Ok(())
}

#[test]
fn a_size_out_of_range_is_an_error_and_is_not_truncated() {
    refusal(seen([1, -2]), &[".y is -2"]);
    let device = device();
    for size in [(1 << 32) + 1, u64::MAX] {
        let error = shape(device.launch(size, 1), Out(&mut [Dim3::default(); 2])).unwrap_err();
        assert!(matches!(error, Error::GridTooLarge { size: seen, .. } if seen == size), "{error}");
        let error = shape(device.threads([size << 9]), Out(&mut [Dim3::default(); 2])).unwrap_err();
        assert!(matches!(error, Error::GridTooLarge { .. }), "{error}");
    }
}

#[test]
fn a_size_without_a_type_is_an_i32_unless_other_code_decides() {
    fn inferred<D: Dims>(_: D) -> &'static str {
        type_name::<D>()
    }

    assert_eq!(inferred(1 + 2), "i32");
    assert_eq!(inferred((1, 2u32, 3)), "(i32, u32, i32)");
    assert_eq!(inferred([1, 2]), "[i32; 2]");

    let (literal, parsed, converted) = (7, "7".parse().unwrap(), 7u8.into());
    assert_eq!([inferred(literal), inferred(parsed), inferred(converted)], ["usize", "u32", "i32"]);
    let _: (usize, u32, i32) = (literal, parsed, converted);
}
