//! Splits an option's tokens into entries, and reads the names in them.

use cuda_build::__private::{flatten, is_punct, one_line, path};
use proc_macro2::{Span, TokenStream, TokenTree};

/// The comma-separated entries of an option.
pub(super) fn entries(list: &TokenStream) -> Vec<Vec<TokenTree>> {
    cuda_build::__private::entries(&flatten(list.clone())).into_iter().map(<[_]>::to_vec).collect()
}

/// `tokens` as a person would write them.
pub(super) fn text(tokens: &[TokenTree]) -> String {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut text = String::new();
    for piece in one_line(tokens).split_whitespace() {
        if text.ends_with([',', ';']) || (text.ends_with(is_word) && piece.starts_with(is_word)) {
            text.push(' ');
        }
        text.push_str(piece);
    }
    text
}

/// The span of the last name in a path, before any generic arguments. `tokens` is not empty.
pub(super) fn span_of_name(tokens: &[TokenTree]) -> Span {
    let path = tokens.iter().take_while(|it| !is_punct(it, '<'));
    path.filter(|it| matches!(it, TokenTree::Ident(_))).last().unwrap_or(&tokens[0]).span()
}

/// A CUDA type, as an option names it.
pub(super) struct Name {
    pub(super) text: String,
    pub(super) span: Span,
}

impl Name {
    /// `None` unless `tokens` are a path, perhaps with template arguments.
    pub(super) fn parse(tokens: &[TokenTree]) -> Option<Name> {
        let tokens = &tokens[tokens.iter().take_while(|it| is_punct(it, ':')).count()..];
        path(tokens.split(|it| is_punct(it, '<')).next()?)?;
        Some(Name { text: text(tokens).replace("r#", ""), span: span_of_name(tokens) })
    }

    /// Its last word, without namespaces and template arguments.
    pub(super) fn last_word(&self) -> &str {
        let path = self.text.split('<').next().unwrap_or_default();
        path.rsplit("::").next().unwrap_or_default()
    }
}
