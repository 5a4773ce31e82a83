//! The simulator's streams: queues of steps that run on the calling thread.
//!
//! Normally each step runs as it is submitted, so a fault comes back from its own launch. A lazy
//! schedule runs nothing until someone waits, and then only what that wait needs. That is the
//! latest order that a GPU could pick, so tests use it to turn a missing dependency into a wrong
//! result.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use super::counting::Counting;
use super::work::Work;
use crate::backend::{Failure, Outcome, StreamId};

/// One recording of an event.
pub(super) struct EventRecord {
    pub stream: StreamId,
    pub at: OnceLock<Instant>,
}

#[derive(Clone)]
pub(super) enum Step {
    Work(Arc<Work>, Option<Box<Counting>>),
    Record(Arc<EventRecord>),
    Wait(Arc<EventRecord>),
}

#[derive(Default)]
pub(super) struct Schedule {
    /// Only streams with steps left have a queue.
    queues: HashMap<StreamId, VecDeque<Step>>,
    fault: Option<Failure>,
    /// What kernels have printed and nobody has written out yet.
    pub printed: Vec<u8>,
}

impl Schedule {
    pub fn push(&mut self, stream: StreamId, step: Step) {
        self.queues.entry(stream).or_default().push_back(step);
    }

    /// Runs the stream's steps up to `record`, or all of them.
    pub fn run(
        &mut self,
        machine: &cuda_sim::__private::Device,
        stream: StreamId,
        record: Option<&EventRecord>,
    ) -> Outcome {
        while self.fault.is_none() && record.is_none_or(|record| record.at.get().is_none()) {
            match self.queues.get_mut(&stream).and_then(VecDeque::pop_front) {
                Some(Step::Work(work, counting)) => {
                    // SAFETY: the work was submitted with memory that lasts until it has run, or
                    // until a fault, after which nothing runs.
                    match unsafe { work.run(machine, counting.as_deref(), &mut self.printed) } {
                        Err(fault @ Failure::Fault { .. }) => self.fault = Some(fault),
                        outcome => outcome?,
                    }
                }
                Some(Step::Record(recorded)) => drop(recorded.at.set(Instant::now())),
                Some(Step::Wait(other)) => self.run(machine, other.stream, Some(&other))?,
                None => {
                    self.queues.remove(&stream);
                    break;
                }
            }
        }
        self.fault.clone().map_or(Ok(()), Err)
    }
}
