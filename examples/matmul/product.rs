//! A tiled matrix product in 20 variants.

use cuda_runtime::{Buffer, Result, Stream, cuda_kernel};

cuda_kernel! {
    #![checked]
    #![generic(matmul<float, THREADS: [8, 16, 24, 32], WORK: [1, 2, 3, 4, 6]>)]
    // With any other block, the threads would not match a tile.
    #![requires(matmul: block.x == THREADS, block.y == THREADS)]

    /// `c = a * b`, for `n` by `n` matrices stored row by row. A block has `THREADS` by `THREADS` threads,
    /// and each of them computes `WORK` by `WORK` elements.
    template <typename T, int THREADS, int WORK>
    __global__ void matmul(const T *a, const T *b, T *c, size_t n) {
        constexpr int TILE = THREADS * WORK;
        __shared__ T a_tile[TILE][THREADS], b_tile[THREADS][TILE];
        const unsigned x = threadIdx.x, y = threadIdx.y;
        const size_t top = blockIdx.y * TILE + y, left = blockIdx.x * TILE + x;

        T sums[WORK][WORK] = {};
        for (size_t start = 0; start < n; start += THREADS) {
            for (int i = 0; i < WORK; i++) {
                const size_t row = top + i * THREADS, column = left + i * THREADS;
                a_tile[y + i * THREADS][x] = row < n && start + x < n ? a[row * n + start + x] : 0;
                b_tile[y][x + i * THREADS] = column < n && start + y < n ? b[(start + y) * n + column] : 0;
            }
            __syncthreads();
            for (int k = 0; k < THREADS; k++)
                for (int i = 0; i < WORK; i++)
                    for (int j = 0; j < WORK; j++)
                        sums[i][j] += a_tile[y + i * THREADS][k] * b_tile[k][x + j * THREADS];
            __syncthreads();
        }
        for (int i = 0; i < WORK; i++)
            for (int j = 0; j < WORK; j++) {
                const size_t row = top + i * THREADS, column = left + j * THREADS;
                if (row < n && column < n) c[row * n + column] = sums[i][j];
            }
    }
}

/// Enqueues `c = a * b` with one variant.
pub fn multiply(
    stream: &Stream,
    variant: matmul::Variant,
    [a, b]: [&Buffer<f32>; 2],
    c: &mut Buffer<f32>,
    n: usize,
) -> Result<()> {
    let tiles = n.div_ceil((variant.THREADS * variant.WORK) as usize);
    matmul(stream.launch((tiles, tiles), [variant.THREADS; 2]), variant, a, b, c, n)
}
