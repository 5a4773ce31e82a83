//! What makes two calls the same call, on any machine.
//!
//! The identity is a hash of the options and of each file's normalised text: its tokens, with no
//! comments and with only the spaces that matter to C++. The names of files, positions, the profile
//! and the toolkit are no part of it.

use std::ops::Range;

use super::codec::Encode;
use super::lexer;

/// The options that reach the compiler. `file` and `include` count through the files that they lead to.
pub(in crate::prepared) struct Options<'a> {
    pub defines: &'a [(String, String)],
    pub instances: &'a [(String, String)],
    pub flags: &'a [String],
    /// 0 without the option, 1 for NVRTC and 2 for nvcc.
    pub compiler: usize,
    /// Names such as `sm_75`.
    pub archs: Vec<String>,
    /// Whether `arch` ends without `..`.
    pub closed: bool,
    /// How many of the files are sources, and not headers.
    pub sources: usize,
}

/// A source or a header. The sources come first, and then the headers, breadth first.
pub(in crate::prepared) struct SourceFile<'a> {
    pub text: &'a NormalizedText,
    /// For each `#include` that leads to one of the files, the index of that file.
    pub includes: Vec<usize>,
    /// Whether only the preprocessor knew its name.
    pub is_computed: bool,
}

pub(in crate::prepared) struct Identity {
    /// The file's name, without its extension. It covers the files before the first computed header,
    /// which can be found without a compiler.
    pub name: String,
    /// Covers all files.
    pub digest: [u8; 32],
}

impl Identity {
    /// `computed` has the record of each computed header, and the index of its file.
    pub fn of(
        options: &Options<'_>,
        files: &[SourceFile<'_>],
        computed: &[(String, usize)],
    ) -> Identity {
        let mut bytes = Vec::new();
        options.defines.encode(&mut bytes);
        options.instances.encode(&mut bytes);
        options.flags.encode(&mut bytes);
        options.compiler.encode(&mut bytes);
        options.archs.encode(&mut bytes);
        usize::from(options.closed).encode(&mut bytes);
        options.sources.encode(&mut bytes);

        let lines_matter = files.iter().any(|file| file.text.text.contains("__LINE__"));
        let mut named_length = None;
        for file in files {
            if file.is_computed {
                named_length.get_or_insert(bytes.len());
            }
            file.text.text.encode(&mut bytes);
            file.includes.encode(&mut bytes);
            if lines_matter { file.text.lines() } else { Vec::new() }.encode(&mut bytes);
        }
        let name = blake3::hash(&bytes[..named_length.unwrap_or(bytes.len())]).to_hex();
        computed.encode(&mut bytes);
        Identity { name: name[..24].to_owned(), digest: blake3::hash(&bytes).into() }
    }
}

/// A file's text without comments and needless spaces. Stored positions are offsets in it, so they
/// survive a change of layout.
#[derive(Default)]
pub(in crate::prepared) struct NormalizedText {
    text: String,
    pub tokens: Vec<Position>,
}

/// Where one token stands.
pub(in crate::prepared) struct Position {
    /// In the normalised text.
    pub offset: usize,
    /// In the file.
    pub range: Range<usize>,
    /// As the compiler numbers lines. 0 for a token that is left out of the normalised text.
    pub line: usize,
}

impl NormalizedText {
    /// In text that was made `from_tokens` of Rust, a `#line` only says where those stood, and is left out.
    pub fn of(source: &str, first_line: usize, from_tokens: bool) -> NormalizedText {
        let NormalizedText { mut text, mut tokens } = NormalizedText::default();
        let (mut line, mut start) = (first_line, 0);
        let (mut previous, mut skipping) = (None, false);
        for token in lexer::tokens(source) {
            line = line.wrapping_add(source[start..token.range.start].matches('\n').count());
            start = token.range.start;
            if token.starts_line {
                let rest = source[start..].strip_prefix("#line ");
                let next = rest.and_then(|it| it.lines().next()?.parse::<usize>().ok());
                line = next.map_or(line, |next| next.wrapping_sub(1));
                skipping = from_tokens && next.is_some();
            }
            if skipping {
                tokens.push(Position { offset: text.len(), range: token.range, line: 0 });
                continue;
            }
            let spelling = &source[token.range.clone()];
            if let Some((end, after_directive)) = previous {
                if token.starts_line && (token.in_directive || after_directive) {
                    text.push('\n');
                } else if end < start && (token.in_directive || would_join(&text, spelling)) {
                    text.push(' ');
                }
            }
            previous = Some((token.range.end, token.in_directive));
            tokens.push(Position { offset: text.len(), range: token.range, line });
            text.push_str(spelling);
        }
        NormalizedText { text, tokens }
    }

    /// The offset and the number of each line that has a token.
    pub fn lines(&self) -> Vec<(usize, usize)> {
        let kept = self.tokens.iter().filter(|token| token.line != 0);
        let mut lines: Vec<_> = kept.map(|token| (token.offset, token.line)).collect();
        lines.dedup_by_key(|(_, line)| *line);
        lines
    }

    /// The token at `offset` of the normalised text.
    pub fn token_at(&self, offset: usize) -> Option<&Position> {
        self.tokens.get(self.tokens.partition_point(|it| it.offset <= offset).saturating_sub(1))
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

    fn normalized(text: &str) -> NormalizedText {
        NormalizedText::of(text, 1, true)
    }

    #[test]
    fn only_the_spaces_that_matter_stay() {
        let text =
            "  #define F (x) // a\n#line 7\n int  f( int a )\n{ /* b */ a + +b; L \"c  d\"; }";
        assert_eq!(normalized(text).text, "#define F (x)\nint f(int a){a+ +b;L \"c  d\";}");
        assert_eq!(normalized(text).lines(), [(0, 1), (14, 7), (26, 8)]);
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
            assert_ne!(normalized(a).text, normalized(b).text);
        }
    }
}
