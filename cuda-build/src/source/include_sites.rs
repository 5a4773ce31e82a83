//! Finds the include sites: the directives in which only the preprocessor can say which header is
//! meant. `computed.rs` resolves them.
//!
//! These are `#include MACRO`, `#include_next`, and the same uses of `__has_include` in an `#if`,
//! whether direct or through a macro.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::file::File;
use super::unit::Unit;

/// One use of a header whose name or search path only the preprocessor knows. All numbers are token
/// indices.
pub(crate) struct IncludeSite {
    /// The `#` of the directive before which the question is inserted. For an `#elif`, that
    /// directive is the opening `#if`.
    pub(crate) before: usize,
    /// `include`, `__has_include`, or a macro that leads to that.
    pub(crate) keyword: usize,
    pub(crate) operand: Operand,
}

/// Where the header's name comes from.
pub(crate) enum Operand {
    /// These tokens of the directive.
    Tokens(Range<usize>),
    /// A name that a macro's body passes to `__has_include`, such as `NAME` in
    /// `#define HAS_IT __has_include(NAME)`.
    InMacro(String),
}

/// The macros that expand to `__has_include`, directly or through each other.
#[derive(Default)]
pub(crate) struct HasIncludeMacros<'a> {
    /// The macros that forward their argument, such as `#define HAS(x) __has_include(x)`.
    forwarding: BTreeSet<&'a str>,
    /// The macros whose bodies name an operand themselves, each with those operands.
    fixed_operands: BTreeMap<&'a str, BTreeSet<&'a str>>,
    /// The position of each such operand, as a file index and a token index.
    pub(crate) operand_tokens: BTreeSet<(usize, usize)>,
}

impl File {
    /// The tokens of each directive.
    pub(crate) fn directives(&self) -> impl Iterator<Item = Range<usize>> {
        let tokens = self.tokens();
        let starts =
            (0..tokens.len()).filter(|&at| tokens[at].in_directive && tokens[at].starts_line);
        starts.map(|hash| self.statement(hash))
    }
}

impl Unit {
    pub(crate) fn has_include_macros(&self) -> HasIncludeMacros<'_> {
        let mut macros = HasIncludeMacros::default();
        let mut definitions = Vec::new();
        let tests_header = self.mentions("__has_include");
        for (index, file) in self.files.iter().enumerate().filter(|_| tests_header) {
            let defines = file.directives().filter(|it| file.spelling(it.start + 1) == "define");
            definitions.extend(defines.map(|it| (index, file, it)));
        }
        // One macro may be defined in terms of another, in any order.
        let mut changed = true;
        while changed {
            changed = false;
            for (index, file, definition) in &definitions {
                changed |= macros.add_definition(*index, file, definition);
            }
        }
        macros
    }

    /// The sites of each file.
    pub(crate) fn include_sites(&self) -> Vec<Vec<IncludeSite>> {
        let macros = self.has_include_macros();
        self.files.iter().map(|file| sites_in(file, &macros)).collect()
    }
}

impl<'a> HasIncludeMacros<'a> {
    fn forwards(&self, word: &str) -> bool {
        word == "__has_include" || self.forwarding.contains(word)
    }

    /// Classifies the macro that the tokens `definition` of the file `index` define. Returns
    /// whether that changed anything.
    fn add_definition(&mut self, index: usize, file: &'a File, definition: &Range<usize>) -> bool {
        let (at, tokens) = (definition.start + 2, file.tokens());
        let name = file.spelling(at);
        let has_parameters =
            file.spelling(at + 1) == "(" && tokens[at].range.end == tokens[at + 1].range.start;
        let close = (at..definition.end)
            .find(|&it| has_parameters && file.spelling(it) == ")")
            .unwrap_or(at);
        let is_parameter =
            |word| word == "__VA_ARGS__" || (at + 1..close).any(|it| file.spelling(it) == word);
        let (mut operands, mut changed) = (BTreeSet::new(), false);
        for word in close + 1..definition.end {
            let [used, open, operand, end] = [0, 1, 2, 3].map(|step| file.spelling(word + step));
            operands.extend(self.fixed_operands.get(used).into_iter().flatten());
            if !self.forwards(used) {
                continue;
            }
            let has_one_argument = (open, end) == ("(", ")") && word + 3 < definition.end;
            if has_one_argument && !is_parameter(operand) && file.is_word(word + 2) {
                operands.insert(operand);
                self.operand_tokens.insert((index, word + 2));
            } else if (has_one_argument && is_parameter(operand) && close == at + 3)
                || definition.len() == 4
            {
                changed |= self.forwarding.insert(name);
            }
        }
        for operand in operands {
            changed |= self.fixed_operands.entry(name).or_default().insert(operand);
        }
        changed
    }
}

fn sites_in(file: &File, macros: &HasIncludeMacros<'_>) -> Vec<IncludeSite> {
    let (mut sites, mut open_ifs) = (Vec::new(), Vec::new());
    for Range { start, end } in file.directives() {
        let keyword = start + 1;
        match file.spelling(keyword) {
            "include" if !file.is_word(keyword + 1) => {}
            "include" | "include_next" if keyword + 1 < end => {
                sites.push(IncludeSite {
                    before: start,
                    keyword,
                    operand: Operand::Tokens(keyword + 1..end),
                });
            }
            "if" | "ifdef" | "ifndef" => open_ifs.push(start),
            "endif" => drop(open_ifs.pop()),
            _ => {}
        }
        let Some(&before) =
            open_ifs.last().filter(|_| matches!(file.spelling(keyword), "if" | "elif"))
        else {
            continue;
        };
        for keyword in keyword..end {
            let operands = macros.fixed_operands.get(file.spelling(keyword)).into_iter().flatten();
            sites.extend(operands.map(|&it| IncludeSite {
                before,
                keyword,
                operand: Operand::InMacro(it.to_owned()),
            }));
        }
        for keyword in (keyword..end).filter(|&at| file.spelling(at + 1) == "(") {
            let tests_header = match file.spelling(keyword) {
                "__has_include" => file.is_word(keyword + 2),
                word => word == "__has_include_next" || macros.forwards(word),
            };
            if tests_header && let Some(close) = file.matching_bracket(keyword + 1..end, ["(", ")"])
            {
                let operand = Operand::Tokens(keyword + 2..close);
                sites.extend((close > keyword + 2).then_some(IncludeSite {
                    before,
                    keyword,
                    operand,
                }));
            }
        }
    }
    sites
}
