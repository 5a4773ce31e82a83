//! Small operations on Rust tokens, for the parsers of the call and of its options.

use proc_macro2::{Delimiter, TokenTree};

/// Whether `token` is the punctuation `wanted`.
pub fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}

/// Replaces each invisible group, which `macro_rules!` puts around a substituted fragment, with its
/// contents.
pub fn flatten(tokens: impl IntoIterator<Item = TokenTree>) -> Vec<TokenTree> {
    let open = |token| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => flatten(group.stream()),
        other => vec![other],
    };
    tokens.into_iter().flat_map(open).collect()
}

pub(super) fn string_value(token: &TokenTree) -> Option<String> {
    syn::parse2::<syn::LitStr>(token.clone().into()).ok().map(|literal| literal.value())
}

/// Rust's lexer turns `/// text` into `#[doc = "text"]`, which is not C++.
pub(super) fn without_doc_comments(tokens: impl IntoIterator<Item = TokenTree>) -> Vec<TokenTree> {
    let mut kept: Vec<TokenTree> = Vec::new();
    for token in tokens {
        let marks = match &kept[..] {
            [.., hash] if is_punct(hash, '#') => 1,
            [.., hash, bang] if is_punct(hash, '#') && is_punct(bang, '!') => 2,
            _ => 0,
        };
        let is_doc = |group: &proc_macro2::Group| {
            group.delimiter() == Delimiter::Bracket
                && matches!(flatten(group.stream()).first(), Some(TokenTree::Ident(it)) if it == "doc")
        };
        match &token {
            TokenTree::Group(group) if marks > 0 && is_doc(group) => {
                kept.truncate(kept.len() - marks)
            }
            _ => kept.push(token),
        }
    }
    kept
}
