//! Turns one instruction into another form of itself.
//!
//! A decoder refuses most random words, so grafts alone seldom get past the many modifiers of an
//! instruction such as `mma`. These changes keep to the words that can stand in each place.

use crate::matrices;
use fastrand::Rng;

/// Each line lists modifiers that can stand for each other.
const FAMILIES: &str = "\
    f16 bf16 tf32 f32 f64 e4m3 e5m2 f16x2 bf16x2 e4m3x2 e5m2x2
    s8 u8 s16 u16 s32 u32 s64 u64 f32 f16 s4
    b8 b16 b32 b64 b128 b1
    m8n8 m8n8k4 m8n8k16 m16n8k4 m16n8k8 m16n8k16 m16n8k32 m16n16k8 m16n16k16 m8n32k16 m32n8k16
    row col
    a b c d
    x1 x2 x4
    v2 v4 v8
    1d 2d 3d a1d a2d cube
    r g b a
    base level grad
    trap clamp zero
    width height depth
    global shared local const param shared::cta shared::cluster
    cta cluster gpu sys
    weak volatile relaxed acquire release acq_rel sc
    nc ca cg cs cv
    rn rna rz rm rp rni rzi rmi rpi
    up down bfly idx
    all any uni ballot
    add min max and or xor inc dec exch cas
    trans satfinite sat ftz relu aligned sync";

/// Changes one line of `text`: its modifiers, or the length of a list of operands.
pub fn vary(text: &[u8], seed: u32) -> Option<Vec<u8>> {
    let (text, rng) = (str::from_utf8(text).ok()?, &mut Rng::with_seed(seed.into()));
    // A longer line is likelier, and has more to change.
    let at = rng.choice(0..text.len())?;
    let start =
        text.as_bytes()[..at].iter().rposition(|&byte| byte == b'\n').map_or(0, |it| it + 1);
    let line = text[start..].lines().next()?;
    let varied = match rng.u8(..8) {
        0 => resize_list(line, rng),
        1..4 => matrices::replace(line, rng).or_else(|| change_modifier(line, rng)),
        _ => change_modifier(line, rng),
    }?;
    Some([&text[..start], &varied, &text[start + line.len()..]].concat().into_bytes())
}

fn change_modifier(line: &str, rng: &mut Rng) -> Option<String> {
    let opcode = line.split_whitespace().find(|word| word.contains('.'))?;
    let mut words: Vec<_> = opcode.split('.').collect();
    let at = rng.usize(1..words.len());
    let (old, change) = (words[at], rng.u8(..8));
    let families = FAMILIES.lines().map(|family| Vec::from_iter(family.split_whitespace()));
    let suitable: Vec<_> = families.filter(|it| change == 0 || it.contains(&old)).collect();
    let family = rng.choice(suitable)?;
    let new = rng.choice(family)?;
    match change {
        0 => words.insert(at, new),
        1 => drop(words.remove(at)),
        // The types of several operands often have to agree.
        2..5 => words.iter_mut().filter(|word| **word == old).for_each(|word| *word = new),
        _ => words[at] = new,
    }
    Some(line.replacen(opcode, &words.join("."), 1))
}

/// Halves or doubles a list in braces, as another shape or type needs.
fn resize_list(line: &str, rng: &mut Rng) -> Option<String> {
    let start = rng.choice(Vec::from_iter(line.match_indices('{')))?.0 + 1;
    let (list, rest) = line[start..].split_once('}')?;
    let items: Vec<_> = list.split(',').collect();
    let len = if rng.bool() { items.len() / 2 } else { 2 * items.len() };
    let resized: Vec<_> = items.into_iter().cycle().take(len).collect();
    Some(format!("{}{}}}{rest}", &line[..start], resized.join(",")))
}
