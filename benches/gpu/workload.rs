//! A kernel with its inputs and its expected output.

use cuda_runtime::{Input, Kernel, Output, Stream};
use cudarc::driver::{CudaFunction, CudaSlice, CudaStream, LaunchConfig, PushKernelArg};

use crate::{Outcome, histogram, matrix_product, multiply, transposed_sum};

pub const BLOCK: u32 = 256;

#[derive(Clone, Copy)]
pub enum Kind {
    Multiply,
    MatrixProduct,
    Histogram,
    TransposedSum,
}

pub struct Workload {
    kind: Kind,
    /// The kernel's last parameter: a length, or the side of a square.
    pub size: u32,
    pub a: Vec<f32>,
    pub b: Vec<f32>,
    pub expected: Vec<f32>,
}

impl Workload {
    /// The inputs are small whole numbers, so every sum is exact in any order.
    pub fn new(kind: Kind, size: usize) -> Self {
        let len = if matches!(kind, Kind::Multiply | Kind::Histogram) { size } else { size * size };
        let mut random = fastrand::Rng::with_seed(size as u64);
        let [a, b] = [256, 8]
            .map(|most| (0..len).map(|_| f32::from(random.u16(1..=most))).collect::<Vec<_>>());
        let each = |value: &dyn Fn(usize, usize) -> f32| {
            (0..len).map(|i| value(i / size, i % size)).collect()
        };
        let expected = match kind {
            Kind::Multiply => a.iter().zip(&b).map(|(a, b)| a * b).collect(),
            Kind::MatrixProduct => each(&|row, column| {
                (0..size).map(|k| a[row * size + k] * b[k * size + column]).sum()
            }),
            Kind::TransposedSum => {
                each(&|row, column| a[row * size + column] + b[column * size + row])
            }
            Kind::Histogram => a.iter().zip(&b).fold(vec![0.0; 256], |mut bins, (key, weight)| {
                bins[*key as usize % 256] += weight;
                bins
            }),
        };
        Self { kind, size: size as u32, a, b, expected }
    }

    pub fn kernel(&self) -> &'static Kernel {
        match self.kind {
            Kind::Multiply => &multiply::KERNEL,
            Kind::MatrixProduct => &matrix_product::KERNEL,
            Kind::Histogram => &histogram::KERNEL,
            Kind::TransposedSum => &transposed_sum::KERNEL,
        }
    }

    pub fn blocks(&self) -> u32 {
        (self.a.len() as u32).div_ceil(BLOCK)
    }

    /// An initial output that is wrong in every element, so that a check notices a missing write.
    pub fn poison(&self) -> Vec<f32> {
        vec![-1.0; self.expected.len()]
    }

    /// # Safety
    ///
    /// `dest`, `a` and `b` must be as long as `self.expected`, `self.a` and `self.b`.
    pub unsafe fn launch(
        &self,
        stream: &Stream,
        dest: impl Output<f32>,
        a: impl Input<f32>,
        b: impl Input<f32>,
    ) -> Outcome {
        let launch = stream.launch(self.blocks(), BLOCK);
        // SAFETY: each kernel checks its index against `size`.
        Ok(unsafe {
            match self.kind {
                Kind::Multiply => multiply(launch, dest, a, b, self.size),
                Kind::MatrixProduct => matrix_product(launch, dest, a, b, self.size),
                Kind::Histogram => histogram(launch, dest, a, b, self.size),
                Kind::TransposedSum => transposed_sum(launch, dest, a, b, self.size),
            }
        }?)
    }

    /// # Safety
    ///
    /// As for `launch`, and `function` is this workload's kernel.
    pub unsafe fn launch_with_cudarc(
        &self,
        stream: &CudaStream,
        function: &CudaFunction,
        [dest, a, b]: &mut [CudaSlice<f32>; 3],
    ) -> Outcome {
        let shape = LaunchConfig {
            grid_dim: (self.blocks(), 1, 1),
            block_dim: (BLOCK, 1, 1),
            shared_mem_bytes: 0,
        };
        // SAFETY: as above.
        unsafe {
            stream
                .launch_builder(function)
                .arg(dest)
                .arg(&*a)
                .arg(&*b)
                .arg(&self.size)
                .launch(shape)
        }?;
        Ok(())
    }

    /// The zeroed output and the inputs, as cudarc's slices.
    pub fn upload_with_cudarc(
        &self,
        stream: &std::sync::Arc<CudaStream>,
    ) -> Outcome<[CudaSlice<f32>; 3]> {
        let (a, b) = (stream.clone_htod(&self.a)?, stream.clone_htod(&self.b)?);
        Ok([stream.alloc_zeros(self.expected.len())?, a, b])
    }
}
