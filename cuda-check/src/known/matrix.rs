//! The extents of the loads and stores for tensor cores.

use cuda_ptx::__private::Instruction;

use super::instruction::Size;

/// The words of an instruction's spelling that change what it accesses.
fn words<'a>(instruction: &Instruction<'a>) -> Vec<&'a str> {
    let is_neutral = |it: &&str| {
        matches!(*it, "sync" | "aligned" | "trans" | "global" | "shared" | "shared::cta")
    };
    instruction.modifiers.iter().map(|it| it.text()).filter(|it| !is_neutral(it)).collect()
}

/// The size of an `ldmatrix` or an `stmatrix`.
pub(super) fn rows(instruction: &Instruction<'_>) -> Option<Size> {
    let mut words = words(instruction);
    words.sort_unstable();
    match words[..] {
        ["b16", "m8n8", "x1"] => Some(Size::Rows(8)),
        ["b16", "m8n8", "x2"] => Some(Size::Rows(16)),
        ["b16", "m8n8", "x4"] => Some(Size::Rows(32)),
        _ => None,
    }
}

/// The size of a `wmma.load` or a `wmma.store`, and whether it is a store.
pub(super) fn lines(instruction: &Instruction<'_>) -> Option<(Size, bool)> {
    let [action @ ("load" | "store"), matrix, first, second, ty] = words(instruction)[..] else {
        return None;
    };
    let (layout, shape) = if first.starts_with('m') { (second, first) } else { (first, second) };
    let (m, rest) = shape.strip_prefix('m')?.split_once('n')?;
    let (n, k) = rest.split_once('k')?;
    let [m, n, k] = [m, n, k].map(|it| it.parse::<u8>().ok().filter(|&it| it > 0).map(u32::from));
    let (rows, columns) = match matrix {
        "a" => (m?, k?),
        "b" => (k?, n?),
        "c" | "d" => (m?, n?),
        _ => return None,
    };
    let (count, len) = match layout {
        "row" => (rows, columns),
        "col" => (columns, rows),
        _ => return None,
    };
    let bits = match ty {
        "b1" => 1,
        "s4" | "u4" => 4,
        "s8" | "u8" => 8,
        "f16" | "bf16" => 16,
        "f32" | "tf32" | "s32" => 32,
        "f64" => 64,
        _ => return None,
    };
    Some((Size::Lines { count, len, bits }, action == "store"))
}
