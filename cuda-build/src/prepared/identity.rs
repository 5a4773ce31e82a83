//! What makes two calls the same call, on any machine. Like the format, it never changes.
//!
//! That is the options and each file's bare text: its tokens, with no comments and with only the
//! spaces that C++ can tell. Names of files, positions, the profile and the toolkit are no part of it.

use super::EXTENSION;
use super::format::Stored;
use crate::request::{CompilerKind, Request};
use crate::source::{File, Origin, Unit};

pub(super) struct Identity {
    /// Covers the files that can be found without running the preprocessor.
    named: [u8; 32],
    /// Covers all files.
    pub(super) whole: [u8; 32],
    pub(super) texts: Vec<BareText>,
}

#[derive(Default)]
pub(super) struct BareText {
    text: String,
    /// For each token of the file, its offset in the bare text and the compiler's line number.
    pub(super) tokens: Vec<(usize, usize)>,
}

impl Identity {
    pub(super) fn of(request: &Request, unit: &Unit) -> Identity {
        let Request {
            files,
            inline,
            includes,
            defines,
            flags,
            compiler,
            archs,
            closed,
            instances,
            ungrouped: _,
        } = request;
        // These only lead to the unit's files.
        let _ = (files, includes);
        let mut options = Vec::new();
        let compiler: u64 = match compiler {
            None => 0,
            Some(CompilerKind::Nvrtc) => 1,
            Some(CompilerKind::Nvcc) => 2,
        };
        (defines.clone(), instances.clone()).write(&mut options);
        (flags.clone(), compiler).write(&mut options);
        (archs.clone(), *closed).write(&mut options);
        unit.sources.write(&mut options);

        let laid_out = inline.as_ref().is_some_and(|it| it.bare);
        let bare =
            |file: &File| BareText::of(file, laid_out && matches!(file.origin, Origin::Inline));
        let texts: Vec<BareText> = unit.files.iter().map(bare).collect();
        let counts_lines = texts.iter().any(|it| it.text.contains("__LINE__"));
        let mut hasher = blake3::Hasher::new();
        hasher.update(&options);
        let mut named = None;
        for (file, text) in unit.files.iter().zip(&texts) {
            if matches!(file.origin, Origin::Named(crate::diagnostic::Place::Call)) {
                named.get_or_insert_with(|| hasher.finalize());
            }
            let mut bytes = Vec::new();
            text.text.write(&mut bytes);
            file.includes.iter().map(|(_, header)| *header).collect::<Vec<_>>().write(&mut bytes);
            if counts_lines { text.lines() } else { Vec::new() }.write(&mut bytes);
            hasher.update(&bytes);
        }
        let named = named.unwrap_or_else(|| hasher.finalize()).into();
        let mut computed = Vec::new();
        unit.computed.write(&mut computed);
        Identity { named, whole: hasher.update(&computed).finalize().into(), texts }
    }

    pub(super) fn file_name(&self) -> String {
        format!("{}.{EXTENSION}", &blake3::Hash::from(self.named).to_hex()[..24])
    }
}

impl BareText {
    /// In a file that was `laid_out` from Rust tokens, `#line` only says where those stood.
    fn of(file: &File, laid_out: bool) -> BareText {
        let mut bare = BareText::default();
        let (mut line, mut counted) = (file.first_line, 0);
        let (mut previous, mut skipping) = (None, false);
        for token in file.tokens() {
            line = line.wrapping_add(file.text[counted..token.range.start].matches('\n').count());
            counted = token.range.start;
            if token.starts_line {
                let rest = file.text[counted..].strip_prefix("#line ");
                let next = rest.and_then(|it| it.lines().next()?.parse::<usize>().ok());
                line = next.map_or(line, |next| next.wrapping_sub(1));
                skipping = laid_out && next.is_some();
            }
            if !skipping {
                let text = &file.text[token.range.clone()];
                if let Some((end, after_directive)) = previous {
                    if token.starts_line && (token.in_directive || after_directive) {
                        bare.text.push('\n');
                    } else if end < counted && (token.in_directive || would_join(&bare.text, text))
                    {
                        bare.text.push(' ');
                    }
                }
                previous = Some((token.range.end, token.in_directive));
                bare.tokens.push((bare.text.len(), line));
                bare.text.push_str(text);
            } else {
                bare.tokens.push((bare.text.len(), 0));
            }
        }
        bare
    }

    /// The first token of each line that has any.
    pub(super) fn lines(&self) -> Vec<(usize, usize)> {
        let mut firsts = self.tokens.clone();
        firsts.retain(|(_, line)| *line != 0);
        firsts.dedup_by_key(|(_, line)| *line);
        firsts
    }

    /// The index of the token at `offset`.
    pub(super) fn token_at(&self, offset: usize) -> usize {
        self.tokens.partition_point(|(start, _)| *start <= offset).saturating_sub(1)
    }
}

/// Whether two texts could read as other tokens with no space between them.
fn would_join(left: &str, right: &str) -> bool {
    let is_operator = |c: char| c.is_ascii_punctuation() && !"_$\"'".contains(c);
    let stands_alone = |c: char| "()[]{};,".contains(c);
    left.chars().next_back().zip(right.chars().next()).is_some_and(|(left, right)| {
        is_operator(left) == is_operator(right) && !stands_alone(left) && !stands_alone(right)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bare(text: &str) -> BareText {
        BareText::of(&File::new(String::new(), text.to_owned(), Origin::Inline), true)
    }

    #[test]
    fn only_the_spaces_that_matter_stay() {
        let text =
            "  #define F (x) // a\n#line 7\n int  f( int a )\n{ /* b */ a + +b; L \"c  d\"; }";
        assert_eq!(bare(text).text, "#define F (x)\nint f(int a){a+ +b;L \"c  d\";}");
        assert_eq!(bare(text).lines(), [(0, 1), (14, 7), (26, 8)]);
    }

    #[test]
    fn texts_that_mean_different_things_differ() {
        for (a, b) in [
            ("a++ + b", "a + ++b"),
            ("#define F(x) 1", "#define F (x) 1"),
            ("#define A 1\n-1", "#define A 1 -1"),
            ("long x", "longx"),
            ("\"a b\"", "\"a  b\""),
        ] {
            assert_ne!(bare(a).text, bare(b).text);
        }
    }
}
