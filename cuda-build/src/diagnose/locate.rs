//! Finds the token that a compiler's message is about.
//!
//! Columns cannot be trusted: the compiler may show a line after preprocessing or after a repair.
//! So the text under the caret is looked up among the tokens of the line.

use super::options;
use crate::compiler::log::{self, Message};
use crate::compiler::program::Repairs;
use crate::compiler::{Job, operations};
use crate::diagnostic::{Diagnostic, Place};
use crate::source::lexer::{Kind, lex};
use crate::source::{File, Unit};

/// A token of a unit: the index of its file, and its index among that file's tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position {
    pub(super) file: usize,
    pub(super) token: usize,
}

/// The token of the user's source that `message` points at. For a message in a header of the
/// toolkit, that is the token which led there.
pub(super) fn position(unit: &Unit, repairs: &Repairs, message: &Message) -> Option<Position> {
    let own = unit.file_with_label(&message.file).map(|file| (file, message.line));
    let outer = || {
        message
            .backtrace
            .iter()
            .find_map(|(label, line)| Some((unit.file_with_label(label)?, *line)))
    };
    let (index, number) = own.or_else(outer)?;
    let file = &unit.files[index];
    let lines = file.lines_numbered(number);
    let shown = message.excerpt.as_ref().filter(|_| own.is_some());
    let repaired = |line: &std::ops::Range<usize>| {
        let mut edits: Vec<_> = repairs.edits.iter().filter(|it| it.file == index).collect();
        edits.retain(|edit| line.start <= edit.range.start && edit.range.end <= line.end);
        edits.sort_by_key(|edit| edit.range.start);
        edits
    };

    // If the excerpt is the source line with its repairs applied, the caret gives the exact token.
    for line in lines {
        let Some((excerpt, caret)) = shown else { break };
        let (mut text, mut copied, mut offset) = (String::new(), line.start, None);
        for edit in repaired(line) {
            text.push_str(file.text.get(copied..edit.range.start).unwrap_or_default());
            let before = text.len();
            text.push_str(&edit.text);
            if *caret < text.len() {
                offset.get_or_insert(edit.range.start - before.saturating_sub(*caret));
            }
            copied = edit.range.end;
        }
        let offset = offset.unwrap_or_else(|| copied + caret - text.len());
        text.push_str(&file.text[copied..line.end]);
        if text.trim_end() == excerpt.trim_end() {
            // A caret after the line's end is about its last token.
            let last = file.tokens_in(line.clone()).next_back().unwrap_or(usize::MAX);
            return Some(Position {
                file: index,
                token: file.tokens_in(offset..offset).start.min(last),
            });
        }
    }

    // Otherwise the best clue that the message has decides.
    let tokens: Vec<usize> = lines.iter().flat_map(|line| file.tokens_in(line.clone())).collect();
    let by_column = || {
        let offset =
            lines.first()?.start + message.column.filter(|_| own.is_some())?.saturating_sub(1);
        tokens.iter().copied().find(|&at| file.tokens()[at].range.end > offset)
    };
    let by_subject =
        || tokens.iter().copied().find(|&at| Some(file.spelling(at)) == message.subject());
    let by_caret =
        || shown.and_then(|(excerpt, caret)| under_caret(file, &tokens, excerpt, *caret));
    let after = || {
        Some(file.tokens_in(lines.first().map_or(file.text.len(), |it| it.start)..usize::MAX).start)
    };
    let token = by_caret()
        .or_else(by_column)
        .or_else(by_subject)
        .or(tokens.first().copied())
        .or_else(after)?;
    Some(Position { file: index, token })
}

/// Among `tokens`, the one that is spelt like the one under the caret, and whose neighbours agree
/// best with the excerpt's.
fn under_caret(file: &File, tokens: &[usize], excerpt: &str, caret: usize) -> Option<usize> {
    let shown = lex(excerpt);
    let at = shown.iter().position(|token| token.range.end > caret)?;
    let spelling =
        |index: usize| shown.get(index).map_or("", |token| &excerpt[token.range.clone()]);
    let agreement = |candidate: usize| {
        let same = |step: isize| {
            let text = spelling(at.wrapping_add_signed(step));
            !text.is_empty() && text == file.spelling(candidate.wrapping_add_signed(step))
        };
        (1..32).take_while(|&it| same(it)).count() + (1..32).take_while(|&it| same(-it)).count()
    };
    let candidates = tokens.iter().copied().filter(|&it| file.spelling(it) == spelling(at));
    let best = candidates.rev().max_by_key(|&it| agreement(it))?;
    // A lone `;` or `(` that agrees with nothing comes from inside a macro.
    (shown[at].kind != Kind::Punct || agreement(best) > 0 || shown.len() == 1).then_some(best)
}

/// The compiler's own words as a diagnostic. Its place is `position`, or else the entry of an option that
/// the message is about, or else the whole call.
pub(super) fn as_diagnostic(
    job: Job<'_>,
    message: &Message,
    position: Option<Position>,
) -> Diagnostic {
    let unit = job.unit;
    let entry = || options::entry(job.demands, message).map(|it| it.0.into());
    let place =
        position.map(|it| unit.place(it.file, it.token)).or_else(entry).unwrap_or(Place::Call);
    // The generated code checks an instance by assigning it to an `auto` variable.
    if matches!(place, Place::Setting(_)) && message.is(log::Kind::CannotDeduceAuto) {
        return Diagnostic::new(place, "this does not name one kernel")
            .help("give the template all its arguments, and each overload a name of its own");
    }
    let mut diagnostic = Diagnostic::new(place, restyle(&message.text));
    let short = |path: &str| path.rsplit_once("include/").map_or(path, |(_, tail)| tail).to_owned();
    if message.file.contains("include/") && unit.file_with_label(&message.file).is_none() {
        diagnostic =
            diagnostic.note(format!("in <{}>, line {}", short(&message.file), message.line));
    }
    let notes = message.notes.iter().filter(|it| !operations::is_mentioned_in(it));
    notes.take(4).fold(diagnostic, |diagnostic, note| diagnostic.note(restyle(note)))
}

/// A compiler's text in rustc's style: backticks for quotes, a lower-case start, and no `[-Wflag]`.
pub(super) fn restyle(text: &str) -> String {
    let text = text.split(" [-W").next().unwrap_or(text);
    let mut text = if text.matches('"').count().is_multiple_of(2) {
        text.replace('"', "`")
    } else {
        text.to_owned()
    };
    if text.as_bytes().get(1).is_some_and(|&next| next.is_ascii_lowercase() || next == b' ')
        && text.is_char_boundary(1)
    {
        text[..1].make_ascii_lowercase();
    }
    text
}
