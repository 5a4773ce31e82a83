//! Divergence and reconvergence within a warp, and warp collectives.

use crate::expect::device;
use cuda_runtime::{Out, cuda_kernel};

cuda_kernel! {
    #![arch(sm_80)]

    __global__ void reconverge(unsigned *masks, unsigned *sums) {
        unsigned t = threadIdx.x, sum = 0;
        for (unsigned i = 0; i < t; i++) {
            if ((i + t) % 3 == 0) continue;
            sum += i * i;
        }
        sums[t] = sum;
        masks[t] = __activemask();
    }

    __global__ void from_both_branches(int *out) {
        int t = threadIdx.x;
        if (t % 2)
            out[t] = __shfl_sync(~0u, 100 + t, t - 1);
        else
            atomicAdd(&out[t], __shfl_sync(~0u, -t, t + 1));
    }

    __global__ void aggregate(int *counts, int *ranks) {
        int key = threadIdx.x % 5;
        unsigned peers = __match_any_sync(~0u, key);
        int total = __reduce_add_sync(peers, 1), leader = __ffs(peers) - 1, base = 0;
        if (threadIdx.x == leader) base = atomicAdd(&counts[key], total);
        ranks[threadIdx.x] = __shfl_sync(peers, base, leader) + __popc(peers & ((1u << threadIdx.x) - 1));
    }

    __global__ void halves(int *out) {
        __shared__ int slots[32];
        int t = threadIdx.x;
        slots[t] = t;
        __syncwarp(t < 16 ? 0xffffu : 0xffff0000u);
        out[t] = slots[t ^ 15];
    }
}

#[test]
fn lanes_reconverge_after_loops_of_different_lengths() {
    let (mut masks, mut sums) = ([0; 32], [0; 32]);
    // Only the simulator promises to reconverge here.
    let device = cuda_runtime::Device::simulator();
    // SAFETY: one element for each thread.
    unsafe { reconverge(device.launch(1, 32), Out(&mut masks), Out(&mut sums)) }.unwrap();
    assert_eq!(masks, [u32::MAX; 32]);
    let sum = |t: u32| (0..t).filter(|i| !(i + t).is_multiple_of(3)).map(|i| i * i).sum::<u32>();
    assert_eq!(sums, std::array::from_fn(|t| sum(t as u32)));
}

#[test]
fn a_shuffle_joins_lanes_in_different_branches() {
    let mut out = [0; 32];
    // SAFETY: one element for each thread.
    unsafe { from_both_branches(device().launch(1, 32), Out(&mut out)) }.unwrap();
    assert_eq!(
        out,
        std::array::from_fn(|t| if t % 2 == 1 { 1 - t as i32 } else { 101 + t as i32 })
    );
}

#[test]
fn each_lane_may_bring_a_mask_of_its_own() {
    let (mut counts, mut ranks, mut out) = ([0; 5], [0; 32], [0; 32]);
    // SAFETY: there are five keys, and one element for each thread.
    unsafe {
        aggregate(device().launch(1, 32), Out(&mut counts), Out(&mut ranks)).unwrap();
        halves(device().launch(1, 32), Out(&mut out)).unwrap();
    }
    assert_eq!(counts, [7, 7, 6, 6, 6]);
    assert_eq!(ranks, std::array::from_fn(|t| t as i32 / 5));
    assert_eq!(out, std::array::from_fn(|t| t as i32 ^ 15));
}
