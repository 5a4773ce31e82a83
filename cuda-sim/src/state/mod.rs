mod block;
mod grid;
mod shared;
mod spin;
mod stack;
mod warp;

pub(crate) use block::Block;
pub(crate) use grid::{Grid, coordinates};
pub(crate) use shared::SharedMemory;
pub(crate) use spin::Yield;
pub(crate) use stack::Frame;
pub(crate) use warp::{LaneGroup, Warp};
