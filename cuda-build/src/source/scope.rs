//! Estimates namespaces and the extent of declarations by counting braces. Macros and `#if` can
//! hide braces, so this is used only for what the compiler does not report.

use super::file::{File, Origin};
use super::unit::Unit;
use crate::diagnostic::Place;

/// What an opening brace opens.
enum Scope {
    /// A namespace, by the parts of its name, or an `extern "C"` block.
    Declarations(Vec<String>),
    Other,
}

impl File {
    /// Calls `visit` with each token before `end`, other than braces, and the scopes around it.
    /// Returns the scopes that are open at `end`.
    fn walk_scopes(&self, end: usize, mut visit: impl FnMut(usize, &[Scope])) -> Vec<Scope> {
        let mut scopes = Vec::new();
        for index in 0..end {
            match self.spelling(index) {
                "{" => scopes.push(self.scope_opened_by(index)),
                "}" => drop(scopes.pop()),
                _ => visit(index, &scopes),
            }
        }
        scopes
    }

    fn scope_opened_by(&self, brace: usize) -> Scope {
        let mut name = Vec::new();
        for index in (0..brace).rev() {
            match self.spelling(index) {
                "namespace" | "\"C\"" => return Scope::Declarations(name),
                ":" => {}
                word if self.is_word(index) && name.len() < 16 => name.insert(0, word.to_owned()),
                _ => break,
            }
            // Only `::` joins the parts of a namespace's name.
            if self.is_word(index)
                && !matches!(self.spelling(index.wrapping_sub(1)), ":" | "namespace")
            {
                break;
            }
        }
        Scope::Other
    }

    /// For each token, whether only namespaces and `extern "C"` blocks enclose it.
    pub(crate) fn at_namespace_scope(&self) -> Vec<bool> {
        let mut outermost = vec![false; self.tokens().len()];
        self.walk_scopes(self.tokens().len(), |index, scopes| {
            outermost[index] = scopes.iter().all(|it| matches!(it, Scope::Declarations(_)));
        });
        outermost
    }

    /// The tokens of the outermost function, struct or variable around a token.
    pub(crate) fn declaration(&self, token: usize) -> std::ops::Range<usize> {
        let (mut start, mut end, mut depth) = (0, None, 0);
        let inner =
            |scopes: &[Scope]| scopes.iter().filter(|it| matches!(it, Scope::Other)).count();
        self.walk_scopes(self.tokens().len(), |index, scopes| {
            let previous = self.spelling(index.wrapping_sub(1));
            let after_directive = index > 0 && self.tokens()[index - 1].in_directive;
            depth = inner(scopes);
            let begins = matches!(previous, ";" | "{" | "}")
                || (after_directive && self.tokens()[index].starts_line);
            if depth == 0 && begins {
                if index <= token {
                    start = index;
                } else {
                    end.get_or_insert(index);
                }
            }
        });
        start..end.unwrap_or(self.tokens().len())
    }
}

impl Unit {
    /// The namespaces around `place`, including those around the `#include` of its file. This is
    /// for `extern "C"` items, whose symbols do not record their namespaces.
    pub fn namespaces_around(&self, place: &Place) -> Vec<String> {
        let Place::Text { file, range } = place else { return Vec::new() };
        let file = &self.files[*file];
        let mut names = match &file.origin {
            Origin::Named(outer) => self.namespaces_around(outer),
            Origin::Inline => Vec::new(),
        };
        if file.text.contains("namespace") {
            for scope in file.walk_scopes(file.tokens_in(range.clone()).start, |_, _| {}) {
                if let Scope::Declarations(parts) = scope {
                    names.extend(parts);
                }
            }
        }
        names
    }
}
