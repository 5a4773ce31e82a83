//! An error or a warning in the form that the macro passes to rustc.

use proc_macro2::Span;

/// Text for rustc to show at a span.
#[derive(Clone, Debug)]
pub struct Report {
    /// The token that the message is about.
    pub span: Span,
    /// The message, with its help and its excerpt.
    pub text: String,
}

impl Report {
    /// A report of `text` at `span`.
    pub fn new(span: Span, text: impl Into<String>) -> Report {
        Report { span, text: text.into() }
    }
}
