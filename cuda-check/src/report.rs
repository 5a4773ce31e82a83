//! The tables with which the runtime puts a failure into words.
//!
//! A kernel that fails records the number of a *site*, which is a line of [`Checked::sites`]. There `L`
//! is an index into [`Checked::lines`], or `-`:
//!
//! | Line | Meaning |
//! |---|---|
//! | `read L:START:BYTES ...`, `write L:START:BYTES ...` | The accesses of one check, in order. Each starts `START` bytes after the recorded offset. |
//! | `texture L RANK`, `surface L RANK` | A read of a texture with `RANK` coordinates, or a query if that is 0. |
//! | `surface L RANK read BYTES`, `... write ...` | An access to a surface. |
//! | `assert L TEXT` | A failed `assert`, with its condition. |
//! | `stop L TEXT` | Any other failure, with its message. |
//!
//! Prepared crates store these tables beside the code, so their format must stay readable.

use std::collections::HashMap;
use std::hash::Hash;

use cuda_ptx::__private::LineTable;

use crate::interface::{Checked, Handle, Line, Variable};
use crate::known::{ImageAccess, Transfer};
use crate::problem::LineId;

/// The first number of a variable in a record. Lower numbers are those of parameters.
const FIRST_VARIABLE: usize = 1 << 16;

/// Distinct items, numbered in the order in which they first came.
struct Numbered<T>(HashMap<T, usize>);

impl<T> Default for Numbered<T> {
    fn default() -> Self {
        Numbered(HashMap::new())
    }
}

impl<T: Eq + Hash> Numbered<T> {
    fn number(&mut self, item: T) -> usize {
        let next = self.0.len();
        *self.0.entry(item).or_insert(next)
    }

    fn into_items(self) -> impl Iterator<Item = T> {
        let mut items = Vec::from_iter(self.0);
        items.sort_unstable_by_key(|it| it.1);
        items.into_iter().map(|it| it.0)
    }
}

/// One access of a site.
pub(crate) struct Part {
    pub line: LineId,
    pub start: i64,
    pub bytes: u32,
}

#[derive(Default)]
pub(crate) struct Tables {
    sites: Numbered<String>,
    lines: Numbered<u32>,
    variables: Numbered<Variable>,
}

impl Tables {
    /// The index that a line of the module's line table gets in [`Checked::lines`].
    pub fn line(&mut self, line: u32) -> usize {
        self.lines.number(line)
    }

    fn line_text(&mut self, line: LineId) -> String {
        line.map_or("-".to_owned(), |it| self.line(it).to_string())
    }

    pub fn access_site(&mut self, writes: bool, parts: impl Iterator<Item = Part>) -> usize {
        let mut text = String::from(if writes { "write" } else { "read" });
        for Part { line, start, bytes } in parts {
            text += &format!(" {}:{start}:{bytes}", self.line_text(line));
        }
        self.sites.number(text)
    }

    pub fn image_site(&mut self, line: LineId, access: &ImageAccess) -> usize {
        let kind = if access.kind == Handle::Texture { "texture" } else { "surface" };
        let mut text = format!("{kind} {} {}", self.line_text(line), access.rank.unwrap_or(0));
        if let Some(Transfer { bytes, writes, .. }) = access.transfer {
            text += &format!(" {} {bytes}", if writes { "write" } else { "read" });
        }
        self.sites.number(text)
    }

    pub fn assert_site(&mut self, line: LineId, condition: &[u8]) -> usize {
        let condition = String::from_utf8_lossy(condition).replace(char::is_control, " ");
        let text = format!("assert {} {condition}", self.line_text(line));
        self.sites.number(text)
    }

    pub fn stop_site(&mut self, line: LineId, message: &str) -> usize {
        let text = format!("stop {} {message}", self.line_text(line));
        self.sites.number(text)
    }

    /// The number by which a record names `variable`.
    pub fn object(&mut self, variable: Variable) -> usize {
        FIRST_VARIABLE + self.variables.number(variable)
    }

    /// A result that has these tables, and nothing else yet.
    pub fn finish(self, table: &LineTable<'_>) -> Checked {
        Checked {
            sites: self.sites.into_items().map(|it| it + "\n").collect(),
            lines: self.lines.into_items().map(|it| line(table, it)).collect(),
            variables: self.variables.into_items().collect(),
            ..Checked::default()
        }
    }
}

pub(crate) fn line(table: &LineTable<'_>, index: u32) -> Line {
    let (file, number) = table.lines[index as usize];
    Line { file: file.to_owned(), number }
}
