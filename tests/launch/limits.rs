//! Launches that the device or the kernel cannot take. Each error gives the value and the limit.

use cuda_runtime::{Device, Error, Launch, Null, Result, cuda_kernel};

use crate::{device, refusal};

cuda_kernel! {
    __global__ void nothing() {}
    __global__ void __launch_bounds__(64) bounded() {}

    __global__ void with_static(int *out) {
        __shared__ int cells[256];
        cells[threadIdx.x] = 1;
        __syncthreads();
        if (out) *out = cells[*out];
    }

    // Keeps 96 values live across a loop, which takes more than the 64 registers of a full block.
    __global__ void hungry(float *x, int rounds) {
        float live[96];
        #pragma unroll
        for (int i = 0; i < 96; i++) live[i] = x[i];
        for (int round = 0; round < rounds; round++) {
            #pragma unroll
            for (int i = 0; i < 96; i++) live[i] = live[i] * live[(i + 1) % 96] + 1;
        }
        #pragma unroll
        for (int i = 0; i < 96; i++) x[i] = live[i];
    }
}

fn run(launch: Launch<'_>) -> Result<()> {
    // SAFETY: the kernel does nothing.
    unsafe { nothing(launch) }
}

#[test]
fn a_block_too_large() -> Result<()> {
    let device = device();
    let error = refusal(run(device.launch(1, (33, 32))), &["`nothing`", "1056", "1024"]);
    assert!(matches!(error, Error::BlockTooLarge { threads: 1056, limit: 1024, .. }));
    let error = refusal(run(device.launch(1, (1, 1, 65))), &["block.z is 65", "64"]);
    assert!(matches!(error, Error::BlockAxisTooLarge { axis: 'z', size: 65, limit: 64, .. }));
    let most = usize::MAX;
    assert!(matches!(run(device.launch(1, (most, most, most))), Err(Error::BlockTooLarge { .. })));
    run(device.launch(1, (4, 4, 64)))
}

#[test]
fn a_grid_too_large_is_never_truncated() {
    let device = device();
    let error = refusal(run(device.launch((1, 65536), 1)), &["grid.y is 65536", "65535"]);
    assert!(matches!(error, Error::GridTooLarge { axis: 'y', size: 65536, limit: 65535, .. }));
    refusal(run(device.launch((1usize << 32) + 1, 1)), &["grid.x is 4294967297", "2147483647"]);
    refusal(run(device.threads(usize::MAX)), &["grid.x is 72057594037927936"]);
}

#[test]
fn a_negative_size() {
    let device = device();
    refusal(run(device.launch(-1, 1)), &["grid.x is -1"]);
    refusal(run(device.launch(0, (1, -2))), &["block.y is -2"]);
    assert!(matches!(
        refusal(run(device.threads(i32::MIN)), &["threads.x is -2147483648"]),
        Error::InvalidLaunch { .. }
    ));
}

#[test]
fn a_block_against_the_launch_bounds() -> Result<()> {
    let device = device();
    // SAFETY: the kernel does nothing.
    let run = |launch| unsafe { bounded(launch) };
    let error = refusal(run(device.launch(1, 65)), &["65", "`__launch_bounds__` of 64"]);
    assert!(matches!(error, Error::LaunchBounds { threads: 65, limit: 64, .. }));
    run(device.threads(1000))
}

#[test]
#[ignore = "needs a GPU"]
fn too_many_registers_for_the_block() -> Result<()> {
    let device = Device::gpu(0)?;
    let attributes = hungry::KERNEL.attributes(&device)?;
    // SAFETY: it is refused before it runs.
    let error = refusal(
        unsafe { hungry(device.launch(1, 1024), Null, 0) },
        &[&format!("{} registers", attributes.registers)],
    );
    assert!(
        matches!(error, Error::TooManyRegisters { threads: 1024, limit, .. } if limit == attributes.max_threads_per_block.into())
    );
    Ok(())
}

#[test]
fn too_much_shared_memory() -> Result<()> {
    let device = device();
    let most = device.attributes().max_shared_memory_per_block_optin.unwrap() as usize;
    // SAFETY: one thread, which reads no pointer.
    let run = |bytes| unsafe { with_static(device.launch(1, 1).shared_bytes(bytes), Null) };
    let error =
        refusal(run(most - 1023), &[&most.to_string(), &format!("at most {}", most - 1024)]);
    assert!(
        matches!(error, Error::TooMuchSharedMemory { static_bytes: 1024, limit, .. } if limit == most as u64)
    );
    refusal(run(usize::MAX), &["18446744073709551615"]);
    run(most - 1024)?;
    device.synchronize()
}

#[test]
fn a_cooperative_grid_that_does_not_fit() -> Result<()> {
    let device = device();
    let fits = nothing::KERNEL.resident_blocks(&device, 1024, 0)?;
    let error = refusal(
        run(device.launch(fits + 1, 1024).cooperative()),
        &[&fits.to_string(), &(fits + 1).to_string()],
    );
    assert!(matches!(error, Error::CooperativeGridTooLarge { limit, .. } if limit == fits as u64));
    run(device.launch(fits, 1024).cooperative())?;
    device.synchronize()
}
