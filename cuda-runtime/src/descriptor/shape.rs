//! The grid, block and attributes of a launch.

/// The shape of a launch that the device accepts. No axis is 0.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub cooperative: bool,
    pub cluster: Option<[u32; 3]>,
}

impl Shape {
    /// Whether the launch needs attributes besides its grid, block and shared memory.
    pub fn needs_attributes(&self) -> bool {
        self.cooperative || self.cluster.is_some()
    }

    pub fn threads(&self) -> u128 {
        self.grid.iter().chain(&self.block).map(|&size| u128::from(size)).product()
    }
}
