//! A parsed call: what to compile, and the spans that its parts came from.

use std::ops::Range;
use std::path::PathBuf;

use proc_macro2::{Span, TokenStream};

use super::report::Report;
use crate::diagnostic::Setting;
use crate::request::Request;

/// One parsed call.
#[derive(Default)]
pub struct Call {
    /// What to compile.
    pub request: Request,
    /// Whether `allow(warnings)` is given.
    pub allow_warnings: bool,
    /// The contents of each `requires` option.
    pub requires: Vec<TokenStream>,
    /// Each `trust` option: the span of its `unsafe`, and its contents.
    pub trusts: Vec<(Span, TokenStream)>,
    /// The contents of each `use` option.
    pub uses: Vec<TokenStream>,
    /// The contents of each `derive` option.
    pub derives: Vec<TokenStream>,
    /// Mistakes in the options or the tokens. With any, the request is incomplete.
    pub errors: Vec<Report>,
    pub(super) first_token: Option<Span>,
    /// The span of each option's value.
    pub(super) settings: Vec<(Setting, Span)>,
    /// Whether one of the errors is in `types`, `generic` or an operation.
    pub(crate) has_broken_generics: bool,
    /// Each `name` of a `name = ...` in an option with a mistake, which may have been meant for a launcher.
    pub(crate) unread_names: Vec<String>,
    /// Each set that a generic's argument names, and the span of that name.
    pub(super) set_uses: Vec<(String, Span)>,
    /// For a source in bare tokens, the byte range of each token in the inline text, and its span.
    pub(super) tokens: Vec<(Range<usize>, Span)>,
    /// For a source in a string, the string literal.
    pub(super) literal: Option<proc_macro2::Literal>,
}

impl Call {
    /// The Rust file that holds the call.
    pub(crate) fn rust_file(&self) -> Option<PathBuf> {
        local_file(self.span())
    }

    /// False if `#![no_implicit_prelude]` may apply to the call. A macro cannot ask rustc, so this
    /// searches the text of the crate's root and of the modules around the call.
    pub fn has_prelude(&self) -> bool {
        let own = self.rust_file();
        let folders = own
            .iter()
            .flat_map(|it| it.ancestors().skip(1))
            .take_while(|it| !it.join("Cargo.toml").exists());
        let outer = folders.flat_map(|it| [it.join("mod.rs"), it.with_extension("rs")]);
        let root = std::env::args_os()
            .map(PathBuf::from)
            .filter(|it| it.extension().is_some_and(|it| it == "rs"));
        let mut texts = own
            .iter()
            .cloned()
            .chain(outer)
            .chain(root)
            .filter_map(|it| std::fs::read_to_string(it).ok());
        !texts.any(|text| text.contains("no_implicit_prelude"))
    }

    /// The span for a message about the whole call: the first `file` option, or else the first
    /// token.
    pub fn span(&self) -> Span {
        let file = self.settings.iter().find(|(setting, _)| *setting == Setting::File(0));
        file.map(|(_, span)| *span).or(self.first_token).unwrap_or_else(Span::call_site)
    }
}

pub(super) fn local_file(span: Span) -> Option<PathBuf> {
    std::path::absolute(span.local_file()?).ok()
}
