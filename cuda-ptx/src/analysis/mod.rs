//! What can be worked out from a parsed module. Nothing here looks at its text.

pub(crate) mod flow;
pub(crate) mod lines;
pub(crate) mod loops;
pub(crate) mod origin;
pub(crate) mod references;
pub(crate) mod straight;
pub(crate) mod written;
