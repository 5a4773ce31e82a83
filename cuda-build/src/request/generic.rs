//! The options `types` and `generic`, and the instances that they stand for.

use serde::Serialize;

/// The most template instances in a call that has a `generic` option.
pub(crate) const MAX_INSTANCES: usize = 1024;

/// `Real: float, double`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct SetRequest {
    pub(crate) name: String,
    /// Each type, as C++.
    pub(crate) members: Vec<String>,
}

/// `gemm<T: Real, TILE: [8, 16], true>`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct GenericRequest {
    /// The template's name, with its namespaces.
    pub(crate) path: String,
    pub(crate) arguments: Vec<Argument>,
}

/// One entry between a generic's angle brackets.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) enum Argument {
    /// C++ that every instance gets.
    Fixed(String),
    /// A Rust type parameter, and the name of its set.
    Type { name: String, set: String },
    /// Fields of the `Variant`. Each row has one value for each name, as C++.
    Values { names: Vec<String>, rows: Vec<Vec<String>> },
}

impl Argument {
    /// The ways to fill it in, each with one or more of the template's arguments.
    fn choices<'a>(&'a self, sets: &'a [SetRequest]) -> Vec<&'a [String]> {
        match self {
            Argument::Fixed(text) => vec![std::slice::from_ref(text)],
            Argument::Type { set, .. } => {
                let set = sets.iter().find(|it| it.name == *set);
                set.map_or(Vec::new(), |it| it.members.chunks(1).collect())
            }
            Argument::Values { rows, .. } => rows.iter().map(Vec::as_slice).collect(),
        }
    }

    /// The names that it declares.
    pub(crate) fn names(&self) -> &[String] {
        match self {
            Argument::Fixed(_) => &[],
            Argument::Type { name, .. } => std::slice::from_ref(name),
            Argument::Values { names, .. } => names,
        }
    }
}

impl GenericRequest {
    /// Each of the template's arguments, with its name if it has one.
    fn positions(&self) -> impl Iterator<Item = (usize, (&Argument, Option<&String>))> {
        let each = self.arguments.iter().flat_map(|argument| {
            (0..argument.names().len().max(1)).map(move |at| (argument, argument.names().get(at)))
        });
        each.enumerate()
    }

    /// Its type parameters and the fields of its `Variant`: each one's position among the template's
    /// arguments, and its name.
    pub(crate) fn names(&self) -> impl Iterator<Item = (usize, &String)> {
        self.positions().filter_map(|(at, (_, name))| Some((at, name?)))
    }

    /// The same for the fields alone.
    pub(crate) fn fields(&self) -> impl Iterator<Item = (usize, &String)> {
        let values = self.positions().filter(|(_, it)| matches!(it.0, Argument::Values { .. }));
        values.filter_map(|(at, (_, name))| Some((at, name?)))
    }

    pub(crate) fn instance_count(&self, sets: &[SetRequest]) -> usize {
        self.arguments.iter().map(|it| it.choices(sets).len()).fold(1, usize::saturating_mul)
    }

    /// The arguments of each instance. The values change faster than the types, and among each of those a
    /// later argument changes faster than an earlier one.
    pub(crate) fn choices(&self, sets: &[SetRequest]) -> Vec<Vec<String>> {
        let choices: Vec<Vec<&[String]>> =
            self.arguments.iter().map(|it| it.choices(sets)).collect();
        let mut fastest_first: Vec<usize> = (0..choices.len()).rev().collect();
        fastest_first.sort_by_key(|&at| matches!(self.arguments[at], Argument::Type { .. }));
        let instance = |mut number: usize| {
            let mut chosen = vec![&[][..]; choices.len()];
            for &at in &fastest_first {
                chosen[at] = choices[at][number % choices[at].len()];
                number /= choices[at].len();
            }
            chosen.concat()
        };
        (0..self.instance_count(sets)).map(instance).collect()
    }
}
