//! Finds the Rust token at which to show a diagnostic. A span cannot point into a string literal or
//! another file, so for those the message carries an excerpt of the source.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use proc_macro2::{Literal, Span};

use super::model::Call;
use super::report::Report;
use crate::diagnostic::{Diagnostic, Place};
use crate::source::{Origin, Unit};

impl Call {
    /// How rustc should show `diagnostic`.
    pub fn report(&self, unit: &Unit, diagnostic: &Diagnostic) -> Report {
        let mut text = diagnostic.text();
        if let Place::Text { file, range } = &diagnostic.place
            && let Some(file) = unit.files.get(*file)
        {
            let shown = match (&file.origin, &self.literal) {
                (Origin::Inline, None) => None,
                (Origin::Inline, Some(literal)) => {
                    Some(literal_excerpt(&file.name, literal, range))
                }
                _ => Some(excerpt(&file.name, &file.text, 1, range.clone())),
            };
            text.extend(shown.map(|shown| format!("\n{shown}")));
        }
        Report::new(self.span_of(unit, &diagnostic.place), text)
    }

    /// The span of the token nearest to `place`. For a place in a file, that is the option or the
    /// `#include` in the call through which the file was reached.
    pub fn span_of(&self, unit: &Unit, place: &Place) -> Span {
        let found = match place {
            Place::Call => None,
            Place::Setting(wanted) => {
                self.settings.iter().find(|(setting, _)| setting == wanted).map(|(_, span)| *span)
            }
            Place::Text { file, range } => match unit.files.get(*file).map(|file| &file.origin) {
                Some(Origin::Inline) => self.literal.as_ref().map(Literal::span).or_else(|| {
                    let at = self.tokens.partition_point(|(token, _)| token.end <= range.start);
                    self.tokens.get(at).or(self.tokens.last()).map(|(_, span)| *span)
                }),
                Some(Origin::Named(place)) => Some(self.span_of(unit, place)),
                None => None,
            },
        };
        found.unwrap_or_else(|| self.span())
    }
}

fn excerpt(name: &str, text: &str, first_line: usize, range: Range<usize>) -> String {
    let range = if text.get(range.clone()).is_some() { range } else { text.len()..text.len() };
    let start = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
    let end = text[range.start..].find('\n').map_or(text.len(), |at| range.start + at);
    let snippet = Snippet::source(&text[start..end])
        .path(name)
        .line_start(first_line + text[..start].matches('\n').count())
        .annotation(AnnotationKind::Primary.span(range.start - start..range.end.min(end) - start));
    Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)])
}

/// An excerpt of a string literal as it is written, which marks the bytes `range` of its unescaped
/// value.
fn literal_excerpt(name: &str, literal: &Literal, range: &Range<usize>) -> String {
    let start = literal.span().start();
    let written = literal.to_string();
    let offset = |at| start.column + written_offset(&written, at);
    let text = " ".repeat(start.column) + &written;
    excerpt(name, &text, start.line.max(1), offset(range.start)..offset(range.end))
}

/// Converts an `offset` in a string's unescaped value to an offset in the literal as `written`.
fn written_offset(written: &str, offset: usize) -> usize {
    let mut at = written.find('"').map_or(0, |quote| quote + 1);
    if written.starts_with('r') {
        return at + offset;
    }
    let mut produced = 0;
    loop {
        let rest = &written[at..];
        if let Some(next_line) = rest.strip_prefix("\\\n") {
            at = written.len() - next_line.trim_ascii_start().len();
            continue;
        }
        let Some(next) = rest.chars().next().filter(|_| produced < offset) else { return at };
        let (read, made) = if let Some(digits) = rest.strip_prefix("\\u{") {
            let digits = digits.split('}').next().unwrap_or_default();
            let value =
                u32::from_str_radix(&digits.replace('_', ""), 16).ok().and_then(char::from_u32);
            (digits.len() + 4, value.map_or(1, char::len_utf8))
        } else if rest.starts_with("\\x") {
            (4, 1)
        } else if next == '\\' {
            (2, 1)
        } else {
            (next.len_utf8(), next.len_utf8())
        };
        at += read;
        produced += made;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_in_a_value_lead_to_the_literal() {
        for written in [r##"r#"a\n"é here"#"##, r#""a\n\"\u{e9}\x41 here""#, "\"a \\\n   here\""] {
            let value = syn::parse_str::<syn::LitStr>(written).unwrap().value();
            let at = written_offset(written, value.find("here").unwrap());
            assert!(written[at..].starts_with("here"), "{written}");
        }
    }

    #[test]
    fn an_excerpt_counts_characters() {
        let text = "first\n/* é倍 */ oops();\nlast";
        let at = text.find("oops").unwrap();
        assert!(excerpt("a.cu", text, 1, at..at + 4).contains("a.cu:2:10"));
    }
}
