//! Launch shapes, every kind of pointer argument, conditions, and wrappers around launchers.

use std::ffi::c_void;

use cuda_runtime::{
    Device, DevicePtr, Dim3, Dims, In, InOut, Input, Kernel, KernelAttributes, Launch, Null, Out,
    Output, Result, Stream, cuda_kernel,
};

cuda_kernel! {
    #![requires(deposit: total.len() >= count, amount.len() == 0 || amount.len() >= count)]
    #![requires(shape: seen.len() >= 2, grid.x * grid.y * grid.z * block.x * block.y * block.z == threads)]
    #![requires(mirror: row.len() == block.x && grid.x == 1, shared_bytes / 4 >= threads)]
    #![requires(picky: (n + 1 - 1) % 2 != 1, !(n.min(9) < 2), n.max(3).div_ceil(4) <= 2, n > 0)]
    #![unsafe(trust(deposit))]
    #![unsafe(trust(shape))]
    #![unsafe(trust(mirror))]
    #![unsafe(trust(picky))]

    /// Adds each amount to its total, or 100 if there are no amounts.
    __global__ void deposit(int *total, const int *amount, int count) {
        int at = threadIdx.x + blockDim.x * blockIdx.x;
        if (at < count) total[at] += amount ? amount[at] : 100;
    }
    extern "C" __global__ void shape(dim3 *seen) {
        if (threadIdx.x | threadIdx.y | threadIdx.z | blockIdx.x | blockIdx.y | blockIdx.z) return;
        seen[0] = gridDim;
        seen[1] = blockDim;
    }
    static __global__ void mirror(int *row) {
        extern __shared__ int staged[];
        staged[threadIdx.x] = row[threadIdx.x];
        __syncthreads();
        row[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
    }
    __global__ void picky(int n) {}
    __global__ void move_word(void *to, const void *from) { *(int *)to = *(const int *)from; }
    __global__ void peek(int *to, int *only_read) { *to = *only_read; }
}

fn add(on: &Stream, total: impl Output<i32>, amount: impl Input<i32>) -> Result<()> {
    deposit(on.threads(2), total, amount, 2)
}

fn sized(on: &Stream, grid: impl Dims, block: impl Dims) -> Launch<'_> {
    on.launch(grid, block)
}

fn seen(launch: Launch<'_>) -> Result<[[u32; 3]; 2]> {
    let mut sizes = [Dim3::default(); 2];
    shape(launch, Out(&mut sizes))?;
    Ok(sizes.map(Into::into))
}

#[test]
fn host_slices_go_in_and_out() -> Result<()> {
    let (device, mut total, amount) = (Device::auto()?, vec![9, 9], vec![1, 2]);
    add(&device, Out(&mut total), In(&amount))?;
    assert_eq!(total, [1, 2]);
    add(&device, InOut(&mut total), Some(In(&amount)))?;
    add(&device, Some(InOut(&mut total)), None::<In<'_, i32>>)?;
    add(&device, InOut(&mut total), Null)?;
    add(&device, InOut(&mut total), In(&[0; 0]))?;
    deposit(device.threads(0), Out(&mut total), Null, 50)?;
    assert_eq!(total, [302, 304]);
    assert!(add(&device, Null, In(&amount)).is_err());
    assert_eq!((In(&amount).0[1], Out(&mut [3]).0[0], InOut(&mut [4]).0[0]), (2, 3, 4));
    Ok(())
}

#[test]
fn buffers_and_views_stay_on_the_device() -> Result<()> {
    let device = Device::auto()?;
    let (mut total, mut amount) = (device.zeros(2)?, device.upload(&[1, 10])?);
    add(&device, &mut total, &amount)?;
    add(&device, total.slice_mut(..), amount.slice(..))?;
    add(&device, &mut total.slice_mut(..), &amount.slice(..))?;
    add(&device, Some(&mut total), &mut amount)?;
    add(&device, &mut total, amount.slice_mut(..))?;
    add(&device, &mut total, &amount.slice_mut(..))?;
    add(&device, &mut total, &mut amount.slice_mut(..))?;
    assert_eq!(total.to_vec()?, [7, 70]);
    Ok(())
}

#[test]
fn unsafe_launchers_take_addresses_and_untyped_buffers() -> Result<()> {
    fn moved(on: &Stream, to: impl Output<c_void>, from: impl Input<c_void>) -> Result<()> {
        // SAFETY: one thread, and the caller below passes an aligned word on each side.
        unsafe { move_word(on.launch(1, 1), to, from) }
    }
    let device = Device::auto()?;
    let (one, mut word) = (device.launch(1, 1), [0i32]);
    let (first, second) = (device.upload(&[0i32])?, device.upload(&[5i32])?);
    moved(&device, Out(&mut word), In(&[1.0f32]))?;
    assert_eq!(word, [0x3f80_0000]);
    let untyped = DevicePtr::<c_void>::from_address(second.as_ptr().address());
    // SAFETY: one thread, each pointer reaches one live `int`, and one stream orders the work.
    unsafe {
        peek(one, first.as_ptr(), In(&[4]))?;
        peek(one, second.as_ptr(), &first)?;
        move_word(one, Out(&mut word), untyped)?;
    }
    assert_eq!(word, [4]);
    Ok(())
}

#[test]
fn shapes_reach_the_kernel() -> Result<()> {
    let device = Device::auto()?;
    assert_eq!(seen(sized(&device, 2i32, 3u32))?, [[2, 1, 1], [3, 1, 1]]);
    assert_eq!(seen(sized(&device, 2usize, (3u32, 4usize)))?, [[2, 1, 1], [3, 4, 1]]);
    assert_eq!(seen(device.launch((1, 2, 3), (4, 5, 6)))?, [[1, 2, 3], [4, 5, 6]]);
    let [grid, block] = seen(device.threads((70, 9)))?;
    assert!(grid[0] * block[0] >= 70 && grid[1] * block[1] >= 9);
    assert_eq!(seen(device.launch(2, 32).cooperative())?, [[2, 1, 1], [32, 1, 1]]);
    // Not every GPU has clusters.
    assert_eq!(seen(Device::simulator().launch(4, 8).cluster(2))?, [[4, 1, 1], [8, 1, 1]]);
    let mut row = [1, 2, 3];
    mirror(device.launch(1, 3).shared_bytes(12usize), InOut(&mut row))?;
    assert_eq!(row, [3, 2, 1]);
    assert!(mirror(device.launch(1, 3).shared_bytes(8), InOut(&mut row)).is_err());
    Ok(())
}

#[test]
fn conditions_decide_what_is_launched() -> Result<()> {
    let device = Device::auto()?;
    let launcher: fn(Launch<'_>, i32) -> Result<()> = picky;
    let taken: Vec<i32> = (-4..12).filter(|&n| launcher(device.launch(1, 1), n).is_ok()).collect();
    assert_eq!(taken, [2, 4, 6, 8]);
    Ok(())
}

#[test]
fn a_kernel_describes_itself() -> Result<()> {
    let (device, kernel): (_, &'static Kernel) = (Device::auto()?, &deposit::KERNEL);
    let (name, ptx): (&'static str, &'static str) = (kernel.name(), kernel.ptx());
    assert!(name == "deposit" && ptx.contains(".entry"));
    assert!(kernel.resident_blocks(&device, 64u32, 0usize)? > 0usize);
    let it: KernelAttributes = kernel.attributes(&device)?;
    let _: (u32, usize, usize, bool) =
        (it.registers, it.local_bytes, it.constant_bytes, it.from_ptx);
    assert!(it.static_shared_bytes == 0usize && it.max_dynamic_shared_bytes >= 48usize << 10);
    assert!((1u32..=it.max_threads_per_block).contains(&it.block_size));
    assert!((0.0f64..=1.0).contains(&it.occupancy));
    let arch: &'static str = it.arch;
    assert!(arch.starts_with("sm_"));
    Ok(())
}
