//! The tokens that format 1's identity is made of.
//!
//! `source/lexer.rs` does much the same for diagnostics, and may be improved at any time. This one may
//! not, even where it is wrong about C++: the names of published files follow from it.

use std::ops::Range;

/// A word, a number, a literal, or any other single character.
pub(super) struct Token {
    pub(super) range: Range<usize>,
    pub(super) starts_line: bool,
    pub(super) in_directive: bool,
}

pub(super) fn tokens(text: &str) -> Vec<Token> {
    let bytes = text.as_bytes();
    let mut tokens = Vec::new();
    let (mut at, mut starts_line, mut in_directive) = (0, true, false);
    while at < bytes.len() {
        if let Some(end) = blank_end(text, at) {
            if bytes[at] == b'\n' {
                (starts_line, in_directive) = (true, false);
            }
            at = end;
            continue;
        }
        let end = token_end(text, at);
        in_directive |= starts_line && bytes[at] == b'#';
        tokens.push(Token { range: at..end, starts_line, in_directive });
        (at, starts_line) = (end, false);
    }
    tokens
}

/// The end of the space, the line splice or the comment at `start`, if one stands there.
fn blank_end(text: &str, start: usize) -> Option<usize> {
    let bytes = text.as_bytes();
    match bytes[start..] {
        [b'\n' | b' ' | b'\t' | b'\r' | 0x0b | 0x0c, ..] => Some(start + 1),
        [b'\\', b'\n', ..] => Some(start + 2),
        [b'/', b'/', ..] => {
            let mut line_ends = text[start..].match_indices('\n').map(|(at, _)| start + at);
            Some(line_ends.find(|at| bytes[at - 1] != b'\\').unwrap_or(text.len()))
        }
        [b'/', b'*', ..] => {
            Some(text[start + 2..].find("*/").map_or(text.len(), |at| start + at + 4))
        }
        _ => None,
    }
}

fn token_end(text: &str, start: usize) -> usize {
    let rest = &text[start..];
    let length_while = |belongs: fn(char) -> bool| rest.find(|c| !belongs(c)).unwrap_or(rest.len());
    let is_letter = |c: char| c.is_alphabetic() || matches!(c, '_' | '$' | '0'..='9');
    start
        + match rest.chars().next() {
            Some('"' | '\'') => literal_length(rest.as_bytes()),
            Some('0'..='9') => length_while(|c| c.is_ascii_alphanumeric() || ".'_".contains(c)),
            Some(first) if !is_letter(first) => first.len_utf8(),
            _ => {
                let (word, after) = rest.split_at(length_while(is_letter));
                word.len() + raw_string_length(word, after).unwrap_or(0)
            }
        }
}

/// Up to and with the closing quote, or else up to the end of the line.
fn literal_length(bytes: &[u8]) -> usize {
    let mut at = 1;
    while at < bytes.len() && bytes[at] != bytes[0] && bytes[at] != b'\n' {
        at += if bytes[at] == b'\\' && at + 1 < bytes.len() { 2 } else { 1 };
    }
    at + usize::from(bytes.get(at) == bytes.first())
}

/// The length of `"tag(...)tag"` at the start of `after`, if `prefix` makes it a raw string.
fn raw_string_length(prefix: &str, after: &str) -> Option<usize> {
    let body =
        after.strip_prefix('"').filter(|_| ["R", "LR", "uR", "UR", "u8R"].contains(&prefix))?;
    let close = format!("){}\"", &body[..body.bytes().take(17).position(|byte| byte == b'(')?]);
    Some(1 + body.find(&close).map_or(body.len(), |at| at + close.len()))
}
