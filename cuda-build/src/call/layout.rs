//! Turns Rust tokens back into C++ text.
//!
//! Each token goes to the line and column that it has in the Rust file, so that directives end
//! where they should, `1.f` stays one word, and the compiler's line numbers are Rust's. Under
//! `macro_rules!` the positions jump about. A token that lies behind the cursor then follows after
//! a space, until the next statement lets a `#line` directive restore the numbering.

use std::cell::OnceCell;
use std::fmt::Write;
use std::ops::Range;
use std::path::Path;

use proc_macro2::{Delimiter, Group, LineColumn, Spacing, Span, TokenTree};

use super::{Report, is_punct, without_doc_comments};

/// Brackets may nest this deep.
const MAX_DEPTH: usize = 256;

#[derive(Default)]
pub(super) struct Laid {
    pub(super) text: String,
    pub(super) tokens: Vec<(Range<usize>, Span)>,
    pub(super) errors: Vec<Report>,
}

/// A token that is not a group, or one bracket of a group.
struct Atom {
    text: String,
    span: Span,
    start: LineColumn,
    end: LineColumn,
    file: String,
    /// Whether the next token is punctuation that touches this one.
    joint: bool,
    /// Whether it touches the token before it, where the positions no longer say.
    tight: Option<bool>,
}

fn atoms(
    tokens: impl IntoIterator<Item = TokenTree>,
    depth: usize,
    out: &mut Vec<Atom>,
) -> Result<(), Report> {
    let atom = |text: String, span: Span, joint| Atom {
        text,
        span,
        start: span.start(),
        end: span.end(),
        file: span.file(),
        joint,
        tight: None,
    };
    let tokens = without_doc_comments(tokens);
    for (index, token) in tokens.iter().enumerate() {
        let TokenTree::Group(group) = token else {
            let joint = matches!(token, TokenTree::Punct(it) if it.spacing() == Spacing::Joint);
            out.push(atom(token.to_string(), token.span(), joint));
            continue;
        };
        if depth == MAX_DEPTH {
            let text =
                format!("brackets nest more than {MAX_DEPTH} deep\nhelp: split the expression");
            return Err(Report::new(group.span_open(), text));
        }
        let brackets = match group.delimiter() {
            Delimiter::Parenthesis => Some(("(", ")")),
            Delimiter::Brace => Some(("{", "}")),
            Delimiter::Bracket => Some(("[", "]")),
            Delimiter::None => {
                // What follows an option's value is known only where that macro is used.
                let after = Some(&tokens[index + 1..]).filter(|it| depth > 0 || !it.is_empty());
                needs_parentheses(group, after).then_some(("(", ")"))
            }
        };
        let first = out.len();
        out.extend(brackets.map(|(open, _)| atom(open.into(), group.span_open(), false)));
        atoms(group.stream(), depth + 1, out)?;
        out.extend(brackets.map(|(_, close)| atom(close.into(), group.span_close(), false)));
        if group.delimiter() == Delimiter::None {
            relocate(&mut out[first..], group.span());
        }
    }
    Ok(())
}

/// Whether a substituted `$e:expr` needs them to bind as one operand, as it would in Rust.
pub(super) fn needs_parentheses(group: &Group, after: Option<&[TokenTree]>) -> bool {
    let is_postfix = |after: &[TokenTree]| match after {
        [TokenTree::Group(it), ..] => {
            matches!(it.delimiter(), Delimiter::Bracket | Delimiter::Parenthesis)
        }
        [TokenTree::Punct(a), TokenTree::Punct(b), ..] if a.spacing() == Spacing::Joint => {
            matches!((a.as_char(), b.as_char()), ('-', '>' | '-') | ('+', '+'))
        }
        _ => after.first().is_some_and(|it| is_punct(it, '.')),
    };
    match syn::parse2(group.stream()) {
        Ok(syn::Expr::Binary(_)) => true,
        Ok(
            syn::Expr::Reference(_)
            | syn::Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), .. }),
        ) => after.is_none_or(is_postfix),
        _ => false,
    }
}

/// Moves a substituted type or expression to where its `$name` stands. Statements keep their lines.
fn relocate(atoms: &mut [Atom], site: Span) {
    if atoms.iter().any(|atom| matches!(&*atom.text, ";" | "#")) {
        return;
    }
    for index in (0..atoms.len()).rev() {
        let tight = index > 0 && touch(&atoms[index - 1], &atoms[index]);
        let atom = &mut atoms[index];
        (atom.start, atom.end, atom.file, atom.tight) =
            (site.start(), site.end(), site.file(), Some(tight));
    }
}

/// Whether no space may come between two neighbours.
fn touch(left: &Atom, right: &Atom) -> bool {
    if let Some(tight) = right.tight {
        return tight;
    }
    if left.start != right.start {
        return (left.end == right.start && left.file == right.file)
            || (left.joint && is_mark(right));
    }
    // Tokens that another macro made share one position. `1.f` comes as three of them.
    let digits = left.text.bytes().all(|byte| byte.is_ascii_digit());
    left.joint || (digits && right.text == ".") || left.text == "."
}

fn is_mark(atom: &Atom) -> bool {
    atom.text.len() == 1 && atom.text.as_bytes()[0].is_ascii_punctuation() && atom.text != "_"
}

/// The tokens as one line.
pub fn line(tokens: &[TokenTree]) -> String {
    let mut list = Vec::new();
    // What is too deep is cut short, and the compiler then rejects its open brackets.
    let _ = atoms(tokens.iter().cloned(), 0, &mut list);
    let mut text = String::new();
    for (index, atom) in list.iter().enumerate() {
        if index > 0 && !touch(&list[index - 1], atom) {
            text.push(' ');
        }
        text.push_str(&atom.text);
    }
    text
}

/// The tokens as a source whose first line is that of the first token.
pub(super) fn source(tokens: &[TokenTree], rust_file: Option<&Path>) -> Laid {
    let mut laid = Laid::default();
    let mut list = Vec::new();
    laid.errors.extend(atoms(tokens.iter().cloned(), 0, &mut list).err());
    let Some(first) = list.first() else { return laid };
    let rust = RustFile { path: rust_file, name: &first.file, text: OnceCell::new() };
    let mut cursor = LineColumn { line: first.start.line, column: 0 };
    let (mut directive_end, mut parentheses) = (0, 0usize);
    for (index, atom) in list.iter().enumerate() {
        let previous = index.checked_sub(1).map(|at| &list[at]);
        let in_directive = index < directive_end;
        let opens_directive = !in_directive && atom.text == "#";
        let must_break = index > 0 && (opens_directive || index == directive_end);
        let at_home = atom.file == first.file && !in_directive;
        let new_statement =
            parentheses == 0 && previous.is_some_and(|it| matches!(&*it.text, ";" | "{" | "}"));
        if at_home && atom.start.line > cursor.line {
            laid.text.extend(std::iter::repeat_n('\n', atom.start.line - cursor.line));
            cursor = LineColumn { line: atom.start.line, column: 0 };
        } else if must_break || (at_home && new_statement && atom.start.line < cursor.line) {
            cursor =
                LineColumn { line: if at_home { atom.start.line } else { cursor.line }, column: 0 };
            let _ = writeln!(laid.text, "\n#line {}", cursor.line.max(1));
        }
        let gap = match previous {
            Some(previous) if cursor.column > 0 && touch(previous, atom) => 0,
            _ if atom.start.line == cursor.line && atom.start.column > cursor.column => {
                atom.start.column - cursor.column
            }
            _ => usize::from(cursor.column > 0),
        };
        laid.text.extend(std::iter::repeat_n(' ', gap));
        let start = laid.text.len();
        laid.text.push_str(&atom.text);
        laid.tokens.push((start..laid.text.len(), atom.span));
        cursor.line += atom.text.matches('\n').count();
        cursor.column += gap + atom.text.chars().count();
        match &*atom.text {
            "(" => parentheses += 1,
            ")" => parentheses = parentheses.saturating_sub(1),
            _ => {}
        }
        if opens_directive {
            match directive_length(&list[index..], &rust) {
                Ok(length) => directive_end = index + length,
                Err(error) => laid.errors.push(error),
            }
        }
    }
    laid
}

/// The file that holds the first token, read on first need.
struct RustFile<'a> {
    path: Option<&'a Path>,
    name: &'a str,
    text: OnceCell<Vec<String>>,
}

impl RustFile<'_> {
    /// Whether `macro_rules!` substitutes something after `atom` on its line.
    fn substitutes_after(&self, atom: &Atom) -> bool {
        let lines = |path: &Path| {
            let text = std::fs::read_to_string(path).unwrap_or_default();
            text.lines().map(str::to_owned).collect::<Vec<_>>()
        };
        let other;
        let lines = if atom.file == self.name {
            self.text.get_or_init(|| self.path.map(lines).unwrap_or_default())
        } else {
            other = atom.span.local_file().map(|path| lines(&path)).unwrap_or_default();
            &other
        };
        let line = lines.get(atom.end.line.wrapping_sub(1)).map_or("", String::as_str);
        line.chars().skip(atom.end.column).find(|c| !c.is_whitespace()) == Some('$')
    }
}

/// How many of `atoms`, which start with `#`, belong to that directive.
fn directive_length(atoms: &[Atom], rust: &RustFile<'_>) -> Result<usize, Report> {
    let hash = &atoms[0];
    if atoms.get(1).is_some_and(|name| name.start == hash.start) {
        return unplaced_directive_length(atoms);
    }
    let mut length = 1;
    while let Some(next) = atoms.get(length) {
        let last = &atoms[length - 1];
        if next.file == hash.file && next.start.line == hash.start.line && next.start > hash.start {
            length += 1;
        } else if last.start.line == hash.start.line && rust.substitutes_after(last) {
            // The substituted tokens end where the positions return to the macro's own text.
            let below = next.file == hash.file && next.start.line > hash.start.line;
            let returns = |atom: &Atom| {
                atom.file == hash.file
                    && (atom.start >= hash.start || atom.text == "#")
                    && !(below && atom.start >= next.start)
            };
            length += 1 + atoms[length + 1..].iter().take_while(|atom| !returns(atom)).count();
        } else {
            break;
        }
    }
    Ok(length)
}

/// Without positions, only the directives of a fixed shape have a known end.
fn unplaced_directive_length(atoms: &[Atom]) -> Result<usize, Report> {
    let text = |index: usize| atoms.get(index).map_or("", |atom| atom.text.as_str());
    match (text(1), text(2)) {
        ("else" | "endif", _) => Ok(2),
        ("ifdef" | "ifndef" | "undef", _) => Ok(3),
        ("include", name) if name.starts_with('"') => Ok(3),
        (name, _) => {
            let text = format!(
                "the end of this `#{name}` is unknown, because its tokens have no positions\n\
                 help: pass the source as a string literal"
            );
            Err(Report::new(atoms[0].span, text))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn laid(text: &str) -> String {
        let tokens: Vec<TokenTree> =
            text.parse::<proc_macro2::TokenStream>().unwrap().into_iter().collect();
        source(&tokens, None).text
    }

    #[test]
    fn text_comes_back_as_written() {
        let text = "  #include <cuda/std/array>\n#define F(x) x*1.f\n#define G (x)\n\n\
                    void k() { a<<=b >>c; p->q = 0x1p-3 + 'a' + 1e-3f;\n  printf(\"é%d\\n\", - -x); }";
        assert_eq!(laid(text), text);
    }

    #[test]
    fn comments_leave_only_their_lines() {
        assert_eq!(
            laid("a /* b */ c\n/// d\n// e\nf { /** g */ }"),
            "a         c\n\n\nf {          }"
        );
    }

    #[test]
    fn deep_nesting_is_refused() {
        let text = format!("{}{}", "(".repeat(300), ")".repeat(300));
        let tokens: Vec<TokenTree> =
            text.parse::<proc_macro2::TokenStream>().unwrap().into_iter().collect();
        assert!(source(&tokens, None).errors[0].text.contains("256 deep"));
    }
}
