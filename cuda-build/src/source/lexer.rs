//! A minimal C++ lexer, for finding `#include` lines and the token that a compiler's message points
//! at. It expands no macros and parses nothing: the meaning of the code is left to the compiler.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// An identifier or a keyword.
    Word,
    Number,
    /// A string or a character literal.
    Quoted,
    /// A string or a character literal that is not closed on its line.
    Unterminated,
    /// One character of ASCII punctuation.
    Punct,
    /// One character outside ASCII that is not a letter.
    NonAscii,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Token {
    pub(crate) kind: Kind,
    pub(crate) range: Range<usize>,
    pub(crate) starts_line: bool,
    pub(crate) in_directive: bool,
}

pub(crate) fn lex(text: &str) -> Vec<Token> {
    let bytes = text.as_bytes();
    let mut tokens = Vec::new();
    let (mut at, mut starts_line, mut in_directive) = (0, true, false);
    while at < bytes.len() {
        let start = at;
        let next = bytes.get(at + 1).copied();
        at += 1;
        let kind = match (bytes[start], next) {
            (b'\n', _) => {
                (starts_line, in_directive) = (true, false);
                continue;
            }
            (b' ' | b'\t' | b'\r' | 0x0b | 0x0c, _) => continue,
            (b'\\', Some(b'\n')) => {
                at += 1;
                continue;
            }
            (b'/', Some(b'/')) => {
                while at < bytes.len() && (bytes[at] != b'\n' || bytes[at - 1] == b'\\') {
                    at += 1;
                }
                continue;
            }
            (b'/', Some(b'*')) => {
                at = text[start + 2..].find("*/").map_or(text.len(), |end| start + end + 4);
                continue;
            }
            (quote @ (b'"' | b'\''), _) => {
                while at < bytes.len() && bytes[at] != quote && bytes[at] != b'\n' {
                    at += if bytes[at] == b'\\' && at + 1 < bytes.len() { 2 } else { 1 };
                }
                let closed = bytes.get(at) == Some(&quote);
                at += usize::from(closed);
                if closed { Kind::Quoted } else { Kind::Unterminated }
            }
            (b'0'..=b'9', _) => {
                while at < bytes.len()
                    && (bytes[at].is_ascii_alphanumeric()
                        || matches!(bytes[at], b'.' | b'_' | b'\''))
                {
                    at += 1;
                }
                Kind::Number
            }
            (byte, _) => {
                at = word_end(text, start);
                if at == start {
                    at += text[start..].chars().next().map_or(1, char::len_utf8);
                    if byte.is_ascii() { Kind::Punct } else { Kind::NonAscii }
                } else if let Some(end) = raw_string_end(text, start..at) {
                    at = end;
                    Kind::Quoted
                } else {
                    Kind::Word
                }
            }
        };
        in_directive |= starts_line && bytes[start] == b'#';
        tokens.push(Token { kind, range: start..at, starts_line, in_directive });
        starts_line = false;
    }
    tokens
}

fn word_end(text: &str, mut at: usize) -> usize {
    let bytes = text.as_bytes();
    while at < bytes.len() {
        at += match bytes[at] {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' => 1,
            0..=0x7f => break,
            _ => match text[at..].chars().next() {
                Some(letter) if letter.is_alphabetic() => letter.len_utf8(),
                _ => break,
            },
        };
    }
    at
}

/// The end of `R"tag(...)tag"`, if `word` is the prefix of one.
fn raw_string_end(text: &str, word: Range<usize>) -> Option<usize> {
    if text.as_bytes().get(word.end) != Some(&b'"')
        || !matches!(&text[word.clone()], "R" | "LR" | "uR" | "UR" | "u8R")
    {
        return None;
    }
    let rest = &text[word.end + 1..];
    let tag = &rest[..rest.bytes().take(17).position(|byte| byte == b'(')?];
    let close = format!("){tag}\"");
    Some(rest.find(&close).map_or(text.len(), |at| word.end + 1 + at + close.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_and_comments_hide_what_is_in_them() {
        let text =
            "#define A \\\n 1'000 // b \\\n c\nR\"x(\")\")x\" '\\'' /* \" */ größe“ \"open\nz";
        let lexed = lex(text);
        let tokens: Vec<_> =
            lexed.iter().map(|it| (&text[it.range.clone()], it.kind, it.in_directive)).collect();
        let expected = [
            ("#", Kind::Punct, true),
            ("define", Kind::Word, true),
            ("A", Kind::Word, true),
            ("1'000", Kind::Number, true),
            ("R\"x(\")\")x\"", Kind::Quoted, false),
            ("'\\''", Kind::Quoted, false),
            ("größe", Kind::Word, false),
            ("“", Kind::NonAscii, false),
            ("\"open", Kind::Unterminated, false),
            ("z", Kind::Word, false),
        ];
        assert_eq!(tokens, expected);
    }

    #[test]
    fn any_text_splits_on_character_boundaries() {
        let pieces = ["\\", "\"", "'", "é", "“", "/", "*", "\n", "R", "(", "1", "#"];
        for mut number in 0..pieces.len().pow(4) {
            let mut text = String::new();
            for _ in 0..4 {
                text.push_str(pieces[number % pieces.len()]);
                number /= pieces.len();
            }
            let lexed = lex(&text);
            let mut ranges = lexed.into_iter().map(|it| it.range);
            assert!(ranges.all(|range| text.get(range).is_some()), "{text:?}");
        }
    }
}
