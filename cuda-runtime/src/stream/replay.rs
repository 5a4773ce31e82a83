//! Puts a graph on a stream: safely where the runtime can see to that, or on the caller's word.

use std::sync::atomic::Ordering;

use super::allocation::MemoryUse;
use super::captures::is_in_capture;
use super::conflict::{UncapturedWork, WorkKind};
use super::enqueue::Operation;
use super::graph::Graph;
use super::handle::Stream;
use super::pinned_block::PinnedBlock;
use super::recording::{Hazard, Recording};
use crate::backend::Command;
use crate::error::{Error, Result};
use crate::lock::lock;
use crate::order::Flow;

impl Stream {
    /// Enqueues all the work of `graph`, in order with other work on the graph's buffers.
    ///
    /// This is the safe form of [`replay`](Self::replay). The graph may hold checked and trusted
    /// launches, writes of variables, and copies, zeroing and fills, all on buffers and images. It writes those without borrowing
    /// them, so an `unsafe` launch must not rely on contents that a live graph can change.
    ///
    /// A failed check is returned as if this thread had made the graph's launches on this stream.
    /// If a graph with checked launches last ran on another stream or thread, this call first waits
    /// for that run.
    ///
    /// # Errors
    ///
    /// - [`Error::Capture`] if the graph holds an `unsafe` launch, or uses memory that the host or
    ///   another library can reach: a [`Pinned`](crate::Pinned), a buffer from
    ///   [`buffer_from_raw`](Self::buffer_from_raw), a cudarc slice, or a buffer that is lent to
    ///   cudarc now. The same applies if the capture gave its stream to another library.
    /// - The errors of [`replay`](Self::replay).
    ///
    /// # Examples
    ///
    /// ```
    /// cuda_runtime::cuda_kernel! {
    ///     #![checked]
    ///     __global__ void double_all(int *x) { x[threadIdx.x] *= 2; }
    /// }
    ///
    /// # let device = cuda_runtime::Device::auto()?;
    /// let mut x = device.upload(&[1, 2])?;
    /// let graph = device.capture(|stream| double_all(stream.launch(1, 2), &mut x))?;
    /// device.run(&graph)?;
    /// device.run(&graph)?;
    /// assert_eq!(x.to_vec()?, [4, 8]);
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    pub fn run(&self, graph: &Graph) -> Result<()> {
        let Recording { uses, hazard, .. } = &graph.recording;
        let refuse = |hazard: Hazard| Error::Capture {
            call: "`run`",
            reason: format!("cannot `run` the graph: {hazard}, or use the `unsafe` `replay`"),
        };
        if let Some(hazard) = *hazard {
            return Err(refuse(hazard));
        }
        let admit = || {
            let is_lent = uses.values().flatten().any(|it| it.loans.load(Ordering::SeqCst) > 0);
            if is_lent { Err(refuse(Hazard::OpenLoan)) } else { Ok(()) }
        };
        // SAFETY: without a hazard, each launch is sound whatever its buffers hold, and the graph
        // reaches only variables and device memory that it keeps alive. No reference points into
        // those, and the ledger orders every other use of them but a loan, which `admit` refuses.
        unsafe { self.enqueue_graph(graph, "`run`", admit) }
    }

    /// Enqueues all the work of `graph`, in order with other work on the graph's buffers.
    ///
    /// Unlike [`run`](Self::run), it takes any graph. [`Graph`] has an example.
    ///
    /// # Safety
    ///
    /// A graph uses its memory without borrowing it, so the caller must ensure the following:
    ///
    /// - If the graph writes a [`Pinned`](crate::Pinned), with a copy or a kernel, no reference into that
    ///   memory is live across this call or made during it. If the graph only reads a `Pinned`, the same
    ///   applies to mutable references. For this rule a view counts as a reference while one of its
    ///   methods runs.
    /// - Each `unsafe` launch in the graph is still sound with the current contents of its buffers,
    ///   and any memory that it reaches through a raw address, a cudarc slice, a `Texture` or a handle
    ///   that is not itself an argument is still allocated.
    ///
    /// # Errors
    ///
    /// - [`Error::WrongDevice`] if the graph was captured on another device.
    /// - [`Error::Capture`] on the stream of a [capture](Self::capture), or if the replay conflicts
    ///   with work that this thread is capturing.
    /// - The [common errors](crate::Error#common-errors).
    pub unsafe fn replay(&self, graph: &Graph) -> Result<()> {
        // SAFETY: the contract is the same.
        unsafe { self.enqueue_graph(graph, "`replay`", || Ok(())) }
    }

    /// # Safety
    ///
    /// As for `replay`, provided that `admit` succeeds.
    unsafe fn enqueue_graph(
        &self,
        graph: &Graph,
        call: &'static str,
        admit: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let (context, timeline) = (self.context(), &self.0.timeline);
        self.refuse_in_capture(call)?;
        context.require_same_device(&graph.context, || "the graph".into())?;
        let Recording { uses, variables, sites, hazard, .. } = &graph.recording;
        if is_in_capture() {
            let accesses = &Vec::from_iter(uses.keys().copied());
            let kind = if sites.is_empty() {
                WorkKind::Transfer
            } else {
                WorkKind::Launch { is_tracked: false }
            };
            self.check_against_captures(&UncapturedWork { call, name: None, kind, accesses })?;
        }
        let id = lock(&graph.id);
        if let Some(log) = &graph.log
            && let Some((other, ticket)) = context.checks.foreign_replay(log, timeline)
        {
            context.call(|_| other.wait(ticket))?;
        }
        let pinned = || PinnedBlock::hold_all(uses.values().flatten().filter_map(|it| it.pinned()));
        let _held = hazard.is_some().then(pinned);
        let submit_state = &mut *self.lock_for_submit()?;
        if let Some(log) = &graph.log {
            context.checks.begin_replay(log, timeline, timeline.submitted() + 1);
        }
        let uses =
            uses.iter().map(|(&access, owner)| Some(MemoryUse { access, owner: owner.as_ref() }));
        let flow = if graph.log.is_some() { Flow::Checked } else { Flow::Derived };
        let operation = Operation { uses, variables, sites, flow };
        // SAFETY: the graph holds its allocations, its log goes to no other user until this ticket is
        // done, and the caller vouches for the rest.
        unsafe {
            let submit = || self.submit(Command::Replay(*id));
            self.enqueue_locked(submit_state, operation, admit, submit)
        }
    }
}
