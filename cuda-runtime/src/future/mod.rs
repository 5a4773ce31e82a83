//! Futures for events and downloads, which work under any executor.
//!
//! A future is a `Completion`: an event, and what to do once the stream has reached it. One thread
//! for the whole process, the `poller`, queries the oldest event of each stream, does that work and
//! wakes the task. A second thread, which only large downloads start, copies their results.
//!
//! A host function on the stream would save the queries, but it stalls its stream until it has run,
//! and the driver does not call it after a fault.
//!
//! The runtime owns all that the device uses, so a future may be dropped or forgotten at any time.

mod completion;
mod download;
mod event;
mod poller;
mod threads;

pub use completion::Completion;
