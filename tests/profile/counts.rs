//! The counts of single requests. Each expected number of sectors or wavefronts follows a rule measured on an H100.

use cuda_runtime::{Device, In, ProfileCounts, Result, cuda_kernel};

cuda_kernel! {
    #![checked]
    #![arch(sm_80..)]

    // Each lane takes the element `at[lane]`, unless that is negative. The lines that count end in `// measured`.
    template <class T> __device__ void read_global(const int *at, const float *x, float *y) {
        const int i = at[threadIdx.x];
        T value = {};
        if (i >= 0) value = ((const T *)x)[i]; // measured
        ((T *)y)[threadIdx.x] = value;
    }
    __global__ void global_1(const int *at, const float *x, float *y) { read_global<char>(at, x, y); }
    __global__ void global_4(const int *at, const float *x, float *y) { read_global<float>(at, x, y); }
    __global__ void global_16(const int *at, const float *x, float *y) { read_global<float4>(at, x, y); }

    template <class T> __device__ void read_shared(const int *at, const float *x, float *y) {
        __shared__ T all[1024];
        for (int i = threadIdx.x; i < 1024; i += 32) all[i] = ((const T *)x)[i];
        __syncthreads();
        const int i = at[threadIdx.x];
        T value = {};
        if (i >= 0) value = all[i]; // measured
        ((T *)y)[threadIdx.x] = value;
    }
    __global__ void shared_1(const int *at, const float *x, float *y) { read_shared<char>(at, x, y); }
    __global__ void shared_4(const int *at, const float *x, float *y) { read_shared<float>(at, x, y); }
    __global__ void shared_8(const int *at, const float *x, float *y) { read_shared<double>(at, x, y); }
    __global__ void shared_16(const int *at, const float *x, float *y) { read_shared<float4>(at, x, y); }

    __global__ void add(const int *at, const float *x, float *y) {
        __shared__ int bins[32];
        bins[threadIdx.x] = 0;
        const int i = at[threadIdx.x], amount = x[threadIdx.x];
        __syncthreads();
        atomicAdd(&bins[i], amount); // measured
        __syncthreads();
        y[threadIdx.x] = bins[threadIdx.x];
    }

    __global__ void increment(const int *at, const float *x, float *y) {
        __shared__ int bins[32];
        bins[threadIdx.x] = 0;
        const int i = at[threadIdx.x];
        __syncthreads();
        atomicAdd(&bins[i], 1); // measured
        __syncthreads();
        y[threadIdx.x] = bins[threadIdx.x];
    }

    // ptxas loads the four words at once if `PITCH` keeps them aligned.
    template <int PITCH> __device__ void read_four(const int *at, const float *x, float *y) {
        __shared__ float all[1024];
        for (int i = threadIdx.x; i < 1024; i += 32) all[i] = x[i];
        __syncthreads();
        const float *row = &all[at[threadIdx.x] * PITCH];
        const float value = row[0] * row[1] + row[2] * row[3]; // measured
        y[threadIdx.x] = value;
    }
    __global__ void four_aligned(const int *at, const float *x, float *y) { read_four<4>(at, x, y); }
    __global__ void four_in_pairs(const int *at, const float *x, float *y) { read_four<6>(at, x, y); }
    __global__ void four_apart(const int *at, const float *x, float *y) { read_four<5>(at, x, y); }

    __global__ void copy_some(const int *at, const float *x, float *y) {
        __shared__ float4 all[32];
        const unsigned to = __cvta_generic_to_shared(&all[threadIdx.x]), bytes = at[threadIdx.x];
        const float *from = x + 4 * threadIdx.x;
        asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" :: "r"(to), "l"(from), "r"(bytes) : "memory"); // measured
        asm volatile("cp.async.wait_all;" ::: "memory");
        ((float4 *)y)[threadIdx.x] = all[threadIdx.x];
    }

    __constant__ float table[32];
    __global__ void constant(const int *at, const float *x, float *y) {
        const int i = at[threadIdx.x];
        const float value = table[i]; // measured
        y[threadIdx.x] = value;
    }
}

/// The counts of the line that is marked, when one warp runs `$kernel` with an index for each lane.
macro_rules! measure {
    ($kernel:ident, $index:expr) => {{
        let (device, at) = (Device::simulator(), Vec::from_iter((0..32).map($index)));
        let (x, mut y) = (device.zeros(4096)?, device.zeros(128)?);
        marked(device.profile(|stream| $kernel(stream.launch(1, 32), In(&at), &x, &mut y))?)
    }};
}

fn marked(profile: cuda_runtime::Profile) -> ProfileCounts {
    let source = Vec::from_iter(include_str!("counts.rs").lines());
    let is_marked = |line: u32| source[line as usize - 1].ends_with("// measured");
    let marked = profile.lines.iter().find(|it| it.line.is_some_and(is_marked));
    marked.inspect(|it| assert!(it.file.as_ref().unwrap().ends_with("counts.rs"))).unwrap().counts
}

fn sectors(counts: ProfileCounts) -> (u64, u64) {
    (counts.sectors, counts.excessive_sectors)
}

fn wavefronts(counts: ProfileCounts) -> (u64, u64) {
    (counts.wavefronts, counts.bank_conflicts)
}

#[test]
fn a_request_takes_each_sector_that_a_lane_touches() -> Result<()> {
    assert_eq!(sectors(measure!(global_4, |lane| lane)), (4, 0));
    assert_eq!(sectors(measure!(global_4, |lane| 31 - lane)), (4, 0));
    assert_eq!(sectors(measure!(global_4, |lane| lane + 1)), (5, 1));
    assert_eq!(sectors(measure!(global_4, |lane| lane * 16)), (32, 28));
    assert_eq!(sectors(measure!(global_4, |_| 7)), (1, 0));
    assert_eq!(sectors(measure!(global_4, |lane| lane / 16 * 32)), (2, 0));
    assert_eq!(sectors(measure!(global_4, |lane| if lane % 2 == 0 { lane } else { -1 })), (4, 2));
    assert_eq!(sectors(measure!(global_1, |lane| lane)), (1, 0));
    assert_eq!(sectors(measure!(global_16, |lane| lane)), (16, 0));
    assert_eq!(sectors(measure!(global_16, |lane| lane * 2)), (32, 16));
    assert_eq!(sectors(measure!(constant, |lane| lane)), (0, 0));
    Ok(())
}

#[test]
fn a_bank_gives_one_word_in_a_wavefront() -> Result<()> {
    for (stride, ways) in [(0, 1), (1, 1), (2, 2), (3, 1), (4, 4), (16, 16), (32, 32)] {
        assert_eq!(wavefronts(measure!(shared_4, |lane| lane * stride)), (ways, ways - 1));
    }
    assert_eq!(wavefronts(measure!(shared_4, |lane| lane % 2 * 32)), (2, 1));
    assert_eq!(wavefronts(measure!(shared_1, |lane| lane)), (1, 0));
    assert_eq!(wavefronts(measure!(shared_1, |lane| lane * 8)), (2, 1));
    Ok(())
}

#[test]
fn a_wide_load_takes_half_as_many_phases_if_its_lanes_come_in_pairs() -> Result<()> {
    assert_eq!(wavefronts(measure!(shared_8, |lane| lane)), (2, 0));
    assert_eq!(wavefronts(measure!(shared_8, |lane| lane * 2)), (4, 2));
    assert_eq!(wavefronts(measure!(shared_8, |lane| lane / 2)), (1, 0));
    assert_eq!(wavefronts(measure!(shared_8, |lane| lane % 2)), (1, 0));
    assert_eq!(wavefronts(measure!(shared_8, |lane| lane % 4)), (2, 0));
    assert_eq!(wavefronts(measure!(shared_16, |lane| lane)), (4, 0));
    assert_eq!(wavefronts(measure!(shared_16, |_| 0)), (2, 0));
    assert_eq!(wavefronts(measure!(shared_16, |lane| lane % 8)), (4, 0));
    assert_eq!(wavefronts(measure!(shared_16, |lane| lane * 8)), (32, 28));
    assert_eq!(wavefronts(measure!(shared_16, |lane| if lane < 8 { lane } else { -1 })), (1, 0));
    Ok(())
}

#[test]
fn atomics_on_one_word_take_turns_unless_they_can_be_combined() -> Result<()> {
    assert_eq!(wavefronts(measure!(add, |lane| lane)), (1, 0));
    assert_eq!(wavefronts(measure!(add, |lane| lane % 2)), (16, 15));
    assert_eq!(wavefronts(measure!(increment, |lane| lane % 2)), (1, 0));
    Ok(())
}

#[test]
fn neighbouring_words_are_one_load_if_they_are_aligned() -> Result<()> {
    assert_eq!(wavefronts(measure!(four_aligned, |lane| lane)), (4, 0));
    assert_eq!(wavefronts(measure!(four_aligned, |_| 3)), (2, 0));
    assert_eq!(wavefronts(measure!(four_in_pairs, |lane| lane)), (4, 0));
    assert_eq!(wavefronts(measure!(four_apart, |_| 4)), (4, 0));
    Ok(())
}

#[test]
fn an_asynchronous_copy_reads_only_for_the_lanes_that_have_bytes() -> Result<()> {
    let counts = measure!(copy_some, |lane| if lane < 16 { 16 } else { 0 });
    assert_eq!((sectors(counts), wavefronts(counts)), ((8, 0), (4, 0)));
    Ok(())
}
