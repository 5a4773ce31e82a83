//! The options `map`, `reduce`, `scan` and `filter`, through `Device::auto()`: on the simulator, with its race
//! check, where there is no GPU, and with longer inputs on one.

#![deny(unsafe_code)]

mod arguments;
mod failures;
mod huge;
mod numbers;
mod order;
mod streams;

use std::fmt::Debug;

use cuda_runtime::{Buffer, Device, Element, Result};

fn device() -> Device {
    Device::auto().expect("there is a GPU or the simulator")
}

/// Lengths up to `longest` around each power of two and three times one, and so around the edges of
/// chunks, warps and tiles. A GPU goes on to lengths at which blocks meet on several levels.
fn lengths(device: &Device, longest: usize) -> Vec<usize> {
    let longest = if device.is_simulator() { longest } else { longest << 7 };
    let edges = (3..=longest.ilog2()).flat_map(|it| [1 << it, 3 << (it - 2)]);
    let around = edges.flat_map(|it| [it - 1, it, it + 1]);
    (0..5).chain([longest / 3 * 2]).chain(around).collect()
}

/// Some elements of a buffer, after a few that shift their alignment and before a few more.
struct Framed<T> {
    buffer: Buffer<T>,
    before: Vec<T>,
    range: std::ops::Range<usize>,
}

impl<T: Element + PartialEq + Debug> Framed<T> {
    /// Half of all frames leave the elements aligned.
    fn new(device: &Device, rng: &mut fastrand::Rng, elements: &[T], frame: T) -> Result<Self> {
        let start = if rng.bool() { 0 } else { rng.usize(1..=16) };
        let before = [&vec![frame; start], elements, &[frame; 17]].concat();
        Ok(Framed { buffer: device.upload(&before)?, before, range: start..start + elements.len() })
    }

    fn view(&self) -> cuda_runtime::View<'_, T> {
        self.buffer.slice(self.range.clone())
    }

    fn view_mut(&mut self) -> cuda_runtime::ViewMut<'_, T> {
        self.buffer.slice_mut(self.range.clone())
    }

    /// Checks that the elements start with `expected`, and that all else is as it was.
    #[track_caller]
    fn assert_starts_with(&self, expected: &[T]) {
        let mut whole = self.before.clone();
        whole[self.range.start..][..expected.len()].copy_from_slice(expected);
        let found = self.buffer.to_vec().unwrap();
        if let Some(at) = (0..whole.len()).find(|&at| found[at] != whole[at]) {
            panic!("at {at} of the view {:?}: {:?} is not {:?}", self.range, found[at], whole[at]);
        }
    }
}

/// The inclusive scan of `values`.
fn running<T: Copy>(values: impl IntoIterator<Item = T>, operator: impl Fn(T, T) -> T) -> Vec<T> {
    let mut total = None;
    let next = |value| *total.insert(total.map_or(value, |total| operator(total, value)));
    values.into_iter().map(next).collect()
}

/// Checks that a call failed with a message that holds each of `parts`, and returns the error.
#[track_caller]
fn refusal<T: Debug>(result: Result<T>, parts: &[&str]) -> cuda_runtime::Error {
    let error = result.unwrap_err();
    for part in parts {
        assert!(error.to_string().contains(part), "{part:?} is not in: {error}");
    }
    error
}
