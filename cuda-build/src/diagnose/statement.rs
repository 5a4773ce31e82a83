//! The input of a rule: one statement of the user's source, with the compiler's errors in it.

use std::ops::Range;

use super::locate::Position;
use crate::compiler::Job;
use crate::compiler::log::Message;
use crate::compiler::program::Edit;
use crate::diagnostic::Diagnostic;
use crate::source::{File, Unit};

/// A statement in which the compiler found errors. Each range counts tokens of the statement's
/// file.
pub(super) struct FailedStatement<'a> {
    /// The compile that failed, with the repairs made so far.
    pub(super) job: Job<'a>,
    /// Where the first error is.
    pub(super) position: Position,
    pub(super) tokens: Range<usize>,
    /// The function or other declaration around the statement.
    pub(super) declaration: Range<usize>,
    /// In the compiler's order. Never empty.
    pub(super) errors: Vec<(Position, &'a Message)>,
}

impl<'a> FailedStatement<'a> {
    pub(super) fn unit(&self) -> &'a Unit {
        self.job.unit
    }

    pub(super) fn file(&self) -> &'a File {
        &self.unit().files[self.position.file]
    }

    /// The statement's tokens, and the rest of the error's line, since a stray `;`, such as the one
    /// in `&lt;`, may end the statement early.
    pub(super) fn nearby(&self) -> Range<usize> {
        let tokens = self.file().tokens();
        let line_start = (0..=self.position.token)
            .rev()
            .find(|&at| tokens.get(at).is_some_and(|it| it.starts_line));
        let line_end = (self.position.token + 1..tokens.len()).find(|&at| tokens[at].starts_line);
        self.tokens.start.min(line_start.unwrap_or(0))
            ..self.tokens.end.max(line_end.unwrap_or(tokens.len()))
    }

    /// An error on a token of the statement's file.
    pub(super) fn error(&self, token: usize, message: String) -> Diagnostic {
        Diagnostic::new(self.unit().place(self.position.file, token), message)
    }

    /// The edit that puts `text` in the place of a token.
    pub(super) fn replace(&self, token: usize, text: &str) -> Edit {
        Edit {
            file: self.position.file,
            range: self.file().tokens()[token].range.clone(),
            text: text.to_owned(),
        }
    }

    /// Whether an earlier repair has replaced the token, so that the compiler did not see it.
    pub(super) fn is_repaired(&self, token: usize) -> bool {
        let start = self.file().tokens()[token].range.start;
        self.job
            .repairs
            .edits
            .iter()
            .any(|edit| edit.file == self.position.file && edit.range.contains(&start))
    }
}
