//! How the failed checks of checked kernels reach the host, and who gets each as an error.
//!
//! A checked kernel has one hidden parameter (`parameter`), which gives it the lengths of its
//! arguments and a `Log`. The first thread of a launch to fail a check appends a `Record` to that
//! log. The host can read a log without a call of the driver, so a wait pays almost nothing to look.
//!
//! The launches that share a log must run one after another. So each stream has a log, each graph
//! has one, and a launch with host slices borrows one for itself. `Checks` holds all those of a
//! device, and the failures that it has read from them and that nobody has collected yet. A call
//! that has waited for some work collects that work's failures, by naming the work in `Claim`s.
//! `order/lineage.rs` says how it comes by those. `describe` then puts the earliest into words.
//! A future also gets the failures that another call collects while it waits (`watch`).

mod describe;
mod finding;
mod image;
mod log;
mod parameter;
mod pending;
mod record;
mod registry;
mod watch;

pub(crate) use describe::{Source, describe};
pub(crate) use log::Log;
pub(crate) use parameter::{HEADER_WORDS, Header, HiddenParameter, Tags};
pub(crate) use pending::FailedLaunch;
pub(crate) use registry::{Checks, Role};
pub(crate) use watch::{Collector, Watch};
