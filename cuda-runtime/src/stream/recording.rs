//! What a capture collects besides the commands: the memory and the launches of its graph.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use super::allocation::{Allocation, Backing, MemoryUse};
use super::conflict::ConflictCheck;
use crate::error::LaunchSite;
use crate::order::{Access, Variables};

/// What the work in a graph touches.
#[derive(Default)]
pub(super) struct Recording {
    pub uses: HashMap<Access, Option<Arc<Allocation>>>,
    /// Their accesses are among `uses` too.
    pub variables: Vec<Variables>,
    pub sites: Vec<LaunchSite>,
    pub conflicts: ConflictCheck,
    /// The first reason why only the `unsafe` `Stream::replay` may run the graph.
    pub hazard: Option<Hazard>,
}

/// Something in a graph whose soundness the runtime cannot see to at each run.
#[derive(Clone, Copy)]
pub(crate) enum Hazard {
    /// A launch that is neither checked nor trusted.
    UnsafeLaunch(LaunchSite),
    /// A launch with a cudarc slice or a `DevicePtr`, which the graph does not keep alive.
    ForeignArgument(LaunchSite),
    Pinned,
    Borrowed,
    /// The handle of the capture's stream was given out, as it is for a loan.
    RawStream,
    /// A buffer of the graph is lent at the time of the run.
    OpenLoan,
}

/// What the graph does, and on a `help:` line what to do about it.
impl fmt::Display for Hazard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnsafeLaunch(LaunchSite { kernel, location }) => write!(
                f,
                "it holds an `unsafe` launch of `{kernel}`, at {location}\n\
                 help: make the kernel `#![checked]`"
            ),
            Self::ForeignArgument(LaunchSite { kernel, location }) => write!(
                f,
                "its launch of `{kernel}`, at {location}, takes a cudarc slice or a raw address\n\
                 help: pass a `Buffer`"
            ),
            Self::Pinned => f.write_str(
                "it uses a `Pinned`, which the host can reach\n\
                 help: use a `Buffer`, and make that copy outside the graph",
            ),
            Self::Borrowed => f.write_str(
                "it uses a buffer from `buffer_from_raw`, which another library can reach\n\
                 help: copy that buffer outside the graph",
            ),
            Self::RawStream => f.write_str(
                "another library may have added work to it, through `as_raw`, `to_cudarc` or a loan\n\
                 help: do that work outside the graph",
            ),
            Self::OpenLoan => f.write_str(
                "one of its buffers is lent to cudarc\nhelp: drop the `Lent` or the `LentMut` first",
            ),
        }
    }
}

impl Recording {
    #[cold]
    pub fn add<'a>(
        &mut self,
        uses: impl Iterator<Item = MemoryUse<'a>>,
        variables: &[Variables],
        sites: &[LaunchSite],
    ) {
        self.conflicts.has_work = true;
        let of_variables = variables.iter().map(|it| MemoryUse { access: it.access, owner: None });
        for MemoryUse { access, owner } in uses.chain(of_variables) {
            self.hazard = self.hazard.or(match owner.map(|allocation| &allocation.backing) {
                Some(Backing::Pinned(_)) => Some(Hazard::Pinned),
                Some(Backing::Borrowed(_)) => Some(Hazard::Borrowed),
                Some(Backing::Empty | Backing::Device(_) | Backing::Array(_)) | None => None,
            });
            self.uses.entry(access).or_insert_with(|| {
                self.conflicts.add(access);
                owner.cloned()
            });
        }
        add_new(&mut self.variables, variables);
        add_new(&mut self.sites, sites);
    }
}

fn add_new<T: Copy + PartialEq>(known: &mut Vec<T>, items: &[T]) {
    for item in items {
        if !known.contains(item) {
            known.push(*item);
        }
    }
}
