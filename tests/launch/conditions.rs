//! `requires` and `trust`, at run time.

use cuda_runtime::{Error, In, InOut, Null, Out, Result, cuda_kernel};

use crate::{affine, device, multiply, refusal, slow_fill};

cuda_kernel! {
    #![requires(area: out.len() >= rows * columns)]
    #![requires(chunks: step == 0 || total / step <= data.len(), total % divisor == 0)]
    #![requires(plane: out.len() >= threads, grid.y == 1, shared_bytes >= block.x * block.y * 4)]
    #![requires(huge: a * a * a >= 1)]
    #![unsafe(trust(area))]
    #![unsafe(trust(chunks))]
    #![unsafe(trust(plane))]
    #![unsafe(trust(huge))]

    __global__ void area(int *out, int rows, int columns) {
        if (blockIdx.x == 0 && threadIdx.x == 0 && rows && columns) out[(long long)rows * columns - 1] = 1;
    }
    __global__ void chunks(const void *data, unsigned char total, short step, unsigned divisor) {}
    __global__ void plane(int *out) {
        if (blockIdx.x + blockIdx.z + threadIdx.z == 0) out[threadIdx.y * blockDim.x + threadIdx.x] = threadIdx.y;
    }
    __global__ void huge(unsigned long long a) {}
}

#[test]
fn a_failed_condition_quotes_itself_and_copies_nothing() {
    let mut dest = [9.0; 4];
    let launched = multiply(device().threads(4), Out(&mut dest), In(&[1.0; 4]), In(&[1.0; 3]), 4);
    let error = refusal(launched, &["`multiply`", "`b.len() >= n`", "b.len() = 3, n = 4"]);
    assert!(matches!(error, Error::ConditionFailed { kernel: "multiply", .. }));
    assert_eq!(dest, [9.0; 4]);
}

#[test]
fn lengths_are_those_of_views_and_zero_for_null() -> Result<()> {
    let device = device();
    let mut buffer = device.zeros(8)?;
    refusal(affine(device.threads(8), buffer.slice_mut(2..), 1, 1, 7), &["x.len() = 6, n = 7"]);
    refusal(affine(device.threads(8), Null, 1, 1, 1), &["x.len() = 0"]);
    refusal(slow_fill(device.launch(3, 3), &mut buffer, 1, 0), &["x.len() = 8, threads = 9"]);
    affine(device.threads(8), buffer.slice_mut(2..), 1, 1, 6)?;
    assert_eq!(buffer.to_vec()?, [0, 0, 1, 1, 1, 1, 1, 1]);
    Ok(())
}

#[test]
fn arithmetic_never_wraps() -> Result<()> {
    let device = device();
    let (one, mut out) = (device.launch(1, 1), [0; 6]);
    refusal(area(one, InOut(&mut out), 1 << 16, 1 << 16), &["rows = 65536"]);
    refusal(area(one, InOut(&mut out), -2, -3), &["rows = -2", "negative"]);
    refusal(huge(one, u64::MAX), &["a = 18446744073709551615", "overflows"]);
    huge(one, 1 << 32)?;
    area(one, InOut(&mut out), 2, 3)?;
    assert_eq!(out, [0, 0, 0, 0, 0, 1]);
    Ok(())
}

#[test]
fn void_counts_bytes_and_a_guard_protects_a_division() -> Result<()> {
    let device = device();
    let (one, data) = (device.launch(1, 1), In(&[0u32; 25]));
    chunks(one, data, 200, 2, 1)?;
    chunks(one, data, 200, 0, 1)?;
    refusal(chunks(one, data, 202, 2, 1), &["step = 2, total = 202, data.len() = 100"]);
    refusal(chunks(one, data, 200, -1, 1), &["step = -1", "negative"]);
    refusal(chunks(one, data, 200, 2, 0), &["divisor = 0", "divides by zero"]);
    Ok(())
}

#[test]
fn a_trusted_launch_is_a_line_unless_a_condition_says_more() -> Result<()> {
    let device = device();
    let mut buffer = device.zeros(8)?;
    for launch in [device.launch((1, 2), 4), device.launch(1, (2, 1, 2))] {
        refusal(affine(launch, &mut buffer, 1, 1, 8), &["`affine`", "only in one dimension"]);
    }
    refusal(
        affine(device.launch(1 << 21, 1024), &mut buffer, 1, 1, 8),
        &["2147483647", "2147483648"],
    );

    let mut rows = [9; 4];
    refusal(
        plane(device.launch(1, (2, 2)), Out(&mut rows)),
        &["shared_bytes = 0, block.x = 2, block.y = 2"],
    );
    plane(device.launch(1, (2, 2)).shared_bytes(16), Out(&mut rows))?;
    assert_eq!(rows, [0, 0, 1, 1]);
    Ok(())
}
