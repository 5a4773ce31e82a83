//! `time` and `tune` return each failed check of their runs, and none of another thread.
//!
//! No launch fails on a device's default stream, where another test could take its error.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cuda_runtime::{Buffer, Error, Result, Stream};

use super::add;
use crate::{refusal, unordered_devices};

fn overrun(stream: &Stream, x: &mut Buffer<u32>) -> Result<()> {
    let n = x.len() + 1;
    add(stream.launch(1, n), x, 1, n)
}

#[test]
fn another_threads_failure_is_left_to_it() -> Result<()> {
    for device in unordered_devices() {
        let (shared, side) = (device.new_stream()?, device.new_stream()?);
        let mut x = shared.zeros(1)?;
        for stream in [&shared, &side] {
            let mut theirs = shared.zeros(1)?;
            std::thread::scope(|it| it.spawn(|| overrun(&shared, &mut theirs)).join().unwrap())?;
            stream.time(|stream| {
                add(stream.threads(1), &mut x, 1, 1)?;
                x.to_vec().map(drop)
            })?;
            assert!(matches!(theirs.to_vec(), Err(Error::CheckFailed { .. })));
        }
    }
    Ok(())
}

#[test]
fn failures_on_several_streams_are_all_counted_and_come_once() -> Result<()> {
    for device in unordered_devices() {
        let (side, other) = (device.new_stream()?, cuda_runtime::Device::simulator());
        let (mut x, mut y, mut z) = (device.zeros(1)?, device.zeros(1)?, other.zeros(1)?);
        let failed = device.time(|stream| {
            overrun(stream, &mut x)?;
            overrun(&side, &mut y)?;
            overrun(&other, &mut z)
        });
        refusal(failed, &["2 later launches"]);
        assert_eq!([x.to_vec()?, y.to_vec()?, z.to_vec()?], [[0]; 3]);
        side.synchronize()?;
    }
    Ok(())
}

#[test]
fn a_later_error_or_panic_does_not_swallow_a_failure() -> Result<()> {
    for device in unordered_devices() {
        let mut x = device.zeros(1)?;
        let mut work = |stream: &Stream| {
            overrun(stream, &mut x)?;
            x.copy_from_slice(&[])
        };
        let failed = device.time(&mut work);
        assert!(matches!(failed, Err(Error::CheckFailed { .. })), "{failed:?}");

        let panics = || device.time(|stream| work(stream).map_err(|error| panic!("{error}")));
        assert!(catch_unwind(AssertUnwindSafe(panics)).is_err());
        assert!(matches!(x.to_vec(), Err(Error::CheckFailed { .. })));
        assert_eq!(x.to_vec()?, [0]);
    }
    Ok(())
}
