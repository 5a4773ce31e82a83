//! Chooses the warnings of a successful compile that the user gets to see.

use super::assembler;
use super::locate::{self, Position};
use crate::compiler::log::{Kind, Message};
use crate::compiler::{Job, Output};
use crate::diagnostic::Diagnostic;

/// The warnings in `output` that are about the user's own text.
pub(crate) fn warnings(job: Job<'_>, output: &Output) -> Vec<Diagnostic> {
    let explain = |message: &Message| {
        if message.from_assembler {
            return Some(assembler::explain(job.unit, job.arch, &output.ptx, message));
        }
        if message.is(Kind::NotPrecompiled) || message.is(Kind::PragmaOnceInMainFile) {
            return None;
        }
        let file = &job.unit.files[job.unit.file_with_label(&message.file)?];
        let position = locate::position(job.unit, job.repairs, message);
        // nvcc cannot see that Rust launches a `static` kernel.
        let is_kernel =
            |it: Position| file.statement(it.token).any(|at| file.spelling(at) == "__global__");
        (!(message.is(Kind::UnusedFunction) && position.is_some_and(is_kernel)))
            .then(|| locate::as_diagnostic(job, message, position))
    };
    output.messages().iter().filter_map(explain).collect()
}
