//! The data race detector: happens-before analysis with vector clocks and shadow memory.
//!
//! Two accesses to the same byte race if at least one changes its value, neither happens before the
//! other, and at least one is *plain*. A *strong* access, in PTX's terms, is an atomic or volatile
//! one, and any other is plain.
//!
//! # The scheme
//!
//! As in FastTrack (Flanagan and Freund, "FastTrack: Efficient and Precise Dynamic Race Detection",
//! PLDI 2009), a past access is stored as an *epoch*, a thread and a timestamp, and only
//! synchronization uses whole vector clocks. As in ThreadSanitizer, an epoch is packed into a
//! 64-bit word of shadow memory, and each location keeps a bounded number of them.
//!
//! 1. Barriers, fences and strong accesses update the [`BlockClocks`] of the block that runs them.
//! 2. Each access to global or shared memory is described by a [`CurrentAccess`], which can tell
//!    whether an earlier [`Epoch`] happens before it.
//! 3. [`ShadowMemory::record`] tests the access against the epochs stored for its bytes, and then
//!    stores the new epoch. A conflicting epoch that does not happen before the access is a race.
//!
//! # Where it departs from FastTrack
//!
//! - **Clocks follow the thread hierarchy.** A launch can have millions of threads, so no thread
//!   has a clock of its own. A block has one counter, a block or warp barrier is a single
//!   timestamp, and one entry of a [`VectorClock`] can cover a block or a warp. What one lane
//!   acquires or releases counts for its whole warp.
//! - **History is bounded.** FastTrack keeps a vector clock of readers for data that several
//!   threads read. Here a location keeps two readers, so a race with a third can be missed.
//! - **Values matter.** Kernels often store one value from many threads, so a store that leaves the
//!   value unchanged has rules of its own, in `chunk`.
//! - **Every strong read is an acquire**, and the scope of a strong access is ignored. Only the
//!   scope of a fence counts.
//!
//! Each approximation assumes order where it lacks information: the detector may miss a race, but
//! does not report one for want of history.
//!
//! # Files
//!
//! | File | Job |
//! |---|---|
//! | `epoch`, `vector_clock` | The two representations of time. |
//! | `block_clocks` | What synchronization does, and the happens-before test. |
//! | `current_access` | Whether an earlier access conflicts with the current one. |
//! | `epoch_array`, `epoch_pairs`, `epoch_sets` | Storage for one, two or many epochs for each cell. |
//! | `chunk` | The rules for reads and writes of a cell. |
//! | `shadow` | The map from offsets to cells, and the clocks released at each address. |

mod block_clocks;
mod chunk;
mod current_access;
mod epoch;
mod epoch_array;
mod epoch_pairs;
mod epoch_sets;
mod shadow;
mod vector_clock;

pub(crate) use block_clocks::BlockClocks;
pub(crate) use current_access::CurrentAccess;
pub(crate) use epoch::{Epoch, EpochLayout};
pub(crate) use shadow::ShadowMemory;
pub(crate) use vector_clock::VectorClock;
