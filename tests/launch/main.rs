//! The runtime, through `Device::auto()`: on the simulator where there is no GPU, and unchanged on one.

mod arguments;
mod captures;
mod casts;
mod checked;
mod checked_accesses;
mod checked_faults;
mod checked_graphs;
mod checked_images;
mod checked_matrices;
mod checked_waits;
mod child;
mod conditions;
mod copies;
mod derived;
mod devices;
mod dims;
mod executor;
mod faults;
mod fills;
mod futures;
mod futures_faults;
mod globals;
mod graphs;
mod images;
mod interop;
mod limits;
mod loading;
mod model;
mod order;
mod output;
mod padding;
mod pinned;
mod service;
mod shapes;
mod stack_and_heap;
mod staging;
mod textures;
mod vectors;

use cuda_runtime::{Device, Result, cuda_kernel};

cuda_kernel! {
    #![requires(multiply: dest.len() >= n, a.len() >= n, b.len() >= n)]
    #![requires(affine: x.len() >= n)]
    #![requires(mix: to.len() >= n, from.len() >= n)]
    #![requires(slow_fill: x.len() >= threads)]
    #![unsafe(trust(multiply))]
    #![unsafe(trust(affine))]
    #![unsafe(trust(mix))]
    #![unsafe(trust(slow_fill))]

    __global__ void multiply(float *dest, const float *a, const float *b, unsigned n) {
        unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) dest[i] = a[i] * b[i];
    }

    __global__ void affine(unsigned *x, unsigned factor, unsigned term, unsigned n) {
        unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) x[i] = x[i] * factor + term;
    }

    __global__ void mix(unsigned *to, const unsigned *from, unsigned n) {
        unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) to[i] = to[i] * 31 + from[i];
    }

    // Stores `value` after a chain of steps that the compiler cannot drop.
    __global__ void slow_fill(unsigned *x, unsigned value, unsigned steps) {
        unsigned state = 1;
        for (unsigned step = 0; step < steps; step++) state = state * state + 2;
        x[blockIdx.x * blockDim.x + threadIdx.x] = state % 2 ? value : 0;
    }
}

fn device() -> Device {
    Device::auto().expect("there is a GPU or the simulator")
}

/// The devices on which a missing wait shows: the usual one, and a simulator that runs work late.
fn unordered_devices() -> [Device; 2] {
    [device(), cuda_runtime::__private::lazy_simulator()]
}

/// A device on which work is still to run when its call returns: the GPU, or else the late simulator.
fn late_device() -> Device {
    let [usual, late] = unordered_devices();
    if usual.is_simulator() { late } else { usual }
}

/// Enough steps of `slow_fill` for the host to get milliseconds ahead of a GPU.
fn delay(device: &Device) -> u32 {
    if device.is_simulator() { 4 } else { 2_000_000 }
}

/// Checks that a call failed with a message that holds each of `parts`, and returns the error.
#[track_caller]
fn refusal<T>(result: Result<T>, parts: &[&str]) -> cuda_runtime::Error {
    let Err(error) = result else { panic!("it succeeded, but should have said {parts:?}") };
    let message = error.to_string();
    assert_eq!(message, format!("{error:?}"));
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in: {message}");
    }
    error
}
