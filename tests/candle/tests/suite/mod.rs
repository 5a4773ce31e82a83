//! candle's kernels: that all of them bind, and that a sample gives the values of a CPU reference.
//!
//! `checked.rs` and `unchecked.rs` each run these tests, and supply the `kernels`, the table `MODULES`
//! and the macro `launch!`. A comment at each launch says why it stays in bounds.
//!
//! The sample runs on `Device::auto()`. candle describes a tensor to a kernel by its dimensions and
//! then its strides, in one array, and many of its kernels take null for a contiguous one.

mod bindings;
mod elementwise;
mod indexing;
mod ptx;
mod quantized;
mod rows;

use cuda_runtime::Device;

fn device() -> Device {
    Device::auto().expect("there is a GPU or the simulator")
}

/// `len` seeded values between -4 and 4.
fn random<T>(seed: u64, len: usize, convert: impl Fn(f32) -> T) -> Vec<T> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| convert(random.f32() * 8.0 - 4.0)).collect()
}

/// Checks each value to within `tolerance`, relative to the larger of 1 and the expected value.
#[track_caller]
fn assert_close<T: Copy + Into<f64>>(
    found: &[T],
    expected: impl IntoIterator<Item = f64>,
    tolerance: f64,
) {
    let expected: Vec<f64> = expected.into_iter().collect();
    assert_eq!(found.len(), expected.len());
    for (index, (&found, expected)) in found.iter().zip(expected).enumerate() {
        let found: f64 = found.into();
        assert!(
            (found - expected).abs() <= tolerance * expected.abs().max(1.0),
            "element {index} is {found}, not {expected}"
        );
    }
}
