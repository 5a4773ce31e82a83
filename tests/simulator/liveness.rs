//! Kernels that wait, and kernels that never end.

use crate::expect::{device, reports};
use cuda_runtime::{Device, InOut, Out, cuda_kernel};

cuda_kernel! {
    // Each thread waits for the one after it, so the one that runs first is the last to go on.
    __global__ void relay(volatile int *baton, int first) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        while (*baton != first - i) {} // relay
        *baton = first - i + 1;
    }

    __global__ void patient(int *out, volatile int *flag, int tries) {
        int i = 0;
        while (i < tries && !*flag) i++;
        *out = i;
    }

    __global__ void collatz(unsigned *n, unsigned goal) {
        unsigned x = *n, steps = 0;
        while (x != goal) { x = x % 2 ? 3 * x + 1 : x / 2; steps++; } // endless
        *n = steps;
    }

    __device__ __noinline__ int depth_of(volatile int *limit, int depth) {
        return depth == *limit ? 0 : depth_of(limit, depth + 1) * *limit + 1; // recursion
    }

    __global__ void descend(int *limit) {
        *limit = depth_of(limit, 0);
    }
}

#[test]
fn a_spinning_thread_lets_other_lanes_warps_and_blocks_run() {
    let mut baton = [0];
    // SAFETY: only the one element is touched. The start that hangs runs only on the simulator.
    let mut run =
        |device: &Device, first| unsafe { relay(device.launch(3, 40), Out(&mut baton), first) };
    reports(|device| run(device, 120), &["deadlock", at!("relay")]);
    run(&device(), 119).unwrap();
    assert_eq!(baton, [120]);
}

#[test]
fn blocks_cannot_wait_for_more_blocks_than_a_gpu_holds() {
    // SAFETY: on the simulator.
    let run = |device: &Device| unsafe { relay(device.launch(5000, 1), Out(&mut [0]), 4999) };
    reports(run, &["deadlock", "776 more blocks start only when others finish"]);
}

#[test]
fn a_wait_that_gives_up_is_no_deadlock() {
    let mut tries = [0];
    // SAFETY: each pointer has its one element.
    unsafe { patient(device().launch(1, 1), Out(&mut tries), Out(&mut [0]), 100_000) }.unwrap();
    assert_eq!(tries, [100_000]);
}

#[test]
fn an_endless_loop_meets_the_step_limit() {
    let mut n = [27];
    // SAFETY: only the one element is touched. The endless loop runs only on the simulator.
    let mut run =
        |device: &Device, goal| unsafe { collatz(device.launch(1, 1), InOut(&mut n), goal) };
    let limited = |device: &Device| {
        device.set_step_limit(100_000);
        run(device, 3)
    };
    reports(limited, &["step limit of 100000", "CUDA_KERNEL_SIM_STEPS", at!("endless")]);
    run(&device(), 1).unwrap();
    assert_eq!(n, [111]);
}

#[test]
fn endless_recursion_overflows_the_stack() {
    // SAFETY: only the one element is touched. The endless recursion runs only on the simulator.
    let run =
        |device: &Device, limit: &mut [i32]| unsafe { descend(device.launch(1, 1), InOut(limit)) };
    reports(|device| run(device, &mut [-1]), &["stack overflow", at!("recursion")]);
    let mut limit = [3];
    run(&device(), &mut limit).unwrap();
    assert_eq!(limit, [13]);
}
