//! Assembles DWARF sections from the data directives in PTX. That saves running ptxas on
//! unoptimised code, which takes many times as long as the rest of the compile.

/// The bytes of each of the sections that `names` lists. Addresses, which only a linker knows, are zero.
pub fn debug_sections<const N: usize>(ptx: &str, names: [&str; N]) -> [Vec<u8>; N] {
    let sections = &ptx[ptx.find(".section\t").unwrap_or(ptx.len())..];
    names.map(|name| assemble(sections, name))
}

fn assemble(ptx: &str, name: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    for section in ptx.split(".section\t").skip(1) {
        let Some((title, body)) = section.split_once('{') else { continue };
        if title.trim() != name {
            continue;
        }
        // A hand-made loop, because this runs unoptimised over megabytes.
        let text = body.as_bytes();
        let mut at = 0;
        while at < text.len() && text[at] != b'}' {
            let width = match &text[at..] {
                [b'.', b'b', b'8', ..] => 1,
                [b'.', b'b', b'1', b'6', ..] => 2,
                [b'.', b'b', b'3', b'2', ..] => 4,
                [b'.', b'b', b'6', b'4', ..] => 8,
                [b'\n' | b'\t' | b' ', ..] => {
                    at += 1;
                    continue;
                }
                _ => 0,
            };
            at += if width == 1 { 3 } else { 4 * usize::from(width > 0) };
            let (mut value, mut negative, mut symbolic) = (0u64, false, false);
            while at < text.len() {
                let byte = text[at];
                at += 1;
                match byte {
                    b'0'..=b'9' => {
                        value = value.wrapping_mul(10).wrapping_add((byte - b'0') as u64)
                    }
                    b' ' | b'\t' | b'\r' => {}
                    b'-' => negative = true,
                    b',' | b'\n' => {
                        let number = if negative { value.wrapping_neg() } else { value };
                        match (width, if symbolic { 0 } else { number }) {
                            (1, number) => bytes.push(number as u8),
                            (_, number) => bytes.extend_from_slice(&number.to_le_bytes()[..width]),
                        }
                        (value, negative, symbolic) = (0, false, false);
                        if byte == b'\n' {
                            break;
                        }
                    }
                    _ => symbolic = true,
                }
            }
        }
    }
    bytes
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_are_little_endian_and_symbols_are_zero() {
        let ptx = "\t.section\t.other\n\t{\n.b8 9\n\t}\n\t.section\t.debug_info\n\t{\n\
                   .b32 258\n$L__start0:\n.b8 1,2\n.b16 -2\n.b32 .debug_abbrev+4\n\t}\n";
        assert_eq!(super::assemble(ptx, ".debug_info"), [2, 1, 0, 0, 1, 2, 254, 255, 0, 0, 0, 0]);
    }
}
