//! Headers whose names only the preprocessor knows, as in `#include NAME`.
//!
//! In front of each such site (`sites.rs`), the staged text includes a header whose name holds the file, the
//! site and the expanded operand. The compiler cannot find that header, and its error is the
//! [`HeaderQuestion`]. The unit then looks for the real header from that file, and the next compile gets
//! the missing one: it defines the macro that has replaced the operand. So the compiler never sees a
//! path of the user's, and one site may name another header each time that it is reached.

use std::path::{Component, Path};

use super::Unit;
use super::search::Lookup;
use crate::diagnostic::Place;

/// What the name of each question starts with.
pub(crate) const QUESTION_PREFIX: &str = "__ck_asked/";
/// nvcc needs each answer as a file. This many folders keep an operand's `..` inside its scratch.
pub(crate) const PADDING_FOLDERS: [&str; 16] = ["0/"; 16];

/// The name of a header that a site asks for, taken apart.
pub(crate) struct HeaderQuestion {
    pub(crate) file: usize,
    /// Counts the sites of that file.
    pub(crate) site: usize,
    /// After expansion.
    pub(crate) operand: String,
}

impl HeaderQuestion {
    pub(crate) fn parse(header: &str) -> Option<HeaderQuestion> {
        let (file, rest) = header.strip_prefix(QUESTION_PREFIX)?.split_once('/')?;
        let (site, rest) = rest.split_once('/')?;
        let operand = match rest.strip_prefix(&PADDING_FOLDERS.concat())? {
            // nvcc's question is a string, and NVRTC's ends at the first `>`.
            it if it.starts_with("\\\"") => it.replace("\\\"", "\"").replace("\\\\", "\\"),
            it if it.starts_with('<') && !it.ends_with('>') => format!("{it}>"),
            it => it.to_owned(),
        };
        Some(HeaderQuestion { file: file.parse().ok()?, site: site.parse().ok()?, operand })
    }
}

impl Unit {
    /// Whether a compile that lacked `header` is worth repeating after [`Unit::add_missing_header`].
    pub(crate) fn can_add_missing_header(&self, header: &str) -> bool {
        let is_question = HeaderQuestion::parse(header).is_some()
            && header.matches("..").count() < PADDING_FOLDERS.len();
        (is_question || self.anywhere(header).is_some())
            && !self.missing_headers.iter().any(|(known, _)| known == header)
    }

    /// Looks for a header that a compiler lacked: a question, or what a toolkit's header includes.
    pub(crate) fn add_missing_header(&mut self, header: &str) {
        let record = match HeaderQuestion::parse(header) {
            Some(question) => self.record_of(&question),
            None => Some(header.to_owned()),
        };
        let found = record.and_then(|record| self.add_computed(&record));
        self.missing_headers.push((header.to_owned(), found));
    }

    /// Reads the header that `record` stands for. Prepared files hold these records. One is a plain
    /// name, which means the first header of that name that any file finds; or a file's index, `:`
    /// (`+` for `#include_next`) and an operand.
    pub(crate) fn add_computed(&mut self, record: &str) -> Option<usize> {
        if let Some((_, index)) = self.computed.iter().find(|(known, _)| known == record) {
            return Some(*index);
        }
        let first_new = self.files.len();
        let lookup = self.exactly(record).or_else(|| self.anywhere(record))?;
        let index = self.resolve(lookup, Place::Call)?;
        self.computed.push((record.to_owned(), index));
        self.follow_includes(first_new);
        Some(index)
    }

    /// The plain name where that leads to the same header, since every release can read that.
    fn record_of(&self, question: &HeaderQuestion) -> Option<String> {
        let keyword = self.include_sites().get(question.file)?.get(question.site)?.keyword;
        let next = self.files[question.file].spelling(keyword).ends_with("include_next");
        let record =
            format!("{}{}{}", question.file, if next { '+' } else { ':' }, question.operand);
        let lookup = self.exactly(&record)?;
        let is_same = |it| self.find(it) == self.find(lookup);
        let plain = self.anywhere(lookup.name).is_some_and(is_same);
        Some(if plain { lookup.name.to_owned() } else { record.clone() })
    }

    fn exactly<'a>(&self, record: &'a str) -> Option<Lookup<'a>> {
        let (from, operand) = record.split_once([':', '+'])?;
        let next = record[from.len()..].starts_with('+');
        let between = |open, close| operand.strip_prefix(open)?.strip_suffix(close);
        let name = between('"', '"').or_else(|| between('<', '>'))?;
        let from = from.parse().ok().filter(|&it| it < self.files.len())?;
        Some(Lookup { name, quoted: operand.starts_with('"'), from, next })
    }

    fn anywhere<'a>(&self, name: &'a str) -> Option<Lookup<'a>> {
        let plain = Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        let lookups =
            (0..self.files.len()).map(|from| Lookup { name, quoted: true, from, next: false });
        lookups.filter(|_| plain).find(|&it| self.find(it).is_some())
    }
}
