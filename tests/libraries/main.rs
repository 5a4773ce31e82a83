//! Passes `Buffer`s and `Stream`s to cuBLAS and NCCL, with kernel launches before and after.

use cuda_runtime::{Device, Result, cuda_kernel};
use cudarc::cublas::sys::cublasOperation_t::CUBLAS_OP_N;
use cudarc::cublas::{CudaBlas, Gemv, GemvConfig};
use cudarc::driver::{DevicePtr, DevicePtrMut};
use cudarc::nccl::{Comm, ReduceOp};

cuda_kernel! {
    #![requires(slow_add: x.len() >= threads)]
    #![unsafe(trust(slow_add))]

    // Takes 5 ms, so a library that failed to wait for it would see the old values.
    __global__ void slow_add(float *x, float term) {
        for (int step = 0; step < 50; step++) __nanosleep(100000);
        x[blockIdx.x * blockDim.x + threadIdx.x] += term;
    }
}

/// `y = matrix * x`, for a 2 by 2 matrix stored column by column.
fn gemv(
    blas: &CudaBlas,
    matrix: &impl DevicePtr<f32>,
    x: &impl DevicePtr<f32>,
    y: &mut impl DevicePtrMut<f32>,
) {
    let config = GemvConfig {
        trans: CUBLAS_OP_N,
        m: 2,
        n: 2,
        alpha: 1.0,
        lda: 2,
        incx: 1,
        beta: 0.0,
        incy: 1,
    };
    assert_eq!((matrix.len(), x.len(), y.len()), (4, 2, 2));
    // SAFETY: the lengths are those of `config`.
    unsafe { blas.gemv(config, matrix, x, y) }.unwrap();
}

#[test]
#[ignore = "needs a GPU"]
fn cublas_takes_its_turn_on_our_views() -> Result<()> {
    let device = Device::gpu(0)?;
    let (stream, side) = (device.new_stream()?, device.new_stream()?);
    // The second handle is on a stream that the loans know nothing of.
    for home in [stream.clone(), device.new_stream()?] {
        let blas = CudaBlas::new(home.to_cudarc()?).unwrap();
        let matrix = device.upload(&[1.0, 2.0, 3.0, 4.0])?;
        // The first round loads code, which waits for the device whatever the order.
        for _ in 0..3 {
            let mut vectors = device.upload(&[0.0, 1.0, -1.0, -1.0, 7.0])?;
            let (mut x, mut rest) = vectors.split_at_mut(2);
            slow_add(side.launch(1, 2), &mut x, 10.0)?;
            gemv(
                &blas,
                &stream.lend(&matrix)?,
                &stream.lend(&x)?,
                &mut stream.lend_mut(rest.slice_mut(..2))?,
            );
            side.zero(&mut x)?;
            slow_add(side.launch(1, 2), &mut rest, 0.5)?;
            assert_eq!(vectors.to_vec()?, [0.0, 0.0, 43.5, 64.5, 7.0]);
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn one_cublas_call_mixes_our_buffers_with_cudarcs() -> Result<()> {
    let device = Device::gpu(0)?;
    let (stream, side) = (device.new_stream()?, device.new_stream()?);
    let theirs = stream.to_cudarc()?;
    let blas = CudaBlas::new(theirs.clone()).unwrap();
    let matrix = device.upload(&[1.0, 2.0, 3.0, 4.0])?;
    for _ in 0..3 {
        let (mut x, mut y) =
            (theirs.clone_htod(&[0.0, 1.0]).unwrap(), theirs.alloc_zeros(2).unwrap());
        slow_add(side.launch(1, 2), &mut x, 10.0)?;
        gemv(&blas, &stream.lend(&matrix)?, &x, &mut y);
        slow_add(side.launch(1, 2), &mut y, 0.5)?;
        assert_eq!(theirs.clone_dtoh(&y).unwrap(), [43.5, 64.5]);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn nccl_takes_its_turn_on_our_buffers() -> Result<()> {
    let device = Device::gpu(0)?;
    let (stream, side) = (device.new_stream()?, device.new_stream()?);
    let comm = Comm::from_devices(vec![stream.to_cudarc()?]).unwrap().remove(0);
    for _ in 0..3 {
        let (mut mine, mut sum) = (device.upload(&[1.0, 2.0])?, device.zeros(3)?);
        slow_add(side.launch(1, 2), &mut mine, 10.0)?;
        comm.all_reduce(
            &stream.lend(&mine)?,
            &mut stream.lend_mut(sum.slice_mut(1..))?,
            &ReduceOp::Sum,
        )
        .unwrap();
        drop(mine);
        slow_add(side.launch(1, 3), &mut sum, 0.5)?;
        assert_eq!(sum.to_vec()?, [0.5, 11.5, 12.5]);
    }
    Ok(())
}
