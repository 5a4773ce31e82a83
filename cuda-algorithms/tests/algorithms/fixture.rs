//! Seeded numbers of every type, and views whose neighbours are watched.

use std::cmp::Ordering;
use std::fmt::Debug;

use cuda_algorithms::Number;
use cuda_runtime::{Buffer, Device, Element, Result, Stream, ViewMut, bf16, f16};
use fastrand::Rng;

/// Calls a generic function once for each number type, or for each of those listed.
macro_rules! for_each_type {
    ($function:ident $arguments:tt) => {
        for_each_type!($function $arguments: u8, i8, u16, i16, u32, i32, u64, i64, usize, isize,
            cuda_runtime::f16, cuda_runtime::bf16, f32, f64)
    };
    ($function:ident $arguments:tt: $($type:ty),+) => {{
        $($function::<$type> $arguments?;)+
    }};
}
pub(crate) use for_each_type;

/// A number as the host sees it.
pub trait Sample: Number + PartialEq + Debug {
    const BITS: u32 = 8 * size_of::<Self>() as u32;
    /// The significant bits of a float, or 0 for an integer.
    const PRECISION: u32;

    /// Takes the low bits.
    fn with_bits(bits: u64) -> Self;
    fn bits(self) -> u64;
    fn from_real(value: f64) -> Self;
    fn real(self) -> f64;
    fn order(&self, other: &Self) -> Ordering;
}

macro_rules! samples {
    ($($($type:ty),+ => $precision:expr, $order:ident, $from_real:expr, $real:expr;)+) => {$($(
        impl Sample for $type {
            const PRECISION: u32 = $precision;

            fn with_bits(bits: u64) -> Self {
                Self::from_le_bytes(*bits.to_le_bytes().first_chunk().unwrap())
            }
            fn bits(self) -> u64 {
                let mut bytes = [0; 8];
                *bytes.first_chunk_mut().unwrap() = self.to_le_bytes();
                u64::from_le_bytes(bytes)
            }
            fn from_real(value: f64) -> Self {
                $from_real(value)
            }
            fn real(self) -> f64 {
                $real(self)
            }
            fn order(&self, other: &Self) -> Ordering {
                self.$order(other)
            }
        }
    )+)+};
}
samples! {
    u8, u16, u32, u64, usize, i8, i16, i32, i64, isize => 0, cmp, |x| x as Self, |x| x as f64;
    f32, f64 => Self::MANTISSA_DIGITS, total_cmp, |x| x as Self, f64::from;
    f16, bf16 => Self::MANTISSA_DIGITS, total_cmp, Self::from_f64, f64::from;
}

pub fn bits<T: Sample>(numbers: &[T]) -> Vec<u64> {
    numbers.iter().map(|it| it.bits()).collect()
}

/// Random bits, and a quarter edge values: both zeros, both ends of the range, infinities, and
/// quiet and signalling NaNs of both signs. So many are equal.
pub fn numbers<T: Sample>(rng: &mut Rng, len: usize) -> Vec<T> {
    let (sign, infinity) = (1 << (T::BITS - 1), T::from_real(f64::INFINITY).bits());
    let edges = [0, 1, sign - 1, infinity - 1, infinity, infinity.wrapping_add(1)];
    let mut next = || match rng.u8(..8) {
        0 => edges[rng.usize(..edges.len())],
        1 => edges[rng.usize(..edges.len())] ^ sign,
        _ => rng.u64(..),
    };
    (0..len).map(|_| T::with_bits(next())).collect()
}

/// `everywhere`, and on a GPU also the lengths that would take the simulator too long.
pub fn lengths(device: &Device, everywhere: &[usize], on_a_gpu: &[usize]) -> Vec<usize> {
    [everywhere, if device.is_simulator() { &[] } else { on_a_gpu }].concat()
}

/// Each of `edges`, and its two neighbours.
pub fn around(edges: &[usize]) -> Vec<usize> {
    edges.iter().flat_map(|&edge| [edge - 1, edge, edge + 1]).collect()
}

/// Like `assert_eq!`, but prints only the first difference.
#[track_caller]
pub fn assert_same<T: PartialEq + Debug>(got: &[T], expected: &[T], case: &str) {
    assert_eq!(got.len(), expected.len(), "{case}");
    if let Some(at) = got.iter().zip(expected).position(|(got, expected)| got != expected) {
        panic!("{case}: element {at} of {} is {:?}, not {:?}", got.len(), got[at], expected[at]);
    }
}

/// How many elements follow those of a [`Fenced`].
const AFTER: usize = 17;

/// Elements in the middle of a buffer, between others that must not change.
pub struct Fenced<T> {
    buffer: Buffer<T>,
    offset: usize,
    fence: T,
}

impl<T: Element + PartialEq + Debug> Fenced<T> {
    pub fn new(stream: &Stream, offset: usize, elements: &[T], fence: T) -> Result<Self> {
        let all = [&vec![fence; offset], elements, &[fence; AFTER]].concat();
        Ok(Self { buffer: stream.upload(&all)?, offset, fence })
    }

    pub fn view(&mut self) -> ViewMut<'_, T> {
        self.buffer.slice_mut(self.offset..self.buffer.len() - AFTER)
    }

    /// Downloads the elements, and checks their neighbours.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let all = self.buffer.to_vec()?;
        let (before, rest) = all.split_at(self.offset);
        let (elements, after) = rest.split_at(rest.len() - AFTER);
        assert!(before.iter().chain(after).all(|it| *it == self.fence), "{before:?} {after:?}");
        Ok(elements.to_vec())
    }
}

impl<T: Sample> Fenced<T> {
    pub fn of_numbers(stream: &Stream, offset: usize, elements: &[T]) -> Result<Self> {
        Self::new(stream, offset, elements, T::from_real(85.0))
    }
}
