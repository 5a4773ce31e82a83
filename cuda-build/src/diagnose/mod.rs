//! Turns a failed compile into one error for each mistake.
//!
//! A compiler reports a mistake many times over, and often not where it is. So its errors are taken
//! a statement at a time, and rules look for the cause among that statement's tokens. A rule that
//! knows the fix applies it, and the source is compiled again: whatever is still wrong then is a
//! separate mistake. Where no fix is known, errors that likely follow from the first are dropped.

mod architecture;
mod assembler;
mod code;
mod internal;
mod locate;
pub(crate) mod log;
mod mangling;
mod names;

use std::collections::HashSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use crate::arch::Arch;
use crate::compiler::program::{Edit, Repairs};
use crate::compiler::{Goal, Job, Output};
use crate::diagnostic::{Diagnostic, Place, deduplicate};
use crate::source::{File, Unit};
pub(crate) use assembler::impossible_bounds;
pub(crate) use internal::in_users_terms;
use locate::Spot;
use log::Message;
use names::missing_header;

/// The most errors that are reported, each of which may cost a compile.
const MAX_ERRORS: usize = 20;
/// After this, the errors that are known are reported, and no further one is looked for.
const MAX_TIME: Duration = Duration::from_secs(30);

/// In order of precedence.
const RULES: [fn(&Scene<'_>) -> Option<Finding>; 11] = [
    mangling::lookalike,
    names::not_ascii,
    mangling::entity,
    names::header,
    mangling::unterminated,
    mangling::qualifier,
    code::semicolon_after_type,
    names::unknown,
    code::semicolon,
    code::unmarked,
    code::write_to_const,
];

/// The outcome of looking into a failed compile.
#[derive(Default)]
pub(crate) struct Diagnosis {
    /// Never empty, unless a header is `missing`.
    pub(crate) errors: Vec<Diagnostic>,
    /// A header that the compiler lacked and the unit can supply. The rest then means nothing.
    pub(crate) missing: Option<String>,
    /// Whether the source may be right for nvcc.
    pub(crate) nvcc_may_help: bool,
    /// Whether NVRTC stopped at a function that has no `__device__` and that nvcc would accept: a
    /// `constexpr` one, or a declaration in a toolkit header.
    pub(crate) harmless_unmarked: bool,
}

impl<T: Into<Vec<Diagnostic>>> From<T> for Diagnosis {
    fn from(errors: T) -> Diagnosis {
        Diagnosis { errors: errors.into(), ..Diagnosis::default() }
    }
}

/// One mistake, and how to go on from it.
struct Finding {
    error: Diagnostic,
    edits: Vec<Edit>,
    prelude: String,
    /// Whether the repair may be wrong, so that further errors in its statement mean nothing.
    is_guess: bool,
    /// Names whose uses will cause errors that mean nothing.
    taints: Vec<String>,
    ends_diagnosis: bool,
    nvcc_may_help: bool,
    only_constexpr: bool,
}

impl Finding {
    fn new(error: Diagnostic) -> Finding {
        let (edits, prelude, taints) = Default::default();
        Finding {
            error,
            edits,
            prelude,
            taints,
            is_guess: false,
            ends_diagnosis: false,
            nvcc_may_help: false,
            only_constexpr: false,
        }
    }
}

/// A statement with errors, as the rules see it.
struct Scene<'a> {
    job: Job<'a>,
    /// Of the first error.
    spot: Spot,
    statement: Range<usize>,
    /// The function or other declaration around it.
    declaration: Range<usize>,
    errors: Vec<(Spot, &'a Message)>,
}

impl<'a> Scene<'a> {
    fn unit(&self) -> &'a Unit {
        self.job.unit
    }

    fn file(&self) -> &'a File {
        &self.unit().files[self.spot.file]
    }

    /// The statement's tokens, and the rest of the error's line, since a mangled `;` may end it early.
    fn nearby(&self) -> Range<usize> {
        let tokens = self.file().tokens();
        let line_start =
            (0..=self.spot.token).rev().find(|&at| tokens.get(at).is_some_and(|it| it.starts_line));
        let line_end = (self.spot.token + 1..tokens.len()).find(|&at| tokens[at].starts_line);
        self.statement.start.min(line_start.unwrap_or(0))
            ..self.statement.end.max(line_end.unwrap_or(tokens.len()))
    }

    fn error(&self, token: usize, message: String) -> Diagnostic {
        Diagnostic::new(self.unit().place(self.spot.file, token), message)
    }

    fn replace(&self, token: usize, text: &str) -> Edit {
        Edit {
            file: self.spot.file,
            range: self.file().tokens()[token].range.clone(),
            text: text.to_owned(),
        }
    }

    fn is_repaired(&self, token: usize) -> bool {
        let start = self.file().tokens()[token].range.start;
        self.job
            .repairs
            .edits
            .iter()
            .any(|edit| edit.file == self.spot.file && edit.range.contains(&start))
    }
}

/// The warnings of a compile that succeeded, leaving out those about the toolkit's own headers.
pub(crate) fn warnings(job: Job<'_>, output: &Output) -> Vec<Diagnostic> {
    let explain = |message: &Message| {
        if message.from_assembler {
            return Some(assembler::explain(job.unit, job.arch, &output.ptx, message));
        }
        // The first comes of the `#line` directives, the second of a file that is its own header.
        let noise =
            ["PCH creation", "#pragma once in main"].iter().any(|it| message.text.contains(it));
        let file = &job.unit.files[job.unit.labelled(&message.file).filter(|_| !noise)?];
        let spot = locate::spot(job.unit, job.repairs, message);
        // nvcc cannot see that Rust launches a `static` kernel.
        let is_kernel =
            |spot: Spot| file.statement(spot.token).any(|at| file.spelling(at) == "__global__");
        let unused =
            message.text.starts_with("function") && message.text.ends_with("never referenced");
        (!(unused && spot.is_some_and(is_kernel)))
            .then(|| locate::plain(job.unit, 0, message, spot))
    };
    log::parse(&output.log).iter().filter_map(explain).collect()
}

/// The header that `errors` ask for, if `unit` can supply it.
pub(crate) fn suppliable<'a>(unit: &Unit, errors: &'a [Message]) -> Option<&'a str> {
    errors.iter().filter_map(missing_header).find(|header| unit.can_supply(header))
}

/// Finds the mistakes behind the failure of `job`, which gave `output`.
pub(crate) fn errors(job: Job<'_>, mut output: Output) -> Diagnosis {
    let (mut inquiry, start) = (Inquiry::default(), Instant::now());
    let job = Job { diagnosing: true, ..job };
    let mut arch = job.arch;
    let mut has_lines = job.line_info;
    while !output.success && inquiry.diagnosis.errors.len() < MAX_ERRORS {
        let repairs = inquiry.repairs.clone();
        let messages = log::errors(&output.log);
        if let Some(header) = suppliable(job.unit, &messages) {
            return Diagnosis { missing: Some(header.to_owned()), ..Diagnosis::default() };
        }
        let current =
            Job { arch, repairs: &repairs, line_info: true, goal: Goal::MachineCode, ..job };
        let next = if !messages.iter().any(|it| it.from_assembler) {
            inquiry.examine(current, &messages)
        } else if has_lines {
            let mut found: Vec<_> = messages
                .iter()
                .map(|it| assembler::explain(job.unit, arch, &output.ptx, it))
                .collect();
            found.dedup_by(|a, b| a.place == b.place && a.place != Place::Call);
            inquiry.diagnosis.errors.extend(found.into_iter().take(MAX_ERRORS));
            None
        } else {
            Some(arch)
        };
        let goes_on = start.elapsed() < MAX_TIME || inquiry.diagnosis.errors.is_empty();
        let Some(next) = next.filter(|_| goes_on) else { break };
        (arch, has_lines) = (next, true);
        match (Job { arch, repairs: &inquiry.repairs, ..current }).run() {
            Ok(next) => output = next,
            Err(_) => break,
        }
    }
    let mut diagnosis = inquiry.diagnosis;
    deduplicate(&mut diagnosis.errors);
    if diagnosis.errors.is_empty() {
        let error = Diagnostic::new(Place::Call, format!("{} failed", job.compiler.name()));
        diagnosis.errors.push(
            output.log.lines().filter(|it| !it.is_empty()).take(10).fold(error, Diagnostic::note),
        );
    }
    diagnosis
}

#[derive(Default)]
struct Inquiry {
    diagnosis: Diagnosis,
    repairs: Repairs,
    /// Tokens whose errors have been accounted for, by file.
    settled: Vec<(usize, Range<usize>)>,
    /// Declarations in which the compiler lost its way.
    derailed: Vec<(usize, Range<usize>)>,
    tainted: HashSet<String>,
}

fn is_syntax_error(message: &Message) -> bool {
    [
        "expected a",
        "parsing restarts",
        "this declaration has no",
        "unrecognized token",
        "missing closing",
    ]
    .iter()
    .any(|it| message.text.starts_with(it))
}

impl Inquiry {
    /// Goes through `messages`. Returns the architecture at which to compile again, if that is of use.
    fn examine(&mut self, job: Job<'_>, messages: &[Message]) -> Option<Arch> {
        let unit = job.unit;
        let spots: Vec<Option<Spot>> =
            messages.iter().map(|it| locate::spot(unit, job.repairs, it)).collect();
        let mut trials = architecture::Trials::default();
        for (index, message) in messages.iter().enumerate() {
            if self.diagnosis.errors.len() >= MAX_ERRORS {
                break;
            }
            let Some(spot) = spots[index] else {
                self.unplaced(job, message);
                continue;
            };
            let file = &unit.files[spot.file];
            let statement = file.statement(spot.token.min(file.tokens().len().saturating_sub(1)));
            if self.is_noise(file, spot, &statement, message) {
                continue;
            }
            let located = spots
                .iter()
                .zip(messages)
                .skip(index)
                .filter_map(|(spot, it)| Some(((*spot)?, it)));
            let errors = located.filter(|(it, _)| {
                *it == spot || it.file == spot.file && statement.contains(&it.token)
            });
            let errors = errors
                .filter(|(it, message)| !self.is_noise(file, *it, &statement, message))
                .collect();
            let scene =
                Scene { job, spot, declaration: file.declaration(spot.token), statement, errors };
            if let Some((error, arch)) = architecture::newer_arch(&scene, &mut trials) {
                self.diagnosis.errors.push(error);
                return Some(arch);
            }
            let finding = RULES
                .iter()
                .find_map(|rule| rule(&scene))
                .unwrap_or_else(|| self.unexplained(&scene));
            let repaired = !finding.edits.is_empty() || !finding.prelude.is_empty();
            let fresh = !self.diagnosis.errors.contains(&finding.error);
            // An undefined name settles only itself: another in the statement is another mistake.
            let only_names = !finding.taints.is_empty()
                && !scene.errors.iter().any(|(_, it)| is_syntax_error(it));
            if finding.is_guess || !fresh || !(repaired || only_names) {
                self.settled.push((
                    spot.file,
                    scene.statement.start..scene.statement.end.max(spot.token + 1),
                ));
            }
            self.diagnosis.nvcc_may_help |=
                finding.nvcc_may_help && self.diagnosis.errors.is_empty();
            self.diagnosis.harmless_unmarked |= finding.only_constexpr;
            self.diagnosis.errors.push(finding.error);
            self.tainted.extend(finding.taints);
            if finding.ends_diagnosis || finding.only_constexpr {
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

    fn is_noise(
        &self,
        file: &File,
        spot: Spot,
        statement: &Range<usize>,
        message: &Message,
    ) -> bool {
        let within = |ranges: &[(usize, Range<usize>)]| {
            ranges.iter().any(|(it, range)| *it == spot.file && range.contains(&spot.token))
        };
        if within(&self.settled) || within(&self.derailed) {
            return true;
        }
        match names::undefined_name(message) {
            Some(name) => self.tainted.contains(name),
            None => {
                !is_syntax_error(message)
                    && statement.clone().any(|at| self.tainted.contains(file.spelling(at)))
            }
        }
    }

    /// A message about an option, a toolkit header, or the text after the source.
    fn unplaced(&mut self, job: Job<'_>, message: &Message) {
        let unit = job.unit;
        let first = self.diagnosis.errors.is_empty();
        let open = || {
            (0..unit.files.len())
                .find_map(|file| Some((file, code::unbalanced(&unit.files[file])?)))
        };
        let flag = job.flags.passed.iter().find(|(word, _)| {
            let name = word.split('=').next().unwrap_or(word);
            message.file.is_empty()
                && message.text.split([' ', '\'', '"', '=', '(', ')']).any(|it| it == name)
        });
        let mut error = locate::plain(unit, job.instances.len(), message, None);
        if let Some(name) = missing_header(message) {
            let finding = names::explain_header(job, name, Place::Call);
            self.diagnosis.nvcc_may_help |= finding.nvcc_may_help;
            error = finding.error;
        } else if let Some((word, setting)) = flag {
            self.diagnosis.nvcc_may_help = true;
            error = Diagnostic::new(
                *setting,
                format!("{} does not accept `{word}`", job.compiler.name()),
            )
            .note(error.message);
        } else if let Some((file, (token, text))) = open().filter(|_| first) {
            error = Diagnostic::new(unit.place(file, token), text);
            self.derailed.push((file, 0..usize::MAX));
        } else if error.place == Place::Call {
            // A toolkit header may be one that only nvcc can compile.
            self.diagnosis.nvcc_may_help |= first;
            self.diagnosis.harmless_unmarked |= message.text.contains("not allowed in JIT mode");
        }
        let is_new = !self.diagnosis.errors.iter().any(|it| it.place == error.place);
        if first
            || (is_new
                && error.place != Place::Call
                && self.derailed.is_empty()
                && self.tainted.is_empty())
        {
            self.diagnosis.errors.push(error);
        }
    }

    /// The compiler's own words, for a statement that no rule explains.
    fn unexplained(&mut self, scene: &Scene<'_>) -> Finding {
        let (file, (spot, message)) = (scene.file(), scene.errors[0]);
        let mut finding = Finding::new(locate::plain(scene.unit(), 0, message, Some(spot)));
        if scene.errors.iter().any(|(_, it)| is_syntax_error(it)) {
            if let Some((token, text)) = code::unbalanced(file) {
                return Finding { ends_diagnosis: true, ..Finding::new(scene.error(token, text)) };
            }
            // The compiler skips ahead, so what the statement declares is lost. Outside a function
            // it skips the whole declaration, and perhaps the next.
            let is_head = scene.statement.start == scene.declaration.start;
            let lost = if is_head {
                scene.declaration.start..file.statement(scene.declaration.end).end
            } else {
                scene.nearby()
            };
            let declares = |&at: &usize| {
                let before = at.wrapping_sub(1);
                (file.is_word(before) || file.spelling(before) == "*")
                    && matches!(file.spelling(at + 1), "=" | "[" | "(" | ";" | "," | "{")
            };
            self.tainted
                .extend(lost.clone().filter(declares).map(|at| file.spelling(at).to_owned()));
            self.derailed.push((spot.file, lost));
        }
        // Only nvcc has the host's whole library, and `<<<...>>>`.
        finding.nvcc_may_help =
            message.text.starts_with("namespace \"std\"") || scene.unit().mentions("<<<");
        finding
    }
}
