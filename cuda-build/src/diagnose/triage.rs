//! Sorts the errors of one compile into new mistakes and follow-on errors.
//!
//! The errors are taken a statement at a time, and each statement goes to the rules. What a mistake
//! accounts for is remembered from one compile to the next, so that it is not reported again.

use std::collections::HashSet;
use std::ops::Range;

use super::finding::Finding;
use super::host_code::{self, HOST_COMPILER, WithoutNvcc};
use super::locate::{self, Position};
use super::statement::FailedStatement;
use super::{architecture, operations, options, rules};
use crate::arch::Arch;
use crate::compiler::Job;
use crate::compiler::log::{Kind, Message};
use crate::compiler::program::Repairs;
use crate::diagnostic::{Diagnostic, Place, Setting};
use crate::source::File;

/// The most errors that are reported. Each may cost a compile.
pub(super) const MAX_ERRORS: usize = 20;

/// What the compiles of one diagnosis have shown so far.
#[derive(Default)]
pub(super) struct Triage {
    pub(super) errors: Vec<Diagnostic>,
    /// The repairs for the mistakes in `errors`, which the next compile applies.
    pub(super) repairs: Repairs,
    /// The file and the tokens of each statement whose errors are all accounted for.
    explained: Vec<(usize, Range<usize>)>,
    /// The file and the tokens of each part that the parser skipped after a syntax error.
    skipped: Vec<(usize, Range<usize>)>,
    /// Names that a mistake has left undeclared or wrongly declared.
    poisoned: HashSet<String>,
    without_nvcc: Option<WithoutNvcc>,
    blamed: operations::Blamed,
}

impl Triage {
    pub(super) fn new(without_nvcc: Option<WithoutNvcc>) -> Triage {
        Triage { without_nvcc, ..Triage::default() }
    }

    /// Adds the way to nvcc to `error`, unless nvcc has failed at the same place.
    fn advise(&self, job: Job<'_>, error: Diagnostic) -> Diagnostic {
        match &self.without_nvcc {
            Some(reason) => reason.advise(error, job.compiler.context),
            None => error,
        }
    }

    /// Records the mistakes behind `messages`, up to the first that needs another compile: one that
    /// has a repair, or code that needs a newer architecture. Returns the architecture for that
    /// compile, or `None` if the diagnosis is complete.
    pub(super) fn examine(&mut self, job: Job<'_>, messages: &[Message]) -> Option<Arch> {
        if self.without_nvcc.is_some()
            && let Some(error) = host_code::instead_of(job, messages)
        {
            self.errors.push(self.advise(job, error));
            return None;
        }
        let unit = job.unit;
        let positions: Vec<Option<Position>> =
            messages.iter().map(|it| locate::position(unit, job.repairs, it)).collect();
        let mut trials = architecture::Trials::default();
        for (index, message) in messages.iter().enumerate() {
            if self.errors.len() >= MAX_ERRORS {
                break;
            }
            let Some(position) = positions[index] else {
                self.outside_source(job, message);
                continue;
            };
            let file = &unit.files[position.file];
            let statement =
                file.statement(position.token.min(file.tokens().len().saturating_sub(1)));
            if self.is_follow_on(file, position, &statement, message) {
                continue;
            }
            let located = positions
                .iter()
                .zip(messages)
                .skip(index)
                .filter_map(|(position, it)| Some(((*position)?, it)));
            let errors = located.filter(|(it, _)| {
                *it == position || it.file == position.file && statement.contains(&it.token)
            });
            let errors = errors
                .filter(|(it, message)| !self.is_follow_on(file, *it, &statement, message))
                .collect();
            let failed = FailedStatement {
                job,
                position,
                declaration: file.declaration(position.token),
                tokens: statement,
                errors,
            };
            if let Some((error, arch)) = architecture::newer_arch(&failed, &mut trials) {
                self.errors.push(error);
                return Some(arch);
            }
            let mut finding = rules::apply(&failed).unwrap_or_else(|| self.unexplained(&failed));
            finding.error = options::note_instances(finding.error, job.demands, &failed.errors);
            if finding.may_need_nvcc {
                finding.error = self.advise(job, finding.error);
            }
            let repaired = !finding.edits.is_empty() || !finding.prelude.is_empty();
            let fresh = !self.errors.contains(&finding.error);
            // An undefined name explains only itself: a second one in the statement is a second
            // mistake.
            let only_names = !finding.poisons.is_empty()
                && !failed.errors.iter().any(|(_, it)| it.is(Kind::Syntax));
            if finding.is_guess || !fresh || !(repaired || only_names) {
                self.explained.push((
                    position.file,
                    failed.tokens.start..failed.tokens.end.max(position.token + 1),
                ));
            }
            self.errors.push(finding.error);
            self.poisoned.extend(finding.poisons);
            if finding.ends_diagnosis {
                return None;
            }
            if repaired && fresh {
                self.repairs.edits.extend(finding.edits);
                self.repairs.prelude.push_str(&finding.prelude);
                return Some(job.arch);
            }
        }
        None
    }

    /// Whether a mistake that is already recorded accounts for `message`.
    fn is_follow_on(
        &self,
        file: &File,
        position: Position,
        statement: &Range<usize>,
        message: &Message,
    ) -> bool {
        let within = |ranges: &[(usize, Range<usize>)]| {
            ranges.iter().any(|(it, range)| *it == position.file && range.contains(&position.token))
        };
        if within(&self.explained) || within(&self.skipped) {
            return true;
        }
        match message.undefined_name() {
            Some(name) => self.poisoned.contains(name),
            None => {
                !message.is(Kind::Syntax)
                    && statement.clone().any(|at| self.poisoned.contains(file.spelling(at)))
            }
        }
    }

    /// Records a message that points at none of the user's tokens: one about an option, a header of
    /// the toolkit, or the generated text after the source.
    fn outside_source(&mut self, job: Job<'_>, message: &Message) {
        let unit = job.unit;
        let first = self.errors.is_empty();
        let unbalanced = || {
            (0..unit.files.len())
                .find_map(|file| Some((file, rules::unbalanced(&unit.files[file])?)))
        };
        let flag = job.flags.passed.iter().find(|(word, _)| message.is_about_option(word));
        let mut error = locate::as_diagnostic(job, message, None);
        if let Some(name) = message.missing_header() {
            let finding = rules::explain_header(job, name, Place::Call);
            error =
                if finding.may_need_nvcc { self.advise(job, finding.error) } else { finding.error };
        } else if message.is(Kind::NoHostCompiler) {
            error = error.help(HOST_COMPILER);
        } else if let Some((word, setting)) = flag {
            error = Diagnostic::new(
                *setting,
                format!("{} does not accept `{word}`", job.compiler.id()),
            )
            .note(error.message);
            error = self.advise(job, error);
        } else if let Some((file, (token, text))) = unbalanced().filter(|_| first) {
            error = Diagnostic::new(unit.place(file, token), text);
            self.skipped.push((file, 0..usize::MAX));
        } else if let Some(culprit) = operations::Culprit::of(job.demands, message) {
            if self.skipped.is_empty() {
                self.errors.extend(self.blamed.judge(job, &self.errors, culprit, message));
            }
            return;
        } else if let Some(explained) = options::explain(job, message) {
            error = explained;
        } else if error.place == Place::Call {
            // A toolkit header may be one that only nvcc can compile.
            error = self.advise(job, error);
        }
        let is_new = !self.errors.iter().any(|it| it.place == error.place);
        if first
            || (is_new
                && error.place != Place::Call
                && self.skipped.is_empty()
                && self.poisoned.is_empty())
        {
            // Each instance would repeat a mistake in a set or a list.
            if matches!(error.place, Place::Setting(Setting::Member(_) | Setting::Value(_))) {
                self.poisoned.insert(message.undefined_name().unwrap_or_default().to_owned());
            }
            self.errors.push(error);
        }
    }

    /// The compiler's own words, for a statement that no rule explains.
    fn unexplained(&mut self, failed: &FailedStatement<'_>) -> Finding {
        let (file, (position, message)) = (failed.file(), failed.errors[0]);
        let mut finding = Finding::new(locate::as_diagnostic(failed.job, message, Some(position)));
        if failed.errors.iter().any(|(_, it)| it.is(Kind::Syntax)) {
            if let Some((token, text)) = rules::unbalanced(file) {
                return Finding::fatal(failed.error(token, text));
            }
            // The compiler skips ahead, so what the statement declares is lost. Outside a function
            // it skips the whole declaration, and perhaps the next.
            let is_head = failed.tokens.start == failed.declaration.start;
            let lost = if is_head {
                failed.declaration.start..file.statement(failed.declaration.end).end
            } else {
                failed.nearby()
            };
            let declares = |&at: &usize| {
                let before = at.wrapping_sub(1);
                (file.is_word(before) || file.spelling(before) == "*")
                    && matches!(file.spelling(at + 1), "=" | "[" | "(" | ";" | "," | "{")
            };
            self.poisoned
                .extend(lost.clone().filter(declares).map(|at| file.spelling(at).to_owned()));
            self.skipped.push((position.file, lost));
        }
        // Only nvcc has the whole standard library.
        finding.may_need_nvcc = message.is(Kind::MissingFromStd);
        finding
    }
}
