//! Reads the template arguments in the symbol of a function template's instance.
//!
//! It knows the types and values that can be written at namespace scope. A lambda, a local type or an
//! expression makes it give up.

use super::names::{fundamental, is_invisible, split_name};

/// Substitutions can make a name exponentially longer than its symbol.
const MAX_LENGTH: usize = 1 << 16;
const MAX_DEPTH: usize = 100;

/// The code, the word and the spelling of the types that the name of a template struct leaves out.
const RARE_TYPES: [(&str, &str, &str); 8] = [
    ("v", "void", "void"),
    ("n", "int128", "__int128"),
    ("o", "uint128", "unsigned __int128"),
    ("e", "longdouble", "long double"),
    ("w", "wchar", "wchar_t"),
    ("Ds", "char16", "char16_t"),
    ("Di", "char32", "char32_t"),
    ("Dn", "nullptr", "decltype(nullptr)"),
];

/// An instance of a function template.
#[derive(Debug)]
pub struct Instance {
    /// C++ that names it, such as `ns::fill<float, (ns::Op)1>`.
    pub expression: String,
    /// The template's arguments, with each member of a pack by itself.
    pub arguments: Vec<Argument>,
    /// One for each parameter that the template declares, up to the first that cannot be read.
    pub parameters: Vec<Dependence>,
}

/// One argument of a template.
#[derive(Clone, Debug, Default)]
pub struct Argument {
    /// Its names and numbers, for a Rust name.
    pub words: Vec<String>,
    /// For an integer, a `bool` or an enumerator: its type in C++, and its value.
    pub value: Option<(String, i128)>,
}

/// How the type of a function's parameter depends on the template's.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Dependence {
    /// It mentions no parameter of the template.
    #[default]
    None,
    /// It is one, or an array of one or a pointer to one.
    Direct,
    /// It is computed from one, by something of this name: `Acc` for `Acc<T>::type`.
    Through(String),
}

/// A type, a value, or the start of a name.
#[derive(Clone, Default)]
struct Node {
    /// Its spelling up to where a declaration has the name.
    head: String,
    /// The rest, such as `[3]`.
    tail: String,
    /// The last name that says something, which `type` does not.
    name: String,
    argument: Argument,
    dependence: Dependence,
}

impl Node {
    fn word(word: &str, spelling: &str) -> Node {
        let argument = Argument { words: vec![word.to_owned()], value: None };
        Node { head: spelling.to_owned(), argument, ..Node::default() }
    }

    fn spelling(&self) -> String {
        format!("{}{}", self.head, self.tail)
    }

    /// `self::name`.
    fn member(mut self, name: &str) -> Node {
        if !is_invisible(name) {
            self.head.extend([if self.head.is_empty() { "" } else { "::" }, name]);
            self.argument.words.push(name.to_owned());
            if name != "type" || self.name.is_empty() {
                self.name = name.to_owned();
            }
            if self.dependence != Dependence::None {
                self.dependence = Dependence::Through(self.name.clone());
            }
        }
        self
    }

    /// `self<arguments>`.
    fn apply(mut self, arguments: &[Node]) -> Node {
        self.head = format!("{}<{}>", self.head, list(arguments));
        self.argument.words.extend(arguments.iter().flat_map(|it| it.argument.words.clone()));
        if arguments.iter().any(|it| it.dependence != Dependence::None) {
            self.dependence = Dependence::Through(self.name.clone());
        }
        self
    }

    /// A pointer to this type or a reference to it, as `mark` says.
    fn indirect(mut self, mark: &str) -> Node {
        if self.tail.starts_with(['(', '[']) {
            self.head.push_str(" (");
            self.tail.insert(0, ')');
        } else {
            self.head.push(' ');
        }
        self.head.push_str(mark);
        self
    }
}

fn list(nodes: &[Node]) -> String {
    nodes.iter().map(Node::spelling).collect::<Vec<_>>().join(", ")
}

/// The instance that `symbol` names. `None` for any other symbol, and if an argument cannot be read.
pub fn instance(symbol: &str) -> Option<Instance> {
    let mut parser = Parser { rest: symbol.strip_prefix("_Z")?, seen: Vec::new(), depth: 0 };
    let (name, arguments) = parser.name()?;
    let arguments = arguments?.into_iter().map(|it| it.argument).collect();
    // The first type is that of the result.
    let parameters = std::iter::from_fn(|| parser.ty()).skip(1).map(|it| it.dependence).collect();
    Some(Instance { expression: name.head, arguments, parameters })
}

struct Parser<'a> {
    rest: &'a str,
    /// What a later substitution, such as `S0_`, can stand for.
    seen: Vec<Node>,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, code: &str) -> bool {
        self.rest.strip_prefix(code).map(|rest| self.rest = rest).is_some()
    }

    /// The text up to `end`, which is skipped.
    fn until(&mut self, end: char) -> Option<&'a str> {
        let (text, rest) = self.rest.split_once(end)?;
        self.rest = rest;
        Some(text)
    }

    fn remember(&mut self, node: Node) -> Option<Node> {
        self.seen.push(node.clone());
        (node.head.len() + node.tail.len() <= MAX_LENGTH).then_some(node)
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let result = if self.depth <= MAX_DEPTH { read(self) } else { None };
        self.depth -= 1;
        result
    }

    /// What follows the `S` of a substitution.
    fn substitution(&mut self) -> Option<Node> {
        let index = match self.until('_')? {
            "" => 0,
            digits => usize::from_str_radix(digits, 36).ok()?.checked_add(1)?,
        };
        self.seen.get(index).cloned()
    }

    /// What follows the `T` of a template's parameter.
    fn parameter(&mut self) -> Option<Node> {
        self.until('_').map(|_| Node { dependence: Dependence::Direct, ..Node::default() })
    }

    /// A name, and the template arguments at its end. Each proper prefix of it can be substituted.
    fn name(&mut self) -> Option<(Node, Option<Vec<Node>>)> {
        let is_nested = self.eat("N");
        let (mut node, mut arguments, mut is_new) = (Node::default(), None, false);
        // Without `N`, a name has one part and its template arguments.
        let mut is_whole = false;
        if self.eat("St") {
            node = node.member("std");
        } else if self.eat("S") {
            (node, is_whole) = (self.substitution()?, true);
            // As in the name of a template struct, a namespace is not repeated.
            if !self.rest.starts_with('I') {
                node.argument.words.clear();
            }
        } else if self.eat("T") {
            (node, is_new, is_whole) = (self.parameter()?, true, true);
        }
        loop {
            let has_arguments = arguments.is_none() && self.rest.starts_with('I');
            let has_ended = if is_nested { self.eat("E") } else { is_whole && !has_arguments };
            if has_ended {
                return Some((node, arguments));
            }
            if is_new {
                node = self.remember(node)?;
            }
            arguments = if self.eat("I") { Some(self.arguments()?) } else { None };
            node = match &arguments {
                Some(arguments) => node.apply(arguments),
                None => {
                    // This marks internal linkage.
                    self.eat("L");
                    let name;
                    (name, self.rest) = split_name(self.rest)?;
                    node.member(name)
                }
            };
            (is_new, is_whole) = (true, true);
        }
    }

    /// Template arguments, up to their `E`.
    fn arguments(&mut self) -> Option<Vec<Node>> {
        let mut nodes = Vec::new();
        while !self.eat("E") {
            if self.eat("J") || self.eat("I") {
                nodes.extend(self.nested(Self::arguments)?);
            } else if self.eat("X") {
                nodes.push(self.nested(Self::expression)?);
                self.eat("E").then_some(())?;
            } else if self.rest.starts_with('L') {
                nodes.push(self.nested(Self::expression)?);
            } else {
                nodes.push(self.ty()?);
            }
        }
        Some(nodes)
    }

    /// A literal, a template's parameter, or a function or a variable, or its address.
    fn expression(&mut self) -> Option<Node> {
        if self.eat("ad") {
            let node = self.nested(Self::expression)?;
            return Some(Node { head: format!("&{}", node.head), ..node });
        }
        if self.eat("T") {
            return self.parameter();
        }
        if self.eat("L_Z") {
            let (name, _) = self.name()?;
            self.types()?;
            return Some(name);
        }
        self.eat("L").then_some(())?;
        let is_enum = !self.rest.starts_with(|c: char| c.is_ascii_lowercase());
        let (ty, digits) = (self.ty()?, self.until('E')?);
        let value: i128 = digits.replace('n', "-").parse().ok()?;
        let head = match &*ty.head {
            "float" | "double" => return None,
            "bool" => (value != 0).to_string(),
            "int" => value.to_string(),
            other => format!("({other}){value}"),
        };
        let mut words = if is_enum { ty.argument.words } else { Vec::new() };
        words.push(digits.to_owned());
        let argument = Argument { words, value: Some((ty.head, value)) };
        Some(Node { head, argument, ..Node::default() })
    }

    /// Types, up to an `E`.
    fn types(&mut self) -> Option<Vec<Node>> {
        let mut nodes = Vec::new();
        while !self.eat("E") {
            nodes.push(self.ty()?);
        }
        Some(nodes)
    }

    fn ty(&mut self) -> Option<Node> {
        self.nested(Self::type_within_limit)
    }

    fn type_within_limit(&mut self) -> Option<Node> {
        if let Some((_, word, spelling)) = RARE_TYPES.iter().find(|it| self.eat(it.0)) {
            return Some(Node::word(word, spelling));
        }
        let (start, code) = (self.rest, self.rest.chars().next()?);
        self.rest = &start[code.len_utf8()..];
        let node = match code {
            'K' | 'V' | 'r' => {
                // Together, the qualifiers make one candidate for substitution.
                self.rest = start;
                let all = [("r", " __restrict__"), ("V", " volatile"), ("K", " const")];
                let words: String = all.iter().filter(|it| self.eat(it.0)).map(|it| it.1).collect();
                let node = self.ty()?;
                Node { head: node.head + &words, ..node }
            }
            'P' => {
                let mut node = self.ty()?.indirect("*");
                node.argument.words.insert(0, "ptr".to_owned());
                node
            }
            'R' => self.ty()?.indirect("&"),
            'O' => self.ty()?.indirect("&&"),
            'A' => {
                let length: u64 = self.until('_')?.parse().ok()?;
                let mut node = self.ty()?;
                node.tail.insert_str(0, &format!("[{length}]"));
                node.argument.words.push(length.to_string());
                node
            }
            'F' => {
                let (mut node, parameters) = (self.ty()?, self.types()?);
                node.tail.insert_str(0, &format!("({})", list(&parameters)));
                node
            }
            'S' | 'T' | 'N' | '1'..='9' => {
                if code == 'S' && !self.rest.starts_with('t') {
                    let known = self.substitution()?;
                    if !self.rest.starts_with('I') {
                        return Some(known);
                    }
                }
                self.rest = start;
                self.name()?.0
            }
            _ => return fundamental(code).map(|(word, spelling)| Node::word(word, spelling)),
        };
        self.remember(node)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_instance_is_spelt_as_the_source_could_spell_it() {
        for (symbol, expression, words) in [
            ("_Z4bumpIfLi4EEvPT_", "bump<float, 4>", "float_4"),
            ("_Z1kILin3ELb1ELm7EEvv", "k<-3, true, (unsigned long)7>", "n3_1_7"),
            ("_ZN2ns1kILNS_2OpE1EEEvv", "ns::k<(ns::Op)1>", "Op_1"),
            ("_Z1kI6__halfS0_EvPT_", "k<__half, __half>", "__half___half"),
            ("_Z1kIN2ns1VIiEENS1_IfEEEvv", "k<ns::V<int>, ns::V<float>>", "ns_V_int_ns_V_float"),
            ("_Z1kIJiPKfEEvDpT_", "k<int, float const *>", "int_ptr_float"),
            ("_Z1kIPA3_fEvT_", "k<float (*)[3]>", "ptr_float_3"),
            ("_Z1kIXadL_Z4relufEEfEvPT0_", "k<&relu, float>", "relu_float"),
            ("_ZN12_GLOBAL__N_11kINS_1PEEEvv", "k<P>", "P"),
            ("_Z1kIvDnEvv", "k<void, decltype(nullptr)>", "void_nullptr"),
            ("_ZL1kIiEvv", "k<int>", "int"),
        ] {
            let found = instance(symbol).unwrap_or_else(|| panic!("{symbol}"));
            let all: Vec<String> = found.arguments.into_iter().flat_map(|it| it.words).collect();
            assert_eq!((&*found.expression, &*all.join("_")), (expression, words));
        }
    }

    #[test]
    fn a_parameter_says_what_it_depends_on() {
        let found = instance("_Z3sumIfEvPN3AccIT_E4typeEPKS1_iS3_").unwrap().parameters;
        let through = || Dependence::Through("Acc".into());
        assert_eq!(found, [through(), Dependence::Direct, Dependence::None, through()]);
    }

    #[test]
    fn other_symbols_are_no_instances() {
        let deep = format!("_Z1kI{}fEvv", "P".repeat(5000));
        let doubled =
            (1..35).map(|it| format!("S0_IS{0}_S{0}_E", char::from_digit(it, 36).unwrap()));
        let huge = format!("_Z1kI1VIiiE{}Evv", doubled.collect::<String>().to_uppercase());
        for symbol in
            ["plain", "_Z4fillPf", "_Z1kIZ4mainEUlvE_EvT_", "_Z1kI", "_Z1kIS9_Evv", &deep, &huge]
        {
            assert!(instance(symbol).is_none(), "{symbol}");
        }
    }
}
