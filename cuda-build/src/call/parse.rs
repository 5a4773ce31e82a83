//! Splits a call into its options and its source.

use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::model::{Call, local_file};
use super::report::Report;
use super::tokens::{flatten, is_punct, string_value, without_doc_comments};
use super::{generic, layout, nested, options};
use crate::request::{Inline, Text};

impl Call {
    /// Parses the tokens between a call's braces. Outside a procedural macro spans do not know
    /// their file, so pass it as `file`.
    pub fn parse(tokens: TokenStream, file: Option<&Path>) -> Call {
        let mut call = Call::default();
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        call.first_token = tokens.first().map(TokenTree::span);
        let (mut rest, mut groups) = (&tokens[..], Vec::new());
        loop {
            rest = match rest {
                [hash, bang, TokenTree::Group(group), rest @ ..]
                    if is_punct(hash, '#')
                        && is_punct(bang, '!')
                        && group.delimiter() == Delimiter::Bracket =>
                {
                    groups.push(group);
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
        options::read(&mut call, groups);
        generic::resolve(&mut call);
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
        if let Some((error, file)) = nested::refuse_macro_call(&flat, rust_file.as_deref()) {
            self.errors.push(error);
            // With the file in the request, the macro can emit placeholders for its kernels.
            self.request.files.extend(file.as_deref().map(Text::from));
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
                let source = layout::to_source(&tokens, rust_file.as_deref());
                self.tokens = source.tokens;
                self.errors.extend(source.errors);
                (source.text, true)
            }
        };
        let first_line = first.start().line.max(1);
        self.request.inline = Some(Inline { text, first_line, rust_file, bare });
    }
}
