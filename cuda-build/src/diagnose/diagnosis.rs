//! What a failed compile leads to: errors for the user, or another attempt.

use crate::compiler::Compiler;
use crate::diagnostic::Diagnostic;
use crate::request::CompilerKind;

/// Why a compile failed, and what might make it succeed.
#[derive(Default)]
pub(crate) struct Diagnosis {
    /// What to report if there is no further attempt. Empty only with [`Retry::WithHeader`].
    pub(crate) errors: Vec<Diagnostic>,
    pub(crate) retry: Option<Retry>,
}

/// A change with which the same source may compile. A later variant takes precedence.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Retry {
    /// Use nvcc: the source has host code, or a header or a flag that only nvcc may know.
    WithNvcc,
    /// Let NVRTC take functions without a qualifier for `__device__`. It stopped at one that nvcc
    /// accepts: a `constexpr` function, or a declaration in a header of the toolkit.
    DeviceByDefault,
    /// Add this header to the unit. The compiler could not open it, and the unit can find it.
    WithHeader(String),
}

impl Diagnosis {
    /// Records `retry`, unless `compiler` already is what the retry would make it.
    pub(super) fn suggest(&mut self, retry: Retry, compiler: &Compiler<'_>) {
        let is_nvrtc = compiler.kind == CompilerKind::Nvrtc;
        let changes_something = match retry {
            Retry::WithNvcc => is_nvrtc,
            Retry::DeviceByDefault => is_nvrtc && !compiler.device_by_default,
            Retry::WithHeader(_) => true,
        };
        if changes_something {
            self.retry = self.retry.take().max(Some(retry));
        }
    }
}

impl<T: Into<Vec<Diagnostic>>> From<T> for Diagnosis {
    fn from(errors: T) -> Diagnosis {
        Diagnosis { errors: errors.into(), retry: None }
    }
}
