//! The name and the place of a declaration.

use serde::{Deserialize, Serialize};

use crate::diagnostic::Place;

/// What every kernel, variable and type has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    /// The enclosing namespaces, outermost first.
    pub scope: Vec<String>,
    /// Its name in CUDA, or the one that `instantiate` gave it.
    pub name: String,
    /// Where it is declared.
    pub place: Place,
    /// The comment above it, without the comment marks.
    pub comment: String,
}

impl Item {
    /// An item with no comment. Comments are attached last, since they are no part of what is cached.
    pub fn new(scope: Vec<String>, name: String, place: Place) -> Item {
        Item { scope, name, place, comment: String::new() }
    }

    /// The name with its namespaces.
    pub fn path(&self) -> String {
        self.scope.iter().chain([&self.name]).map(String::as_str).collect::<Vec<_>>().join("::")
    }
}
