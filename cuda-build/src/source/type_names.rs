//! Tells from the tokens alone whether a source has a type of some name. The debug information
//! knows only the types that kernels and variables use.

use super::unit::Unit;

impl Unit {
    /// Whether the source seems to use a template called `name`.
    pub fn mentions_template(&self, name: &str) -> bool {
        self.occurrences(name).any(|(file, at)| self.files[file].spelling(at + 1) == "<")
    }

    /// Whether the source seems to declare a type called `name`, or to use one.
    pub fn mentions_type(&self, name: &str) -> bool {
        self.occurrences(name).any(|(file, at)| {
            let file = &self.files[file];
            let (before, after) = (file.spelling(at.wrapping_sub(1)), file.spelling(at + 1));
            let is_typedef = || file.statement(at).any(|it| file.spelling(it) == "typedef");
            matches!(before, "struct" | "class" | "union" | "enum" | "using")
                // As in `struct alignas(16) Name {`.
                || (before == ")" && matches!(after, "{" | ":"))
                || (matches!(after, ";" | ",") && (before == "}" || is_typedef()))
                || (before == ":" && after == "<")
                || file.is_word(at + 1)
        })
    }
}
