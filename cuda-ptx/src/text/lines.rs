//! The line table in the text: `.file 1 "name"`, and `.loc 1 line column`, which may go on with
//! `inlined_at 1 line column`. No edit here moves a line of the PTX.

use std::collections::HashMap;

use crate::ir::Position;

const FILE: &str = "\n\t.file\t";

/// The number and the name in each `.file` directive.
pub fn files(ptx: &str) -> impl Iterator<Item = (u32, &str)> {
    ptx.split(FILE).skip(1).filter_map(|part| {
        let mut fields = part.split('"');
        Some((fields.next()?.trim().parse().ok()?, fields.next()?))
    })
}

/// Gives each `.file` directive the name that `rename` makes of its own, and drops its time stamp.
pub fn rename_files(ptx: &str, mut rename: impl FnMut(&str) -> String) -> String {
    let mut parts = ptx.split(FILE);
    let mut renamed = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (line, after) = part.split_at(part.find('\n').unwrap_or(part.len()));
        let (number, rest) = line.split_once('"').unwrap_or((line, ""));
        let name = rest.rsplit_once('"').map_or(rest, |(name, _)| name);
        renamed.extend([FILE, number, "\"", &rename(name), "\"", after]);
    }
    renamed
}

/// Where a source file's code stands now.
pub struct Renumbering<'a> {
    /// The file's new name.
    pub name: &'a str,
    /// The new number of each line. A line that is not listed keeps its number.
    pub lines: HashMap<usize, usize>,
}

/// Applies to each source file the change that `changes` has for its name.
pub fn renumber(ptx: &str, changes: &HashMap<&str, Renumbering<'_>>) -> String {
    let by_number: HashMap<String, &Renumbering<'_>> = files(ptx)
        .filter_map(|(number, name)| Some((number.to_string(), changes.get(name)?)))
        .collect();
    let mut out = String::with_capacity(ptx.len());
    for line in ptx.split_inclusive('\n') {
        let Some(operands) = line.strip_prefix("\t.loc\t") else {
            out.push_str(line);
            continue;
        };
        let mut words: Vec<String> = operands.split_whitespace().map(str::to_owned).collect();
        for at in 1..words.len() {
            if (at == 1 || words[at - 2] == "inlined_at")
                && let Some(change) = by_number.get(&words[at - 1])
                && let Some(new) = words[at].parse().ok().and_then(|old| change.lines.get(&old))
            {
                words[at] = new.to_string();
            }
        }
        out.extend(["\t.loc\t", &words.join(" "), "\n"]);
    }
    rename_files(&out, |name| changes.get(name).map_or(name, |change| change.name).to_owned())
}

/// The positions in the `.loc` directives up to the line `number` of the PTX, nearest first. That of
/// inlined code comes before that of its call.
pub fn positions_before(ptx: &str, number: usize) -> impl Iterator<Item = Position> {
    let before: Vec<&str> = ptx.lines().take(number).collect();
    let directives = before.into_iter().rev().filter_map(|it| it.trim_start().strip_prefix(".loc"));
    directives.flat_map(|operands| operands.split("inlined_at")).filter_map(|position| {
        let mut numbers = position.split([' ', '\t', ',']).filter_map(|it| it.parse().ok());
        Some([numbers.next()?, numbers.next()?, numbers.next()?])
    })
}

/// The text of the line `number`, counted from 1, and the opcode with its modifiers that starts it.
pub fn instruction_on_line(ptx: &str, number: usize) -> (&str, Option<&str>) {
    let line = ptx.lines().nth(number.wrapping_sub(1)).unwrap_or_default().trim();
    (line, line.split([' ', '\t', ';', '{']).find(|it| !it.is_empty() && !it.starts_with('@')))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ptx(line: u32, name: &str) -> String {
        format!(
            "a\n\t.loc\t1 {line} 4\n\t.loc\t2 4 1, function_name $s, inlined_at 1 {line} 9\n\
             \t@%p1 ld.u32 %r1, [x];\n\t.file\t1 \"{name}\"\n\t.file\t2 \"b  c.h\"\n"
        )
    }

    #[test]
    fn only_the_moved_file_is_renumbered() {
        let change = Renumbering { name: "new.rs", lines: [(4, 40)].into() };
        assert_eq!(renumber(&ptx(4, "a a.rs"), &[("a a.rs", change)].into()), ptx(40, "new.rs"));
    }

    #[test]
    fn a_line_has_an_opcode_and_positions() {
        let ptx = ptx(7, "a.rs");
        assert_eq!(instruction_on_line(&ptx, 4), ("@%p1 ld.u32 %r1, [x];", Some("ld.u32")));
        assert_eq!(Vec::from_iter(positions_before(&ptx, 4)), [[2, 4, 1], [1, 7, 9], [1, 7, 4]]);
        assert_eq!(Vec::from_iter(files(&ptx)), [(1, "a.rs"), (2, "b  c.h")]);
    }
}
