//! Finds the element size of each `__shared__` or `static` variable inside a function, so that a
//! failed check can count in elements.
//!
//! NVRTC leaves such variables out of the debug information. So in a copy of the source, each gets a
//! companion: a static array with as many bytes as one element. The companion's symbol differs from
//! the variable's only in the last name, in each instance of a template too, and the PTX gives its
//! length. The declarations are guessed from tokens, and a wrong guess only loses the sizes.

use std::collections::HashMap;

use cuda_ptx::__private::{demangle, text};

use crate::compiler::program::{Edit, Repairs};
use crate::source::{File, Unit};

/// What a companion's name has in front of its variable's.
const PREFIX: &str = "__ck_size_";

/// The size of the innermost element of an array, or else of the type itself.
const ELEMENT: &str = "\
template <class __ck_T> struct __ck_element { enum { __ck_size = sizeof(__ck_T) }; };
template <class __ck_T, decltype(sizeof 0) __ck_N> struct __ck_element<__ck_T[__ck_N]> : __ck_element<__ck_T> {};
";

/// The tokens after which a `{` opens a block of statements, and no class or namespace.
const BEFORE_BLOCK: [&str; 9] = [")", "{", "}", ";", ":", "else", "do", "const", "noexcept"];

/// The changes that add the companions. `None` if there is no such variable.
pub(super) fn companions(unit: &Unit) -> Option<Repairs> {
    let mut edits = Vec::new();
    for (index, file) in unit.files.iter().enumerate() {
        for (names, end) in declarations(file) {
            let companion = |name: &&str| {
                format!(
                    " {{ static volatile char {PREFIX}{name}[__ck_element<decltype({name})>::__ck_size]; \
                     *{PREFIX}{name} = 0; }}"
                )
            };
            let text = format!(";{}", names.iter().map(companion).collect::<String>());
            edits.push(Edit { file: index, range: file.tokens()[end].range.clone(), text });
        }
    }
    (!edits.is_empty()).then(|| Repairs { edits, prelude: ELEMENT.to_owned() })
}

/// The lengths of the companions in one compile's PTX, by their symbols.
#[derive(Default)]
pub(super) struct ElementSizes(HashMap<String, u64>);

impl ElementSizes {
    pub(super) fn read(ptx: &str) -> ElementSizes {
        let arrays = text::global_arrays(ptx, PREFIX).into_iter();
        ElementSizes(arrays.map(|(symbol, length)| (symbol.to_owned(), length)).collect())
    }

    /// The element size of the variable `symbol`.
    pub(super) fn of(&self, symbol: &str) -> Option<u64> {
        let name = demangle::variable_name(symbol);
        let (function, number) = symbol.rsplit_once(&format!("{}{name}", name.len()))?;
        let length = PREFIX.len() + name.len();
        self.0.get(&format!("{function}{length}{PREFIX}{name}{number}")).copied()
    }
}

/// For each declaration of such variables, their names and the index of its `;`.
fn declarations(file: &File) -> Vec<(Vec<&str>, usize)> {
    let mut found: Vec<(Vec<&str>, usize)> = Vec::new();
    // Whether each open brace starts a block. A `#define` has braces of its own.
    let (mut in_code, mut in_directive) = (Vec::new(), Vec::new());
    for (at, token) in file.tokens().iter().enumerate() {
        if token.starts_line {
            in_directive.clear();
        }
        let braces = if token.in_directive { &mut in_directive } else { &mut in_code };
        match file.spelling(at) {
            "{" => braces.push(BEFORE_BLOCK.contains(&file.spelling(at.wrapping_sub(1)))),
            "}" => drop(braces.pop()),
            "__shared__" | "static"
                if braces.last() == Some(&true)
                    && found.last().is_none_or(|(_, end)| *end < at)
                    && !file.statement(at).any(|it| file.spelling(it) == "extern") =>
            {
                found.extend(declarators(file, at));
            }
            _ => {}
        }
    }
    found
}

/// The names that are declared from the token `start` to the next `;`, and the index of that.
fn declarators(file: &File, start: usize) -> Option<(Vec<&str>, usize)> {
    let (mut names, mut depth, mut angles, mut in_value) = (Vec::new(), 0u32, 0, false);
    let in_directive = file.tokens()[start].in_directive;
    for (at, token) in file.tokens().iter().enumerate().skip(start + 1) {
        if token.in_directive != in_directive || (in_directive && token.starts_line) {
            break;
        }
        match file.spelling(at) {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth = depth.checked_sub(1)?,
            _ if depth > 0 => {}
            ";" => return Some((names, at)),
            "=" => in_value = true,
            _ if in_value => {}
            "<" => angles += 1,
            ">" => angles -= 1,
            name => {
                let ends_name = matches!(file.spelling(at + 1), "[" | "," | "=" | ";");
                let is_pasted = file.spelling(at - 1) == "#";
                names.extend(
                    (angles == 0 && file.is_word(at) && ends_name && !is_pasted).then_some(name),
                );
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::Origin;

    #[test]
    fn only_variables_in_functions_get_companions() {
        let source = "__shared__ int outer[4];
            struct S { static const int N = 4; static __device__ int f() { static int calls; } };
            #define KERNEL(T) __global__ void k_##T() { __shared__ T in_macro[8], row_##T[2]; }
            template <class T> __global__ void k() {
                static __shared__ __align__(16) Pair<T, Box<int>> a[N][N + 1], *b;
                if (x) { static const int table[] = { 1, 2 }; extern __shared__ T rest[]; }
            }";
        let file = File::new(String::new(), source.into(), Origin::Inline);
        let names: Vec<_> = declarations(&file).into_iter().map(|(it, _)| it.join(" ")).collect();
        assert_eq!(names, ["calls", "in_macro", "a b", "table"]);
    }
}
