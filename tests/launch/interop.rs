//! Memory and streams that are shared with cudarc.

use cuda_runtime::{Device, Result, Stream};
use cudarc::driver::{CudaContext, result, sys};

use crate::executor::block_on;
use crate::futures::{LARGE, busy};
use crate::{affine, child, delay, device, mix, refusal, slow_fill};

#[test]
fn the_simulator_has_nothing_for_cudarc() -> Result<()> {
    let device = Device::simulator();
    refusal(device.to_cudarc(), &["simulator"]);
    refusal(device.lend(&device.zeros::<f32>(1)?), &["simulator"]);
    // SAFETY: it is refused before any use.
    refusal(unsafe { device.stream_from_raw(std::ptr::null_mut()) }, &["simulator"]);
    Ok(())
}

#[test]
fn only_device_memory_with_an_address_is_lent() -> Result<()> {
    let device = device();
    let (mut image, mut pinned) = (device.image::<f32>(4)?, device.pinned::<f32>(4)?);
    refusal(device.lend(&image), &["an image", "`copy`"]);
    refusal(device.lend_mut(&mut image), &["an image", "`copy`"]);
    refusal(device.lend(pinned.slice(1..)), &["pinned memory"]);
    refusal(device.lend_mut(pinned.slice_mut(1..)), &["pinned memory"]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn cudarcs_slices_are_arguments_on_any_stream() {
    // cudarc's first stream synchronises the whole context, which would spoil other tests' captures.
    let ended =
        child::run("interop::cudarcs_slices_are_arguments_on_any_stream", &[], launch_on_slices);
    assert_eq!(ended.code, Some(0), "{ended:?}");
}

fn launch_on_slices() -> Result<()> {
    let context = CudaContext::new(0).unwrap();
    let device = Device::from_cudarc(&context)?;
    for theirs in [context.default_stream(), context.new_stream().unwrap()] {
        for ours in [Stream::from_cudarc(&theirs)?, device.new_stream()?] {
            let mut slice = theirs.clone_htod(&[1u32, 2, 3, 4]).unwrap();
            let other = theirs.clone_htod(&[10u32, 20]).unwrap();
            slow_fill(ours.launch(1, 1), slice.slice_mut(..1), 7, delay(&device))?;
            let mut tail = slice.slice_mut(2..);
            mix(ours.threads(2), &mut tail, &other, 2)?;
            affine(ours.threads(2), tail, 1, 0, 2)?;
            mix(ours.threads(1), slice.slice_mut(1..2), other.slice(1..), 1)?;
            affine(ours.threads(4), &mut slice, 1, 1, 4)?;
            assert_eq!(theirs.clone_dtoh(&slice).unwrap(), [8, 83, 104, 145]);
            refusal(affine(ours.threads(5), &mut slice, 1, 1, 5), &["x.len() = 4"]);
            refusal(
                affine(Device::simulator().threads(4), &mut slice, 1, 1, 4),
                &["cudarc slice for `x`", "GPU 0"],
            );
        }
    }
    refusal(Stream::from_cudarc(&context.per_thread_stream()), &["per-thread"]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn lent_buffers_keep_their_order_even_if_the_loan_is_forgotten() -> Result<()> {
    let device = Device::gpu(0)?;
    let (stream, side) = (device.new_stream()?, device.new_stream()?);
    let (theirs, unrelated) = (stream.to_cudarc()?, side.to_cudarc()?);
    let (mut source, mut target) = (device.zeros(1)?, device.zeros(1)?);
    for (value, copier) in [(1, &theirs), (2, &unrelated)] {
        slow_fill(side.launch(1, 1), &mut source, value, delay(&device))?;
        copier.memcpy_dtod(&stream.lend(&source)?, &mut stream.lend_mut(&mut target)?).unwrap();
        device.zero(&mut source)?;
        assert_eq!(target.to_vec()?, [value]);
    }

    // Borrowed memory, so that forgetting the loan leaks none.
    // SAFETY: `target` is not used again, and outlives every use of the alias.
    let mut alias = unsafe { device.buffer_from_raw(target.as_ptr(), 1) }?;
    let mut loan = stream.lend_mut(&mut alias)?;
    stream.synchronize()?;
    slow_fill(stream.launch(1, 1), &mut source, 3, delay(&device))?;
    theirs.memcpy_dtod(&stream.lend(&source)?, &mut loan).unwrap();
    std::mem::forget(loan);
    assert_eq!(alias.to_vec()?, [3]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_stream_lives_while_either_side_holds_it() -> Result<()> {
    let device = Device::gpu(0)?;
    let theirs = device.new_stream()?.to_cudarc()?;
    drop(device.new_stream()?.to_cudarc()?);
    let slice = theirs.clone_htod(&[5u32]).unwrap();
    // SAFETY: `theirs` outlives it.
    let raw = unsafe { device.stream_from_raw(theirs.cu_stream().cast()) }?;
    assert_eq!(raw.as_raw(), Some(theirs.cu_stream().cast()));
    assert_eq!(device.raw_context(), Some(theirs.context().cu_ctx().cast()));
    let mut buffer = raw.zeros(1)?;
    mix(raw.threads(1), &mut buffer, &slice, 1)?;
    assert_eq!(buffer.to_vec()?, [5]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn cudarc_orders_its_slices_across_our_streams() -> Result<()> {
    let device = Device::gpu(0)?;
    let [first, second] = [device.new_stream()?, device.new_stream()?];
    let mut slice = first.to_cudarc()?.alloc_zeros(1).unwrap();
    slow_fill(first.launch(1, 1), &mut slice, 8, delay(&device))?;
    assert_eq!(second.to_cudarc()?.clone_dtoh(&slice).unwrap(), [8]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn cudarcs_work_joins_a_graph_but_a_loan_cannot_leave_it() -> Result<()> {
    let device = Device::gpu(0)?;
    let (mut source, mut target) = (device.upload(&[1u32])?, device.zeros(1)?);
    let graph = device.capture(|stream| {
        stream
            .to_cudarc()?
            .memcpy_dtod(&stream.lend(&source)?, &mut stream.lend_mut(&mut target)?)
            .unwrap();
        Ok(())
    })?;
    source.copy_from_slice(&[2])?;
    // SAFETY: the graph uses only buffers.
    unsafe { device.new_stream()?.replay(&graph) }?;
    assert_eq!(target.to_vec()?, [2]);

    let mut escaped = None;
    let captured = device.capture(|stream| {
        escaped = Some((stream.to_cudarc()?, stream.lend_mut(&mut target)?));
        Ok(())
    });
    refusal(captured, &["a loan to cudarc"]);
    let (theirs, mut loan) = escaped.unwrap();
    theirs.memset_zeros(&mut loan).unwrap();
    drop(loan);
    theirs.synchronize().unwrap();
    assert_eq!(target.to_vec()?, [2]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn our_work_stays_out_of_cudarcs_own_graphs() -> Result<()> {
    let stream = Device::gpu(0)?.new_stream()?;
    let (theirs, mut x) = (stream.to_cudarc()?, stream.upload(&[1])?);
    theirs.begin_capture(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED).unwrap();
    refusal(stream.zero(&mut x), &["cudarc has begun", "Stream::capture"]);
    let flags = sys::CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    theirs.end_capture(flags).unwrap();
    affine(stream.threads(1), &mut x, 2, 3, 1)?;
    assert_eq!(x.to_vec()?, [5]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn futures_and_waits_go_on_during_cudarcs_global_capture() {
    // That mode would make the allocations of other tests fail.
    let name = "interop::futures_and_waits_go_on_during_cudarcs_global_capture";
    let ended = child::run(name, &[], || {
        let device = Device::gpu(0)?;
        let (theirs, mut host) = (device.new_stream()?.to_cudarc()?, device.pinned(1)?);
        block_on(busy(&device, 1, 0)?.to_vec_async())?;
        let mut x = device.zeros(LARGE)?;
        slow_fill(device.launch(1, 1), &mut x, 7, 20 * delay(&device))?;
        device.copy(x.slice(..1), &mut host)?;
        let (small, large) = (x.slice(..1).to_vec_async(), x.to_vec_async());
        theirs.begin_capture(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
        assert_eq!((host[0], block_on(small)?[0], block_on(large)?[0]), (7, 7, 7));
        let flags = sys::CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
        theirs.end_capture(flags).unwrap();
        device.synchronize()
    });
    assert_eq!(ended.code, Some(0), "{ended:?}");
}

#[test]
#[ignore = "needs a GPU"]
fn a_launch_works_whichever_context_is_current() {
    let ended = child::run("interop::a_launch_works_whichever_context_is_current", &[], || {
        let device = Device::gpu(0)?;
        let other = CudaContext::new_non_primary(0, 0).unwrap();
        // SAFETY: the legacy stream is always there.
        let legacy = unsafe { device.stream_from_raw(std::ptr::null_mut()) }?;
        for stream in [&*device, &legacy] {
            for context in [other.cu_ctx(), std::ptr::null_mut()] {
                // SAFETY: both contexts are live.
                unsafe { result::ctx::set_current(device.raw_context().unwrap().cast()) }.unwrap();
                let mut x = stream.upload(&[1])?;
                affine(stream.threads(1), &mut x, 2, 3, 1)?;
                // SAFETY: as above.
                unsafe { result::ctx::set_current(context) }.unwrap();
                affine(stream.threads(1), &mut x, 2, 3, 1)?;
                assert_eq!(x.to_vec()?, [13]);
                assert!(context.is_null() || result::ctx::get_current() == Ok(Some(context)));
            }
        }
        Ok(())
    });
    assert_eq!(ended.code, Some(0), "{ended:?}");
}
