//! Decides whether uncaptured work makes a capture's graph wrong.
//!
//! Only the stream that `capture` passes to its closure collects work. What the closure does
//! through the device, another stream or the host runs at once, and so ahead of everything that was
//! captured before it. Each call that can run at once describes itself as an `UncapturedWork`, and
//! each capture has a `ConflictCheck` that compares such work with what it has collected.

use std::collections::{HashMap, HashSet};
use std::io::Write;
use std::sync::Once;

use crate::code::Kernel;
use crate::error::{Error, Result};
use crate::order::{Access, ResourceId};

const USE_THE_STREAM: &str = "use the stream that `capture` passes to the closure";

/// An operation that runs at once, although its thread may be in a capture's closure.
pub(crate) struct UncapturedWork<'a> {
    /// The operation, as messages name it.
    pub call: &'static str,
    /// The kernel or the variable, if there is one.
    pub name: Option<&'static str>,
    pub kind: WorkKind<'a>,
    pub accesses: &'a [Access],
}

impl UncapturedWork<'_> {
    fn error(&self, problem: &str) -> Error {
        let Self { call, name, .. } = *self;
        let name = name.map_or(String::new(), |name| format!(" of `{name}`"));
        let reason = format!("{call}{name} is not captured: it runs at once, {problem}");
        Error::Capture { call, reason }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum WorkKind<'a> {
    /// An access by the host or by another library.
    Host,
    /// An access to a variable, and the kernels that it conflicts with.
    Variable(VariableId, &'a dyn Fn(&Kernel) -> bool),
    /// Work on a stream that may be meant to prepare the graph's data.
    Transfer,
    /// A launch or a replay, which was likely meant for the graph unless it only fills buffers that
    /// the closure made. `is_tracked` says that `accesses` is all that it writes or depends on.
    Launch { is_tracked: bool },
}

/// A variable's module, by its address, and the variable's number there.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct VariableId(pub usize, pub usize);

/// What one capture has collected, and what it has found wrong with uncaptured work.
#[derive(Default)]
pub(super) struct ConflictCheck {
    accesses: HashMap<ResourceId, Vec<Access>>,
    kernels: Vec<&'static Kernel>,
    /// The variables that a captured `write` sets.
    pub written_variables: HashSet<VariableId>,
    /// The memory that the closure has allocated.
    pub allocated: HashSet<ResourceId>,
    /// Whether the graph has work, or may have got some from another library.
    pub has_work: bool,
    /// The first work on another stream, which is an error if the graph stays empty.
    error_if_empty: Option<Error>,
    /// The first uncaptured launch that may belong in the graph. It only gets a warning, since it
    /// may instead prepare the graph's data.
    warning: Option<Error>,
    /// The first conflict, which fails the capture. The host's access to a `Pinned` has no other
    /// way to report one.
    conflict: Option<Error>,
}

impl ConflictCheck {
    pub fn add(&mut self, access: Access) {
        self.accesses.entry(access.resource).or_default().push(access);
    }

    pub fn add_kernel(&mut self, kernel: &'static Kernel) {
        if !self.kernels.iter().any(|known| std::ptr::eq(*known, kernel)) {
            self.kernels.push(kernel);
        }
    }

    /// Fails if the finished graph is not what its closure describes.
    pub fn finish(self) -> Result<()> {
        self.conflict.or(self.error_if_empty.filter(|_| !self.has_work)).map_or(Ok(()), Err)?;
        if let Some(warning) = self.warning {
            static WARNED: Once = Once::new();
            WARNED.call_once(|| drop(writeln!(std::io::stderr(), "warning: {warning}")));
        }
        Ok(())
    }

    /// Fails if `work` makes the graph wrong, and otherwise remembers what `finish` must report.
    pub fn check(&mut self, work: &UncapturedWork<'_>, is_same_device: bool) -> Result<()> {
        if is_same_device && let Some(problem) = self.describe_conflict(work) {
            let error = work.error(&problem);
            self.conflict.get_or_insert_with(|| error.clone());
            return Err(error);
        }
        if matches!(work.kind, WorkKind::Transfer | WorkKind::Launch { .. }) {
            if is_same_device && self.is_suspicious(work) {
                self.warning.get_or_insert_with(|| work.error(&missing_from_the_graph()));
            }
            self.error_if_empty.get_or_insert_with(|| {
                work.error(&format!("and the graph is empty\nhelp: {USE_THE_STREAM}"))
            });
        }
        Ok(())
    }

    /// Whether `work` is a launch that does more than fill buffers which the closure allocated.
    fn is_suspicious(&self, work: &UncapturedWork<'_>) -> bool {
        let mut written = work.accesses.iter().filter(|access| access.writes).peekable();
        let fills_new_buffers =
            written.peek().is_some() && written.all(|it| self.allocated.contains(&it.resource));
        matches!(work.kind, WorkKind::Launch { is_tracked } if !is_tracked || !fills_new_buffers)
    }

    fn conflicts_with(&self, access: &Access) -> bool {
        let captured = self.accesses.get(&access.resource);
        captured.is_some_and(|captured| captured.iter().any(|it| it.conflicts_with(access)))
    }

    /// What is wrong with `work` on the device of this capture, and the fix.
    fn describe_conflict(&self, work: &UncapturedWork<'_>) -> Option<String> {
        let has_conflict = work.accesses.iter().any(|access| self.conflicts_with(access));
        match work.kind {
            WorkKind::Variable(id, _) if self.written_variables.contains(&id) => Some(
                "ahead of the captured `write` of that variable\n\
                 help: do it before the capture or between replays"
                    .into(),
            ),
            WorkKind::Variable(_, conflicts) => {
                let kernel = self.kernels.iter().find(|kernel| conflicts(kernel))?.name();
                Some(format!(
                    "ahead of the captured launch of `{kernel}`, which uses that variable\n\
                     help: do it before the capture or between replays; \
                     pass a value that differs from launch to launch as an argument, \
                     or capture it with `Stream::write`"
                ))
            }
            WorkKind::Launch { .. } if has_conflict => Some(missing_from_the_graph()),
            WorkKind::Host | WorkKind::Transfer if has_conflict => Some(format!(
                "ahead of captured work that uses the same memory\n\
                 help: do it before the capture or between replays, or {USE_THE_STREAM} \
                 for a `copy`, a `zero` or a launch on buffers"
            )),
            _ => None,
        }
    }
}

fn missing_from_the_graph() -> String {
    format!("and is missing from the graph\nhelp: {USE_THE_STREAM}, or do it before the capture")
}
