//! The captures that the current thread takes part in: those that it began, or has added work to.
//!
//! A thread's uncaptured work is checked against these captures only. Other threads' work has no
//! program order with a capture, so it cannot contradict one.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, Weak};

use super::conflict::{ConflictCheck, UncapturedWork, VariableId};
use super::handle::{Stream, StreamState};
use crate::code::Kernel;
use crate::context::Context;
use crate::error::Result;
use crate::lock::lock;
use crate::order::ResourceId;

thread_local! {
    /// The private streams of this thread's captures, some of which may have ended.
    static CAPTURES: RefCell<Vec<Weak<StreamState>>> = const { RefCell::new(Vec::new()) };
    /// Whether there are any, which is all that a call outside a capture reads.
    static HAS_CAPTURES: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread may be in a capture's closure.
#[inline(always)]
pub(crate) fn is_in_capture() -> bool {
    HAS_CAPTURES.get()
}

/// Calls `visit` for each capture that this thread takes part in, and forgets those that have ended.
pub(super) fn for_each_capture(mut visit: impl FnMut(&Context, &mut ConflictCheck)) {
    // While the thread's locals are being destroyed, it has no captures to check.
    let _ = CAPTURES.try_with(|captures| {
        let mut list = captures.take();
        list.retain(|stream| {
            let Some(stream) = stream.upgrade() else { return false };
            let recording = &mut lock(&stream.submit_state).recording;
            recording.as_mut().map(|it| visit(&stream.context, &mut it.conflicts)).is_some()
        });
        HAS_CAPTURES.set(!list.is_empty());
        captures.replace(list);
    });
}

impl UncapturedWork<'_> {
    /// Fails, and fails the capture too, if doing this on `context` would make a graph wrong.
    #[inline]
    pub fn check(&self, context: &Context) -> Result<()> {
        if is_in_capture() { self.check_captures(context) } else { Ok(()) }
    }

    #[cold]
    fn check_captures(&self, context: &Context) -> Result<()> {
        let mut result = Ok(());
        for_each_capture(|device, conflicts| {
            if let Err(error) = conflicts.check(self, std::ptr::eq(device, context)) {
                result = Err(error);
            }
        });
        result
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
    pub(crate) fn check_against_captures(&self, work: &UncapturedWork<'_>) -> Result<()> {
        if self.is_capturing() { Ok(()) } else { work.check(self.context()) }
    }

    /// Tells this thread's captures on this device that their closure has allocated the resource.
    pub(crate) fn report_allocation(&self, resource: ResourceId) {
        if is_in_capture() {
            for_each_capture(|device, conflicts| {
                if std::ptr::eq(device, &**self.context()) {
                    conflicts.allocated.insert(resource);
                }
            });
        }
    }

    /// Tells the capture of this stream, if it has one, about a write of a variable on it.
    pub(crate) fn report_variable_write(&self, variable: VariableId) {
        self.update_recording(|recording| {
            recording.conflicts.written_variables.insert(variable);
        });
    }

    /// Tells the capture of this stream, if it has one, about a launch on it.
    pub(crate) fn report_kernel(&self, kernel: &'static Kernel) {
        self.update_recording(|recording| recording.conflicts.add_kernel(kernel));
    }
}
