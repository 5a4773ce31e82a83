//! What is a finding and what is not, and the text of the report.

use cuda_algorithms::Algorithms;
use cuda_runtime::{Device, In, Indices, Profile, Result, Stream, cuda_kernel};

const FIRST_LINE: u32 = line!();
cuda_kernel! {
    #![checked]
    #include <cub/block/block_reduce.cuh>

    __global__ void two_habits(const float *x, float *y) {
        __shared__ float tile[32][32];
        tile[threadIdx.y][threadIdx.x] = __ldg(&x[2 * (threadIdx.y * 32 + threadIdx.x)]);
        __syncthreads();
        y[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
    }

    __device__ __forceinline__ float work(float v, float c) {
        for (int i = 0; i < 40; i++) v = v * v + c;
        return v;
    }

    __global__ void guarded(const float *x, float *y, int n) {
        const int column = threadIdx.x, row = threadIdx.y;
        if (column >= n || row >= n) return;
        y[row * 16 + column] = work(x[row * 16 + column], 0.1f);
    }

    __global__ void first_thread(const float *x, float *y) {
        if (threadIdx.x == 0) y[0] = work(x[0], 0.1f);
    }

    __global__ void alternating(const float *x, float *y) {
        const float v = x[threadIdx.x];
        if (threadIdx.x % 2) y[threadIdx.x] = work(v, 0.1f);
    }

    __global__ void halves(const float *x, float *y) {
        float v = x[threadIdx.x];
        if (threadIdx.x < 16) for (int i = 0; i < 40; i++) v = v * v + 0.1f;
        else for (int i = 0; i < 40; i++) v = __sinf(v);
        y[threadIdx.x] = v;
    }

    template <int W, int H> __device__ void blur(const float *x, float *y, int n) {
        __shared__ float tile[H + 2][W + 2];
        const int tx = threadIdx.x + 1, ty = threadIdx.y + 1, i = (blockIdx.y * H + ty) * (n + 2) + blockIdx.x * W + tx;
        tile[ty][tx] = x[i];
        if (tx == 1) tile[ty][0] = x[i - 1];
        if (tx == W) tile[ty][W + 1] = x[i + 1];
        if (ty == 1) tile[0][tx] = x[i - n - 2];
        if (ty == H) tile[H + 1][tx] = x[i + n + 2];
        __syncthreads();
        y[i] = tile[ty][tx] + tile[ty][tx - 1] + tile[ty][tx + 1] + tile[ty - 1][tx] + tile[ty + 1][tx];
    }
    __global__ void blur_16(const float *x, float *y, int n) { blur<16, 16>(x, y, n); }
    __global__ void blur_32(const float *x, float *y, int n) { blur<32, 8>(x, y, n); }

    __global__ void every_other_bank(const float *x, float *y) {
        __shared__ float all[64];
        all[2 * threadIdx.x] = x[threadIdx.x];
        __syncthreads();
        y[threadIdx.x] = all[2 * (31 - threadIdx.x)];
    }

    __global__ void block_sum(const float *x, float *y) {
        using Reduce = cub::BlockReduce<float, 256>;
        __shared__ Reduce::TempStorage storage;
        const float sum = Reduce(storage).Sum(x[threadIdx.x]);
        if (threadIdx.x == 0) y[0] = sum;
    }

    __global__ void compact(const float *x, float *y) {
        __shared__ int count;
        if (threadIdx.x == 0) count = 0;
        __syncthreads();
        y[atomicAdd(&count, 1)] = x[threadIdx.x];
    }

    __global__ void prints(const float *x, float *y) {
        printf("%.0d%.0d", int(x[threadIdx.x]), 0);
        y[threadIdx.x] = sinf(x[threadIdx.x]);
    }

    __global__ void rounds(const int *counts, float *y) {
        float v = 0;
        for (int i = 0, count = counts[threadIdx.x]; i < count; i++) v = v * v + 0.1f;
        y[threadIdx.x] = v;
    }

    __global__ void all_but_one(const float *x, float *y, int n) {
        if (threadIdx.x >= n) return;
        y[threadIdx.x] = x[threadIdx.x];
        if (threadIdx.x != 2) y[threadIdx.x + 32] = work(x[threadIdx.x + 32], 0.1f);
    }

    __global__ void grid_stride(const float *x, float *y, int n) {
        for (int i = threadIdx.x; i < n; i += blockDim.x) y[i] = work(x[i], 0.1f);
    }

    template <int W> __device__ void box(const float *x, float *y) {
        __shared__ float tile[256 / W + 4][W + 4];
        const int t = threadIdx.y * W + threadIdx.x;
        for (int i = t; i < sizeof tile / 4; i += 256) tile[i / (W + 4)][i % (W + 4)] = x[i];
        __syncthreads();
        float sum = 0;
        for (int i = 0; i < 5; i++) for (int j = 0; j < 5; j++) sum += tile[threadIdx.y + i][threadIdx.x + j];
        y[t] = sum;
    }
    __global__ void box_16(const float *x, float *y) { box<16>(x, y); }
    __global__ void box_32(const float *x, float *y) { box<32>(x, y); }

    __global__ void widens(const float *x, float *y) { y[threadIdx.x] = sin(0.5 * x[threadIdx.x]); }
    __global__ void accumulates(const float *x, double *y) { y[threadIdx.x] += 0.1 * x[threadIdx.x]; }
    __global__ void roots(unsigned *y) { y[threadIdx.x] = sqrt((double)y[threadIdx.x]); }
}

mod operations {
    cuda_runtime::cuda_kernel! {
        #![map(smooth, mirror)]
        #![reduce(total = add)]
        #![scan(running = add)]

        __device__ float add(float a, float b) { return a + b; }
        __device__ float smooth(int i, const float *x) { return x[i] + x[i + 1]; }
        __device__ float mirror(int i, const float *x) { return x[i % 2048 * 8 + i / 2048]; }
    }
}

/// Profiles `$kernel` on zeros, with any further arguments.
macro_rules! profile {
    ($kernel:ident, $grid:expr, $block:expr $(, $argument:expr)*) => {
        on_zeros(|stream, x, y| $kernel(stream.launch($grid, $block), x, y $(, $argument)*))?
    };
}

type Floats = cuda_runtime::Buffer<f32>;

fn on_zeros(work: impl FnOnce(&Stream, &Floats, &mut Floats) -> Result<()>) -> Result<Profile> {
    let device = Device::simulator();
    let (x, mut y) = (device.zeros(16384)?, device.zeros(16384)?);
    device.profile(|stream| work(stream, &x, &mut y))
}

#[track_caller]
fn assert_clean(profile: Profile) {
    assert!(profile.launches > 0 && profile.is_clean(), "{profile}");
}

#[track_caller]
fn assert_finds(profile: Profile, start: &str) {
    assert!(!profile.is_clean() && profile.to_string().starts_with(start), "{profile}");
}

#[test]
fn the_report_has_the_worst_first_with_the_users_line_and_a_fix() -> Result<()> {
    let (file, load, store) = (file!().replace('\\', "/"), FIRST_LINE + 7, FIRST_LINE + 9);
    let expected = format!(
        "bank conflicts in shared loads: 32 wavefronts per request where 1 would do (992 excessive wavefronts)
  in kernel `two_habits` at {file}:{store}
  help: pad each row, as in `tile[32][33]`, or let consecutive `threadIdx.x` use consecutive elements

uncoalesced global loads: 8 sectors per request where 4 would do (128 excessive sectors)
  in kernel `two_habits` at {file}:{load}
  help: let consecutive `threadIdx.x` use consecutive elements: split a struct into arrays, move adjacent elements as one `float4`, or go through a tile in shared memory

2 findings in 1 launch, worst first"
    );
    assert_eq!(profile!(two_habits, 1, (32, 32)).to_string(), expected);
    assert_eq!(profile!(first_thread, 1, 32).to_string(), "no findings in 1 launch");
    Ok(())
}

#[test]
fn a_range_of_threads_is_no_divergence() -> Result<()> {
    let guarded = [1, 3, 9, 16].map(|n| Ok(profile!(guarded, 1, (16, 16), n)));
    for profile in guarded.into_iter().chain([Ok(profile!(first_thread, 1, 40))]) {
        let profile: Profile = profile?;
        assert_eq!(profile.total.idle_lanes, 0);
        assert_clean(profile);
    }
    assert_finds(profile!(alternating, 1, 64), "divergence: 16 of 32 threads active per warp");
    assert_finds(profile!(halves, 1, 32), "divergence");

    // One lane of five idles, however many the guard has sent home.
    let [narrow, wide] = [profile!(all_but_one, 1, 5, 5), profile!(all_but_one, 1, 32, 5)];
    assert!(narrow.total.idle_lanes > 0);
    assert_eq!(wide.total.idle_lanes, narrow.total.idle_lanes);
    assert_clean(wide);
    Ok(())
}

#[test]
fn a_range_that_stays_in_a_loop_is_divergence() -> Result<()> {
    let with_counts = |count: fn(i32) -> i32| {
        let counts = Vec::from_iter((0..32).map(count));
        on_zeros(|stream, _, y| rounds(stream.launch(1, 32), In(&counts), y))
    };
    assert_finds(with_counts(|lane| if lane == 11 { 400 } else { 4 })?, "divergence: 1.");
    assert_finds(with_counts(|lane| 8 * lane)?, "divergence");
    assert_clean(with_counts(|_| 400)?);
    for n in [1, 33, 65, 100, 129] {
        assert_clean(profile!(grid_stride, 1, 32, n));
    }
    Ok(())
}

#[test]
fn the_fix_for_a_warp_that_spans_two_rows_is_a_wider_block() -> Result<()> {
    let narrow = profile!(box_16, 1, (16, 16)).to_string();
    assert!(
        narrow.contains("make the block 32 threads wide") && !narrow.contains("pad"),
        "{narrow}"
    );
    assert_clean(profile!(box_32, 1, (32, 8)));
    Ok(())
}

#[test]
fn ordinary_waste_is_counted_but_is_no_finding() -> Result<()> {
    let square = profile!(blur_16, (4, 4), (16, 16), 64);
    assert!(square.total.bank_conflicts > 0 && square.total.excessive_sectors > 0);
    assert_clean(square);
    assert_clean(profile!(blur_32, (2, 8), (32, 8), 64));
    assert_clean(profile!(block_sum, 1, 256));
    assert_clean(profile!(compact, 1, 256));
    assert_clean(profile!(prints, 1, 32));
    assert_finds(profile!(every_other_bank, 1, 32), "bank conflicts");
    Ok(())
}

#[test]
fn double_precision_is_a_finding_only_without_such_data() -> Result<()> {
    assert_finds(profile!(widens, 1, 32), "double precision");
    let device = Device::simulator();
    let (x, mut doubles, mut words) = (device.zeros(32)?, device.zeros(32)?, device.zeros(32)?);
    let profile = device.profile(|stream| {
        accumulates(stream.launch(1, 32), &x, &mut doubles)?;
        roots(stream.launch(1, 32), &mut words)
    })?;
    assert!(profile.lines.iter().all(|line| line.counts.double_instructions > 0));
    assert_clean(profile);
    Ok(())
}

#[test]
fn in_an_operation_only_the_users_function_can_be_a_finding() -> Result<()> {
    use operations::{mirror, running, smooth, total};
    assert_clean(on_zeros(|stream, x, y| smooth(stream, y.slice_mut(..8192), Indices, x))?);
    assert_clean(on_zeros(|stream, x, _| total(stream, 0.0, x.slice(1..999)).map(drop))?);
    assert_clean(on_zeros(|stream, x, y| running(stream, y.slice_mut(1..), x.slice(1..)))?);
    assert_finds(
        on_zeros(|stream, x, y| mirror(stream, y, Indices, x))?,
        "uncoalesced global loads",
    );
    Ok(())
}

#[test]
fn the_algorithms_are_counted_and_have_no_finding() -> Result<()> {
    let profile = on_zeros(|stream, _, y| {
        stream.fill_uniform(&mut *y, 1)?;
        stream.sum(&*y)?;
        stream.sort(y)
    })?;
    assert!(profile.total.sectors > 0 && profile.total.wavefronts > 0);
    assert_clean(profile);
    Ok(())
}
