//! `requires` and `trust`, at run time.

use cuda_runtime::{Error, In, InOut, Null, Out, Result, cuda_kernel};

use crate::{affine, device, multiply, refusal, slow_fill};

cuda_kernel! {
    #![requires(area: out.len() >= rows * columns)]
    #![requires(chunks: step == 0 || total / step <= data.len(), total % divisor == 0)]
    #![requires(plane: out.len() >= threads, grid.y == 1, shared_bytes >= block.x * block.y * 4)]
    #![requires(huge: a * a * a >= 1)]
    #![unsafe(trust(area))]
    #![unsafe(trust(chunks))]
    #![unsafe(trust(plane))]
    #![unsafe(trust(huge))]

    __global__ void area(int *out, int rows, int columns) {
        if (blockIdx.x == 0 && threadIdx.x == 0 && rows && columns) out[(long long)rows * columns - 1] = 1;
    }
    __global__ void chunks(const void *data, unsigned char total, short step, unsigned divisor) {}
    __global__ void plane(int *out) {
        if (blockIdx.x + blockIdx.z + threadIdx.z == 0) out[threadIdx.y * blockDim.x + threadIdx.x] = threadIdx.y;
    }
    __global__ void huge(unsigned long long a) {}
}

#[test]
fn a_failed_condition_quotes_itself_and_copies_nothing() {
    let mut dest = [9.0; 4];
    let launched = multiply(device().threads(4), Out(&mut dest), In(&[1.0; 4]), In(&[1.0; 3]), 4);
    let error = refusal(launched, &["`multiply`", "`b.len() >= n`", "b.len() = 3, n = 4"]);
    assert!(matches!(error, Error::ConditionFailed { kernel: "multiply", .. }));
    assert_eq!(dest, [9.0; 4]);
}

#[test]
fn lengths_are_those_of_views_and_zero_for_null() -> Result<()> {
    let device = device();
    let mut buffer = device.zeros(8)?;
    refusal(affine(device.threads(8), buffer.slice_mut(2..), 1, 1, 7), &["x.len() = 6, n = 7"]);
    refusal(affine(device.threads(8), Null, 1, 1, 1), &["x.len() = 0"]);
    refusal(slow_fill(device.launch(3, 3), &mut buffer, 1, 0), &["x.len() = 8, threads = 9"]);
    affine(device.threads(8), buffer.slice_mut(2..), 1, 1, 6)?;
    assert_eq!(buffer.to_vec()?, [0, 0, 1, 1, 1, 1, 1, 1]);
    Ok(())
}

#[test]
fn arithmetic_never_wraps() -> Result<()> {
    let device = device();
    let (one, mut out) = (device.launch(1, 1), [0; 6]);
    refusal(area(one, InOut(&mut out), 1 << 16, 1 << 16), &["rows = 65536"]);
    refusal(area(one, InOut(&mut out), -2, -3), &["rows = -2", "negative"]);
    refusal(huge(one, u64::MAX), &["a = 18446744073709551615", "overflows"]);
    huge(one, 1 << 32)?;
    area(one, InOut(&mut out), 2, 3)?;
    assert_eq!(out, [0, 0, 0, 0, 0, 1]);
    Ok(())
}

#[test]
fn void_counts_bytes_and_a_guard_protects_a_division() -> Result<()> {
    let device = device();
    let (one, data) = (device.launch(1, 1), In(&[0u32; 25]));
    chunks(one, data, 200, 2, 1)?;
    chunks(one, data, 200, 0, 1)?;
    refusal(chunks(one, data, 202, 2, 1), &["step = 2, total = 202, data.len() = 100"]);
    refusal(chunks(one, data, 200, -1, 1), &["step = -1", "negative"]);
    refusal(chunks(one, data, 200, 2, 0), &["divisor = 0", "divides by zero"]);
    Ok(())
}

#[test]
fn a_trusted_launch_is_a_line_unless_a_condition_says_more() -> Result<()> {
    let device = device();
    let mut buffer = device.zeros(8)?;
    for launch in [device.launch((1, 2), 4), device.launch(1, (2, 1, 2))] {
        refusal(affine(launch, &mut buffer, 1, 1, 8), &["`affine`", "only in one dimension"]);
    }
    refusal(
        affine(device.launch(1 << 21, 1024), &mut buffer, 1, 1, 8),
        &["2147483647", "2147483648"],
    );

    let mut rows = [9; 4];
    refusal(
        plane(device.launch(1, (2, 2)), Out(&mut rows)),
        &["shared_bytes = 0, block.x = 2, block.y = 2"],
    );
    plane(device.launch(1, (2, 2)).shared_bytes(16), Out(&mut rows))?;
    assert_eq!(rows, [0, 0, 1, 1]);
    Ok(())
}

cuda_kernel! {
    #![export(MAX_RANK, MARGIN)]
    #![requires(shaped: shape.rank <= MAX_RANK, out.len() >= shape.dims[0] * shape.tiles[1].size.y + MARGIN)]
    #![requires(shaped: shape.rank == 0 || shape.dims[shape.rank - 1] < shape.dims.len(), grid.rows <= size.z)]
    #![requires(indexed: shape.dims[at] == 7)]
    #![types(Count: signed char, unsigned long long)]
    #![generic(counted<T: Count>)]
    #![requires(counted: out.len() >= range.end, out.len() >= extra)]
    #![unsafe(trust(shaped, indexed, counted))]

    constexpr int MAX_RANK = 3, MARGIN = -1;
    struct Tile { char unused; ushort2 size; };
    struct Shape { unsigned char rank; long long dims[MAX_RANK]; Tile tiles[2]; };
    struct Grid { short rows; };
    template <class T> struct Range { T start, end; };
    __global__ void shaped(int *out, Shape shape, Grid grid, dim3 size) {}
    __global__ void indexed(Shape shape, unsigned at) {}
    template <class T> __global__ void counted(T *out, Range<T> range, T extra) {}
}

#[test]
fn a_condition_reads_fields_elements_and_constants() -> Result<()> {
    let device = device();
    let tiles = [Tile::default(), Tile { unused: -1, size: [9, 2].into() }];
    let good = Shape { rank: 2, dims: [3, 2, 7], tiles };
    let launch = |length: usize, shape, rows| {
        shaped(
            device.launch(1, 1),
            Out(&mut vec![0; length]),
            shape,
            Grid { rows },
            [0, 0, 4].into(),
        )
    };
    launch(5, good, 4)?;
    launch(5, Shape { rank: 0, ..good }, 0)?;
    refusal(
        launch(4, good, 4),
        &["out.len() = 4, shape.dims[0] = 3, shape.tiles[1].size.y = 2, MARGIN = -1"],
    );
    refusal(launch(5, Shape { rank: 4, ..good }, 4), &["shape.rank = 4, MAX_RANK = 3"]);
    refusal(launch(5, Shape { rank: 3, ..good }, 4), &["shape.dims[shape.rank - 1] = 7"]);
    refusal(launch(5, good, 5), &["grid.rows = 5, size.z = 4"]);
    refusal(launch(5, good, -1), &["grid.rows = -1", "negative"]);
    indexed(device.launch(1, 1), good, 2)?;
    refusal(indexed(device.launch(1, 1), good, 3), &["shape.dims[at] = out of range, at = 3"]);
    Ok(())
}

#[test]
fn each_instance_of_a_generic_reads_its_own_layout() -> Result<()> {
    let (device, mut bytes, mut words) = (device(), [0i8; 2], [0u64; 2]);
    let one = || device.launch(1, 1);
    counted(one(), Out(&mut bytes), Range_schar { start: 99, end: 2 }, 2)?;
    counted(one(), Out(&mut words), Range_ulonglong { start: 99, end: 2 }, 2)?;
    refusal(
        counted(one(), Out(&mut bytes), Range_schar { start: 0, end: -1 }, 0),
        &["range.end = -1"],
    );
    let huge = Range_ulonglong { start: 0, end: 1 << 32 };
    refusal(counted(one(), Out(&mut words), huge, 0), &["range.end = 4294967296"]);
    refusal(
        counted(one(), Out(&mut words), Default::default(), u64::MAX),
        &["extra = 18446744073709551615"],
    );
    Ok(())
}

#[test]
fn a_condition_sees_the_zeros_that_the_kernel_sees_in_a_rust_types_padding() {
    #[derive(Clone, Copy, cuda_runtime::Element)]
    #[repr(C)]
    struct Padded(u8, u32);
    cuda_kernel! {
        #![checked]
        #![use(int2 = Padded)]
        #![requires(padded: size.x == 5)]
        __global__ void padded(int *out, int2 size) { *out = size.x; }
    }
    let mut value = std::mem::MaybeUninit::<Padded>::uninit();
    // SAFETY: the bytes lie in the value, and any bytes make a `Padded`.
    let value = unsafe {
        value.as_mut_ptr().write_bytes(0xff, 1);
        value.assume_init_mut()
    };
    value.0 = 5;
    let mut out = [0];
    padded(device().launch(1, 1), Out(&mut out), *value).unwrap();
    assert_eq!(out, [5]);
}

#[test]
fn a_constant_in_a_condition_is_the_one_that_the_kernel_sees() {
    cuda_kernel! {
        #![checked]
        #![export(N, big::N)]
        #![instantiate(instance = big::generic<int>)]
        #![requires(big::plain: x.len() >= N, instance: x.len() >= N)]
        constexpr int N = 4;
        namespace big {
            constexpr int N = 64;
            __global__ void plain(int *x) { x[N - 1] = 1; }
            template <class T> __global__ void generic(T *x) { x[N - 1] = 1; }
        }
    }
    refusal(big::plain(device().launch(1, 1), Out(&mut [0; N as usize])), &["N = 64"]);
    refusal(instance(device().launch(1, 1), Out(&mut [0; N as usize])), &["N = 64"]);
}
