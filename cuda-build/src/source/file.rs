//! One source file or header, with its tokens and its line numbers.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::OnceLock;

use super::lexer::{Kind, Token, lex};
use crate::diagnostic::Place;

/// A source file, a header, or the source in the call.
#[derive(Debug)]
pub struct File {
    /// The name in messages: the path relative to the workspace's root.
    pub name: String,
    /// Its decoded contents.
    pub text: String,
    /// The path on disk. For an inline source, the path of the Rust file.
    pub path: Option<PathBuf>,
    /// How the file got into the unit.
    pub origin: Origin,
    /// The name in the compiler's messages and debug information: plain ASCII, unique within the
    /// unit, and never an absolute path.
    pub(crate) label: String,
    pub(crate) first_line: usize,
    /// For each `#include` of another file of the unit, the operand's byte range and that file's
    /// index.
    pub(crate) includes: Vec<(Range<usize>, usize)>,
    tokens: Vec<Token>,
    lines: OnceLock<Lines>,
}

/// The lines of a file, without its `#line` directives, and the numbers that the compiler gives them.
#[derive(Debug, Default)]
struct Lines {
    in_order: Vec<(Range<usize>, usize)>,
    by_number: HashMap<usize, Vec<Range<usize>>>,
}

/// How a file got into a unit.
#[derive(Debug)]
pub enum Origin {
    /// The source is written inside the macro call.
    Inline,
    /// The file is on disk, and the option or the `#include` at this place names it.
    Named(Place),
}

impl File {
    pub(crate) fn new(name: String, text: String, origin: Origin) -> File {
        File {
            label: String::new(),
            tokens: lex(&text),
            name,
            text,
            path: None,
            origin,
            first_line: 1,
            includes: Vec::new(),
            lines: OnceLock::new(),
        }
    }

    pub(crate) fn tokens(&self) -> &[Token] {
        &self.tokens
    }

    /// The text of a token, or `""` if `index` is out of range.
    pub(crate) fn spelling(&self, index: usize) -> &str {
        self.tokens().get(index).map_or("", |token| &self.text[token.range.clone()])
    }

    /// The spelling of each token.
    pub(crate) fn spellings(&self) -> impl Iterator<Item = &str> {
        (0..self.tokens().len()).map(|at| self.spelling(at))
    }

    pub(crate) fn is_word(&self, index: usize) -> bool {
        self.tokens().get(index).is_some_and(|token| token.kind == Kind::Word)
    }

    /// The indices of the tokens that are spelt `text`.
    pub(crate) fn occurrences<'a>(&'a self, text: &'a str) -> impl Iterator<Item = usize> + 'a {
        (0..self.tokens().len()).filter(move |&index| self.spelling(index) == text)
    }

    /// The indices of the tokens that overlap `range`.
    pub(crate) fn tokens_in(&self, range: Range<usize>) -> Range<usize> {
        let start = self.tokens().partition_point(|token| token.range.end <= range.start);
        start..self.tokens().partition_point(|token| token.range.start < range.end).max(start)
    }

    /// The index of the bracket that matches the first of `tokens`, which may run backwards.
    pub(crate) fn matching_bracket(
        &self,
        mut tokens: impl Iterator<Item = usize>,
        [open, close]: [&str; 2],
    ) -> Option<usize> {
        let mut depth = 0;
        tokens.find(|&at| {
            depth += i32::from(self.spelling(at) == open) - i32::from(self.spelling(at) == close);
            depth == 0
        })
    }

    fn lines(&self) -> &Lines {
        self.lines.get_or_init(|| {
            let mut lines = Lines::default();
            let (mut start, mut number) = (0, self.first_line);
            for line in self.text.split('\n') {
                match line.strip_prefix("#line ").and_then(|digits| digits.parse::<u32>().ok()) {
                    Some(next) => number = next as usize,
                    None => {
                        let range = start..start + line.len();
                        lines.in_order.push((range.clone(), number));
                        lines.by_number.entry(number).or_default().push(range);
                        number += 1;
                    }
                }
                start += line.len() + 1;
            }
            lines
        })
    }

    /// The lines that the compiler calls `number`. After a `#line` directive there may be several.
    pub(crate) fn lines_numbered(&self, number: usize) -> &[Range<usize>] {
        self.lines().by_number.get(&number).map_or(&[], Vec::as_slice)
    }

    /// The number that the compiler gives to the line around `offset`.
    pub(crate) fn line_number(&self, offset: usize) -> Option<usize> {
        let lines = &self.lines().in_order;
        let (line, number) = lines.get(lines.partition_point(|(line, _)| line.end < offset))?;
        (line.start <= offset).then_some(*number)
    }

    /// The tokens of the statement or directive that contains the token `index`, up to and
    /// including its `;` or brace.
    pub(crate) fn statement(&self, index: usize) -> Range<usize> {
        let tokens = self.tokens();
        let ends_after = |at: usize| match (tokens.get(at), tokens.get(at + 1)) {
            (Some(token), Some(next)) if token.in_directive => next.starts_line,
            (Some(_), Some(next)) => {
                next.in_directive || matches!(self.spelling(at), ";" | "{" | "}")
            }
            _ => true,
        };
        let start = (0..index).rev().find(|&at| ends_after(at)).map_or(0, |at| at + 1);
        let end =
            (index..tokens.len()).find(|&at| ends_after(at)).map_or(tokens.len(), |at| at + 1);
        start..end
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_has_its_number_up_to_its_end_and_a_directive_has_none() {
        let file = File::new(String::new(), "a\n\n#line 7\nb".into(), Origin::Inline);
        let numbers = [0, 1, 2, 3, 10, 11, 12, 13].map(|offset| file.line_number(offset));
        assert_eq!(numbers, [Some(1), Some(1), Some(2), None, None, Some(7), Some(7), None]);
    }
}
