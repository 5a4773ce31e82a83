//! Small operations on Rust tokens, for the parsers of the call and of its options.

use proc_macro2::{Delimiter, Spacing, TokenTree};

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

/// The text of `a::b::c`, if `tokens` are such a path.
pub fn path(tokens: &[TokenTree]) -> Option<String> {
    let part = |tokens: &[TokenTree]| match tokens {
        [TokenTree::Ident(name), rest @ ..] if rest.iter().all(|it| is_punct(it, ':')) => {
            Some(name.to_string().trim_start_matches("r#").to_owned())
        }
        _ => None,
    };
    let parts: Vec<String> = tokens.chunks(3).map(part).collect::<Option<_>>()?;
    (tokens.len() % 3 == 1).then(|| parts.join("::"))
}

/// Splits at commas, except those between the angle brackets of a template.
pub fn entries(tokens: &[TokenTree]) -> Vec<&[TokenTree]> {
    let count = |tokens: &[TokenTree], mark| tokens.iter().filter(|it| is_punct(it, mark)).count();
    let mut found = Vec::new();
    let mut start = 0;
    for at in (0..tokens.len()).filter(|&at| is_punct(&tokens[at], ',')) {
        let (before, after) = (&tokens[start..at], &tokens[at + 1..]);
        // In `A = 1 < 2, B = 3 > 2`, the next definition starts before anything closes the `<`.
        let closes = after.iter().take_while(|it| !is_punct(it, '=')).any(|it| is_punct(it, '>'));
        if count(before, '<') <= count(before, '>') || !closes {
            found.push(before);
            start = at + 1;
        }
    }
    found.push(&tokens[start..]);
    found.retain(|entry| !entry.is_empty());
    found
}

/// Splits `ns::label: rest` at its lone colon. In `label:::path`, that is the first. Without one, the label
/// is empty.
pub fn split_label(entry: &[TokenTree]) -> (&[TokenTree], &[TokenTree]) {
    let mut at = 0;
    while at < entry.len() {
        let is_joint = matches!(&entry[at], TokenTree::Punct(it) if it.spacing() == Spacing::Joint);
        let colons = entry[at..].iter().take_while(|it| is_punct(it, ':')).count();
        if colons % 2 == 1 || (colons > 0 && !is_joint) {
            return (&entry[..at], &entry[at + 1..]);
        }
        at += colons.max(1);
    }
    (&[], entry)
}
