//! All that a device records about an operation, behind one lock.

use super::in_flight::InFlight;
use super::ledger::Ledger;

/// The lock around this is never held across a call that can block.
#[derive(Default)]
pub(crate) struct Tracker {
    pub ledger: Ledger,
    pub in_flight: InFlight,
}
