//! Which launches are counted, and where their counts go.
//!
//! That is decided when a launch is submitted, by itself or in a graph, and not when it runs.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::thread::ThreadId;

use cuda_sim::__private::{Counts, Kernel, LineCounts};

use crate::backend::StreamId;
use crate::error::LaunchSite;
use crate::lock::lock;
use crate::profile::{Author, Counters, Place, Tally, Traffic, recorder};

/// One call of `Device::profile`. It counts what its thread submits, and what any thread submits to its stream.
pub(crate) struct Session {
    thread: ThreadId,
    stream: StreamId,
    /// The streams that have got a counted launch.
    pub(super) streams: Mutex<HashSet<StreamId>>,
    pub(super) tally: Mutex<Tally>,
}

impl Session {
    pub(super) fn new(stream: StreamId) -> Self {
        let (streams, tally) = Default::default();
        Self { thread: std::thread::current().id(), stream, streams, tally }
    }
}

/// How one launch is counted.
#[derive(Clone)]
pub(super) struct Counting {
    /// The launch's kernel in the form that counts.
    pub kernel: Kernel,
    author: Author,
    sessions: Vec<Arc<Session>>,
}

/// The sessions that count a launch which this thread is submitting, or `None` if nothing counts it.
pub(super) fn interested(open: &[Arc<Session>], stream: StreamId) -> Option<Vec<Arc<Session>>> {
    let counts =
        |it: &&Arc<Session>| it.stream == stream || it.thread == std::thread::current().id();
    let sessions = Vec::from_iter(open.iter().filter(counts).cloned());
    sessions.iter().for_each(|session| lock(&session.streams).extend([stream]));
    (!sessions.is_empty() || recorder().is_some()).then_some(sessions)
}

impl Counting {
    pub fn new(kernel: Kernel, author: Author, sessions: Vec<Arc<Session>>) -> Self {
        Self { kernel, author, sessions }
    }

    pub fn deliver(&self, site: LaunchSite, lines: LineCounts) {
        let mut tally = Tally::default();
        tally.launches = 1;
        for (line, counts) in lines {
            let mut counters = counters(counts);
            if self.author == Author::Operation {
                counters.reused_sectors = counts.reused_sectors;
            }
            if self.author.is_library(line.is_some()) {
                counters.library_instructions = counts.instructions;
            }
            let source = line.map(|line| (line.file, line.line));
            tally.add(Place { kernel: site.kernel.to_owned(), source }, counters);
        }
        self.sessions.iter().for_each(|session| lock(&session.tally).merge(tally.clone()));
        if let Some(recorder) = recorder() {
            lock(recorder).record(tally);
        }
    }
}

fn counters(counts: Counts) -> Counters {
    let traffic = |cuda_sim::__private::Traffic { requests, actual, ideal }| Traffic {
        requests,
        actual,
        ideal,
    };
    Counters {
        global: counts.global.map(traffic),
        shared: counts.shared.map(traffic),
        strided_conflicts: counts.strided_conflicts,
        local_sectors: counts.local_sectors,
        instructions: counts.instructions,
        active_lanes: counts.active_lanes,
        idle_lanes: counts.idle_lanes,
        double_instructions: counts.double_instructions,
        double_data: counts.double_data,
        ..Counters::default()
    }
}
