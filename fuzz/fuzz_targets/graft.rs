//! Changes PTX text in ways that mostly keep its syntax.

/// The edge cases that replace a number.
const NUMBERS: [&str; 12] = [
    "0",
    "1",
    "-1",
    "3",
    "31",
    "32",
    "33",
    "255",
    "65536",
    "4294967295",
    "9223372036854775807",
    "-9223372036854775808",
];

/// Replaces a piece of `into` with one of `from`. Pieces are lines or words. A register is replaced
/// only by a register, and a number by one of [`NUMBERS`].
pub fn graft(into: &[u8], from: &[u8], seed: u32) -> Option<Vec<u8>> {
    let mut state = u64::from(seed);
    let mut pick = |len: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % len.max(1)
    };
    let by_lines = pick(3) == 0;
    let ends_piece = |byte: &u8| {
        if by_lines { *byte == b'\n' } else { b" \t\n,;.[]{}()+<>".contains(byte) }
    };
    let at = pick(into.len());
    let start = into[..at].iter().rposition(ends_piece).map_or(0, |end| end + 1);
    let end = at + into[at..].iter().position(ends_piece)?;
    let first = *into.get(start)?;
    let is_alike = |piece: &&[u8]| {
        by_lines || piece.first().is_some_and(|byte| (*byte == b'%') == (first == b'%'))
    };
    let pieces: Vec<_> = from.split(ends_piece).filter(is_alike).collect();
    let piece = if first.is_ascii_digit() {
        NUMBERS[pick(NUMBERS.len())].as_bytes()
    } else {
        pieces.get(pick(pieces.len()))?
    };
    let kept = if by_lines && pick(2) == 0 { start.saturating_sub(1) } else { end };
    Some([&into[..start], piece, &into[kept..]].concat())
}

/// Copies a mutated text to libFuzzer's buffer and returns its length, if it fits.
pub fn write_out(text: Option<Vec<u8>>, out: &mut [u8]) -> Option<usize> {
    let text = text?;
    out.get_mut(..text.len())?.copy_from_slice(&text);
    Some(text.len())
}
