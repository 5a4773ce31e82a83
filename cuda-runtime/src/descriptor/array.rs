//! The format and the size of a CUDA array, and the rows that a copy takes.

use super::texture::Channel;

/// An array that has passed its checks.
#[derive(Clone, Copy)]
pub(crate) struct ArrayLayout {
    /// The width, the height and the depth in texels. An axis beyond the rank has size 1.
    pub size: [usize; 3],
    pub rank: usize,
    pub channel: Channel,
    pub channels: u32,
    /// Whether the size is within the device's limits for surfaces.
    pub allows_surface: bool,
    /// Whether it is 2-D, and within the device's limits for `tex2Dgather`.
    pub allows_gather: bool,
}

/// Consecutive rows of an array, numbered through all its slices. They either lie within one slice,
/// or make up whole slices.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ArrayRows {
    pub first: usize,
    pub count: usize,
    pub row_bytes: usize,
    /// The rows in one slice of the array.
    pub height: usize,
}

impl ArrayRows {
    pub fn bytes(&self) -> usize {
        self.count * self.row_bytes
    }
}

impl ArrayLayout {
    /// The size as CUDA writes it, with 0 for an axis beyond the rank.
    pub fn extent(&self) -> [usize; 3] {
        std::array::from_fn(|axis| if axis < self.rank { self.size[axis] } else { 0 })
    }

    pub fn texel_bytes(&self) -> usize {
        self.channel.bytes() * self.channels as usize
    }

    pub fn rows(&self) -> ArrayRows {
        let [width, height, depth] = self.size;
        ArrayRows { first: 0, count: height * depth, row_bytes: width * self.texel_bytes(), height }
    }

    /// All the rows, in parts of at least one row and otherwise at most `bytes`. No part is larger
    /// than the first.
    pub fn parts(&self, bytes: usize) -> Vec<ArrayRows> {
        let all @ ArrayRows { count, row_bytes, height, .. } = self.rows();
        let fit = (bytes / row_bytes).max(1);
        // A part does not cross the end of a run.
        let (step, run) = if fit < height { (fit, height) } else { (fit / height * height, count) };
        let parts_of = |start: usize| {
            let part =
                move |row| ArrayRows { first: start + row, count: step.min(run - row), ..all };
            (0..run).step_by(step).map(part)
        };
        (0..count).step_by(run).flat_map(parts_of).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_cover_each_row_once_and_are_boxes() {
        let rng = &mut fastrand::Rng::with_seed(0);
        for _ in 0..2000 {
            let (size, bytes) = ([(); 3].map(|()| rng.usize(1..8)), rng.usize(..800));
            let (channel, allows_surface, allows_gather) = (Channel::U16, true, false);
            let layout =
                ArrayLayout { size, rank: 3, channel, channels: 2, allows_surface, allows_gather };
            let (parts, mut next) = (layout.parts(bytes), 0);
            for part @ &ArrayRows { first, count, height, .. } in &parts {
                let is_in_one_slice = first / height == (first + count - 1) / height;
                assert!(is_in_one_slice || (first % height, count % height) == (0, 0), "{part:?}");
                assert!(count <= parts[0].count && (count == 1 || part.bytes() <= bytes));
                assert_eq!(first, next);
                next += count;
            }
            assert_eq!(next, size[1] * size[2]);
        }
    }
}
