//! The race check.
//!
//! Two accesses to one place race if one changes it, neither happens before the other, and they are
//! not both atomic or volatile. [`Order`] answers "happens before", and [`Shadow`] remembers a few
//! accesses for each place. Where the model is in doubt it assumes order: it may miss a race, but
//! does not invent one.

mod chunk;
mod knowledge;
mod observer;
mod order;
mod pair;
mod plane;
mod record;
mod set;
mod shadow;

pub(crate) use knowledge::Knowledge;
pub(crate) use observer::Observer;
pub(crate) use order::{Order, Viewpoint};
pub(crate) use record::{Packing, Record};
pub(crate) use shadow::Shadow;
