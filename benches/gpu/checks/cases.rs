//! The kernels on which the cost of checks is measured, each with its launch shape and its data.

use cuda_runtime::{Buffer, Element, Float4, Result, Stream, ViewMut};

mod unchecked {
    cuda_runtime::cuda_kernel! {
        #![file("benches/gpu/checks/kernels.cu")]
    }
}

mod checked {
    cuda_runtime::cuda_kernel! {
        #![file("benches/gpu/checks/kernels.cu")]
        #![checked]
    }
}

#[derive(Clone, Copy)]
pub enum Build {
    Unchecked,
    Checked,
}

#[derive(Clone, Copy)]
pub struct Sizes {
    /// The side of the square that the first six kernels work on: a multiple of 128.
    pub side: usize,
    /// The grid of the kernels that loop over their input.
    pub looping_blocks: usize,
    /// The rows of the sparse matrix: a multiple of 256.
    pub sparse_rows: usize,
    /// A multiple of 256.
    pub bodies: usize,
    /// The side of the matrix products: a multiple of 128.
    pub product_side: usize,
}

/// One kernel with its arguments. Both builds use the same buffers, because the addresses alone
/// can affect the time.
pub trait Case {
    fn name(&self) -> &'static str;

    fn launch(&mut self, build: Build) -> Result<()>;

    /// Launches the checked build with only the first half of its output.
    fn launch_short(&mut self) -> Result<()>;

    /// The output of one launch that starts from zeros.
    fn result(&mut self, build: Build) -> Result<Vec<f32>>;
}

/// An element of a kernel's output.
trait Numbers: Element {
    fn numbers(elements: Vec<Self>) -> Vec<f32>;
}

impl Numbers for f32 {
    fn numbers(elements: Vec<Self>) -> Vec<f32> {
        elements
    }
}

/// Exact for the histogram's counts, which stay below 2²⁴.
impl Numbers for u32 {
    fn numbers(elements: Vec<Self>) -> Vec<f32> {
        elements.into_iter().map(|count| count as f32).collect()
    }
}

impl Numbers for Float4 {
    fn numbers(elements: Vec<Self>) -> Vec<f32> {
        elements.into_iter().flat_map(<[f32; 4]>::from).collect()
    }
}

struct Launcher<'a, T: Element, F> {
    name: &'static str,
    stream: &'a Stream,
    output: Buffer<T>,
    launch: F,
}

impl<T: Numbers, F: Fn(Build, ViewMut<'_, T>) -> Result<()>> Case for Launcher<'_, T, F> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn launch(&mut self, build: Build) -> Result<()> {
        (self.launch)(build, self.output.slice_mut(..))
    }

    fn launch_short(&mut self) -> Result<()> {
        let half = self.output.len() / 2;
        (self.launch)(Build::Checked, self.output.slice_mut(..half))
    }

    fn result(&mut self, build: Build) -> Result<Vec<f32>> {
        self.stream.zero(&mut self.output)?;
        self.launch(build)?;
        self.output.to_vec().map(T::numbers)
    }
}

const SOFTMAX_COLUMNS: usize = 1024;
const ENTRIES_PER_ROW: usize = 16;

/// The kernels' inputs, from a fixed seed. Several kernels share each one.
pub struct Inputs<'a> {
    stream: &'a Stream,
    sizes: Sizes,
    floats: Buffer<f32>,
    vectors: Buffer<Float4>,
    words: Buffer<u32>,
    row_starts: Buffer<i32>,
    columns: Buffer<i32>,
}

impl<'a> Inputs<'a> {
    pub fn new(stream: &'a Stream, sizes: Sizes) -> Result<Self> {
        let (mut random, rows) = (fastrand::Rng::with_seed(1), sizes.sparse_rows);
        let words: Vec<_> = (0..sizes.side.pow(2)).map(|_| random.u32(..1 << 24)).collect();
        let floats: Vec<_> = words.iter().map(|&word| word as f32 / (1 << 24) as f32).collect();
        let vectors: Vec<_> = floats.as_chunks::<4>().0.iter().copied().map(Float4::from).collect();
        let row_starts: Vec<_> = (0..=rows).map(|row| (row * ENTRIES_PER_ROW) as i32).collect();
        // A band matrix: each entry is a little to the right of the diagonal.
        let columns: Vec<_> = (0..rows * ENTRIES_PER_ROW)
            .map(|entry| ((entry / ENTRIES_PER_ROW) as i32 + random.i32(0..999)) % rows as i32)
            .collect();
        Ok(Self {
            stream,
            sizes,
            floats: stream.upload(&floats)?,
            vectors: stream.upload(&vectors)?,
            words: stream.upload(&words)?,
            row_starts: stream.upload(&row_starts)?,
            columns: stream.upload(&columns)?,
        })
    }

    pub fn cases(&self) -> Result<Vec<Box<dyn Case + '_>>> {
        let Self { stream, sizes, floats, vectors, words, row_starts, columns } = self;

        /// `out` is the name by which the arguments refer to the output, of `len` elements.
        macro_rules! case {
            ($grid:expr, $block:expr, $out:ident: [$element:ty; $len:expr], $name:ident($($arg:expr),*)) => {
                Box::new(Launcher {
                    name: stringify!($name),
                    stream,
                    output: stream.zeros::<$element>($len)?,
                    launch: move |build: Build, $out: ViewMut<'_, $element>| {
                        let launch = stream.launch($grid, $block);
                        match build {
                            // SAFETY: this build always gets the whole output, and the shape and
                            // the buffers below are those that the kernel is written for.
                            Build::Unchecked => unsafe { unchecked::$name(launch, $($arg),*) },
                            Build::Checked => checked::$name(launch, $($arg),*),
                        }
                    },
                })
            };
        }

        let Sizes { side, looping_blocks: looping, sparse_rows: rows, bodies, product_side: m } =
            *sizes;
        let (all, square, entries) = (side * side, m * m, rows * ENTRIES_PER_ROW);
        // Two inputs that do not overlap.
        let first = move |len: usize| floats.slice(..len);
        let second = move |len: usize| floats.slice(all / 2..all / 2 + len);
        Ok(vec![
            case!(all / 256, 256, y: [f32; all], saxpy(floats, y, 2.0, all as i32)),
            case!(looping, 256, total: [f32; 1], sum(vectors, total, all as i32 / 4)),
            case!((side / 32, side / 32), (32, 8), to: [f32; all],
                transpose(floats, to, side as i32)),
            case!((side / 32, side / 8), (32, 8), to: [f32; all], stencil(floats, to, side as i32)),
            case!(looping, 256, bins: [u32; 256], histogram(words, bins, all as i32)),
            case!(all / SOFTMAX_COLUMNS / 8, (32, 8), y: [f32; all],
                softmax(floats, y, SOFTMAX_COLUMNS as i32)),
            case!(rows / 256, 256, y: [f32; rows],
                spmv(row_starts, columns, first(entries), second(rows), y, rows as i32)),
            case!(bodies / 256, 256, pull: [Float4; bodies],
                nbody(vectors.slice(..bodies), pull, bodies as i32)),
            case!((m / 32, m / 8), (32, 8), c: [f32; square],
                gemm_naive(first(square), second(square), c, m as i32)),
            case!((m / 32, m / 32), (32, 32), c: [f32; square],
                gemm_tiled(first(square), second(square), c, m as i32)),
            case!((m / 128, m / 128), 256, c: [f32; square],
                gemm_blocked(first(square), second(square), c, m as i32)),
        ])
    }
}
