//! What the braces of a source say about its scopes. This is a guess, since macros and `#if` can
//! hide braces, so it serves only where the compiler has no answer.

use super::{File, Origin, Unit};
use crate::diagnostic::Place;

/// What an opening brace opens.
enum Scope {
    /// A namespace, by the parts of its name, or an `extern "C"` block.
    Declarations(Vec<String>),
    Other,
}

impl File {
    /// Calls `visit` with each token before `end` and the scopes around it, and returns the last.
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

    /// Whether each token stands outside all braces but those of namespaces.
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
    /// The namespaces around `place`. An `extern "C"` name does not record them.
    pub(crate) fn namespaces_around(&self, place: &Place) -> Vec<String> {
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
