//! Reads the `template <...>` in front of a kernel from its tokens. No compiler reports the names of
//! a template's parameters, and a macro can hide them, so this serves only to word or to find a mistake.

use super::unit::Unit;
use crate::diagnostic::Place;

impl Unit {
    /// The words of each parameter of the template that is declared at `place`, without its default.
    pub(crate) fn template_parameters(&self, place: &Place) -> Vec<Vec<&str>> {
        let Place::Text { file, range } = place else { return Vec::new() };
        let file = &self.files[*file];
        let statement = file.statement(file.tokens_in(range.clone()).start);
        let is_head = [0, 1].map(|it| file.spelling(statement.start + it)) == ["template", "<"];
        let (mut parameters, mut depth, mut in_default) = (vec![Vec::new()], 0, false);
        for word in statement.skip(2).take_while(|_| is_head).map(|at| file.spelling(at)) {
            match (word, parameters.last_mut()) {
                (">", _) if depth == 0 => return parameters,
                (",", _) if depth == 0 => {
                    parameters.push(Vec::new());
                    in_default = false;
                }
                ("=", _) if depth == 0 => in_default = true,
                (_, Some(words)) if !in_default => words.push(word),
                _ => {}
            }
            depth += i32::from(matches!(word, "<" | "(")) - i32::from(matches!(word, ">" | ")"));
        }
        Vec::new()
    }

    /// The position of the parameter `name` of the template that is declared at `place`.
    pub fn template_parameter(&self, place: &Place, name: &str) -> Option<usize> {
        self.template_parameters(place)
            .iter()
            .position(|it| it.len() > 1 && it.last() == Some(&name))
    }
}
