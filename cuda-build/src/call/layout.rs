//! Turns Rust tokens back into C++ text.
//!
//! Each token is written at the line and column that it has in the Rust file. So directives end
//! where they should, `1.f` stays one word, and the compiler's line numbers are those of the Rust
//! file.
//!
//! Tokens that `macro_rules!` substitutes have positions elsewhere. A token whose position is
//! before the current output position is written after one space, and a `#line` directive restores
//! the numbering at the next statement.

use std::cell::OnceCell;
use std::fmt::Write;
use std::ops::Range;
use std::path::Path;

use proc_macro2::{Delimiter, Group, LineColumn, Spacing, Span, TokenTree};

use super::report::Report;
use super::tokens::{is_punct, without_doc_comments};

/// Brackets may nest this deep.
const MAX_DEPTH: usize = 256;

/// The C++ text of a source in bare tokens.
#[derive(Default)]
pub(super) struct SourceText {
    pub(super) text: String,
    /// The byte range of each token in `text`, and its span.
    pub(super) tokens: Vec<(Range<usize>, Span)>,
    pub(super) errors: Vec<Report>,
}

/// A token that is not a group, or one bracket of a group.
struct FlatToken {
    text: String,
    span: Span,
    start: LineColumn,
    end: LineColumn,
    file: String,
    /// Whether the next token is punctuation that touches this one.
    joint: bool,
    /// Whether no space comes before this token. It is set only once [`relocate`] has overwritten
    /// the positions that would tell.
    touches_previous: Option<bool>,
}

/// Appends `tokens` to `out`, with each group as its two brackets and its contents.
fn flatten_into(
    tokens: impl IntoIterator<Item = TokenTree>,
    depth: usize,
    out: &mut Vec<FlatToken>,
) -> Result<(), Report> {
    let flat_token = |text: String, span: Span, joint| FlatToken {
        text,
        span,
        start: span.start(),
        end: span.end(),
        file: span.file(),
        joint,
        touches_previous: None,
    };
    let tokens = without_doc_comments(tokens);
    for (index, token) in tokens.iter().enumerate() {
        let TokenTree::Group(group) = token else {
            let joint = matches!(token, TokenTree::Punct(it) if it.spacing() == Spacing::Joint);
            out.push(flat_token(token.to_string(), token.span(), joint));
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
                // An option's value becomes a C++ macro, so what follows its end is unknown.
                let after = Some(&tokens[index + 1..]).filter(|it| depth > 0 || !it.is_empty());
                needs_parentheses(group, after).then_some(("(", ")"))
            }
        };
        let first = out.len();
        out.extend(brackets.map(|(open, _)| flat_token(open.into(), group.span_open(), false)));
        flatten_into(group.stream(), depth + 1, out)?;
        out.extend(brackets.map(|(_, close)| flat_token(close.into(), group.span_close(), false)));
        if group.delimiter() == Delimiter::None {
            relocate(&mut out[first..], group.span());
        }
    }
    Ok(())
}

/// Whether a substituted `$e:expr` needs parentheses to stay one operand, as it would in Rust.
/// `after` holds the tokens that follow it, or `None` if they are unknown.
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

/// Gives a substituted type or expression the position of its `$name` in the macro's body.
/// Statements and directives keep their own lines.
fn relocate(flat: &mut [FlatToken], site: Span) {
    if flat.iter().any(|token| matches!(&*token.text, ";" | "#")) {
        return;
    }
    for index in (0..flat.len()).rev() {
        let touches_previous = index > 0 && are_adjacent(&flat[index - 1], &flat[index]);
        let token = &mut flat[index];
        (token.start, token.end, token.file, token.touches_previous) =
            (site.start(), site.end(), site.file(), Some(touches_previous));
    }
}

/// Whether no space may come between two neighbours.
fn are_adjacent(left: &FlatToken, right: &FlatToken) -> bool {
    if let Some(touches_previous) = right.touches_previous {
        return touches_previous;
    }
    if left.start != right.start {
        return (left.end == right.start && left.file == right.file)
            || (left.joint && is_punctuation(right));
    }
    // Tokens that another macro generated all have one position, so their text must decide. `1.f`
    // arrives as three such tokens.
    let digits = left.text.bytes().all(|byte| byte.is_ascii_digit());
    left.joint || (digits && right.text == ".") || left.text == "."
}

fn is_punctuation(token: &FlatToken) -> bool {
    token.text.len() == 1 && token.text.as_bytes()[0].is_ascii_punctuation() && token.text != "_"
}

/// The tokens as C++ text on one line.
pub fn one_line(tokens: &[TokenTree]) -> String {
    let mut list = Vec::new();
    // Tokens that nest too deeply are cut off, and the compiler then reports the unclosed brackets.
    let _ = flatten_into(tokens.iter().cloned(), 0, &mut list);
    let mut text = String::new();
    for (index, token) in list.iter().enumerate() {
        if index > 0 && !are_adjacent(&list[index - 1], token) {
            text.push(' ');
        }
        text.push_str(&token.text);
    }
    text
}

/// The tokens as C++ text, whose first line is the line of the first token.
pub(super) fn to_source(tokens: &[TokenTree], rust_file: Option<&Path>) -> SourceText {
    let mut source = SourceText::default();
    let mut list = Vec::new();
    source.errors.extend(flatten_into(tokens.iter().cloned(), 0, &mut list).err());
    let Some(first) = list.first() else { return source };
    let rust = RustFile { path: rust_file, name: &first.file, text: OnceCell::new() };
    let mut cursor = LineColumn { line: first.start.line, column: 0 };
    let (mut directive_end, mut parentheses) = (0, 0usize);
    for (index, token) in list.iter().enumerate() {
        let previous = index.checked_sub(1).map(|at| &list[at]);
        let in_directive = index < directive_end;
        let opens_directive = !in_directive && token.text == "#";
        let must_break = index > 0 && (opens_directive || index == directive_end);
        let can_use_position = token.file == first.file && !in_directive;
        let new_statement =
            parentheses == 0 && previous.is_some_and(|it| matches!(&*it.text, ";" | "{" | "}"));
        if can_use_position && token.start.line > cursor.line {
            source.text.extend(std::iter::repeat_n('\n', token.start.line - cursor.line));
            cursor = LineColumn { line: token.start.line, column: 0 };
        } else if must_break
            || (can_use_position && new_statement && token.start.line < cursor.line)
        {
            cursor = LineColumn {
                line: if can_use_position { token.start.line } else { cursor.line },
                column: 0,
            };
            let _ = writeln!(source.text, "\n#line {}", cursor.line.max(1));
        }
        let gap = match previous {
            Some(previous) if cursor.column > 0 && are_adjacent(previous, token) => 0,
            _ if token.start.line == cursor.line && token.start.column > cursor.column => {
                token.start.column - cursor.column
            }
            _ => usize::from(cursor.column > 0),
        };
        source.text.extend(std::iter::repeat_n(' ', gap));
        let start = source.text.len();
        source.text.push_str(&token.text);
        source.tokens.push((start..source.text.len(), token.span));
        cursor.line += token.text.matches('\n').count();
        cursor.column += gap + token.text.chars().count();
        match &*token.text {
            "(" => parentheses += 1,
            ")" => parentheses = parentheses.saturating_sub(1),
            _ => {}
        }
        if opens_directive {
            match directive_length(&list[index..], &rust) {
                Ok(length) => directive_end = index + length,
                Err(error) => source.errors.push(error),
            }
        }
    }
    source
}

/// The file that holds the first token, read on first need.
struct RustFile<'a> {
    path: Option<&'a Path>,
    name: &'a str,
    text: OnceCell<Vec<String>>,
}

impl RustFile<'_> {
    /// Whether `macro_rules!` substitutes something after `atom` on its line.
    fn substitutes_after(&self, token: &FlatToken) -> bool {
        let lines = |path: &Path| {
            let text = std::fs::read_to_string(path).unwrap_or_default();
            text.lines().map(str::to_owned).collect::<Vec<_>>()
        };
        let other;
        let lines = if token.file == self.name {
            self.text.get_or_init(|| self.path.map(lines).unwrap_or_default())
        } else {
            other = token.span.local_file().map(|path| lines(&path)).unwrap_or_default();
            &other
        };
        let line = lines.get(token.end.line.wrapping_sub(1)).map_or("", String::as_str);
        line.chars().skip(token.end.column).find(|c| !c.is_whitespace()) == Some('$')
    }
}

/// The number of tokens in the directive whose `#` is the first of `flat`.
fn directive_length(flat: &[FlatToken], rust: &RustFile<'_>) -> Result<usize, Report> {
    let hash = &flat[0];
    if flat.get(1).is_some_and(|name| name.start == hash.start) {
        return directive_length_by_shape(flat);
    }
    let mut length = 1;
    while let Some(next) = flat.get(length) {
        let last = &flat[length - 1];
        if next.file == hash.file && next.start.line == hash.start.line && next.start > hash.start {
            length += 1;
        } else if last.start.line == hash.start.line && rust.substitutes_after(last) {
            // The substituted tokens end where the positions return to the macro's own text.
            let below = next.file == hash.file && next.start.line > hash.start.line;
            let returns = |token: &FlatToken| {
                token.file == hash.file
                    && (token.start >= hash.start || token.text == "#")
                    && !(below && token.start >= next.start)
            };
            length += 1 + flat[length + 1..].iter().take_while(|token| !returns(token)).count();
        } else {
            break;
        }
    }
    Ok(length)
}

/// The same for tokens without distinct positions. Only a directive with a fixed number of tokens
/// then has a known end.
fn directive_length_by_shape(flat: &[FlatToken]) -> Result<usize, Report> {
    let text = |index: usize| flat.get(index).map_or("", |token| token.text.as_str());
    match (text(1), text(2)) {
        ("else" | "endif", _) => Ok(2),
        ("ifdef" | "ifndef" | "undef", _) => Ok(3),
        ("include", name) if name.starts_with('"') => Ok(3),
        (name, _) => {
            let text = format!(
                "the end of this `#{name}` is unknown, because its tokens have no positions\n\
                 help: pass the source as a string literal"
            );
            Err(Report::new(flat[0].span, text))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn printed(text: &str) -> String {
        let tokens: Vec<TokenTree> =
            text.parse::<proc_macro2::TokenStream>().unwrap().into_iter().collect();
        to_source(&tokens, None).text
    }

    #[test]
    fn text_comes_back_as_written() {
        let text = "  #include <cuda/std/array>\n#define F(x) x*1.f\n#define G (x)\n\n\
                    void k() { a<<=b >>c; p->q = 0x1p-3 + 'a' + 1e-3f;\n  printf(\"é%d\\n\", - -x); }";
        assert_eq!(printed(text), text);
    }

    #[test]
    fn comments_leave_only_their_lines() {
        assert_eq!(
            printed("a /* b */ c\n/// d\n// e\nf { /** g */ }"),
            "a         c\n\n\nf {          }"
        );
    }

    #[test]
    fn deep_nesting_is_refused() {
        let text = format!("{}{}", "(".repeat(300), ")".repeat(300));
        let tokens: Vec<TokenTree> =
            text.parse::<proc_macro2::TokenStream>().unwrap().into_iter().collect();
        assert!(to_source(&tokens, None).errors[0].text.contains("256 deep"));
    }
}
