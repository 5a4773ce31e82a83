//! The source of the generator's decisions.

/// Takes its decisions from a fuzzer's bytes while they last, and then from a seed.
pub struct Choices<'a> {
    bytes: &'a [u8],
    random: fastrand::Rng,
}

impl<'a> Choices<'a> {
    pub fn new(bytes: &'a [u8], seed: u64) -> Self {
        Choices { bytes, random: fastrand::Rng::with_seed(seed) }
    }

    /// A number below `count`, which is at most 256.
    pub fn below(&mut self, count: usize) -> usize {
        match self.bytes.split_off_first() {
            Some(&byte) => usize::from(byte) % count,
            None => self.random.u32(..count as u32) as usize,
        }
    }

    pub fn between(&mut self, first: i64, last: i64) -> i64 {
        first + self.below((last - first + 1) as usize) as i64
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    /// A number close to one at which 32 or 64 bits wrap around, by themselves or once they are scaled.
    pub fn edge(&mut self) -> i64 {
        let power = self.pick(&[31, 31, 31, 32, 32, 32, 63, 63, 64, 64, 30, 60, 61, 62]);
        let distance = if self.one_in(3) { 0 } else { self.between(-9, 9) };
        ((1i128 << power) as i64).wrapping_add(distance)
    }
}
