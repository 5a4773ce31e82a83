//! One access, in 64 bits.

/// From the low bits up: the thread's number in the grid, the site, and the block's time. The
/// records of neighbouring threads at one site are thus consecutive numbers.
pub(crate) type Epoch = u64;

/// How wide the fields of a record are in this launch.
#[derive(Clone, Copy)]
pub(crate) struct EpochLayout {
    site_shift: u32,
    time_shift: u32,
}

impl EpochLayout {
    /// The launch's limits leave at least 8 bits for the time. A million threads leave about 32.
    pub fn new(threads: u64, sites: usize) -> EpochLayout {
        let site_shift = threads.next_power_of_two().ilog2();
        EpochLayout { site_shift, time_shift: site_shift + sites.next_power_of_two().ilog2() }
    }

    /// A time that does not fit reads as an earlier one, which errs towards order.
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
