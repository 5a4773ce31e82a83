//! Images: their sizes, copies, handles, order and graphs.

mod copies;
mod sizes;
