//! Finds the formats of each `printf`, and refuses a format or a `%s` that is not a literal.
//!
//! Both are checked again at run time, so nothing here has to be certain.

use std::collections::HashMap;

use cuda_ptx::__private::{Instruction, Name, Opcode, Operand};

use super::accesses::Access;
use crate::analysis::{Arithmetic, Node, Origins, RegionId, Sum};
use crate::code::Width::Wide;
use crate::code::{each_register, register};
use crate::known::{Size, format};
use crate::problem::{Problem, Problems};

/// A literal that a call may have as its format.
pub(crate) struct Format {
    pub literal: RegionId,
    pub arguments: format::Arguments,
}

impl Format {
    /// The registers of a flat kernel's `printf`: its result, its format and its arguments.
    pub fn registers(call: &Instruction<'_>) -> [u32; 3] {
        let mut all = Vec::new();
        call.operands.iter().for_each(|it| each_register(it, &mut |it| all.push(it)));
        all.try_into().expect("a flat kernel calls only `vprintf`")
    }
}

pub(super) fn formats(
    arithmetic: &mut Arithmetic<'_, '_>,
    origins: &Origins,
    accesses: &[Access],
    long_bytes: u32,
) -> Result<HashMap<usize, Vec<Format>>, Problems> {
    let calls = arithmetic.values.instructions.iter().filter(|it| it.1.opcode == Opcode::Call);
    let calls: Vec<_> = calls.map(|it| (it.0, Format::registers(it.1))).collect();
    let regions = &arithmetic.regions.all;
    let literals = |register| {
        let set = origins.regions(register)?;
        let members = (0..regions.len()).filter(move |&it| set.contains(it));
        // A set cannot tell its last regions apart.
        let members = members.filter(|&it| it < 127 || regions[it].text.is_some());
        members.map(|it| Some((it, regions[it].text.as_deref()?))).collect::<Option<Vec<_>>>()
    };
    let (mut formats, mut problems) = (HashMap::new(), Vec::new());
    for (at, [_, format, buffer]) in calls {
        let mut of_call = || {
            let mut all = Vec::new();
            for (literal, text) in literals(format).ok_or(Problem::FormatIsNoLiteral)? {
                all.push(Format { literal, arguments: format::arguments(text, long_bytes)? });
            }
            if let [only] = &*all {
                let mut pointers = only
                    .arguments
                    .strings
                    .iter()
                    .filter_map(|&it| stored(arithmetic, accesses, at, buffer, it));
                if pointers.any(|it| literals(it).is_none()) {
                    return Err(Problem::StringIsNoLiteral);
                }
            }
            Ok(all)
        };
        match of_call() {
            Ok(all) => drop(formats.insert(at, all)),
            Err(problem) => problems.push((arithmetic.values.flat.lines[at], problem)),
        }
    }
    if problems.is_empty() { Ok(formats) } else { Err(problems) }
}

/// The region and the offset of an address that is fixed.
fn fixed(arithmetic: &Arithmetic<'_, '_>, address: &Sum) -> Option<(RegionId, i64)> {
    let [(node, 1)] = address.terms[..] else { return None };
    let (&Node::Start { region, .. }, _) = arithmetic.nodes.get(node) else { return None };
    Some((region, address.constant))
}

/// The register that was last stored at `offset` in the `buffer` of the call `at`, if that is plain.
fn stored(
    arithmetic: &mut Arithmetic<'_, '_>,
    accesses: &[Access],
    at: usize,
    buffer: u32,
    offset: u32,
) -> Option<u32> {
    let buffer = arithmetic.operand(at, &register(buffer), Wide)?;
    let (region, wanted) = fixed(arithmetic, &buffer.offset(offset.into()))?;
    let mut stores = accesses.iter().rev().filter(|it| it.target.writes && it.at < at);
    let (store, within) = stores.find_map(|store| {
        let (Size::Bytes(bytes), (its_region, start)) =
            (store.size, fixed(arithmetic, &store.address)?)
        else {
            return None;
        };
        let within = wanted.wrapping_sub(start);
        (its_region == region && (0..bytes.into()).contains(&within)).then_some((store, within))
    })?;
    let value = match arithmetic.values.instruction(store.at)?.operands.get(1)? {
        Operand::Vector(items) => items.get(within as usize / 8)?,
        one => one,
    };
    let Operand::Name(Name::Register(register), _) = *value else { return None };
    arithmetic.values.graph.comes_before(store.at, at).then_some(register)
}
