//! Tests of whole transfers, with the rings and stores of hosts other than the one that runs them.

use std::sync::Arc;

use fastrand::Rng;

use super::cores::{Cores, MAX_THREADS};
use super::team::take_turn;
use super::{DeviceRange, HostSlice, Transfer};
use crate::backend::sim::SimBackend;
use crate::context::Context;
use crate::element::Element;
use crate::error::Result;
use crate::stream::Stream;

const LARGEST_HOST: Cores = Cores { threads: MAX_THREADS, can_demote: true };

/// Stands for a struct of `N` bytes that starts with padding and ends with a `bool`.
#[derive(Clone, Copy)]
struct Record<const N: usize>([u8; N]);

// SAFETY: it is bytes.
unsafe impl<const N: usize> Element for Record<N> {
    const HAS_BOOL: bool = true;
    const HAS_PADDING: bool = true;

    unsafe fn normalize(value: *mut Self) {
        // SAFETY: the byte lies within the value.
        unsafe { bool::normalize(value.cast::<bool>().add(N - 1)) }
    }

    unsafe fn zero_padding(value: *mut Self) {
        // SAFETY: the byte lies within the value.
        unsafe { value.cast::<u8>().write(0) }
    }
}

/// An empty slice of each type. The last has elements that are larger than a piece and some slots.
fn types() -> [HostSlice; 4] {
    [
        HostSlice::input::<u8>(&[]),
        HostSlice::input::<Record<333>>(&[]),
        HostSlice::input::<Record<40_001>>(&[]),
        HostSlice::input::<Record<700_001>>(&[]),
    ]
}

/// A lazy simulator runs work only when it is waited for, so a slot that is reused too soon shows.
/// The other runs it at once, so a slot that is sent too soon shows.
fn new_stream(is_lazy: bool) -> Result<Stream> {
    Stream::create(&Context::new(Arc::new(SimBackend::new(Default::default(), is_lazy))), None)
}

/// The period is prime, so that a piece in the wrong place shows.
fn pattern(random: &mut Rng, bytes: usize) -> Vec<u8> {
    let mut pattern = Vec::from_iter((0..4099).map(|_| random.u8(..))).repeat(bytes / 4099 + 1);
    pattern.truncate(bytes);
    pattern
}

fn range(address: u64, bytes: usize) -> DeviceRange<'static> {
    DeviceRange { address, bytes, used: None, in_one_copy: false }
}

/// Sends slices in one transfer and gets them back, as a host with `cores` does. Each is given by its
/// type and its most bytes, and starts where the one before ends.
fn round_trip(stream: &Stream, cores: Cores, slices: &[(HostSlice, usize)]) -> Result<()> {
    let mut total = 0;
    let parts = Vec::from_iter(slices.iter().map(|&(of_type, most)| {
        let (offset, bytes) = (total, most - most % of_type.unit());
        total += bytes;
        (of_type, offset, bytes)
    }));
    let mut sent = pattern(&mut Rng::with_seed(total as u64), total);
    let mut back = vec![0u8; total];
    let block = stream.context().allocate(stream.id(), total as u128 + 1, 1)?;
    let whole = range(block.address, total);
    let mut transfer = Transfer::begin(stream, total, total)?;
    transfer.cores = cores;
    // SAFETY: the parts lie within the two vectors and the block, which outlive the transfer.
    unsafe {
        for &(of_type, offset, bytes) in &parts {
            let from = HostSlice { start: sent.as_mut_ptr(), ..of_type };
            transfer.upload(whole.part(offset, bytes), from.part(offset, bytes))?;
        }
        for &(of_type, offset, bytes) in &parts {
            let to = HostSlice { start: back.as_mut_ptr(), ..of_type };
            transfer.download(to.part(offset, bytes), whole.part(offset, bytes))?;
        }
        transfer.finish()?;
        stream.enqueue_untracked(&[block.free_command()])?;
    }
    for &(of_type, offset, bytes) in parts.iter().filter(|part| part.0.padding.is_some()) {
        for record in sent[offset..][..bytes].chunks_mut(of_type.unit()) {
            let last = record.len() - 1;
            (record[0], record[last]) = (0, record[last].min(1));
        }
    }
    let sizes = Vec::from_iter(parts.iter().map(|part| (part.0.unit(), part.2)));
    assert!(back == sent, "{cores:?}, {sizes:?}");
    Ok(())
}

fn random_round_trip(stream: &Stream, random: &mut Rng) -> Result<()> {
    let cores = Cores { threads: random.usize(1..=MAX_THREADS), can_demote: random.bool() };
    let slices = Vec::from_iter((0..random.usize(1..5)).map(|_| {
        let of_type = types()[random.usize(..6).saturating_sub(2)];
        (of_type, random.usize(..6 << 20) >> random.choice([0, 0, 3, 12]).unwrap())
    }));
    round_trip(stream, cores, &slices)
}

#[test]
fn slices_of_odd_sizes_survive_the_rings_of_any_host() -> Result<()> {
    let _turn = take_turn();
    let [plain, padded, ..] = types();
    for (threads, is_lazy) in [(1, true), (3, true), (8, true), (14, true), (14, false)] {
        let (stream, cores) = (new_stream(is_lazy)?, Cores { threads, ..LARGEST_HOST });
        let small = [1, 700_001, 0, 5, 4097, 63, 9, 300_000, 2, 1];
        round_trip(&stream, cores, &small.map(|bytes| (plain, bytes)))?;
        round_trip(&stream, cores, &[(plain, (17 << 20) + 1), (plain, 3), (padded, 9 << 20)])?;
    }
    Ok(())
}

#[test]
fn an_upload_that_outgrows_the_caches_survives() -> Result<()> {
    let _turn = take_turn();
    let slices = [(200 << 20) + 5, (57 << 20) - 3].map(|bytes| (types()[0], bytes));
    round_trip(&new_stream(true)?, LARGEST_HOST, &slices)
}

#[test]
fn any_elements_survive_any_staging_buffer_and_none() -> Result<()> {
    let _turn = take_turn();
    let mut random = Rng::with_seed(1);
    for is_lazy in [false, true] {
        let (stream, mut taken) = (new_stream(is_lazy)?, Vec::new());
        loop {
            (0..8).try_for_each(|_| random_round_trip(&stream, &mut random))?;
            // Takes the largest buffers that are left, and all others of their size.
            let lease = || stream.context().staging.lease(usize::MAX);
            let Some(largest) = lease() else { break };
            let bytes = largest.block.bytes;
            taken.push(largest);
            taken.extend(std::iter::from_fn(lease).take_while(|it| it.block.bytes == bytes));
        }
    }
    Ok(())
}

#[test]
fn callers_share_the_threads_and_the_buffers() -> Result<()> {
    let _turn = take_turn();
    let stream = &new_stream(true)?;
    std::thread::scope(|scope| {
        let callers = [1, 2, 3, 4, 5, 6].map(|seed| {
            let mut random = Rng::with_seed(seed);
            scope.spawn(move || (0..4).try_for_each(|_| random_round_trip(stream, &mut random)))
        });
        callers.into_iter().try_for_each(|caller| caller.join().unwrap())
    })
}

/// The simulator refuses the first piece that goes past the end of the allocation.
#[test]
fn a_download_that_fails_halfway_leaves_valid_bools() -> Result<()> {
    let _turn = take_turn();
    let (allocated, of_type) = (12 << 20, types()[1]);
    for is_lazy in [false, true] {
        let stream = new_stream(is_lazy)?;
        let address = stream.context().allocate(stream.id(), allocated as u128, 1)?.address;
        let mut back = vec![0u8; 50_000 * of_type.unit()];
        let to = HostSlice { start: back.as_mut_ptr(), bytes: back.len(), ..of_type };
        let sevens = vec![7u8; allocated];
        let mut transfer = Transfer::begin(&stream, allocated, to.bytes)?;
        transfer.cores = Cores { threads: 4, ..LARGEST_HOST };
        // SAFETY: the vectors outlive the transfer, and the simulator checks the device's side.
        unsafe {
            transfer.upload(range(address, allocated), HostSlice::input(&sevens))?;
            assert!(transfer.download(to, range(address, to.bytes)).is_err());
        }
        drop(transfer);
        let bools = Vec::from_iter(back.chunks(of_type.unit()).map(|it| it[it.len() - 1]));
        assert_eq!((bools[0], bools.iter().max(), bools.last()), (1, Some(&1), Some(&0)));
    }
    Ok(())
}
