//! Finds the directives in which only the preprocessor can say which header is meant.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::{File, Unit};

/// A place where only the preprocessor can say which header is meant. Numbers are indices of tokens.
pub(crate) struct Site {
    /// The `#` in front of which the question goes. For an `#elif`, that is its `#if`.
    pub(crate) before: usize,
    /// `include`, `__has_include`, or a macro that leads to that.
    pub(crate) keyword: usize,
    pub(crate) operand: Operand,
}

pub(crate) enum Operand {
    /// These tokens of the directive.
    Here(Range<usize>),
    /// A name that the definition of a macro hands to `__has_include`.
    Hidden(String),
}

/// The macros through which an `#if` reaches `__has_include`.
#[derive(Default)]
pub(crate) struct Wrappers<'a> {
    /// Those that pass their argument on.
    passing: BTreeSet<&'a str>,
    /// Those that have operands of their own, with those.
    hiding: BTreeMap<&'a str, BTreeSet<&'a str>>,
    /// Where those operands stand, as a file and a token.
    pub(crate) hidden: BTreeSet<(usize, usize)>,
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
    pub(crate) fn wrappers(&self) -> Wrappers<'_> {
        let mut wrappers = Wrappers::default();
        let mut definitions = Vec::new();
        let asks = self.mentions("__has_include");
        for (index, file) in self.files.iter().enumerate().filter(|_| asks) {
            let own = file.directives().filter(|it| file.spelling(it.start + 1) == "define");
            definitions.extend(own.map(|it| (index, file, it)));
        }
        // One macro may be defined in terms of another, in any order.
        let mut changed = true;
        while changed {
            changed = false;
            for (index, file, definition) in &definitions {
                changed |= wrappers.learn(*index, file, definition);
            }
        }
        wrappers
    }

    /// The sites of each file.
    pub(crate) fn sites(&self) -> Vec<Vec<Site>> {
        let wrappers = self.wrappers();
        self.files.iter().map(|file| sites(file, &wrappers)).collect()
    }
}

impl<'a> Wrappers<'a> {
    fn passes(&self, word: &str) -> bool {
        word == "__has_include" || self.passing.contains(word)
    }

    /// Takes in the `definition` of one macro. True if that adds anything.
    fn learn(&mut self, index: usize, file: &'a File, definition: &Range<usize>) -> bool {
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
            operands.extend(self.hiding.get(used).into_iter().flatten());
            if !self.passes(used) {
                continue;
            }
            let is_one = (open, end) == ("(", ")") && word + 3 < definition.end;
            if is_one && !is_parameter(operand) && file.is_word(word + 2) {
                operands.insert(operand);
                self.hidden.insert((index, word + 2));
            } else if (is_one && is_parameter(operand) && close == at + 3) || definition.len() == 4
            {
                changed |= self.passing.insert(name);
            }
        }
        for operand in operands {
            changed |= self.hiding.entry(name).or_default().insert(operand);
        }
        changed
    }
}

fn sites(file: &File, wrappers: &Wrappers<'_>) -> Vec<Site> {
    let (mut sites, mut open) = (Vec::new(), Vec::new());
    for Range { start, end } in file.directives() {
        let keyword = start + 1;
        match file.spelling(keyword) {
            "include" if !file.is_word(keyword + 1) => {}
            "include" | "include_next" if keyword + 1 < end => {
                sites.push(Site {
                    before: start,
                    keyword,
                    operand: Operand::Here(keyword + 1..end),
                });
            }
            "if" | "ifdef" | "ifndef" => open.push(start),
            "endif" => drop(open.pop()),
            _ => {}
        }
        let Some(&before) = open.last().filter(|_| matches!(file.spelling(keyword), "if" | "elif"))
        else {
            continue;
        };
        for keyword in keyword..end {
            let hidden = wrappers.hiding.get(file.spelling(keyword)).into_iter().flatten();
            sites.extend(hidden.map(|&it| Site {
                before,
                keyword,
                operand: Operand::Hidden(it.to_owned()),
            }));
        }
        for keyword in (keyword..end).filter(|&at| file.spelling(at + 1) == "(") {
            let asks = match file.spelling(keyword) {
                "__has_include" => file.is_word(keyword + 2),
                word => word == "__has_include_next" || wrappers.passes(word),
            };
            if asks && let Some(close) = file.partner(keyword + 1..end, ["(", ")"]) {
                let operand = Operand::Here(keyword + 2..close);
                sites.extend((close > keyword + 2).then_some(Site { before, keyword, operand }));
            }
        }
    }
    sites
}
