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
mod kernels;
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
mod tuning;
mod vectors;
mod world;

use cuda_runtime::{Device, Result};
use kernels::{affine, delay, mix, multiply, slow_fill};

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
