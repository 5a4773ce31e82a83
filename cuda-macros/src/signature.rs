//! Launchers' signatures as text, for `cargo cuda inspect`.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// The head of the launcher among a kernel's `items`, with each path cut to its last name.
pub(crate) fn of(items: &TokenStream) -> String {
    let is_body = |token: &TokenTree| matches!(token, TokenTree::Group(it) if it.delimiter() == Delimiter::Brace);
    let tokens = items.clone().into_iter();
    let head = tokens.skip_while(|token| !matches!(token, TokenTree::Ident(_))).skip(1);
    let mut text = String::new();
    write(head.take_while(|token| !is_body(token)).collect(), &mut text);
    text.replace(", )", ")")
}

fn write(tokens: Vec<TokenTree>, text: &mut String) {
    let spelling = |at: usize| tokens.get(at).map(ToString::to_string).unwrap_or_default();
    let separates = |at: usize| matches!(tokens.get(at), Some(TokenTree::Punct(it)) if it.as_char() == ':' && it.spacing() == proc_macro2::Spacing::Joint);
    for (at, token) in tokens.iter().enumerate() {
        let word = spelling(at);
        let is_keyword = matches!(&*word, "unsafe" | "fn" | "impl");
        match token {
            _ if separates(at) || separates(at.wrapping_sub(1)) => {}
            TokenTree::Ident(_) if separates(at + 1) && !is_keyword => {}
            TokenTree::Group(group) => {
                let (open, close) = match group.delimiter() {
                    Delimiter::Parenthesis => ("(", ")"),
                    Delimiter::Bracket => ("[", "]"),
                    Delimiter::Brace | Delimiter::None => ("", ""),
                };
                text.push_str(open);
                write(group.stream().into_iter().collect(), text);
                text.push_str(close);
            }
            _ => {
                let after_arrow = word == ">" && text.ends_with('-');
                text.extend((word == "-").then_some(' '));
                text.push_str(&word);
                text.extend(
                    (is_keyword || after_arrow || matches!(&*word, ":" | "," | ";")).then_some(' '),
                );
            }
        }
    }
}
