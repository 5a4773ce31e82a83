//! Accesses out of bounds, misaligned, null, read-only and uninitialized.

use crate::expect::{device, reports};
use cuda_runtime::{Device, In, InOut, Null, Out, cuda_kernel};

cuda_kernel! {
    __device__ int table[4] = {1, 2, 3, 4};

    __global__ void shifted_copy(int *y, const int *x, int from, int to) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        int value = x[i + from]; // shifted read
        y[i + to] = value; // shifted write
    }

    __device__ __noinline__ void put(int *to, int index) {
        to[index] = 7; // callee
    }

    __global__ void through_call(int *x, int index) {
        put(x, index);
    }

    __global__ void either(int *x, int *y, int index) {
        (threadIdx.x % 2 ? x : y)[index] = 1; // either
    }

    __global__ void through_table(int *head, int **pointers) {
        pointers[0][0] = head[0] + 1;
    }

    __global__ void from_variable(int *out, int index) {
        *out = table[index]; // variable
    }

    __global__ void two_tiles(int *out, int shift) {
        __shared__ int first[32], second[32];
        second[threadIdx.x] = 2;
        first[threadIdx.x + shift] = 1; // static tile
        __syncthreads();
        out[threadIdx.x] = first[31 - threadIdx.x] + second[31 - threadIdx.x];
    }

    __global__ void reverse(int *x, int writers) {
        extern __shared__ int tile[];
        if (threadIdx.x < writers)
            tile[threadIdx.x] = x[threadIdx.x]; // dynamic tile
        __syncthreads();
        x[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x]; // unwritten
    }

    __global__ void partial_tile(int *out, int filled, int kept) {
        __shared__ int tile[32];
        if (threadIdx.x < filled) tile[threadIdx.x] = threadIdx.x;
        __syncthreads();
        int sum = 0;
        #pragma unroll 1
        for (int i = 0; i < filled; i++) sum += i * ((volatile int *)tile)[threadIdx.x]; // partial
        if (threadIdx.x < kept) out[threadIdx.x] = sum;
    }

    __global__ void squares(int *out, int index) {
        int local[16];
        for (int i = 0; i < 16; i++) local[i] = i * i + *out;
        *out = local[index]; // local
    }

    __global__ void wide_read(float *out, const float *x, int offset) {
        float4 v = *(const float4 *)(x + offset); // wide
        *out = v.x + v.y + v.z + v.w;
    }

    __global__ void optional(int *out, const int *bias, bool checks) {
        if (!checks || bias)
            *out = *bias; // null
    }

    __global__ void scribble(const int *x, bool writes) {
        if (writes)
            const_cast<int *>(x)[threadIdx.x] = 1; // const
    }
}

fn copy_64(device: &Device, from: i32, to: i32) -> cuda_runtime::Result<()> {
    let (x, mut y): (Vec<i32>, _) = ((0..64).collect(), vec![0; 64]);
    // SAFETY: in bounds with no shift. Shifts run only on the simulator, which checks each access.
    unsafe { shifted_copy(device.launch(2, 32), Out(&mut y), In(&x), from, to) }?;
    assert_eq!(x, y);
    Ok(())
}

#[test]
fn an_index_outside_a_buffer_names_the_parameter() {
    copy_64(&device(), 0, 0).unwrap();
    let thread = "block (1, 0, 0), thread (31, 0, 0)";
    let read = ["read of `x[64]`, of 64", "`shifted_copy`", thread, at!("shifted read")];
    reports(|device| copy_64(device, 1, 0), &read);
    reports(|device| copy_64(device, 0, -1), &["write of `y[-1]`, of 64", at!("shifted write")]);
    reports(|device| copy_64(device, 1 << 30, 0), &["`x[1073741824]`, of 64"]);
}

#[test]
fn a_view_ends_where_its_neighbour_begins() {
    let halves = |device: &Device, to| {
        let mut buffer = device.zeros::<i32>(64)?;
        let (y, x) = buffer.split_at_mut(32);
        // SAFETY: in bounds with no shift, and otherwise on the simulator.
        unsafe { shifted_copy(device.launch(1, 32), y, x, 0, to) }
    };
    halves(&device(), 0).unwrap();
    reports(|device| halves(device, 1), &["write of `y[32]`, of 32"]);
}

#[test]
fn a_view_is_enforced_when_the_address_is_not_traced_to_its_parameter() {
    let hidden = |device: &Device, [called, chosen]: [i32; 2]| {
        let (mut buffer, mut y) = (device.zeros::<i32>(64)?, [0; 16]);
        // SAFETY: in bounds below 8, and otherwise on the simulator.
        unsafe { through_call(device.launch(1, 1), buffer.slice_mut(8..16), called) }?;
        // SAFETY: as above.
        unsafe { either(device.launch(1, 2), buffer.slice_mut(8..16), Out(&mut y), chosen) }
    };
    hidden(&device(), [7, 7]).unwrap();
    reports(|device| hidden(device, [8, 0]), &["`x[8]`, of 8", at!("callee")]);
    reports(|device| hidden(device, [0, 9]), &["`x[9]`, of 8", at!("either")]);
}

#[test]
fn a_raw_pointer_reaches_past_a_view_until_its_buffer_is_dropped() {
    let chase = |device: &Device, drops| {
        let (mut buffer, other) = (device.upload(&[41, 0])?, device.upload(&[0])?);
        let pointers = [if drops { other.as_ptr() } else { buffer.slice(1..).as_ptr() }];
        drop(other);
        // SAFETY: the pointer is to a live element, or else the launch is on the simulator.
        unsafe { through_table(device.launch(1, 1), buffer.slice_mut(..1), In(&pointers)) }?;
        assert_eq!(buffer.to_vec()?, [41, 42]);
        Ok(())
    };
    chase(&device(), false).unwrap();
    reports(|device| chase(device, true), &["in no allocation"]);
}

#[test]
fn variables_and_local_arrays_have_bounds() {
    let mut out = [0];
    // SAFETY: in bounds on `device()`, and otherwise on the simulator.
    let mut look_up = |device: &Device, variable, local| unsafe {
        from_variable(device.launch(1, 1), Out(&mut out), variable)?;
        squares(device.launch(1, 1), InOut(&mut out), local)
    };
    reports(|device| look_up(device, 4, 0), &["byte 16 of `table`, of 16 bytes", at!("variable")]);
    reports(
        |device| look_up(device, 0, 16),
        &["byte 64 of the function's local memory", at!("local")],
    );
    look_up(&device(), 3, 15).unwrap();
    assert_eq!(out, [4 + 15 * 15]);
}

#[test]
fn one_shared_array_does_not_run_into_the_next() {
    let mut out = [0; 32];
    // SAFETY: in bounds with no shift, and otherwise on the simulator.
    let mut fill =
        |device: &Device, shift| unsafe { two_tiles(device.launch(1, 32), Out(&mut out), shift) };
    reports(
        |device| fill(device, 1),
        &["byte 128 of the shared variable `first`, of 128", at!("static tile")],
    );
    fill(&device(), 0).unwrap();
    assert_eq!(out, [3; 32]);
}

#[test]
fn dynamic_shared_memory_must_be_asked_for_and_written() {
    let mut x: Vec<i32> = (0..64).collect();
    // SAFETY: correct with 256 bytes and 64 writers, and otherwise on the simulator.
    let mut run = |device: &Device, bytes, writers| unsafe {
        reverse(device.launch(1, 64).shared_bytes(bytes), InOut(&mut x), writers)
    };
    reports(
        |device| run(device, 64, 64),
        &["`tile`, of 64 bytes", "`shared_bytes`", at!("dynamic tile")],
    );
    reports(
        |device| run(device, 256, 63),
        &["byte 252 of", "which nothing wrote", at!("unwritten")],
    );
    run(&device(), 256, 64).unwrap();
    assert!(x.into_iter().eq((0..64).rev()));
}

#[test]
fn an_unwritten_value_may_be_computed_on_and_dropped() {
    let mut out = [0; 4];
    // SAFETY: at most four results are kept.
    let mut run = |device: &Device, kept| unsafe {
        partial_tile(device.launch(1, 32), Out(&mut out), 3, kept)
    };
    reports(
        |device| run(device, 4),
        &["byte 12 of the shared variable `tile`", "thread (3, 0, 0)", at!("partial")],
    );
    run(&device(), 3).unwrap();
    assert_eq!(out, [0, 3, 6, 0]);
}

#[test]
fn a_vector_load_must_be_aligned() {
    let mut out = [0.0];
    // SAFETY: aligned at 4, and otherwise on the simulator.
    let mut sum = |device: &Device, offset| unsafe {
        wide_read(device.launch(1, 1), Out(&mut out), In(&[1.5; 8]), offset)
    };
    reports(|device| sum(device, 1), &["misaligned read of 16 bytes at `x[1]`", at!("wide")]);
    sum(&device(), 4).unwrap();
    assert_eq!(out, [6.0]);
}

#[test]
fn null_must_be_tested_for() {
    // SAFETY: the kernel tests for null, or else runs on the simulator.
    let run = |device: &Device, checks| unsafe {
        optional(device.launch(1, 1), Out(&mut [0]), Null, checks)
    };
    run(&device(), true).unwrap();
    reports(|device| run(device, false), &["`bias` is null", at!("null")]);
}

#[test]
fn const_and_borrowed_data_stay_unwritten() {
    // SAFETY: the kernel writes nothing, or else runs on the simulator.
    let run =
        |device: &Device, writes| unsafe { scribble(device.launch(1, 4), In(&[0; 4]), writes) };
    run(&device(), false).unwrap();
    reports(|device| run(device, true), &["write to `x[0]`", "points to const", at!("const")]);
    // SAFETY: on the simulator.
    let lent = |device: &Device| unsafe { either(device.launch(1, 2), In(&[0]), Out(&mut [0]), 0) };
    reports(lent, &["`x` is lent for reading", at!("either")]);
}
