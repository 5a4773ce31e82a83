//! Prints the simulator's warnings, once in a process for each line of a kernel, and its note on times.

use std::collections::BTreeSet;
use std::io::Write;
use std::sync::{Mutex, Once};

use cuda_sim::__private::{FaultKind, Report, SourceLine};

use crate::lock::lock;

/// Where a warning was. Code without line information has only its kernel's name.
type Place = Result<SourceLine, String>;

pub(super) fn print(warnings: Vec<Report>) {
    static PRINTED: Mutex<BTreeSet<(FaultKind, Place)>> = Mutex::new(BTreeSet::new());
    for warning in warnings {
        let place = warning.line.clone().ok_or_else(|| warning.kernel.clone());
        if lock(&PRINTED).insert((warning.kind, place)) {
            let text = format!(
                "warning: {warning}\n  note: this usually works on a GPU, but CUDA does not promise it; \
                 CUDA_KERNEL_SIM_STRICT=1 makes it an error\n"
            );
            let _ = std::io::stderr().write_all(text.as_bytes());
        }
    }
}

/// Says, once in a process, what a time from the simulator is worth. Strict mode does not make that an error.
pub(super) fn explain_times() {
    static EXPLAINED: Once = Once::new();
    EXPLAINED.call_once(|| {
        let text = "note: times on the simulator mean nothing for a GPU, where the slower kernel may well be the faster\n  \
                    help: to find what makes a kernel slow, use `Device::profile` or `cargo cuda profile`\n";
        let _ = std::io::stderr().write_all(text.as_bytes());
    });
}
