//! Makes a launch's shape and arguments from a seed.
//!
//! Arguments that are all wild fail a kernel's first check, and test nothing behind it. So each one
//! is *plausible* unless the case says otherwise: small sizes and indices, and long buffers.

use std::ops::Range;

use cuda_runtime::{Buffer, Device, Launch, View, ViewMut};
use fastrand::Rng;

use crate::values::{Value, wild};

/// The elements of a plausible buffer.
pub const LONG: usize = 1 << 16;

/// All that decides a launch. Changing one parameter leaves the others as they were.
#[derive(Clone, Copy, Debug, Default)]
pub struct Case {
    /// Decides the plausible shape and arguments.
    pub seed: u64,
    /// Decides the wild ones.
    pub wild_seed: u64,
    /// One bit for each parameter that is wild.
    pub wild_params: u32,
    pub has_wild_shape: bool,
    /// The index of a pointer parameter, and the length of its buffer.
    pub cut: Option<(usize, usize)>,
}

impl Case {
    pub fn launch<'a>(&self, device: &'a Device, kernel: &str) -> Launch<'a> {
        if self.has_wild_shape {
            let random = &mut Rng::with_seed(self.wild_seed);
            let grid = pick(random, &[(1, 1, 1), (7, 1, 1), (2, 3, 1), (1, 2, 3), (1, 1, 5)]);
            let block = (
                pick(random, &[1, 3, 31, 32, 33, 64, 100, 512, 1024]),
                pick(random, &[1, 1, 1, 2, 5, 8, 32]),
                pick(random, &[1, 1, 1, 2]),
            );
            let shared_bytes = pick(random, &[0, 1, 4, 127, 1000, 4096, 1 << 16, 1 << 20]);
            return device.launch(grid, block).shared_bytes(shared_bytes);
        }
        let random = &mut Rng::with_seed(self.seed);
        // These are the blocks that candle gives the kernels whose threads work together.
        let block = match kernel {
            _ if kernel.starts_with("softmax") => (1, 32),
            _ if ["_cuda5", "_cuda6", "_cuda7", "_cuda8"].iter().any(|it| kernel.ends_with(it)) => {
                (32, 2)
            }
            _ if kernel.starts_with("mul_mat") || kernel.starts_with("indexed_moe") => (32, 4),
            _ => (pick(random, &[32, 32, 64]), 1),
        };
        device.launch(random.u32(1..=2), block).shared_bytes(4096)
    }
}

/// Hands out the arguments of one launch, in the order of the parameters.
pub struct Arguments<'a> {
    device: &'a Device,
    case: Case,
    next: usize,
    /// The indices of the pointer parameters so far.
    pub pointers: Vec<usize>,
}

impl<'a> Arguments<'a> {
    pub fn new(device: &'a Device, case: Case) -> Self {
        Arguments { device, case, next: 0, pointers: Vec::new() }
    }

    pub fn value<T: Value>(&mut self, name: &str) -> T {
        let (mut plausible, wild_random) = self.advance();
        T::from_number(match wild_random {
            Some(mut random) => wild(&mut random),
            None => plausible_size(&mut plausible, name),
        })
    }

    pub fn pointer<T: Value>(&mut self, name: &str) -> Operand<T> {
        let index = self.next;
        self.pointers.push(index);
        let (mut random, mut wild_random) = self.advance();
        // The contents repeat, since a debug build is slow to make them. `info` holds dimensions and
        // strides, which are contiguous if all are 1. For that, many kernels also take null.
        let (least, most) = (i64::from(name == "info"), random.i64(1..=3));
        let mut pattern: Vec<i64> = (0..37).map(|_| random.i64(least..=most)).collect();
        let mut len = (name != "info" || random.u8(..4) > 0).then_some(LONG);
        // A view that starts at element 1 takes a kernel off its path for aligned vectors.
        let mut start = 0;
        if let Some(random) = &mut wild_random {
            len = Some(LONG);
            match random.u8(..10) {
                0 => len = None,
                1 => len = Some(0),
                2 => len = Some(random.usize(1..8)),
                3 => len = Some(random.usize(8..300)),
                4 => (start, len) = (1, Some(random.usize(1..2000))),
                5 => pattern.fill_with(|| wild(random)),
                _ => pattern.iter_mut().for_each(|it| {
                    if random.u8(..5) == 0 {
                        *it = wild(random);
                    }
                }),
            }
        }
        if let Some((_, cut)) = self.case.cut.filter(|cut| cut.0 == index) {
            len = Some(cut);
        }
        let pattern: Vec<T> = pattern.into_iter().map(T::from_number).collect();
        let host = pattern.repeat((start + len.unwrap_or(0)) / pattern.len() + 1);
        let buffer = self.device.upload(&host).expect("the device works");
        Operand { buffer, range: len.map(|len| start..start + len) }
    }

    /// The next parameter's source of plausible values, and of wild ones if it is to be wild.
    fn advance(&mut self) -> (Rng, Option<Rng>) {
        let index = self.next;
        self.next += 1;
        let random = |seed: u64| Rng::with_seed(seed.wrapping_add(index as u64 + 1)).fork();
        let is_wild = self.case.wild_params >> index & 1 == 1;
        (random(self.case.seed), is_wild.then(|| random(self.case.wild_seed)))
    }
}

/// The memory for one pointer parameter.
pub struct Operand<T: Value> {
    buffer: Buffer<T>,
    /// The part that the kernel is lent, or `None` for a null pointer.
    range: Option<Range<usize>>,
}

impl<T: Value> Operand<T> {
    pub fn input(&self) -> Option<View<'_, T>> {
        Some(self.buffer.slice(self.range.clone()?))
    }

    pub fn output(&mut self) -> Option<ViewMut<'_, T>> {
        Some(self.buffer.slice_mut(self.range.clone()?))
    }
}

/// A value that gives a kernel some work, going by the name of its parameter.
fn plausible_size(random: &mut Rng, name: &str) -> i64 {
    match name {
        "num_dims" | "num_sum_dims" => random.i64(1..=3),
        "block_size" => pick(random, &[32, 64]),
        "ncols_pad" => 64,
        "ncols" | "n_cols" => pick(random, &[33, 64]),
        // A row of quantised weights is made of blocks of up to 256.
        "k" | "kx" | "kx_padded" | "k_padded" | "ncols_x" => pick(random, &[256, 512]),
        _ if name.ends_with("numel") || name == "dst_el" => random.i64(20..200),
        _ => random.i64(1..=6),
    }
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}
