//! Memory and streams that are shared with cudarc, and with other libraries by raw handles.

use std::ffi::c_void;
use std::sync::Arc;

use cuda_runtime::{Buffer, Device, Error, Lent, LentMut, Result, Stream, cuda_kernel};
use cudarc::driver::{CudaStream, DeviceSlice};

cuda_kernel! {
    #![requires(absorb: sum.len() >= threads, part.len() >= threads)]
    #![unsafe(trust(absorb))]
    __global__ void absorb(int *sum, const int *part) {
        int at = threadIdx.x + blockDim.x * blockIdx.x;
        sum[at] += part[at];
    }
}

#[test]
fn only_a_gpu_has_raw_handles() -> Result<()> {
    let device = Device::auto()?;
    let handles: [Option<*mut c_void>; 3] =
        [device.raw_context(), device.as_raw(), device.record()?.as_raw()];
    assert_eq!(handles.map(|it| it.is_none()), [device.is_simulator(); 3]);
    assert!(matches!(Device::simulator().to_cudarc(), Err(Error::Unsupported { .. })));
    Ok(())
}

#[test]
fn an_address_becomes_a_buffer() -> Result<()> {
    let device = Device::auto()?;
    let owner = device.upload(&[1, 2])?;
    // SAFETY: the upload is done, and `owner` is alive and unused until this buffer is dropped.
    let mut borrowed: Buffer<i32> = unsafe { device.buffer_from_raw(owner.as_ptr(), 2) }?;
    borrowed.copy_from_slice(&[3, 4])?;
    drop(borrowed);
    assert_eq!(owner.to_vec()?, [3, 4]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_raw_stream_takes_work() -> Result<()> {
    let device = Device::gpu(0)?;
    let owner = device.new_stream()?;
    // SAFETY: the stream is this GPU's, is never captured, and is dropped after all that uses it.
    let borrowed: Stream = unsafe { device.stream_from_raw(owner.as_raw().unwrap()) }?;
    assert_eq!(borrowed.upload(&[8])?.to_vec()?, [8]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn cudarc_and_kernels_share_memory() -> Result<(), Box<dyn std::error::Error>> {
    let device = Device::gpu(0)?;
    // cudarc's own `new_stream` would synchronise the context, which fails other tests' captures.
    let stream = device.new_stream()?;
    let cudarc: Arc<CudaStream> = stream.to_cudarc()?;
    assert_eq!(Device::from_cudarc(cudarc.context())?, device);
    assert_eq!(Stream::from_cudarc(&cudarc)?.as_raw(), stream.as_raw());

    let (mut sum, mut part) = (cudarc.clone_htod(&[0i32, 0])?, cudarc.clone_htod(&[1i32, 10])?);
    let both = stream.launch(1, 2);
    absorb(both, &mut sum, &part)?;
    absorb(both, sum.slice_mut(..), part.slice(..))?;
    absorb(both, &mut sum.slice_mut(..), &part.slice(..))?;
    absorb(both, &mut sum, &mut part)?;
    absorb(both, &mut sum, part.slice_mut(..))?;
    absorb(both, &mut sum, &part.slice_mut(..))?;
    absorb(both, &mut sum, &mut part.slice_mut(..))?;

    let mut buffer = stream.zeros::<i32>(2)?;
    let mut target: LentMut<'_, i32> = stream.lend_mut(&mut buffer)?;
    cudarc.memcpy_dtod(&sum, &mut target)?;
    assert_eq!(cudarc.clone_dtoh(&target)?, [7, 70]);
    drop(target);
    let source: Lent<'_, i32> = stream.lend(buffer.slice(1..))?;
    assert_eq!((source.len(), cudarc.clone_dtoh(&source)?), (1, vec![70]));
    Ok(())
}
