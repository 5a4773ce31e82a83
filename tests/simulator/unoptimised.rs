//! Code from `#![flags("-G")]`, which keeps what the optimiser would remove, and calls the toolkit's
//! functions where it would inline them.

use crate::expect::{device, reports, simulator};
use cuda_runtime::{Device, In, InOut, Out, Result, cuda_kernel};

/// A kernel that reads one element too many, and does not use it.
macro_rules! unused_read {
    ($name:ident $($options:tt)*) => {
        mod $name {
            cuda_runtime::cuda_kernel! {
                $($options)*
                __global__ void copy(int *out, const int *x, int reach) {
                    int pair[2] = {x[threadIdx.x], x[threadIdx.x + reach]};
                    out[threadIdx.x] = pair[0];
                }
            }
        }
    };
}
unused_read!(optimised);
unused_read!(kept #![flags("-G")]);

#[test]
fn a_bug_that_the_optimiser_removes_is_reported() -> Result<()> {
    let (x, mut out) = ([1, 2, 3, 4], [0; 4]);
    // SAFETY: the read that is out of bounds runs only on the simulator.
    unsafe {
        optimised::copy(simulator(true).launch(1, 4), Out(&mut out), In(&x), 1)?;
        let run = |device: &Device| kept::copy(device.launch(1, 4), Out(&mut [0; 4]), In(&x), 1);
        reports(run, &["out-of-bounds read of `x[4]`", "unoptimised.rs:"]);
        kept::copy(device().launch(1, 4), Out(&mut out), In(&x), 0)?;
    }
    assert_eq!(out, x);
    Ok(())
}

cuda_kernel! {
    #![flags("-G")]
    #include <cooperative_groups.h>
    #include <cooperative_groups/reduce.h>
    #include <cub/block/block_reduce.cuh>
    #include <cuda_fp16.h>
    namespace cg = cooperative_groups;

    // Adds up `x` in five ways.
    __global__ void sums(int *totals, const int *x) {
        int t = threadIdx.x, value = x[t], shuffled = value;
        atomicAdd(&totals[0], value);

        for (int step = 16; step > 0; step /= 2) shuffled += __shfl_down_sync(~0u, shuffled, step);
        if (t % 32 == 0) atomicAdd(&totals[1], shuffled);

        auto tile = cg::tiled_partition<16>(cg::this_thread_block());
        int of_tile = cg::reduce(tile, value, cg::plus<int>());
        if (tile.thread_rank() == 0) atomicAdd(&totals[2], of_tile);

        using Reduce = cub::BlockReduce<int, 64>;
        __shared__ Reduce::TempStorage storage;
        int of_block = Reduce(storage).Sum(value);
        if (t == 0) totals[3] = of_block;

        float4 root = make_float4(sqrtf(value * value), 0, 0, 0);
        atomicAdd(&totals[4], __half2int_rn(__float2half(root.x)));
    }

    __global__ void count(int *totals, bool peeks) {
        atomicAdd(&totals[0], 1);
        atomicAdd(&totals[1], 1); // second
        if (peeks && threadIdx.x == 40) totals[2] = totals[1] + 1; // peek
    }

    __global__ void largest(int *most, int rounds) {
        for (int i = threadIdx.x; i < rounds; i += blockDim.x) __syncthreads(); // uneven
        const int own = threadIdx.x * 7 % 64;
        if (own > *most) atomicMax(most, own);
        atomicAdd(most + 1, 1);
    }

    __global__ void meet() {
        cg::this_grid().sync(); // grid
    }
}

#[test]
fn atomics_shuffles_groups_and_cub_run() -> Result<()> {
    let (x, mut totals) = (Vec::from_iter(0..64), [0; 5]);
    // SAFETY: there is an element for each thread, and five totals.
    unsafe { sums(device().launch(1, 64), InOut(&mut totals), In(&x)) }?;
    assert_eq!(totals, [2016; 5]);
    Ok(())
}

#[test]
fn the_checks_see_into_the_toolkits_functions() -> Result<()> {
    let mut most = [0; 2];
    // SAFETY: there are two elements, and the uneven barrier runs only on the simulator.
    let mut run = |device: &Device, rounds| unsafe {
        largest(device.launch(1, 64), InOut(&mut most), rounds)
    };
    reports(|device| run(device, 100), &["not all threads", at!("uneven")]);
    run(&device(), 128)?;
    assert_eq!(most, [63, 64]);
    Ok(())
}

#[test]
fn a_report_names_the_line_that_calls_the_toolkit() -> Result<()> {
    let mut totals = [0; 3];
    // SAFETY: there are three totals, and the race runs only on the simulator.
    let mut run =
        |device: &Device, peeks| unsafe { count(device.launch(1, 64), InOut(&mut totals), peeks) };
    reports(|device| run(device, true), &["data race", at!("second"), at!("peek")]);
    run(&device(), false)?;
    assert_eq!(totals, [64, 64, 0]);

    // SAFETY: the kernel touches no memory.
    reports(|device| unsafe { meet(device.launch(2, 32)) }, &["cooperative", at!("grid")]);
    Ok(())
}

mod images {
    use crate::expect::{device, reports};
    use cuda_runtime::{Device, Result, Sampling, cuda_kernel};

    cuda_kernel! {
        #![flags("-G")]
        __global__ void add_planes(cudaSurfaceObject_t sums, cudaTextureObject_t planes, int step) {
            const int x = step * threadIdx.x;
            const float sum = surf1Dread<float>(sums, x, cudaBoundaryModeZero) + 2 * tex3D<float>(planes, threadIdx.x + 0.5f, 0.5f, 1);
            surf1Dwrite(sum, sums, x); // summed
        }
    }

    #[test]
    fn textures_and_surfaces_work_and_are_reported_at_the_users_line() -> Result<()> {
        let run = |device: &Device, step: i32| {
            let (mut sums, mut planes) = (device.image(2)?, device.image((2, 1, 2))?);
            sums.copy_from_slice(&[10.0f32, 20.0])?;
            planes.copy_from_slice(&[1.0f32, 2.0, 3.0, 4.0])?;
            let texture = planes.texture(Sampling::default().linear())?;
            // SAFETY: the images are alive. Only the simulator gets a step that leaves the surface.
            unsafe { add_planes(device.launch(1, 2), sums.surface()?, texture, step) }?;
            sums.to_vec().map(|sums| assert_eq!(sums, [14.0, 26.0]))
        };
        reports(|it| run(it, 8), &["out-of-bounds write of 4 bytes at x = 8 of", at!("summed")]);
        run(&device(), 4)
    }
}
