//! The records that order work across streams, so that operations on the same memory take effect in
//! program order.
//!
//! Each stream has a `Timeline`, which numbers its operations with tickets. Each device has a
//! `Ledger`, which holds the latest accesses to each allocation as a timeline and a ticket. A new
//! operation adds its accesses to the ledger, and learns which tickets on other streams conflict
//! with them. Its stream then waits for an event after each of those tickets.
//! `Stream::enqueue_with` does this for every operation.

mod claims;
mod in_flight;
mod ledger;
mod lineage;
mod timeline;
mod tracker;

pub(crate) use claims::{Claim, ThreadToken};
pub(crate) use ledger::{Access, ResourceId};
pub(crate) use lineage::{Flow, Inherited, Variables};
pub(crate) use timeline::Timeline;
pub(crate) use tracker::Tracker;
