//! Buffers, views and pinned memory, moved about by streams and graphs.

use std::time::Duration;

use cuda_runtime::{
    Buffer, CopySource, CopyTarget, Device, Element, Event, Graph, Pinned, Result, Stream, View,
    ViewMut, cuda_kernel,
};

cuda_kernel! {
    #![requires(triple: cells.len() >= threads)]
    #![unsafe(trust(triple))]
    __global__ void triple(unsigned *cells) { cells[threadIdx.x + blockDim.x * blockIdx.x] *= 3; }
}

fn send<T: Element>(on: &Stream, from: impl CopySource<T>, to: impl CopyTarget<T>) -> Result<()> {
    on.copy(from, to)
}

#[test]
fn buffers_and_views_read_alike() -> Result<()> {
    macro_rules! holds_5_6_7 {
        ($memory:expr) => {{
            let (memory, mut host) = ($memory, [0u8; 3]);
            assert_eq!((memory.len(), memory.is_empty()), (3usize, false));
            assert!(!memory.as_ptr().is_null() && memory.try_slice(..4).is_err());
            memory.copy_to_slice(&mut host)?;
            assert_eq!((host, memory.to_vec()?), ([5, 6, 7], vec![5, 6, 7]));
            assert_eq!(memory.slice(1..).to_vec()?, memory.try_slice(1..=2)?.to_vec()?);
        }};
    }
    let mut buffer: Buffer<u8> = Device::auto()?.upload(&[5, 6, 7])?;
    // A view of a view lives as long as the buffer, and not only as long as the first view.
    let view: View<'_, u8> = buffer.slice(..).slice(..3);
    holds_5_6_7!(view);
    holds_5_6_7!(buffer.slice_mut(..));
    holds_5_6_7!(buffer);
    Ok(())
}

#[test]
fn parts_are_written_separately() -> Result<()> {
    let device = Device::auto()?;
    // SAFETY: the next line writes every element.
    let mut buffer = unsafe { device.uninit::<i16>(6) }?;
    buffer.copy_from_slice(&[9; 6])?;
    let (mut left, mut right): (ViewMut<'_, i16>, _) = buffer.split_at_mut(3);
    left.slice_mut(..1).copy_from_slice(&[1])?;
    left.try_slice_mut(1..2)?.copy_from_slice(&[2])?;
    device.zero(right.split_at_mut(2).1)?;
    assert!(buffer.try_slice_mut(7..).is_err());
    assert_eq!(buffer.to_vec()?, [1, 2, 9, 9, 9, 0]);
    Ok(())
}

#[test]
fn work_keeps_program_order_across_streams_and_devices() -> Result<()> {
    let device = Device::auto()?;
    let (first, second): (Stream, Stream) = (device.new_stream()?, device.new_stream()?);
    let mut host: Pinned<u32> = first.pinned(2)?;
    assert_eq!((host.len(), host.is_empty(), &host[..]), (2, false, &[0, 0][..]));
    host.copy_from_slice(&[1, 2]);
    let (mut a, mut b) = (first.zeros(2)?, second.zeros::<u32>(2)?);
    let start: Event = first.record()?;
    second.wait(&start)?;
    send(&first, &host, &mut a)?;
    triple(second.launch(1, 2), &mut a)?;
    send(&first, a.slice(..), b.slice_mut(..))?;
    std::thread::scope(|scope| {
        scope.spawn(|| triple(second.launch(2, 1), &mut b)).join().unwrap()
    })?;
    send(&first, &b.slice(..), &mut a.slice_mut(..))?;
    send(&second.clone(), &a.slice_mut(..), &mut host)?;
    let end = second.record()?;
    end.synchronize()?;
    assert_eq!(*host, [9, 18]);
    assert_eq!(start.elapsed_since(&end)?, Duration::ZERO);

    let other = Device::simulator();
    let mut far = other.zeros(2)?;
    send(&other, &a, &mut far)?;
    assert_eq!(far.to_vec()?, [9, 18]);
    Ok(())
}

#[test]
fn a_graph_replays_with_new_contents() -> Result<()> {
    let device = Device::auto()?;
    let (mut input, mut output) = (device.zeros::<u32>(2)?, device.upload(&[7u32; 3])?);
    let graph: Graph = device.capture(|stream: &Stream| {
        stream.zero(&mut output)?;
        stream.copy(&input, output.slice_mut(1..))?;
        triple(stream.launch(1, 3), &mut output)
    })?;
    assert_eq!(output.to_vec()?, [7; 3]);
    for value in [1, 20] {
        input.copy_from_slice(&[value, value + 1])?;
        // SAFETY: the graph has no pinned memory and no unsafe launch.
        unsafe { device.replay(&graph) }?;
        assert_eq!(output.to_vec()?, [0, 3 * value, 3 * value + 3]);
    }
    Ok(())
}
