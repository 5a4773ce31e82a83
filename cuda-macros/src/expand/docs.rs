//! Builds the rustdoc of generated items. Text from the user's source is escaped, so that no part
//! of it can become a doctest, a link or HTML.

use proc_macro2::TokenStream;
use quote::quote;

#[derive(Default)]
pub(super) struct Docs(String);

impl Docs {
    /// Starts with an item's `comment`, or with `summary` if it has none.
    pub(super) fn new(comment: &str, summary: &str) -> Docs {
        if comment.is_empty() {
            Docs::default().markdown(summary)
        } else {
            Docs::default().text(comment)
        }
    }

    /// Appends a paragraph without escaping it, so it must not hold raw text from the user.
    pub(super) fn markdown(mut self, paragraph: &str) -> Docs {
        self.0.extend([if self.0.is_empty() { "" } else { "\n\n" }, paragraph]);
        self
    }

    /// Appends `text` with all Markdown escaped.
    pub(super) fn text(self, text: &str) -> Docs {
        let mut escaped = String::new();
        // An indented line would be a code block, and so a test.
        for line in printable(text).lines().map(str::trim) {
            for c in line.chars() {
                escaped.extend(c.is_ascii_punctuation().then_some('\\'));
                escaped.push(c);
            }
            escaped.push('\n');
        }
        self.markdown(escaped.trim_end())
    }

    pub(super) fn code(self, code: &str) -> Docs {
        self.markdown(&format!("```text\n{}\n```", printable(code).replace('`', "'")))
    }

    pub(super) fn attribute(&self) -> TokenStream {
        let text = &self.0;
        quote!(#[doc = #text])
    }
}

/// `code` as a span within a paragraph.
pub(super) fn inline(code: &str) -> String {
    format!("`{}`", printable(code).replace(['`', '\n'], " "))
}

/// Replaces control characters with spaces, and also the bidirectional overrides, which rustc
/// rejects in a doc comment.
fn printable(text: &str) -> String {
    let hidden = |c: char| {
        (c.is_control() && c != '\n')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if text.is_ascii() && !text.contains(['\t', '\r', '\u{c}']) {
        text.to_owned()
    } else {
        text.replace(hidden, " ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_cannot_open_a_code_block_or_a_link() {
        let docs =
            Docs::new("a[i] <b>\n\n    indented\n\t```\n~~~", "unused").code("```\npanic!()");
        assert_eq!(
            docs.0,
            "a\\[i\\] \\<b\\>\n\nindented\n\\`\\`\\`\n\\~\\~\\~\n\n```text\n'''\npanic!()\n```"
        );
    }
}
