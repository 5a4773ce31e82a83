//! Each kind of access in a checked kernel: its failure has the right index and line, and the next launch
//! computes the right result.

use cuda_runtime::{Error, Float4, In, InOut, Null, Out, Result, Stream, cuda_kernel};

use crate::device;

cuda_kernel! {
    #![checked]
    #include <cassert>

    __device__ short table[5] = {1, 2, 3, 4, 5};
    __constant__ double factors[3] = {0.5, 1.5, 2.5};
    struct Row { int cells[6]; };

    __global__ void in_shared(int *out, int i) {
        __shared__ int tile[4][8];
        tile[threadIdx.x / 8][threadIdx.x % 8] = threadIdx.x;
        __syncthreads();
        *out = tile[1][i];
    }

    __global__ void in_dynamic_shared(float *out) {
        extern __shared__ float staged[];
        staged[threadIdx.x] = threadIdx.x;
        __syncthreads();
        out[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
    }

    __global__ void in_local(int *out, int n, int i) {
        int own[16];
        for (int k = 0; k < 16; k++) own[(k * n) & 15] = k;
        *out = own[i];
    }

    __global__ void into_local(int *out, int i, int byte) {
        int words[4] = {};
        *(int *)((char *)words + byte) = 7;
        *out = words[i];
    }

    __global__ void in_variables(double *out, int i, int j) {
        double term = table[i];
        *out = term * factors[j];
    }

    __global__ void in_parameter(int *out, const __grid_constant__ Row row, int i) {
        *out = row.cells[i];
    }

    __global__ void as_vectors(float *out, const float *x, int i) {
        float4 four = reinterpret_cast<const float4 *>(x)[i];
        *out = four.x + four.y + four.z + four.w;
    }

    __global__ void of_vectors(float *out, const float4 *x, long long i) { *out = x[i].z; }

    __global__ void first_three(float *out, const float *x) {
        extern __shared__ float three[];
        x = (const float *)__builtin_assume_aligned(x, 16);
        three[threadIdx.x] = x[0] + x[1] + x[2];
        __syncthreads();
        if (threadIdx.x == 0) *out = three[0] + three[1] + three[2];
    }

    __global__ void by_arithmetic(int *out, const int *a, const int *b, size_t which) {
        *out = *(const int *)((size_t)a + which * ((size_t)b - (size_t)a));
    }

    // What is known about a byte does not hold for the register of a load that was skipped.
    __global__ void after_a_skipped_load(unsigned *x, unsigned long long i) {
        x[0] = 1;
        __syncthreads();
        asm volatile("{ .reg .b32 a, b; .reg .b64 p, q, v; cvta.to.global.u64 p, %0; mov.b64 v, %1;"
                     "add.s64 q, p, v; ld.global.u32 a, [q]; add.s64 q, q, v; ld.global.u8 v, [q];"
                     "shr.u64 v, v, 8; add.s64 q, p, v; ld.global.u32 b, [q]; add.s32 a, a, b; st.global.u32 [p], a; }"
                     :: "l"(x), "l"(i) : "memory");
    }

    __global__ void atomically(unsigned *bins, const unsigned char *x) {
        atomicAdd(&bins[x[threadIdx.x]], 1);
    }

    __global__ void in_assembly(int *out, const int *x, int i, int is_wanted) {
        asm volatile("{ .reg .pred p; setp.ne.s32 p, %2, 0; @p ld.global.s32 %0, [%1+4]; }" : "+r"(*out) : "l"(x + i), "r"(is_wanted));
    }

    __device__ __noinline__ Row bump(Row row, const int *from, int i) {
        row.cells[1] += from[i];
        return row;
    }

    __global__ void through_a_call(int *out, const int *x, int i, int j) {
        __shared__ int near[2];
        near[0] = near[1] = 10;
        *out = bump(bump(Row{{1, 2}}, x, i), near, j).cells[1];
    }

    __global__ void through_memory(int *out, const int *a, const int *b, int which, int i) {
        __shared__ const int *volatile chosen[2];
        chosen[0] = a, chosen[1] = b;
        *out = chosen[which][i];
    }

    __global__ void from_a_number(int *out, unsigned long long address) { *out = *(const int *)address; }

    __global__ void hidden_write(int *x, int *y, int which) {
        __shared__ int *volatile chosen[2];
        chosen[0] = x, chosen[1] = y;
        chosen[which][2] = 7;
    }

    __global__ void neighbours(int *out, const int *x, int i) {
        int sum = x[i];
        sum += x[i + 1];
        sum += x[i - 1];
        *out = sum;
    }

    __global__ void strided(int *out, const int *x, int n, int stride) {
        int sum = 0;
        for (int k = 0; k < n; k++) sum += x[k * stride];
        *out = sum;
    }

    __global__ void wrapping(int *out, const int *x, unsigned start, unsigned step) {
        int sum = 0;
        #pragma unroll 1
        for (unsigned k = 0; k != 40; k++) sum += x[start + k * step];
        *out = sum;
    }

    __global__ void to_the_sentinel(int *out, const int *x) {
        int k = 0;
        while (x[k] != -1) k++;
        *out = k;
    }

    __global__ void insists(int *out, int n) {
        assert(n % 2 == 0);
        if (n < 0) __trap();
        *out = n;
    }

    __global__ void in_the_maths_library(double *x, int i) { x[i] = sin(x[0]) + pow(x[1], x[2]); }
}

/// Checks that a launch failed one check, with `message`, on a line of `source` that holds `code`.
#[track_caller]
pub fn assert_fails_in(source: &str, result: Result<()>, message: &str, code: &str) {
    let Err(error @ Error::CheckFailed { line, further_failures: 0, .. }) = &result else {
        panic!("not one failed check: {result:?}")
    };
    assert_eq!(error.to_string().lines().next(), Some(message));
    let text = source.lines().nth(*line as usize - 1).unwrap();
    assert!(text.contains(code), "line {line} is {text:?}");
}

#[track_caller]
fn assert_fails(result: Result<()>, message: &str, code: &str) {
    assert_fails_in(include_str!("checked_accesses.rs"), result, message, code);
}

/// The message for an element that is out of bounds.
pub fn outside(verb: &str, element: &str, len: usize) -> String {
    format!("out-of-bounds {verb} of `{element}`, of {len} elements")
}

fn stream() -> Result<Stream> {
    device().new_stream()
}

#[test]
fn shared_memory() -> Result<()> {
    let (s, mut out, mut floats) = (stream()?, [0], [0.0; 8]);
    assert_fails(
        in_shared(s.launch(1, 32), Out(&mut out), 24),
        &outside("read", "tile[32]", 32),
        "tile[1][i]",
    );
    assert_fails(
        in_shared(s.launch(1, 33), Out(&mut out), 0),
        &outside("write", "tile[32]", 32),
        "% 8] =",
    );
    in_shared(s.launch(1, 32), Out(&mut out), 23)?;
    let result = in_dynamic_shared(s.launch(1, 8).shared_bytes(28), Out(&mut floats));
    assert_fails(result, &outside("write", "staged[7]", 7), "staged[threadIdx.x] =");
    in_dynamic_shared(s.launch(1, 8).shared_bytes(32), Out(&mut floats))?;
    assert_eq!((out, floats), ([31], [7.0, 6.0, 5.0, 4.0, 3.0, 2.0, 1.0, 0.0]));
    Ok(())
}

#[test]
fn local_memory_and_parameters() -> Result<()> {
    let (s, mut out, row) = (stream()?, [0; 2], Row { cells: [1, 2, 3, 4, 5, 6] });
    let message = "out-of-bounds read of 4 bytes at byte 64 of local memory, of 64 bytes";
    assert_fails(in_local(s.launch(1, 1), Out(&mut out), 3, 16), message, "own[i]");
    in_local(s.launch(1, 1), Out(&mut out[..1]), 3, 15)?;
    let message = "out-of-bounds read of 4 bytes at byte 24 of `row`, of 24 bytes";
    assert_fails(in_parameter(s.launch(1, 1), Out(&mut out), row, 6), message, "row.cells[i]");
    in_parameter(s.launch(1, 1), Out(&mut out[1..]), row, 5)?;
    assert_eq!(out, [5, 6]);
    Ok(())
}

#[test]
fn a_misaligned_write_to_local_memory() -> Result<()> {
    let (s, mut out) = (stream()?, [0]);
    let message = "a write at an address that is not a multiple of its size";
    assert_fails(into_local(s.launch(1, 1), Out(&mut out), 1, 5), message, "words + byte");
    into_local(s.launch(1, 1), Out(&mut out), 1, 4)?;
    assert_eq!(out, [7]);
    Ok(())
}

#[test]
fn device_and_constant_variables() -> Result<()> {
    let (s, mut out) = (stream()?, [0.0]);
    assert_fails(
        in_variables(s.launch(1, 1), Out(&mut out), -1, 0),
        &outside("read", "table[-1]", 5),
        "table[i]",
    );
    assert_fails(
        in_variables(s.launch(1, 1), Out(&mut out), 0, 3),
        &outside("read", "factors[3]", 3),
        "factors[j]",
    );
    in_variables(s.launch(1, 1), Out(&mut out), 4, 2)?;
    assert_eq!(out, [12.5]);
    Ok(())
}

#[test]
fn vectors_and_atomics() -> Result<()> {
    let (s, mut out, mut bins) = (stream()?, [0.0; 2], [0; 3]);
    assert_fails(
        as_vectors(s.launch(1, 1), Out(&mut out), In(&[1.0; 7]), 1),
        &outside("read", "x[7]", 7),
        "four =",
    );
    as_vectors(s.launch(1, 1), Out(&mut out[..1]), In(&[1.0; 8]), 1)?;
    let x = [Float4 { x: 1.0, y: 2.0, z: 3.0, w: 4.0 }; 2];
    let far = 1 << 40;
    let result = of_vectors(s.launch(1, 1), Out(&mut out), In(&x), far);
    assert_fails(result, &outside("read", &format!("x[{far}]"), 2), "x[i].z");
    of_vectors(s.launch(1, 1), Out(&mut out[1..]), In(&x), 1)?;
    let result = atomically(s.launch(1, 3), InOut(&mut bins), In(&[0, 200, 2]));
    assert_fails(result, &outside("write", "bins[200]", 3), "atomicAdd");
    atomically(s.launch(1, 3), InOut(&mut bins), In(&[2, 0, 2]))?;
    assert_eq!((out, bins), ([4.0, 3.0], [1, 0, 2]));
    Ok(())
}

#[test]
fn what_the_compiler_loads_beyond_the_source_fails_no_check() -> Result<()> {
    let (s, mut out, x) = (stream()?, [0.0], [1.0, 2.0, 4.0]);
    let result = first_three(s.launch(1, 3).shared_bytes(12), Out(&mut out), In(&x[..2]));
    assert_fails(result, &outside("read", "x[2]", 2), "x[0] + x[1]");
    first_three(s.launch(1, 3).shared_bytes(12), Out(&mut out), In(&x))?;
    assert_eq!(out, [21.0]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU: the simulator takes the pointer to be in `a`"]
fn a_pointer_may_be_chosen_by_arithmetic() -> Result<()> {
    let mut out = [0];
    by_arithmetic(stream()?.launch(1, 1), Out(&mut out), In(&[1]), In(&[2]), 1)?;
    assert_eq!(out, [2]);
    Ok(())
}

#[test]
fn no_load_goes_ahead_on_the_result_of_one_that_was_skipped() -> Result<()> {
    let (s, mut x) = (stream()?, [0, 5, 0]);
    let result = after_a_skipped_load(s.launch(1, 1), InOut(&mut x), 1 << 28);
    assert_fails(result, &outside("read", "x[67108864]", 3), "\"l\"(i)");
    after_a_skipped_load(s.launch(1, 1), InOut(&mut x), 4)?;
    assert_eq!(x, [6, 5, 0]);
    Ok(())
}

#[test]
fn inline_ptx_is_checked_where_its_guard_holds() -> Result<()> {
    let (s, mut out) = (stream()?, [1]);
    assert_fails(
        in_assembly(s.launch(1, 1), InOut(&mut out), In(&[5, 6]), 1, 1),
        &outside("read", "x[2]", 2),
        "asm",
    );
    in_assembly(s.launch(1, 1), InOut(&mut out), Null, 1, 0)?;
    assert_eq!(out, [1]);
    in_assembly(s.launch(1, 1), InOut(&mut out), In(&[5, 6]), 0, 1)?;
    assert_eq!(out, [6]);
    Ok(())
}

#[test]
fn calls_that_were_not_inlined() -> Result<()> {
    let (s, mut out, x) = (stream()?, [0], [100, 200, 300]);
    assert_fails(
        through_a_call(s.launch(1, 1), Out(&mut out), In(&x), 3, 0),
        &outside("read", "x[3]", 3),
        "from[i]",
    );
    assert_fails(
        through_a_call(s.launch(1, 1), Out(&mut out), In(&x), 0, 2),
        &outside("read", "near[2]", 2),
        "from[i]",
    );
    through_a_call(s.launch(1, 1), Out(&mut out), In(&x), 2, 1)?;
    let mut doubles = [1e22, 2.0, 10.0];
    assert_fails(
        in_the_maths_library(s.launch(1, 1), InOut(&mut doubles), 3),
        &outside("write", "x[3]", 3),
        "pow",
    );
    in_the_maths_library(s.launch(1, 1), InOut(&mut doubles), 0)?;
    assert_eq!(out, [312]);
    assert!((doubles[0] - (1e22f64.sin() + 1024.0)).abs() < 1e-9, "{doubles:?}");
    Ok(())
}

#[test]
fn pointers_that_pass_through_memory() -> Result<()> {
    let (s, mut out, a, b) = (stream()?, [0], [1, 2], [3, 4, 5]);
    let result = through_memory(s.launch(1, 1), Out(&mut out), In(&a), In(&b), 1, 3);
    assert_fails(result, &outside("read", "b[3]", 3), "chosen[which][i]");
    through_memory(s.launch(1, 1), Out(&mut out), In(&a), In(&b), 1, 2)?;
    assert_eq!(out, [5]);

    let mut written = [0; 3];
    let result = hidden_write(s.launch(1, 1), In(&b), Out(&mut written), 0);
    assert_fails(
        result,
        "write to `x[2]`, but `x` is lent for reading; pass `InOut` or a mutable borrow",
        "= 7",
    );
    hidden_write(s.launch(1, 1), In(&b), Out(&mut written), 1)?;
    assert_eq!(written, [0, 0, 7]);
    Ok(())
}

#[test]
fn a_buffer_that_is_no_argument_is_out_of_reach() -> Result<()> {
    let s = stream()?;
    let secret = s.upload(&[42])?;
    let result = from_a_number(s.launch(1, 1), Out(&mut [0]), secret.as_ptr().address());
    assert!(matches!(result, Err(Error::CheckFailed { .. })), "{result:?}");
    Ok(())
}

#[test]
fn a_merged_check_names_the_access_that_is_outside() -> Result<()> {
    let (s, mut out, x) = (stream()?, [0], [1, 2, 4]);
    assert_fails(
        neighbours(s.launch(1, 1), Out(&mut out), In(&x), 2),
        &outside("read", "x[3]", 3),
        "x[i + 1]",
    );
    assert_fails(
        neighbours(s.launch(1, 1), Out(&mut out), In(&x), 0),
        &outside("read", "x[-1]", 3),
        "x[i - 1]",
    );
    assert_fails(
        neighbours(s.launch(1, 1), Out(&mut out), Null, 5),
        &outside("read", "x[5]", 0),
        "sum = x[i]",
    );
    neighbours(s.launch(1, 1), Out(&mut out), In(&x), 1)?;
    assert_eq!(out, [7]);
    Ok(())
}

#[test]
fn a_loop_fails_at_its_first_index_that_is_outside() -> Result<()> {
    let (s, mut out, x) = (stream()?, [0], [1; 100]);
    for (n, stride, first) in [(i32::MAX, 1, 100), (64, 7, 105), (35, 3, 102), (8, -1, -1)] {
        let result = strided(s.launch(1, 1), Out(&mut out), In(&x), n, stride);
        assert_fails(result, &outside("read", &format!("x[{first}]"), 100), "k * stride");
    }
    strided(s.launch(1, 1), Out(&mut out), In(&x), 34, 3)?;
    assert_eq!(out, [34]);
    let result = wrapping(s.launch(1, 1), Out(&mut out), In(&x), 38, u32::MAX);
    assert_fails(result, &outside("read", "x[4294967295]", 100), "k * step");
    wrapping(s.launch(1, 1), Out(&mut out), In(&x), 39, u32::MAX)?;
    assert_eq!(out, [40]);
    assert_fails(
        to_the_sentinel(s.launch(1, 1), Out(&mut out), In(&x)),
        &outside("read", "x[100]", 100),
        "while",
    );
    to_the_sentinel(s.launch(1, 1), Out(&mut out), In(&[0, 0, -1]))?;
    assert_eq!(out, [2]);
    Ok(())
}

#[test]
fn assert_and_trap() -> Result<()> {
    let (s, mut out) = (stream()?, [0]);
    assert_fails(
        insists(s.launch(2, 64), Out(&mut out), 3),
        "assertion `n % 2 == 0` failed",
        "assert(",
    );
    assert_fails(
        insists(s.launch(2, 64), Out(&mut out), -2),
        "the kernel called `__trap()`",
        "__trap",
    );
    insists(s.launch(1, 1), Out(&mut out), 4)?;
    assert_eq!(out, [4]);
    Ok(())
}
