//! One text of a unit, with its tokens and its line numbers.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::OnceLock;

use super::lexer::{Kind, Token, lex};
use crate::diagnostic::Place;

/// A source file, a header, or the source in the call.
#[derive(Debug)]
pub struct File {
    /// What messages call it: its path from the root of the workspace.
    pub name: String,
    /// Its decoded contents.
    pub text: String,
    /// Where it lies. For the source in the call, that is the Rust file.
    pub path: Option<PathBuf>,
    /// How it got into the unit.
    pub origin: Origin,
    /// What the compiler calls it: plain ASCII, unique, and never an absolute path.
    pub(crate) label: String,
    pub(crate) first_line: usize,
    /// The operands of its `#include` lines that name a file of the unit.
    pub(crate) includes: Vec<(Range<usize>, usize)>,
    tokens: Vec<Token>,
    lines: OnceLock<HashMap<usize, Vec<Range<usize>>>>,
}

/// How a file got into a unit.
#[derive(Debug)]
pub enum Origin {
    /// It stands in the call.
    Inline,
    /// An option or an `#include` at this place names it.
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

    /// The text of a token, or nothing past either end.
    pub(crate) fn spelling(&self, index: usize) -> &str {
        self.tokens().get(index).map_or("", |token| &self.text[token.range.clone()])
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

    /// The lines that the compiler calls `number`. After a `#line` directive there may be several.
    pub(crate) fn lines_numbered(&self, number: usize) -> &[Range<usize>] {
        let lines = self.lines.get_or_init(|| {
            let mut lines: HashMap<usize, Vec<Range<usize>>> = HashMap::new();
            let (mut start, mut number) = (0, self.first_line);
            for line in self.text.split('\n') {
                match line.strip_prefix("#line ").and_then(|digits| digits.parse::<u32>().ok()) {
                    Some(next) => number = next as usize,
                    None => {
                        lines.entry(number).or_default().push(start..start + line.len());
                        number += 1;
                    }
                }
                start += line.len() + 1;
            }
            lines
        });
        lines.get(&number).map_or(&[], Vec::as_slice)
    }

    /// The number that the compiler gives to the line around `offset`.
    pub(crate) fn line_number(&self, offset: usize) -> Option<usize> {
        self.lines_numbered(0);
        let holds = |line: &Range<usize>| (line.start..=line.end).contains(&offset);
        self.lines
            .get()?
            .iter()
            .find(|(_, lines)| lines.iter().any(holds))
            .map(|(number, _)| *number)
    }

    /// The tokens from the start of the statement around a token to its `;` or its brace.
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
