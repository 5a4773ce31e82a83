//! What a macro call asks for, as plain data with no spans.

mod demands;
mod generic;
mod operation;
mod options;
mod text;

pub(crate) use demands::{Callee, Demands, Instance, InstanceName};
pub(crate) use generic::{Argument, GenericRequest, MAX_INSTANCES, SetRequest};
pub use operation::OperationKind;
pub(crate) use operation::{OperationRequest, Stage};
pub(crate) use options::Ungrouped;
pub use options::{Checked, CompilerKind, Inline, Profile, Request};
pub(crate) use text::{OUT_DIR, Part, Text, Values, out_dir};
