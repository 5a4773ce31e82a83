//! One access, in 64 bits.

/// From the low bits up: the thread's number in the grid, the site, and the block's time. The
/// records of neighbouring threads at one site are thus consecutive numbers.
pub(crate) type Record = u64;

/// How wide the fields of a record are in this launch.
#[derive(Clone, Copy)]
pub(crate) struct Packing {
    site_shift: u32,
    time_shift: u32,
}

impl Packing {
    /// The launch's limits leave at least 8 bits for the time. A million threads leave about 32.
    pub fn new(threads: u64, sites: usize) -> Packing {
        let site_shift = threads.next_power_of_two().ilog2();
        Packing { site_shift, time_shift: site_shift + sites.next_power_of_two().ilog2() }
    }

    /// A time that does not fit reads as an earlier one, which errs towards order.
    pub fn pack(self, thread: u64, site: usize, time: u64) -> Record {
        let time = time.min(u64::MAX >> self.time_shift);
        thread | ((site as u64) << self.site_shift) | (time << self.time_shift)
    }

    #[inline]
    pub fn thread(self, record: Record) -> u64 {
        record & !(!0 << self.site_shift)
    }

    pub fn site(self, record: Record) -> usize {
        ((record & !(!0 << self.time_shift)) >> self.site_shift) as usize
    }

    #[inline]
    pub fn time(self, record: Record) -> u64 {
        record >> self.time_shift
    }
}
