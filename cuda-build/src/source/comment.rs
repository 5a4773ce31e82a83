//! Finds the C++ comment above a declaration, which becomes the rustdoc of the generated item.

use std::cell::OnceCell;

use super::file::{File, Origin};
use super::unit::Unit;
use crate::diagnostic::Place;
use crate::module::Interface;

/// Gives each item its comment.
///
/// `bare` says that the inline source is written as Rust tokens. rustc drops the comments between
/// those, so they are in neither the source text nor the cache key. That is why this runs after the
/// cache lookup, and reads them from the Rust file.
pub(crate) fn attach(unit: &Unit, bare: bool, interface: &mut Interface) {
    let rust_text = OnceCell::new();
    for item in interface.items_mut() {
        let Place::Text { file, range } = &item.place else { continue };
        let Some(file) = unit.files.get(*file) else { continue };
        let Some(start) = declaration_start(file, range.start) else { continue };
        item.comment = if bare && matches!(file.origin, Origin::Inline) {
            let text: &String = rust_text.get_or_init(|| {
                file.path
                    .as_ref()
                    .and_then(|path| super::decode::read(path).ok())
                    .unwrap_or_default()
            });
            let lines = file.line_number(start).unwrap_or(1).saturating_sub(1);
            comment_at_end(&text[..text.split_inclusive('\n').take(lines).map(str::len).sum()])
        } else {
            let line_start = file.text[..start].rfind('\n').map_or(0, |at| at + 1);
            comment_at_end(&file.text[..line_start])
        };
    }
}

/// Where the declaration around `offset` starts, if it is the first thing on its line.
fn declaration_start(file: &File, offset: usize) -> Option<usize> {
    let name = file.tokens_in(offset..offset + 1).start;
    let statement = file.statement(name);
    let name_at_line_start =
        (name..statement.end).next().filter(|&at| file.tokens()[at].starts_line);
    // A C++ macro call needs no `;`, so the statement may also span the macro calls above it.
    let after_call = name_at_line_start
        .filter(|&at| file.spelling(at.wrapping_sub(1)) == ")")
        .filter(|_| !statement.clone().any(|at| file.spelling(at) == "__global__"));
    let first = file.tokens().get(after_call.unwrap_or(statement.start))?;
    first.starts_line.then_some(first.range.start)
}

/// The comment that fills the last lines of `text`.
fn comment_at_end(text: &str) -> String {
    let text = text.strip_suffix('\n').unwrap_or(text).trim_end_matches([' ', '\t']);
    let mut lines: Vec<&str> = match text.strip_suffix("*/").and_then(|it| it.rsplit_once("/*")) {
        Some((before, body))
            if before.rsplit('\n').next().is_some_and(|it| it.trim().is_empty()) =>
        {
            body.rsplit('\n').map(|line| line.trim_start().trim_start_matches(['*', '!'])).collect()
        }
        _ => text
            .rsplit('\n')
            .map_while(|line| line.trim_start().strip_prefix("//"))
            .map(|line| line.trim_start_matches(['/', '!']))
            .collect(),
    };
    lines.reverse();
    let lines: Vec<&str> =
        lines.iter().map(|it| it.strip_prefix(' ').unwrap_or(it).trim_end()).collect();
    lines.join("\n").trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::comment_at_end;

    #[test]
    fn only_the_adjoining_comment_counts() {
        assert_eq!(comment_at_end("// far\n\n  /// One.\n  // Two.\n"), "One.\nTwo.");
        assert_eq!(comment_at_end("/**\n * One.\n *\n * Two.\n */\n"), "One.\n\nTwo.");
        assert_eq!(comment_at_end("// far\n\n"), "");
        assert_eq!(comment_at_end("int a; /* about a */\n"), "");
    }
}
