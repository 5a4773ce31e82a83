//! Catches work that a capture's closure runs at once, where that makes the graph wrong.
//!
//! Only the stream that the closure is lent collects. What it does through the device, another
//! stream or the host runs now, and so ahead of everything that was captured before it. Each call
//! that can do so describes itself as an `Immediate`, and is held against the captures that its
//! thread takes part in: those that it began, or has added work to. Other threads' work has no
//! program order with a capture, and is left alone.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::io::Write;
use std::sync::{Arc, Once, Weak};

use super::{Access, Account, Stream, StreamState};
use crate::device::Context;
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::lock;

const USE_THE_STREAM: &str = "use the stream that `capture` passes to the closure";

thread_local! {
    /// The private streams of this thread's captures, some of which may have ended.
    static CAPTURES: RefCell<Vec<Weak<StreamState>>> = const { RefCell::new(Vec::new()) };
    /// Whether there are any, which is all that a call outside a capture reads.
    static HAS_CAPTURES: Cell<bool> = const { Cell::new(false) };
}

/// An operation that runs now.
pub(crate) struct Immediate<'a> {
    pub call: &'static str,
    /// The kernel or the variable, if there is one.
    pub name: Option<&'static str>,
    pub kind: Kind<'a>,
    pub accesses: &'a [Access],
}

#[derive(Clone, Copy)]
pub(crate) enum Kind<'a> {
    /// An access by the host or by another library.
    Host,
    /// An access by the host to a variable, and the kernels that it conflicts with.
    Variable(&'a dyn Fn(&Kernel) -> bool),
    /// Work on a stream that may be meant to prepare the graph's data.
    Transfer,
    /// A launch or a replay, which was likely meant for the graph unless it only fills buffers that
    /// the closure made. `is_tracked` says that `accesses` is all that it writes or depends on.
    Launch { is_tracked: bool },
}

/// What one capture holds immediate work against.
#[derive(Default)]
pub(super) struct Watch {
    accesses: HashMap<Account, Vec<Access>>,
    kernels: Vec<&'static Kernel>,
    /// The memory that the closure has allocated.
    allocated: HashSet<Account>,
    /// Whether the graph has work, or may have got some from another library.
    pub has_work: bool,
    /// The first work on another stream, which is an error if the graph stays empty.
    if_empty: Option<Error>,
    /// The first launch that may be missing from the graph, and may as well prepare its data.
    doubt: Option<Error>,
    /// The first refusal. The host's access to a `Pinned` has no other way to report one.
    refusal: Option<Error>,
}

impl Watch {
    pub fn add(&mut self, access: Access) {
        self.accesses.entry(access.account).or_default().push(access);
    }

    pub fn add_kernel(&mut self, kernel: &'static Kernel) {
        if !self.kernels.iter().any(|known| std::ptr::eq(*known, kernel)) {
            self.kernels.push(kernel);
        }
    }

    /// Fails if the finished graph is not what its closure describes.
    pub fn verdict(self) -> Result<()> {
        self.refusal.or(self.if_empty.filter(|_| !self.has_work)).map_or(Ok(()), Err)?;
        if let Some(doubt) = self.doubt {
            static SAID: Once = Once::new();
            SAID.call_once(|| drop(writeln!(std::io::stderr(), "warning: {doubt}")));
        }
        Ok(())
    }

    fn doubts(&self, work: &Immediate<'_>) -> bool {
        let mut written = work.accesses.iter().filter(|access| access.writes).peekable();
        let fills_new_buffers =
            written.peek().is_some() && written.all(|it| self.allocated.contains(&it.account));
        matches!(work.kind, Kind::Launch { is_tracked } if !is_tracked || !fills_new_buffers)
    }

    fn conflicts_with(&self, access: &Access) -> bool {
        let captured = self.accesses.get(&access.account);
        captured.is_some_and(|captured| captured.iter().any(|it| it.conflicts_with(access)))
    }

    /// What is wrong with `work` on the device of this capture, and the fix.
    fn objection(&self, work: &Immediate<'_>) -> Option<String> {
        let has_conflict = work.accesses.iter().any(|access| self.conflicts_with(access));
        match work.kind {
            Kind::Variable(conflicts) => {
                let kernel = self.kernels.iter().find(|kernel| conflicts(kernel))?.name();
                Some(format!(
                    "ahead of the captured launch of `{kernel}`, which uses that variable\n\
                     help: do it before the capture or between replays; \
                     pass a value that differs from launch to launch as an argument"
                ))
            }
            Kind::Launch { .. } if has_conflict => Some(missing_from_the_graph()),
            Kind::Host | Kind::Transfer if has_conflict => Some(format!(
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

/// Whether this thread may be in a capture's closure.
#[inline(always)]
pub(crate) fn is_in_capture() -> bool {
    HAS_CAPTURES.get()
}

/// Calls `visit` for each capture that this thread takes part in, and forgets those that have ended.
pub(super) fn for_each_capture(mut visit: impl FnMut(&Context, &mut Watch)) {
    // While the thread's locals are being destroyed, it has no captures to check.
    let _ = CAPTURES.try_with(|captures| {
        let mut list = captures.take();
        list.retain(|stream| {
            let Some(stream) = stream.upgrade() else { return false };
            let recording = &mut lock(&stream.queue).recording;
            recording.as_mut().map(|it| visit(&stream.context, &mut it.watch)).is_some()
        });
        HAS_CAPTURES.set(!list.is_empty());
        captures.replace(list);
    });
}

impl Immediate<'_> {
    /// Fails, and fails the capture too, if doing this on `context` would make a graph wrong.
    #[inline]
    pub fn check(&self, context: &Context) -> Result<()> {
        if is_in_capture() { self.check_captures(context) } else { Ok(()) }
    }

    #[cold]
    fn check_captures(&self, context: &Context) -> Result<()> {
        let mut result = Ok(());
        for_each_capture(|device, watch| {
            if std::ptr::eq(device, context)
                && let Some(objection) = watch.objection(self)
            {
                let error = self.error(&objection);
                watch.refusal.get_or_insert_with(|| error.clone());
                result = Err(error);
            } else if matches!(self.kind, Kind::Transfer | Kind::Launch { .. }) {
                if std::ptr::eq(device, context) && watch.doubts(self) {
                    watch.doubt.get_or_insert_with(|| self.error(&missing_from_the_graph()));
                }
                watch.if_empty.get_or_insert_with(|| {
                    self.error(&format!("and the graph is empty\nhelp: {USE_THE_STREAM}"))
                });
            }
        });
        result
    }

    fn error(&self, objection: &str) -> Error {
        let Self { call, name, .. } = *self;
        let name = name.map_or(String::new(), |name| format!(" of `{name}`"));
        let reason = format!("{call}{name} is not captured: it runs at once, {objection}");
        Error::Capture { call, reason }
    }
}

impl Stream {
    /// Makes this thread take part in the capture whose private stream this is.
    pub(super) fn join_capture(&self) {
        let _ = CAPTURES.try_with(|captures| {
            let captures = &mut *captures.borrow_mut();
            if !captures.iter().any(|known| known.as_ptr() == Arc::as_ptr(&self.0)) {
                captures.retain(|known| known.strong_count() > 0);
                captures.push(Arc::downgrade(&self.0));
            }
            HAS_CAPTURES.set(true);
        });
    }

    /// Checks work that is about to go on this stream, unless this stream only collects it.
    #[inline]
    pub(crate) fn check_immediate(&self, work: &Immediate<'_>) -> Result<()> {
        if self.is_capturing() { Ok(()) } else { work.check(self.context()) }
    }

    pub(crate) fn note_allocation(&self, account: Account) {
        if is_in_capture() {
            for_each_capture(|device, watch| {
                if std::ptr::eq(device, &**self.context()) {
                    watch.allocated.insert(account);
                }
            });
        }
    }

    /// Tells the capture of this stream, if it has one, about a launch on it.
    pub(crate) fn note_kernel(&self, kernel: &'static Kernel) {
        self.watch(|watch| watch.add_kernel(kernel));
    }

    pub(super) fn watch(&self, change: impl FnOnce(&mut Watch)) {
        if self.is_capturing()
            && let Some(recording) = &mut lock(&self.0.queue).recording
        {
            change(&mut recording.watch);
        }
    }
}
