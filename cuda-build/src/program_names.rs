//! Finds the program's names that a glob import beside a call would take from it.
//!
//! An item of the same module shadows a glob import. But a glob hides a crate's name, in a block it hides
//! the items around that block, and beside another glob it makes their common names ambiguous.

use std::collections::HashSet;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::call::{Call, is_punct};
use crate::scan;

const DECLARES: [&str; 9] =
    ["struct", "enum", "union", "type", "trait", "mod", "fn", "const", "static"];

/// What the code outside the calls has.
#[derive(Default)]
struct Survey {
    declared: HashSet<String>,
    imported: HashSet<String>,
    /// The tokens of each call that stands in a block.
    in_block: Vec<TokenStream>,
    /// The same for each call beside a glob import.
    beside_glob: Vec<TokenStream>,
}

impl Survey {
    fn of(file: &Path, words: &[impl AsRef<str>]) -> Survey {
        let mut survey = Survey::default();
        survey.add(scan::tokens(file, words), false);
        survey
    }

    /// Adds the contents of a module, or of any other group.
    fn add(&mut self, tokens: TokenStream, is_block: bool) {
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        let word = |at: usize| match tokens.get(at) {
            Some(TokenTree::Ident(word)) => word.to_string(),
            _ => String::new(),
        };
        let (mut calls, mut has_glob, mut in_use) = (Vec::new(), false, false);
        for (at, token) in tokens.iter().enumerate() {
            in_use = (in_use || word(at) == "use") && !is_punct(token, ';');
            if in_use {
                let text = token.to_string();
                has_glob |= text.contains('*');
                self.imported.extend(
                    text.split(|c: char| !c.is_alphanumeric() && c != '_').map(str::to_owned),
                );
            }
            match token {
                TokenTree::Group(group) if word(at.wrapping_sub(2)) == "cuda_kernel" => {
                    calls.push(group.stream())
                }
                TokenTree::Group(group) => {
                    let is_module =
                        group.delimiter() == Delimiter::Brace && word(at.wrapping_sub(2)) == "mod";
                    self.add(group.stream(), !is_module);
                }
                TokenTree::Ident(name) if DECLARES.contains(&&*word(at.wrapping_sub(1))) => {
                    self.declared.insert(name.to_string());
                }
                _ => {}
            }
        }
        self.in_block.extend(calls.iter().filter(|_| is_block).cloned());
        self.beside_glob.extend(calls.into_iter().filter(|_| has_glob));
    }
}

/// Those of `names` that a glob import beside `call`, in the crate in `manifest`, may take from the program.
pub fn taken_from_program(call: &Call, manifest: &Path, names: &[String]) -> HashSet<String> {
    let arguments: Vec<_> = std::env::args_os().collect();
    let crates = arguments.windows(2).filter(|it| it[0] == "--extern");
    let mut taken: HashSet<String> =
        crates.filter_map(|it| Some(it[1].to_str()?.split('=').next()?.to_owned())).collect();
    let own = call.rust_file().map(|it| Survey::of(&it, &["cuda_kernel"])).unwrap_or_default();
    let source = call.request.squeezed();
    let is_call =
        |tokens: &TokenStream| Call::parse(tokens.clone(), None).request.squeezed() == source;
    if own.in_block.iter().any(is_call) {
        taken.extend(own.declared.into_iter().chain(own.imported));
    }
    if own.beside_glob.iter().any(is_call) {
        let files = scan::paths_around(call, manifest);
        taken.extend(files.iter().flat_map(|it| Survey::of(it, names).declared));
    }
    taken.retain(|it| names.contains(it));
    taken
}
