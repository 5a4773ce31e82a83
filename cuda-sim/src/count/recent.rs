//! The sectors that a warp has just asked for, and so would find in a cache.

/// A direct-mapped table of sector numbers. No sector of global memory has the number 0.
pub(crate) struct RecentSectors([u64; 512]);

impl Default for RecentSectors {
    fn default() -> Self {
        Self([0; _])
    }
}

impl RecentSectors {
    /// Adds a sector, and says whether it was there.
    pub fn touch(&mut self, sector: u64) -> bool {
        // Buffers start at multiples of a large power of two, so the upper bits must spread them out.
        let slot = sector.wrapping_add((sector >> 9).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 55);
        std::mem::replace(&mut self.0[slot as usize % self.0.len()], sector) == sector
    }
}
