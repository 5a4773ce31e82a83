//! A tiled matrix product from a C++ template. With `--features cublas`, cuBLAS multiplies the same
//! buffers on the same stream, for comparison.

#![cfg_attr(not(feature = "cublas"), forbid(unsafe_code))]

use std::error::Error;

use cuda_runtime::{Buffer, Device, cuda_kernel};

cuda_kernel! {
    #![instantiate(matmul_f32 = matmul<float, 16>)]
    #![checked]
    // With any other block, the threads would not match a tile.
    #![requires(matmul_f32: block.x == 16, block.y == 16)]

    /// `c = a * b`, for `n` by `n` matrices stored row by row.
    template <typename T, int TILE>
    __global__ void matmul(const T *a, const T *b, T *c, size_t n) {
        __shared__ T a_tile[TILE][TILE], b_tile[TILE][TILE];
        const unsigned x = threadIdx.x, y = threadIdx.y;
        const size_t row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;

        T sum = 0;
        for (size_t start = 0; start < n; start += TILE) {
            a_tile[y][x] = row < n && start + x < n ? a[row * n + start + x] : 0;
            b_tile[y][x] = column < n && start + y < n ? b[(start + y) * n + column] : 0;
            __syncthreads();
            for (int k = 0; k < TILE; k++) sum += a_tile[y][k] * b_tile[k][x];
            __syncthreads();
        }
        if (row < n && column < n) c[row * n + column] = sum;
    }
}

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let device = Device::auto()?;
    let n: usize = if device.is_simulator() { 70 } else { 2000 };
    // Small whole numbers, so that the sums are exact in any order.
    let matrix = |period| (0..n * n).map(|i| (i % period) as f32 - 5.0).collect::<Vec<_>>();
    let (host_a, host_b) = (matrix(11), matrix(13));
    let (a, b) = (device.upload(&host_a)?, device.upload(&host_b)?);

    let tiles = n.div_ceil(16);
    let product = timed(&device, "the template", n, |c| {
        Ok(matmul_f32(device.launch((tiles, tiles), (16, 16)), &a, &b, c, n)?)
    })?;
    // The CPU checks every row of a small product, and a sample of a large one.
    for row in (0..n).step_by(n.div_ceil(100).pow(2)) {
        for column in 0..n {
            let sum: f32 = (0..n).map(|k| host_a[row * n + k] * host_b[k * n + column]).sum();
            assert_eq!(product[row * n + column], sum);
        }
    }

    #[cfg(feature = "cublas")]
    if device.is_simulator() {
        println!("cuBLAS is left out, because it needs a GPU");
    } else {
        assert!(product == with_cublas(&device, &a, &b, n)?, "cuBLAS disagrees");
    }
    println!("an exact {n} by {n} product on {}", device.name());
    Ok(())
}

/// Runs `multiply` once to load its code, times a second run, and returns the product.
fn timed(
    device: &Device,
    name: &str,
    n: usize,
    multiply: impl Fn(&mut Buffer<f32>) -> Result<()>,
) -> Result<Vec<f32>> {
    let mut c = device.zeros(n * n)?;
    multiply(&mut c)?;
    let start = device.record()?;
    multiply(&mut c)?;
    println!("{name} takes {:.2?}", device.record()?.elapsed_since(&start)?);
    Ok(c.to_vec()?)
}

#[cfg(feature = "cublas")]
fn with_cublas(device: &Device, a: &Buffer<f32>, b: &Buffer<f32>, n: usize) -> Result<Vec<f32>> {
    use cudarc::cublas::sys::{self, cublasOperation_t::CUBLAS_OP_N};
    use cudarc::cublas::{CudaBlas, Gemm, GemmConfig};

    // cudarc panics if the library is missing, so check for it first.
    // SAFETY: this loads NVIDIA's library, whose initialisers have no preconditions.
    if !unsafe { sys::is_culib_present() } {
        return Err("libcublas.so is not on the library path: see docs/ecosystem.md".into());
    }
    let blas = CudaBlas::new(device.to_cudarc()?)?;
    let side = i32::try_from(n)?;
    let config = GemmConfig {
        transa: CUBLAS_OP_N,
        transb: CUBLAS_OP_N,
        m: side,
        n: side,
        k: side,
        alpha: 1.0,
        lda: side,
        ldb: side,
        beta: 0.0,
        ldc: side,
    };
    timed(device, "cuBLAS", n, |c| {
        let (a, b, mut c) = (device.lend(a)?, device.lend(b)?, device.lend_mut(c)?);
        // cuBLAS stores matrices column by column, so pass `b` first to get `a * b` row by row.
        // SAFETY: each matrix holds `n` by `n` elements.
        Ok(unsafe { blas.gemm(config, &b, &a, &mut c) }?)
    })
}

#[test]
fn checks_its_result() -> Result<()> {
    main()
}
