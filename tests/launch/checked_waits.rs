//! A thread that fails while others wait for it: the launch ends, and the next one works.

use cuda_runtime::{In, InOut, Out, Result, cuda_kernel};

use crate::checked_accesses::{assert_fails_in, outside};
use crate::{child, device};

cuda_kernel! {
    #![checked]
    #![arch(sm_80)]
    #include <cooperative_groups.h>
    #include <cooperative_groups/reduce.h>
    #include <cub/block/block_radix_sort.cuh>
    #include <cub/block/block_reduce.cuh>
    #include <cub/block/block_scan.cuh>
    #include <cuda/barrier>
    namespace cg = cooperative_groups;

    // Only thread 37 ends the loop.
    __global__ void in_a_barrier_loop(int *x, int rounds) {
        __shared__ int is_done;
        if (threadIdx.x == 0) is_done = 0;
        __syncthreads();
        for (int round = 0; !is_done; round++) {
            __syncthreads();
            if (threadIdx.x == 37) x[round] = round, is_done = round + 1 == rounds;
            __syncthreads();
        }
    }

    __global__ void holding_a_lock(int *lock, volatile int *x, const int *slots) {
        while (atomicCAS(lock, 0, 1) != 0) {}
        __threadfence();
        x[slots[blockIdx.x * blockDim.x + threadIdx.x]] += 1;
        __threadfence();
        atomicExch(lock, 0);
    }

    __global__ void under_another_name(int *x, int i) {
        extern __shared__ volatile int written[];
        extern __shared__ volatile unsigned watched[];
        if (threadIdx.x == 0) written[0] = 0;
        __syncthreads();
        if (threadIdx.x == 32) written[0] = x[i];
        if (threadIdx.x < 32) while (watched[0] == 0) {}
    }

    __global__ void with_a_step_from_another_thread(volatile int *x, int i) {
        __shared__ int is_ready;
        if (threadIdx.x == 0) is_ready = 0;
        __syncthreads();
        if (threadIdx.x == 32) is_ready = x[i];
        __syncthreads();
        int step = 0;
        if (is_ready) step = blockDim.x + x[0] * 0;
        for (int k = threadIdx.x; k < 64; k += step) __nanosleep(1);
    }

    // The lanes stay together only if they all get the same sum.
    __global__ void agreeing_by_shuffles(int *out, const int *x) {
        int own = x[threadIdx.x], rounds = 0;
        for (int sum = 0; sum < 1000; own += threadIdx.x, rounds++) {
            sum = own;
            for (int distance = 16; distance; distance /= 2) sum += __shfl_xor_sync(~0u, sum, distance);
        }
        __syncthreads();
        out[threadIdx.x] = rounds;
    }

    __global__ void before_a_grid_sync(int *x, int *total) {
        cg::grid_group grid = cg::this_grid();
        x[blockIdx.x] = blockIdx.x + 1;
        grid.sync();
        if (threadIdx.x == 0) atomicAdd(total, x[(blockIdx.x + 1) % 3]);
        grid.sync();
    }

    __global__ void before_a_barrier_object(int *out, const int *x) {
        #pragma nv_diag_suppress static_var_with_dynamic_init
        __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
        __shared__ int staged[64];
        if (threadIdx.x == 0) init(&barrier, blockDim.x);
        __syncthreads();
        staged[threadIdx.x] = x[threadIdx.x];
        barrier.arrive_and_wait();
        out[threadIdx.x] = staged[63 - threadIdx.x];
    }

    __global__ void in_tiles(int *out, const int *x) {
        auto tile = cg::tiled_partition<64>(cg::this_thread_block());
        int own = x[threadIdx.x];
        int sum = cg::reduce(tile, own, cg::plus<int>());
        if (tile.thread_rank() == 0) out[tile.meta_group_rank()] = sum;
    }

    __global__ void with_cub(int *out, const int *x) {
        using Sort = cub::BlockRadixSort<int, 64, 1>;
        using Scan = cub::BlockScan<int, 64>;
        using Reduce = cub::BlockReduce<int, 64>;
        __shared__ Sort::TempStorage sort;
        __shared__ Scan::TempStorage scan;
        __shared__ Reduce::TempStorage reduce;
        int keys[1] = {x[threadIdx.x]};
        Sort(sort).Sort(keys);
        Scan(scan).InclusiveSum(keys[0], out[threadIdx.x]);
        int sum = Reduce(reduce).Sum(keys[0]);
        if (threadIdx.x == 0) out[64] = sum;
    }
}

#[track_caller]
fn assert_fails(result: Result<()>, message: &str, code: &str) {
    assert_fails_in(include_str!("checked_waits.rs"), result, message, code);
}

#[test]
fn a_barrier_loop() -> Result<()> {
    let (s, mut x) = (device().new_stream()?, [0; 5]);
    assert_fails(
        in_a_barrier_loop(s.launch(1, 96), Out(&mut x), 6),
        &outside("write", "x[5]", 5),
        "x[round]",
    );
    in_a_barrier_loop(s.launch(1, 96), Out(&mut x), 5)?;
    assert_eq!(x, [0, 1, 2, 3, 4]);
    Ok(())
}

#[test]
fn a_spin_lock() -> Result<()> {
    let (s, mut x, mut slots) = (device().new_stream()?, [0; 2], [1; 128]);
    slots[70] = 2;
    let result = holding_a_lock(s.launch(2, 64), Out(&mut [0]), Out(&mut x), In(&slots));
    assert_fails(result, &outside("read", "x[2]", 2), "+= 1");
    slots[70] = 0;
    holding_a_lock(s.launch(2, 64), Out(&mut [0]), Out(&mut x), In(&slots))?;
    assert_eq!(x, [1, 127]);
    Ok(())
}

#[test]
fn loops_that_depend_on_the_thread_only_indirectly() -> Result<()> {
    let s = device().new_stream()?;
    let (launch, message) = (s.launch(1, 64).shared_bytes(4), outside("read", "x[2]", 2));
    assert_fails(under_another_name(launch, In(&[1, 1]), 2), &message, "written[0] = x[i]");
    under_another_name(launch, In(&[1, 1]), 1)?;
    assert_fails(
        with_a_step_from_another_thread(launch, In(&[1, 1]), 2),
        &message,
        "is_ready = x[i]",
    );
    with_a_step_from_another_thread(launch, In(&[1, 1]), 1)
}

#[test]
fn a_warp_that_has_lost_a_lane() -> Result<()> {
    let (s, mut out) = (device().new_stream()?, [0; 32]);
    let result = agreeing_by_shuffles(s.launch(1, 32), Out(&mut out), In(&[1; 31]));
    assert_fails(result, &outside("read", "x[31]", 31), "rounds = 0");
    agreeing_by_shuffles(s.launch(1, 32), Out(&mut out), In(&[1; 32]))?;
    assert_eq!(out, [3; 32]);
    Ok(())
}

#[test]
fn a_grid_wide_sync() -> Result<()> {
    let (s, mut total) = (device().new_stream()?, [0]);
    for _ in 0..2 {
        let result =
            before_a_grid_sync(s.launch(4, 64).cooperative(), Out(&mut [0; 3]), Out(&mut total));
        assert_fails(result, &outside("write", "x[3]", 3), "x[blockIdx.x] =");
        before_a_grid_sync(s.launch(3, 64).cooperative(), Out(&mut [0; 3]), Out(&mut total))?;
        assert_eq!(total, [6]);
    }
    let result = before_a_grid_sync(s.launch(3, 64), Out(&mut [0; 3]), Out(&mut total));
    assert_fails(result, "the kernel called `__trap()`", "grid.sync()");
    Ok(())
}

#[test]
fn a_barrier_object() -> Result<()> {
    let (s, x, mut out) = (device().new_stream()?, Vec::from_iter(0..64), [0; 64]);
    let result = before_a_barrier_object(s.launch(1, 64), Out(&mut out), In(&x[..63]));
    assert_fails(result, &outside("read", "x[63]", 63), "= x[threadIdx.x]");
    before_a_barrier_object(s.launch(1, 64), Out(&mut out), In(&x))?;
    assert!(out.iter().eq(x.iter().rev()));
    Ok(())
}

#[test]
fn tiles_of_several_warps() -> Result<()> {
    let (s, x, mut out) = (device().new_stream()?, Vec::from_iter(0..128), [0; 2]);
    assert_fails(
        in_tiles(s.launch(1, 128), Out(&mut out), In(&x[..127])),
        &outside("read", "x[127]", 127),
        "own =",
    );
    in_tiles(s.launch(1, 128), InOut(&mut out), In(&x))?;
    assert_eq!(out, [2016, 6112]);
    Ok(())
}

#[test]
fn the_block_primitives_of_cub() -> Result<()> {
    let (s, x, mut out) =
        (device().new_stream()?, Vec::from_iter((0..64).map(|it| it * 37 % 64)), [0; 65]);
    assert_fails(
        with_cub(s.launch(1, 64), Out(&mut out), In(&x[..63])),
        &outside("read", "x[63]", 63),
        "keys[1] =",
    );
    with_cub(s.launch(1, 64), Out(&mut out), In(&x))?;
    assert!(out.into_iter().eq((0..64).map(|it| it * (it + 1) / 2).chain([2016])), "{out:?}");
    Ok(())
}

cuda_kernel! {
    #![checked]
    #include <cstdio>
    __global__ void announce(const int *x, int n) {
        for (int i = 0; i < n; i++) printf("%s %d %.1f\n", x[i] % 2 ? "odd" : "even", x[i], i * 0.5);
    }
}

#[test]
fn what_was_printed_before_a_failure_is_not_lost() {
    let name = "checked_waits::what_was_printed_before_a_failure_is_not_lost";
    let ended = child::run(name, &[], || announce(device().launch(1, 1), In(&[3, 4]), 100));
    assert_eq!(ended.stdout, "odd 3 0.0\neven 4 0.5\n");
    assert!(ended.stderr.contains(&outside("read", "x[2]", 2)), "{ended:?}");
}
