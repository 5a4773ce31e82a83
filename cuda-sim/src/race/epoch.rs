//! Epochs: which thread made an access, where in the program, and when, in 64 bits.

/// From the low bits up: the thread's number in the grid, the access's site (for the report), and
/// the time on its block's counter. When a warp runs one access, its lanes thus have consecutive
/// epochs, which `EpochArray` and `EpochSets` rely on to save memory.
pub(crate) type Epoch = u64;

/// The widths of an epoch's fields, which depend on the launch.
#[derive(Clone, Copy)]
pub(crate) struct EpochLayout {
    site_shift: u32,
    time_shift: u32,
}

impl EpochLayout {
    /// The limits of 2^36 threads and 2^20 sites leave at least 8 bits for the time. A typical
    /// kernel with a million threads leaves about 32.
    pub fn new(threads: u64, sites: usize) -> EpochLayout {
        let site_shift = threads.next_power_of_two().ilog2();
        EpochLayout { site_shift, time_shift: site_shift + sites.next_power_of_two().ilog2() }
    }

    /// A time that does not fit saturates. The access then seems earlier than it was, which can
    /// hide a race but cannot cause a report.
    pub fn pack(self, thread: u64, site: usize, time: u64) -> Epoch {
        let time = time.min(u64::MAX >> self.time_shift);
        thread | ((site as u64) << self.site_shift) | (time << self.time_shift)
    }

    #[inline]
    pub fn thread(self, epoch: Epoch) -> u64 {
        epoch & !(!0 << self.site_shift)
    }

    pub fn site(self, epoch: Epoch) -> usize {
        ((epoch & !(!0 << self.time_shift)) >> self.site_shift) as usize
    }

    #[inline]
    pub fn time(self, epoch: Epoch) -> u64 {
        epoch >> self.time_shift
    }
}
