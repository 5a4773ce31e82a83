//! Grids, blocks, dynamic shared memory, cooperative launches and clusters.

use cuda_runtime::{Error, InOut, Out, Result, cuda_kernel};

use crate::{device, refusal};

cuda_kernel! {
    #include <cooperative_groups.h>

    __global__ void visit(int *cells, unsigned width, unsigned height, unsigned depth) {
        unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
        unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
        unsigned z = blockIdx.z * blockDim.z + threadIdx.z;
        if (x < width && y < height && z < depth) cells[(z * height + y) * width + x] += 1;
    }

    __global__ void reverse(int *cells, int spacing) {
        extern __shared__ int stage[];
        __shared__ int head;
        if (threadIdx.x == 0) head = cells[0];
        stage[threadIdx.x * spacing] = cells[threadIdx.x];
        __syncthreads();
        cells[threadIdx.x] = stage[(blockDim.x - 1 - threadIdx.x) * spacing] + head;
    }

    __global__ void rotate(int *cells) {
        int next = cells[(blockIdx.x + 1) % gridDim.x];
        cooperative_groups::this_grid().sync();
        cells[blockIdx.x] = next;
    }
}

cuda_kernel! {
    #![arch(sm_90)]

    __device__ unsigned rank() {
        unsigned rank;
        asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
        return rank;
    }
    __global__ void ranks(unsigned *out) { out[blockIdx.x] = rank(); }
    __global__ void __cluster_dims__(2, 1, 1) pairs(unsigned *out) { out[blockIdx.x] = rank(); }
}

#[test]
fn threads_cover_every_cell_once() -> Result<()> {
    let device = device();
    for (x, y, z) in
        [(1, 1, 1), (255, 1, 1), (257, 1, 1), (70, 19, 1), (1, 600, 1), (3, 5, 70), (1, 1, 300)]
    {
        let mut cells = vec![-1; (x * y * z) as usize];
        // SAFETY: the kernel checks its index against the sizes of `cells`.
        unsafe { visit(device.threads((x, y, z)), Out(&mut cells), x, y, z) }?;
        assert!(cells.iter().all(|&visits| visits == 1), "{x} by {y} by {z}");
    }
    Ok(())
}

#[test]
fn a_launch_of_no_threads_does_nothing() -> Result<()> {
    let (device, mut cells) = (device(), [5]);
    for launch in [
        device.launch(0, 32),
        device.launch((4usize, 0u32), 1),
        device.launch(1, (1, 1, 0)),
        device.threads(0),
    ] {
        // SAFETY: there is no thread.
        unsafe { visit(launch, Out(&mut cells), 1, 1, 1) }?;
    }
    assert_eq!(cells, [5]);
    Ok(())
}

#[test]
fn dynamic_shared_memory_over_48_kib_works_unasked() -> Result<()> {
    let device = device();
    for kib in [1, 48, 60, 2] {
        let mut cells = [100, 1, 2, 3];
        // SAFETY: four threads, each with a quarter of the shared memory.
        unsafe {
            reverse(device.launch(1, 4).shared_bytes(kib << 10), InOut(&mut cells), kib as i32 * 64)
        }?;
        assert_eq!(cells, [103, 102, 101, 200]);
    }
    Ok(())
}

#[test]
fn a_cooperative_grid_synchronises() -> Result<()> {
    let mut cells = [0, 1, 2, 3, 4];
    // SAFETY: one thread for each cell, all resident at once.
    unsafe { rotate(device().launch(5, 1).cooperative(), InOut(&mut cells)) }?;
    assert_eq!(cells, [1, 2, 3, 4, 0]);
    Ok(())
}

#[test]
fn blocks_form_clusters_from_sm_90_on() -> Result<()> {
    let (device, mut out) = (device(), [9; 8]);
    // SAFETY: one thread for each element.
    let mut run = |fixed: bool, launch| unsafe {
        if fixed { pairs(launch, Out(&mut out)) } else { ranks(launch, Out(&mut out)) }
            .map(|()| out)
    };
    let eight = device.launch(8, 1);
    if device.attributes().compute_capability < Some((9, 0)) {
        assert!(matches!(run(false, eight.cluster(4)), Err(Error::Load { .. })));
        return Ok(());
    }
    assert_eq!(run(false, eight.cluster(4))?, [0, 1, 2, 3, 0, 1, 2, 3]);
    assert_eq!(run(true, eight)?, [0, 1, 0, 1, 0, 1, 0, 1]);
    assert_eq!(run(true, eight.cluster(2))?, [0, 1, 0, 1, 0, 1, 0, 1]);
    refusal(run(false, eight.cluster(3)), &["grid.x is 8", "cluster.x of 3"]);
    refusal(run(false, eight.cluster(0)), &["a cluster of 0 blocks"]);
    refusal(run(false, eight.cluster((8, 8))), &["a cluster of 64 blocks"]);
    refusal(run(true, device.launch(7, 1)), &["grid.x is 7", "cluster.x of 2"]);
    refusal(run(true, eight.cluster(4)), &["__cluster_dims__"]);
    Ok(())
}
