//! The options `map`, `reduce`, `scan` and `filter`. Each of their entries is an *operation*: a launcher
//! whose kernel the build makes from `__device__` functions.

use serde::{Deserialize, Serialize};

use super::generic::{Argument, GenericRequest, SetRequest};

/// The option that an operation comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each is the option of that name")]
pub enum OperationKind {
    Map,
    Reduce,
    Scan,
    Filter,
}

impl OperationKind {
    pub(crate) const ALL: [Self; 4] = [Self::Map, Self::Reduce, Self::Scan, Self::Filter];

    /// The option's name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Map => "map",
            Self::Reduce => "reduce",
            Self::Scan => "scan",
            Self::Filter => "filter",
        }
    }

    /// What the functions of an entry are for, outermost first, if it may have `count` of them.
    pub(crate) fn stages(self, count: usize) -> Option<&'static [Stage]> {
        match (self, count) {
            (Self::Map | Self::Filter, 1) => Some(&[Stage::Each]),
            (Self::Reduce | Self::Scan, 1) => Some(&[Stage::Operator]),
            (Self::Reduce | Self::Scan, 2) => Some(&[Stage::Operator, Stage::Each]),
            (Self::Reduce | Self::Scan, 3) => Some(&[Stage::Finish, Stage::Operator, Stage::Each]),
            _ => None,
        }
    }
}

/// What a function does in `finish(operator(each))`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(crate) enum Stage {
    /// It gets the launcher's arguments, an element at a time.
    Each,
    /// It combines two values.
    Operator,
    /// It gets a combined value.
    Finish,
}

/// `dot = add<T: Real>(multiply<T>)`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct OperationRequest {
    pub(crate) kind: OperationKind,
    /// The launcher's name, with its namespaces.
    pub(crate) path: String,
    /// Outermost first. One that is no template has no arguments. A fixed argument may use the names that
    /// any of them declares.
    pub(crate) functions: Vec<(Stage, GenericRequest)>,
}

impl OperationRequest {
    /// The launcher as a template that takes the arguments of all the functions.
    pub(super) fn as_template(&self) -> GenericRequest {
        let arguments = self.functions.iter().flat_map(|(_, it)| it.arguments.clone()).collect();
        GenericRequest { path: self.path.clone(), arguments }
    }

    /// Each instance: what its names stand for, and the arguments of each function.
    pub(crate) fn instances(&self, sets: &[SetRequest]) -> Vec<(Vec<String>, Vec<Vec<String>>)> {
        let template = self.as_template();
        let instance = |chosen: Vec<String>| {
            let meaning = |word: &str| {
                let (at, _) = template.names().find(|it| it.1 == word)?;
                let is_value = template.fields().any(|it| it.0 == at);
                Some(if is_value { format!("({})", chosen[at]) } else { chosen[at].clone() })
            };
            let mut texts = chosen.iter();
            let mut fill_in = |argument: &Argument| match argument {
                Argument::Fixed(_) => Vec::from_iter(texts.next().map(|it| replace(it, meaning))),
                _ => texts.by_ref().take(argument.names().len()).cloned().collect(),
            };
            let functions = (self.functions.iter())
                .map(|(_, function)| function.arguments.iter().flat_map(&mut fill_in).collect())
                .collect();
            (template.names().map(|(at, _)| chosen[at].clone()).collect(), functions)
        };
        template.choices(sets).into_iter().map(instance).collect()
    }
}

/// `text`, with each word that has a `meaning` replaced by it.
fn replace(text: &str, meaning: impl Fn(&str) -> Option<String>) -> String {
    let ends_word = |c: char| !c.is_alphanumeric() && c != '_';
    let piece = |piece: &str| {
        let word = piece.trim_end_matches(ends_word);
        meaning(word).map_or_else(|| piece.to_owned(), |it| it + &piece[word.len()..])
    };
    text.split_inclusive(ends_word).map(piece).collect()
}
