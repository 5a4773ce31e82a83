//! Loads embedded kernels and variables on a device, once each, and gives access to them there.

mod attributes;
mod function;
mod global;
mod listing;
mod module;

pub use attributes::KernelAttributes;
pub use global::{Global, callable_by_trusted, global};
pub use listing::{LISTING_VARIABLE, Listing};
