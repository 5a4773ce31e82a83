// Kernels with known habits, on which the simulator's counts are compared with Nsight Compute's.
// Each works on a square of n by n elements, and `x` has room for four such squares.
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>

#define KERNEL(name) extern "C" __global__ void name(const float *x, float *y, int n)

__device__ int thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ unsigned scramble(unsigned i) {
    i *= 2654435761u;
    return (i ^ i >> 15) * 2246822519u >> 13;
}

KERNEL(coalesced) { y[thread()] = x[thread()]; }

KERNEL(shifted) { y[thread()] = x[thread() + 1]; }

KERNEL(strided) { y[thread()] = x[2 * thread()]; }

KERNEL(structs) {
    float3 v = ((const float3 *)x)[thread()];
    y[thread()] = v.x + v.y + v.z;
}

KERNEL(gather) { y[thread()] = x[scramble(thread()) % (n * n)]; }

KERNEL(scatter_add) { atomicAdd(&y[scramble(thread()) % (n * n)], x[thread()]); }

KERNEL(histogram) {
    __shared__ unsigned bins[256];
    bins[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(&bins[scramble(thread()) % 256], (unsigned)x[thread()]);
    __syncthreads();
    atomicAdd(&y[threadIdx.x], (float)bins[threadIdx.x]);
}

KERNEL(sum_modulo) {
    __shared__ float part[256];
    int t = threadIdx.x;
    part[t] = x[thread()];
    for (int step = 1; step < blockDim.x; step *= 2) {
        __syncthreads();
        if (t % (2 * step) == 0) part[t] += part[t + step];
    }
    if (t == 0) y[blockIdx.x] = part[0];
}

KERNEL(sum_strided) {
    __shared__ float part[256];
    part[threadIdx.x] = x[thread()];
    for (int step = 1; step < blockDim.x; step *= 2) {
        __syncthreads();
        int i = 2 * step * threadIdx.x;
        if (i < blockDim.x) part[i] += part[i + step];
    }
    if (threadIdx.x == 0) y[blockIdx.x] = part[0];
}

KERNEL(sum_tree) {
    __shared__ float part[256];
    int t = threadIdx.x;
    part[t] = x[thread()];
    for (int step = blockDim.x / 2; step > 0; step /= 2) {
        __syncthreads();
        if (t < step) part[t] += part[t + step];
    }
    if (t == 0) y[blockIdx.x] = part[0];
}

KERNEL(double_pairs) {
    __shared__ double part[512];
    part[threadIdx.x] = ((const double *)x)[thread()];
    part[threadIdx.x + 256] = 1;
    __syncthreads();
    y[thread()] = part[2 * threadIdx.x];
}

KERNEL(vectors) {
    __shared__ float4 part[256];
    part[threadIdx.x] = ((const float4 *)x)[thread()];
    __syncthreads();
    float4 a = part[255 - threadIdx.x], b = part[threadIdx.x / 32];
    y[thread()] = a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}

KERNEL(uneven_loops) {
    float v = x[thread()];
    int rounds = scramble(thread()) % 16 == 0 ? 10 * n : 4;
    for (int i = 0; i < rounds; i++) v = v * v * 0.25f + 0.5f;
    y[thread()] = v;
}

KERNEL(local_array) {
    float table[160];
    for (int i = 0; i < 160; i++) table[i] = x[thread()] * i;
    y[thread()] = table[scramble(blockIdx.x) % 160];
}

KERNEL(double_constant) { y[thread()] = x[thread()] * 0.1 + 0.3; }

// The rest have blocks of 32 by 8 threads, one for each tile of 32 by 32 elements.

KERNEL(transpose_naive) {
    int column = blockIdx.x * 32 + threadIdx.x, row = blockIdx.y * 32 + threadIdx.y;
    for (int j = 0; j < 32; j += 8) y[column * n + row + j] = x[(row + j) * n + column];
}

template <int PITCH> __device__ void transpose(const float *x, float *y, int n) {
    __shared__ float tile[32][PITCH];
    int tx = threadIdx.x, ty = threadIdx.y, left = blockIdx.x * 32, top = blockIdx.y * 32;
    for (int j = 0; j < 32; j += 8) tile[ty + j][tx] = x[(top + ty + j) * n + left + tx];
    __syncthreads();
    for (int j = 0; j < 32; j += 8) y[(left + ty + j) * n + top + tx] = tile[tx][ty + j];
}

KERNEL(transpose_tiled) { transpose<32>(x, y, n); }

KERNEL(transpose_padded) { transpose<33>(x, y, n); }

KERNEL(stencil) {
    int column = blockIdx.x * 32 + threadIdx.x;
    for (int row = blockIdx.y * 32 + threadIdx.y; row < blockIdx.y * 32 + 32; row += 8) {
        int i = row * n + column;
        if (row > 0 && column > 0 && row < n - 1 && column < n - 1)
            y[i] = 0.25f * (x[i - 1] + x[i + 1] + x[i - n] + x[i + n]);
    }
}

// It computes the first 8 rows of each tile.
KERNEL(product_tiled) {
    __shared__ float a[8][32], b[32][32];
    int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * 32 + ty, column = blockIdx.x * 32 + tx;
    float sum = 0;
    for (int start = 0; start < n; start += 32) {
        a[ty][tx] = x[row * n + start + tx];
        for (int j = 0; j < 32; j += 8) b[ty + j][tx] = x[(start + ty + j) * n + column];
        __syncthreads();
        for (int k = 0; k < 32; k++) sum += a[ty][k] * b[k][tx];
        __syncthreads();
    }
    y[row * n + column] = sum;
}

// Each warp loads 16 rows of 32 bytes, which are PITCH words apart.
template <int PITCH> __device__ void load_rows(const float *x, float *y, int n) {
    __shared__ __align__(128) float tile[32][PITCH];
    int t = threadIdx.y * 32 + threadIdx.x, row = blockIdx.y * 32 + t / 8, column = blockIdx.x * 32 + t % 8 * 4;
    __pipeline_memcpy_async(&tile[t / 8][t % 8 * 4], &x[row * n + column], 16);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    float *own = &tile[threadIdx.y / 4 * 16 + threadIdx.x % 16][threadIdx.y % 4 * 8 + threadIdx.x / 16 * 4];
    uint4 v;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                 : "r"((unsigned)__cvta_generic_to_shared(own)));
    *(uint4 *)&y[row * n + column] = v;
}

KERNEL(ldmatrix_plain) { load_rows<32>(x, y, n); }

KERNEL(ldmatrix_padded) { load_rows<36>(x, y, n); }

KERNEL(wmma_product) {
    using namespace nvcuda::wmma;
    __shared__ __align__(128) __half tile[16][64];
    for (int i = threadIdx.y * 32 + threadIdx.x; i < 1024; i += 256) tile[i / 64][i % 64] = x[i];
    __syncthreads();
    if (threadIdx.y >= 4) return;
    fragment<matrix_a, 16, 16, 16, __half, row_major> a;
    fragment<matrix_b, 16, 16, 16, __half, row_major> b;
    fragment<accumulator, 16, 16, 16, float> c;
    int corner = (blockIdx.y * 32 + threadIdx.y / 2 * 16) * n + blockIdx.x * 32 + threadIdx.y % 2 * 16;
    load_matrix_sync(a, &tile[0][threadIdx.y / 2 * 16], 64);
    load_matrix_sync(b, &tile[0][32 + threadIdx.y % 2 * 16], 64);
    load_matrix_sync(c, &x[corner], n, mem_row_major);
    mma_sync(c, a, b, c);
    store_matrix_sync(&y[corner], c, n, mem_row_major);
}
