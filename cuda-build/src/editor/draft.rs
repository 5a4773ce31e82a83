//! Makes compilable source text from a call that no saved file holds: one that is being typed, or
//! that a macro generated. Its tokens have no lines, so the end of each directive must be guessed.

use std::path::Path;

use super::saved::SavedFiles;
use crate::call::Call;
use crate::request::Request;
use crate::source::{File, Origin};

/// Words that cannot continue an expression, so that a directive ends before them.
const STARTS_CODE: &str = "__global__ __device__ __constant__ __shared__ __host__ __managed__ \
    __forceinline__ template struct class union enum namespace typedef using static extern inline \
    constexpr for while if return";

fn lex(text: &str) -> File {
    File::new(String::new(), text.to_owned(), Origin::Inline)
}

/// The request of `call`, with each directive on a line of its own. Its Rust file, beside which
/// headers are looked for, is taken from a saved directive or from `nearest`, the most similar
/// call. So are its generics and operations, while they are half typed.
pub(super) fn restore(call: &Call, saved: &SavedFiles, nearest: Option<&Request>) -> Request {
    let mut request = call.request.clone();
    if call.has_broken_generics {
        let Request { sets, generics, operations, .. } = nearest.cloned().unwrap_or_default();
        request = Request { sets, generics, operations, ..request };
    }
    let Some(inline) = &mut request.inline else { return request };
    let mut home = None;
    if inline.bare && !call.errors.is_empty() {
        (inline.text, home) =
            with_directives(&inline.text, &saved.directives().collect::<Vec<_>>());
    }
    let beside = nearest.and_then(|it| it.inline.as_ref()?.rust_file.as_deref());
    let home = home.or(beside).or_else(|| {
        let includes = |line: &str| line.contains('"') && inline.text.contains(line);
        saved.directives().find(|(line, _)| includes(line)).map(|(_, file)| file)
    });
    inline.rust_file = inline.rust_file.take().or(home.map(Path::to_owned));
    request
}

/// Ends each directive where a `known` line with the same tokens does, or else where it seems to.
/// Also gives the Rust file of a `known` line that matched.
fn with_directives<'a>(text: &str, known: &[(&str, &'a Path)]) -> (String, Option<&'a Path>) {
    let lines: Vec<&str> = text.lines().filter(|line| !line.starts_with("#line ")).collect();
    let file = lex(&lines.join(" "));
    let known: Vec<(File, &Path)> = known.iter().map(|(line, path)| (lex(line), *path)).collect();
    let tokens = file.tokens();
    let (mut out, mut home) = (String::new(), None);
    let (mut at, mut copied) = (0, 0);
    while at < tokens.len() {
        if file.spelling(at) != "#" {
            at += 1;
            continue;
        }
        out.extend([&file.text[copied..tokens[at].range.start], "\n"]);
        let matches = |(line, _): &&(File, &Path)| {
            (0..line.tokens().len()).all(|index| line.spelling(index) == file.spelling(at + index))
        };
        let longest = known.iter().filter(matches).max_by_key(|(line, _)| line.tokens().len());
        let guess = guessed_length(&file, at);
        // A known line that the guess goes beyond may be the start of another directive.
        let length = match longest.filter(|(line, _)| line.tokens().len() >= guess.min(4)) {
            Some((line, path)) => {
                out.push_str(&line.text);
                home = Some(*path);
                line.tokens().len()
            }
            None => {
                out.push_str(&spell(&file, at, guess));
                guess
            }
        };
        out.push('\n');
        at += length;
        copied = tokens[at - 1].range.end;
    }
    (out + &file.text[copied..], home)
}

/// How many tokens the directive at `hash` seems to have: as many as continue one expression.
fn guessed_length(file: &File, hash: usize) -> usize {
    let word = |offset: usize| file.spelling(hash + offset);
    let (mut end, mut after_operand) = match word(1) {
        "else" | "endif" => (2, true),
        "include" if word(2) == "<" => {
            return (3..)
                .find(|&at| matches!(word(at), ">" | ""))
                .map_or(3, |at| at + word(at).len());
        }
        "define" if has_parameters(file, hash) => {
            ((4..).find(|&at| matches!(word(at), ")" | "")).map_or(4, |at| at + 1), false)
        }
        "define" => (3, false),
        "pragma" => (3, word(2) == "once"),
        _ => (2, false),
    };
    let mut depth = 0usize;
    loop {
        let next = word(end);
        let is_operand =
            next.starts_with(|c: char| !c.is_ascii_punctuation() || "_\"'".contains(c));
        let starts_code = STARTS_CODE.split(' ').any(|it| it == next) || matches!(next, "#" | "}");
        let ends = starts_code || (is_operand && after_operand && word(end - 1) != "defined");
        if next.is_empty() || (depth == 0 && ends) {
            return end.min(file.tokens().len() - hash);
        }
        match next {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        after_operand = is_operand || matches!(next, ")" | "]" | "}" | ";");
        end += 1;
    }
}

/// Whether the `#define` at `hash` goes on with a list of names, and with more after that.
fn has_parameters(file: &File, hash: usize) -> bool {
    let is_name = |at: usize| file.is_word(at) || matches!(file.spelling(at), "," | ".");
    let close = (hash + 4..).find(|&at| !is_name(at)).unwrap_or(hash);
    let next = file.spelling(close + 1);
    (file.spelling(hash + 3), file.spelling(close)) == ("(", ")")
        && !matches!(next, "#" | "")
        && !STARTS_CODE.split(' ').any(|it| it == next)
}

/// The directive of `length` tokens at `hash`, without the spaces that would change its meaning.
fn spell(file: &File, hash: usize, length: usize) -> String {
    let last = hash + length - 1;
    let text =
        |from: usize| &file.text[file.tokens()[from].range.start..file.tokens()[last].range.end];
    match file.spelling(hash + 1) {
        "include" if file.spelling(hash + 2) == "<" => text(hash).split_whitespace().collect(),
        "define" if length > 3 && has_parameters(file, hash) => {
            format!("#define {}{}", file.spelling(hash + 2), text(hash + 3))
        }
        _ => text(hash).to_owned(),
    }
}

/// Empties the functions on whose bodies no declaration depends. What is left stays the same while
/// a body is edited, and compiles while one is half written.
pub(super) fn without_bodies(text: &str) -> String {
    let file = lex(text);
    let tokens = file.tokens();
    let code: Vec<usize> = (0..tokens.len()).filter(|&at| !tokens[at].in_directive).collect();
    let (mut out, mut copied) = (String::new(), 0);
    let (mut head, mut open, mut depth) = (Vec::new(), None, 0);
    for at in code {
        match (file.spelling(at), open) {
            ("{", Some(_)) => depth += 1,
            ("}", Some(_)) if depth > 0 => depth -= 1,
            ("}", Some(start)) => {
                let defines = |at: usize| {
                    file.spelling(at) == "#" && !matches!(file.spelling(at + 1), "pragma" | "line")
                };
                if !(start..at).any(defines) {
                    out.push_str(&text[copied..tokens[start].range.end]);
                    copied = tokens[at].range.start;
                }
                open = None;
            }
            (_, Some(_)) => {}
            ("{" | "}" | ";", None) => {
                let has = |words: &[&str]| head.iter().any(|word| words.contains(word));
                let is_body = file.spelling(at) == "{"
                    && head.last() == Some(&")")
                    && (has(&["__global__"])
                        || (has(&["__device__"]) && !has(&["constexpr", "auto"])));
                open = is_body.then_some(at);
                head.clear();
            }
            (word, None) => head.push(word),
        }
    }
    out + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn restored(text: &str, known: &[&str]) -> Vec<String> {
        let known: Vec<_> = known.iter().map(|line| (*line, Path::new("a.rs"))).collect();
        let (text, _) = with_directives(text, &known);
        text.lines().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()).collect()
    }

    #[test]
    fn saved_lines_end_directives() {
        let known =
            ["#define U unsigned", "#define U unsigned int", "#define S(x) #x", "#define N"];
        assert_eq!(
            restored("# define U unsigned int # define S ( x ) # x # define N 4 U a ;", &known),
            ["#define U unsigned int", "#define S(x) #x", "# define N 4", "U a ;"]
        );
    }

    #[test]
    fn unsaved_directives_end_with_their_expressions() {
        let lines = [
            "#include<cuda/std/array>",
            "# define N ( 4 * 2 )",
            "#define SQ( x ) ( ( x ) * ( x ) )",
            "# if defined A && N > 2",
            "# define FAST",
            "__global__ void k ( ) {",
            "# pragma unroll",
            "for ( ; ; ) ;",
            "# endif",
            "int a ; }",
        ];
        let text =
            lines.join(" ").replace("#include<cuda/std/array>", "# include < cuda / std / array >");
        assert_eq!(restored(&text.replace("#define SQ(", "# define SQ ("), &[]), lines);
        for cut in 0..text.len() {
            assert_eq!(
                restored(&text[..cut], &[]).concat().replace(' ', ""),
                text[..cut].replace(' ', "")
            );
        }
    }

    #[test]
    fn only_bodies_that_declare_nothing_are_emptied() {
        let kept = "struct S { int a; }; __device__ constexpr int n() { return 2; } \
                    __device__ int t[] = { 1 };";
        assert_eq!(
            without_bodies(&format!(
                "{kept} namespace a {{ __global__ void k(S s) {{ if (s.) {{ }} }} }}"
            )),
            format!("{kept} namespace a {{ __global__ void k(S s) {{}} }}")
        );
    }
}
