//! Resolves identifiers through the nested `{ }` blocks of a function.

use crate::ir::Name;
use std::borrow::Cow;
use std::collections::HashMap;

/// A function may declare this many registers.
pub(super) const MAX_REGISTERS: u32 = 1 << 22;
/// This many declarations like `%r<9>` may be in scope at once. A compiler writes under ten.
pub(super) const MAX_RANGES: usize = 256;

/// The registers of `prefix<count>`.
struct Range<'a> {
    prefix: &'a [u8],
    count: u32,
    first: u32,
}

#[derive(Default)]
pub(super) struct Scopes<'a> {
    /// Nearly every operand is in a range, and a short scan finds it faster than hashing would.
    ranges: Vec<Range<'a>>,
    names: HashMap<Cow<'a, str>, Name<'a>>,
    /// Whether a name in `names` is also the name of a register in a range, and hides that.
    has_numbered_name: bool,
    /// What each declaration in an open block replaced.
    hidden: Vec<(Cow<'a, str>, Option<Name<'a>>)>,
    /// The lengths of `ranges` and `hidden` when each open block began.
    open: Vec<(usize, usize)>,
    register_count: u32,
}

impl<'a> Scopes<'a> {
    pub fn enter(&mut self) {
        self.open.push((self.ranges.len(), self.hidden.len()));
    }

    pub fn leave(&mut self) {
        let (ranges, hidden) = self.open.pop().unwrap_or_default();
        self.ranges.truncate(ranges);
        for (name, outer) in self.hidden.drain(hidden..).rev() {
            match outer {
                Some(outer) => self.names.insert(name, outer),
                None => self.names.remove(&name),
            };
        }
    }

    pub fn declare(&mut self, name: Cow<'a, str>, meaning: Name<'a>) {
        self.has_numbered_name |= self.in_range(name.as_bytes()).is_some();
        self.hidden.push((name.clone(), self.names.insert(name, meaning)));
    }

    /// Declares one register, or `count` numbered ones, and returns the number of the first.
    /// `None` if that passes a limit.
    pub fn declare_registers(&mut self, name: &'a str, count: Option<u32>) -> Option<u32> {
        let first = self.register_count;
        self.register_count = first.saturating_add(count.unwrap_or(1));
        if self.register_count > MAX_REGISTERS {
            return None;
        }
        match count {
            Some(count) => self.ranges.push(Range { prefix: name.as_bytes(), count, first }),
            None => self.declare(name.into(), Name::Register(first)),
        }
        (self.ranges.len() <= MAX_RANGES).then_some(first)
    }

    pub fn resolve(&self, name: &'a str) -> Name<'a> {
        let numbered = self.in_range(name.as_bytes());
        if let (Some(register), false) = (numbered, self.has_numbered_name) {
            return Name::Register(register);
        }
        match (self.names.get(name), numbered) {
            (Some(meaning), _) => *meaning,
            (None, Some(register)) => Name::Register(register),
            (None, None) => Name::Outer(name),
        }
    }

    /// The register that a name such as `%r7` stands for, in the innermost range that has it.
    fn in_range(&self, name: &[u8]) -> Option<u32> {
        let (mut len, mut number, mut weight) = (name.len(), 0, 1);
        while len > 0 && weight <= 10_000_000 {
            let digit @ b'0'..=b'9' = name[len - 1] else { break };
            len -= 1;
            number += (digit - b'0') as u32 * weight;
            weight *= 10;
        }
        let ranges = self.ranges.as_slice();
        let mut index = if weight == 1 { 0 } else { ranges.len() };
        while index > 0 {
            index -= 1;
            let range = &ranges[index];
            if range.prefix.len() == len && number < range.count {
                let mut same = 0;
                while same < len && range.prefix[same] == name[same] {
                    same += 1;
                }
                if same == len {
                    return Some(range.first + number);
                }
            }
        }
        None
    }
}
