//! A call of the macro: its tokens become a [`Request`], and places lead back to its spans.

mod layout;
mod nested;
mod options;
mod report;

use std::ops::Range;
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};

use crate::diagnostic::Setting;
use crate::request::{Inline, Request};

pub use layout::line as one_line;
pub use report::Report;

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
    /// Mistakes in the options or the tokens. With any, the request is incomplete.
    pub errors: Vec<Report>,
    first_token: Option<Span>,
    settings: Vec<(Setting, Span)>,
    /// For bare tokens, where each lies in the inline text.
    tokens: Vec<(Range<usize>, Span)>,
    literal: Option<proc_macro2::Literal>,
}

impl Call {
    /// Reads the tokens between a call's braces. `file` names their file where spans do not know
    /// it, which is outside a procedural macro.
    pub fn parse(tokens: TokenStream, file: Option<&Path>) -> Call {
        let mut call = Call::default();
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        call.first_token = tokens.first().map(TokenTree::span);
        let mut rest = &tokens[..];
        loop {
            rest = match rest {
                [hash, bang, TokenTree::Group(group), rest @ ..]
                    if is_punct(hash, '#')
                        && is_punct(bang, '!')
                        && group.delimiter() == Delimiter::Bracket =>
                {
                    options::read(&mut call, group);
                    rest
                }
                [hash, TokenTree::Group(group), rest @ ..]
                    if is_punct(hash, '#') && options::lacks_bang(group) =>
                {
                    let text = "an option needs a `!`\nhelp: write `#![...]`";
                    call.errors.push(Report::new(hash.span(), text));
                    rest
                }
                _ => break,
            };
        }
        call.read_source(rest, file);
        call
    }

    fn read_source(&mut self, tokens: &[TokenTree], file: Option<&Path>) {
        let tokens = without_doc_comments(tokens.iter().cloned());
        let flat = flatten(tokens.iter().cloned());
        let Some(first) = flat.first().map(TokenTree::span) else {
            if self.request.files.is_empty() && self.errors.is_empty() {
                let text = "`cuda_kernel!` has no source\nhelp: write CUDA C++ inside it, or \
                            name a file with `#![file(\"kernels/name.cu\")]`";
                self.errors.push(Report::new(self.span(), text));
            }
            return;
        };
        let rust_file = file.map(Path::to_owned).or_else(|| local_file(first));
        if let Some((error, file)) = nested::refuse(&flat, rust_file.as_deref()) {
            self.errors.push(error);
            // Its kernels get placeholders.
            self.request.files.extend(file);
            return;
        }
        let (text, bare) = match (string_value(&flat[0]), &flat[..]) {
            (Some(text), [TokenTree::Literal(literal), rest @ ..]) => {
                if let Some(extra) = rest.iter().find(|it| !is_punct(it, ';') && !is_punct(it, ','))
                {
                    let text = "a source in a string must be the last thing in the call\n\
                                help: put options in front of it, and all CUDA text inside it";
                    self.errors.push(Report::new(extra.span(), text));
                }
                self.literal = Some(literal.clone());
                (text, false)
            }
            _ => {
                let laid = layout::source(&tokens, rust_file.as_deref());
                self.tokens = laid.tokens;
                self.errors.extend(laid.errors);
                (laid.text, true)
            }
        };
        let first_line = first.start().line.max(1);
        self.request.inline = Some(Inline { text, first_line, rust_file, bare });
    }

    /// The Rust file that holds the call.
    pub(crate) fn rust_file(&self) -> Option<PathBuf> {
        local_file(self.span())
    }

    /// False if `no_implicit_prelude` may hold here. No macro is told, so this reads the crate's root
    /// and the files of the modules around the call.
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

    /// The span for what concerns the whole call.
    pub fn span(&self) -> Span {
        let file = self.settings.iter().find(|(setting, _)| *setting == Setting::File(0));
        file.map(|(_, span)| *span).or(self.first_token).unwrap_or_else(Span::call_site)
    }
}

fn local_file(span: Span) -> Option<PathBuf> {
    std::path::absolute(span.local_file()?).ok()
}

/// Whether `token` is the punctuation `wanted`.
pub fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}

/// Opens the invisible groups that `macro_rules!` puts around what it substitutes.
pub fn flatten(tokens: impl IntoIterator<Item = TokenTree>) -> Vec<TokenTree> {
    let open = |token| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => flatten(group.stream()),
        other => vec![other],
    };
    tokens.into_iter().flat_map(open).collect()
}

fn string_value(token: &TokenTree) -> Option<String> {
    syn::parse2::<syn::LitStr>(token.clone().into()).ok().map(|literal| literal.value())
}

/// Rust's lexer turns `/// text` into `#[doc = "text"]`, which is not C++.
fn without_doc_comments(tokens: impl IntoIterator<Item = TokenTree>) -> Vec<TokenTree> {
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
