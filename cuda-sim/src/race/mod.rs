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
