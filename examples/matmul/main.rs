//! A tiled matrix product from a C++ template, of whose 20 variants `tune` picks the fastest. With
//! `--features cublas`, cuBLAS multiplies the same buffers on the same stream, for comparison.

#![cfg_attr(not(feature = "cublas"), forbid(unsafe_code))]

mod product;

use std::error::Error;

use cuda_runtime::Device;
use product::{matmul, multiply};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let device = Device::auto()?;
    let n: usize = if device.is_simulator() { 70 } else { 2000 };
    // Small whole numbers, so that the sums are exact in any order.
    let matrix = |period| (0..n * n).map(|i| (i % period) as f32 - 5.0).collect::<Vec<_>>();
    let (host_a, host_b) = (matrix(11), matrix(13));
    let (a, b, mut c) = (device.upload(&host_a)?, device.upload(&host_b)?, device.zeros(n * n)?);

    // The next run of this program finds the winner in the cache.
    let best = *device.tune(&format!("n = {n}"), matmul::VARIANTS, |stream, &variant| {
        multiply(stream, variant, [&a, &b], &mut c, n)
    })?;
    if !device.is_simulator() {
        let time = device.time(|stream| multiply(stream, best, [&a, &b], &mut c, n))?;
        println!("the fastest is {best:?}, which takes {time:.2?}");
    }

    multiply(&device, best, [&a, &b], &mut c, n)?;
    let product = c.to_vec()?;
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
        assert!(product == with_cublas(&device, [&a, &b], n)?, "cuBLAS disagrees");
    }
    println!("an exact {n} by {n} product on {}", device.name());
    Ok(())
}

#[cfg(feature = "cublas")]
fn with_cublas(
    device: &Device,
    [a, b]: [&cuda_runtime::Buffer<f32>; 2],
    n: usize,
) -> Result<Vec<f32>> {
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
    let mut c = device.zeros(n * n)?;
    let mut gemm = || -> Result<()> {
        let (a, b, mut c) = (device.lend(a)?, device.lend(b)?, device.lend_mut(&mut c)?);
        // cuBLAS stores matrices column by column, so pass `b` first to get `a * b` row by row.
        // SAFETY: each matrix holds `n` by `n` elements.
        Ok(unsafe { blas.gemm(config, &b, &a, &mut c) }?)
    };
    gemm()?;
    // The loans put the device's stream into the timing, and so cuBLAS's work on it.
    let time = device.time(|_| {
        gemm().expect("it has worked before");
        Ok(())
    })?;
    println!("cuBLAS takes {time:.2?}");
    Ok(c.to_vec()?)
}

#[test]
fn checks_its_result() -> Result<()> {
    main()
}
