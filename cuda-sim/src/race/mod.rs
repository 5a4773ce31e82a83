//! The race check.
//!
//! Two accesses to one place race if one changes it, neither happens before the other, and they are
//! not both atomic or volatile. [`Order`] answers "happens before", and [`Shadow`] remembers a few
//! accesses for each place. Where the model is in doubt it assumes order: it may miss a race, but
//! does not invent one.

mod knowledge;
mod order;
mod plane;
mod record;
mod shadow;

pub(crate) use knowledge::Knowledge;
pub(crate) use order::{Order, Viewpoint};
pub(crate) use record::{Packing, Record};
pub(crate) use shadow::{Observer, Shadow};
