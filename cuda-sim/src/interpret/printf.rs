//! Formats text as C's `printf` does.
//!
//! Each conversion is parsed into a [`Spec`], which takes its value from [`Arguments`]. An unknown
//! conversion is printed as it was written.

use crate::fault::Outcome;
use crate::float::Rounding;

/// The largest width or precision. Larger ones are clamped.
const MAX_FIELD: usize = 4096;

/// The source of the values to print. A read can fail its bounds check.
pub(super) trait Arguments {
    /// The next argument, which has 4 or 8 bytes.
    fn next(&mut self, bytes: usize) -> Outcome<u64>;
    /// The NUL-terminated string at `address`, cut at `limit` bytes.
    fn string(&mut self, address: u64, limit: Option<usize>) -> Outcome<Vec<u8>>;
}

/// What stands between `%` and the conversion's letter.
struct Spec<'f> {
    flags: &'f [u8],
    /// Negative to pad on the right.
    width: i32,
    precision: Option<usize>,
    /// The width of an integer argument, from the length modifier.
    bits: u32,
}

fn take_while<'f>(rest: &mut &'f [u8], set: &[u8]) -> &'f [u8] {
    let len = rest.iter().take_while(|byte| set.contains(byte)).count();
    let (taken, after) = rest.split_at(len);
    *rest = after;
    taken
}

fn take_number(rest: &mut &[u8], arguments: &mut impl Arguments) -> Outcome<i32> {
    let limit = MAX_FIELD as i32;
    if let [b'*', after @ ..] = rest {
        *rest = after;
        return Ok((arguments.next(4)? as i32).clamp(-limit, limit));
    }
    let digits = take_while(rest, b"0123456789").iter();
    Ok(digits.fold(0, |number, digit| (10 * number + i32::from(digit - b'0')).min(limit)))
}

/// The text, and how many values went into it, which is what CUDA's `printf` returns.
pub(super) fn format(
    mut rest: &[u8],
    long_bits: u32,
    arguments: &mut impl Arguments,
) -> Outcome<(Vec<u8>, u64)> {
    let (mut text, mut count) = (Vec::new(), 0);
    while let Some(percent) = rest.iter().position(|&byte| byte == b'%') {
        text.extend(&rest[..percent]);
        let whole = &rest[percent..];
        rest = &whole[1..];
        let (flags, width) = (take_while(&mut rest, b"-+ #0"), take_number(&mut rest, arguments)?);
        let has_precision = !take_while(&mut rest, b".").is_empty();
        let precision = if has_precision { take_number(&mut rest, arguments)? } else { -1 };
        let bits = match take_while(&mut rest, b"hlzjt") {
            b"hh" => 8,
            b"h" => 16,
            b"" => 32,
            b"l" => long_bits,
            _ => 64,
        };
        let spec = Spec { flags, width, precision: precision.try_into().ok(), bits };
        let letter = rest.split_off_first().copied().unwrap_or(0);
        match spec.convert(letter, arguments)? {
            Some(field) => {
                text.extend(field);
                count += 1;
            }
            None if letter == b'%' => text.push(b'%'),
            None => text.extend(&whole[..whole.len() - rest.len()]),
        }
    }
    text.extend(rest);
    Ok((text, count))
}

impl Spec<'_> {
    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    /// The text of one conversion, or `None` if `letter` is not one.
    fn convert(&self, letter: u8, arguments: &mut impl Arguments) -> Outcome<Option<Vec<u8>>> {
        let mut field = match letter {
            b'c' => return Ok(Some(self.pad("", &[arguments.next(4)? as u8], false))),
            b's' => {
                let text = match arguments.next(8)? {
                    0 => b"(null)".to_vec(),
                    address => arguments.string(address, self.precision)?,
                };
                return Ok(Some(self.pad("", &text, false)));
            }
            b'p' => match arguments.next(8)? {
                0 => self.pad("", b"(nil)", false),
                address => self.pad("0x", format!("{address:x}").as_bytes(), true),
            },
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => {
                self.integer(letter, arguments.next(self.bits.max(32) as usize / 8)?)
            }
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' => {
                self.float(letter.to_ascii_lowercase(), f64::from_bits(arguments.next(8)?))
            }
            _ => return Ok(None),
        };
        if letter.is_ascii_uppercase() {
            field.make_ascii_uppercase();
        }
        Ok(Some(field))
    }

    fn pad(&self, prefix: &str, body: &[u8], allows_zeros: bool) -> Vec<u8> {
        let prefix = prefix.as_bytes();
        let filler = |byte| {
            vec![
                byte;
                (self.width.unsigned_abs() as usize).saturating_sub(prefix.len() + body.len())
            ]
        };
        if self.has(b'-') || self.width < 0 {
            [prefix, body, &filler(b' ')].concat()
        } else if allows_zeros && self.has(b'0') {
            [prefix, &filler(b'0'), body].concat()
        } else {
            [&filler(b' '), prefix, body].concat()
        }
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        let signs = [(is_negative, "-"), (self.has(b'+'), "+"), (self.has(b' '), " ")];
        signs.into_iter().find(|sign| sign.0).map_or("", |sign| sign.1)
    }

    fn integer(&self, letter: u8, bits: u64) -> Vec<u8> {
        let spare = 64 - self.bits;
        let (value, signed) = (bits << spare >> spare, (bits << spare) as i64 >> spare);
        let (min_digits, is_marked) = (self.precision.unwrap_or(1), self.has(b'#') && value != 0);
        let (prefix, digits) = match letter {
            b'd' | b'i' => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
            b'u' => ("", value.to_string()),
            b'o' => ("", format!("{}{value:o}", if is_marked { "0" } else { "" })),
            _ => (if is_marked { "0x" } else { "" }, format!("{value:x}")),
        };
        let digits = format!("{:0>min_digits$}", if value == 0 { "" } else { &digits });
        self.pad(prefix, digits.as_bytes(), self.precision.is_none())
    }

    fn float(&self, letter: u8, value: f64) -> Vec<u8> {
        let (sign, magnitude) = (self.sign(value.is_sign_negative()), value.abs());
        if !value.is_finite() {
            return self.pad(sign, if value.is_nan() { b"nan" } else { b"inf" }, false);
        }
        let precision = self.precision.unwrap_or(6);
        let fixed = |decimals: usize| (format!("{magnitude:.decimals$}"), String::new());
        let scientific = |decimals: usize| {
            let text = format!("{magnitude:.decimals$e}");
            let (digits, exponent) = text.split_once('e').unwrap_or_default();
            (digits.to_owned(), exponent.parse::<i32>().unwrap_or(0))
        };
        let with_exponent =
            |(digits, exponent): (String, i32)| (digits, format!("e{exponent:+03}"));
        let (mut digits, suffix) = match (letter, precision.max(1)) {
            (b'f', _) => fixed(precision),
            (b'e', _) => with_exponent(scientific(precision)),
            (b'a', _) => hexadecimal(magnitude, self.precision),
            (_, significant) => match scientific(significant - 1) {
                (_, exponent @ -4..) if exponent < significant as i32 => {
                    fixed((significant as i32 - 1 - exponent) as usize)
                }
                parts => with_exponent(parts),
            },
        };
        if !digits.contains('.') {
            digits.push('.');
        }
        let trims_zeros =
            (letter == b'g' && !self.has(b'#')) || (letter == b'a' && self.precision.is_none());
        let digits = digits.trim_end_matches(|digit| trims_zeros && digit == '0');
        let digits = digits.trim_end_matches(|point| !self.has(b'#') && point == '.');
        let prefix = format!("{sign}{}", if letter == b'a' { "0x" } else { "" });
        self.pad(&prefix, format!("{digits}{suffix}").as_bytes(), true)
    }
}

/// The digits and the exponent of `%a`.
fn hexadecimal(magnitude: f64, precision: Option<usize>) -> (String, String) {
    let (field, fraction) = ((magnitude.to_bits() >> 52) as i32, magnitude.to_bits() << 12 >> 12);
    let exponent = if magnitude == 0.0 { 0 } else { field.max(1) - 1023 };
    let (width, significand) = (precision.unwrap_or(13), (u64::from(field > 0) << 52) | fraction);
    let kept = width.min(13);
    let rounded =
        Rounding::NearestEven.shift_right(false, significand.into(), 52 - 4 * kept as u32);
    let digits = format!("{rounded:0len$x}", len = kept + 1);
    (format!("{}.{:0<width$}", &digits[..1], &digits[1..]), format!("p{exponent:+}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Arguments for std::vec::IntoIter<u64> {
        fn next(&mut self, _: usize) -> Outcome<u64> {
            Ok(Iterator::next(self).unwrap())
        }

        fn string(&mut self, _: u64, limit: Option<usize>) -> Outcome<Vec<u8>> {
            Ok(b"text"[..limit.unwrap_or(4)].to_vec())
        }
    }

    fn formatted(text: &str, values: Vec<u64>) -> String {
        String::from_utf8(format(text.as_bytes(), 64, &mut values.into_iter()).ok().unwrap().0)
            .unwrap()
    }

    #[test]
    fn integers_and_text_read_as_in_c() {
        let minus_five = -5i64 as u64;
        assert_eq!(
            formatted("%d|%5d|%-5d|%05d|%.3d|%u", vec![minus_five; 6]),
            "-5|   -5|-5   |-0005|-005|4294967291"
        );
        assert_eq!(
            formatted("%#x|%#X|%#o|%+i|%hhd|%llu", vec![255; 6]),
            "0xff|0XFF|0377|+255|-1|255"
        );
        assert_eq!(
            formatted("%c|%6.2s|%s|%p|%*d|%%|%y", vec![65, 1, 0, 16, 3, 0]),
            "A|    te|(null)|0x10|  0|%|%y"
        );
    }

    #[test]
    fn floats_read_as_in_c() {
        let all =
            |value: f64| formatted("%f|%.0f|%10.2e|%g|%#.3G|%a|%.1a", vec![value.to_bits(); 7]);
        assert_eq!(all(2.5), "2.500000|2|  2.50e+00|2.5|2.50|0x1.4p+1|0x1.4p+1");
        assert_eq!(
            all(-1e6),
            "-1000000.000000|-1000000| -1.00e+06|-1e+06|-1.00E+06|-0x1.e848p+19|-0x1.fp+19"
        );
        assert_eq!(all(0.0), "0.000000|0|  0.00e+00|0|0.00|0x0p+0|0x0.0p+0");
        assert_eq!(all(f64::INFINITY), "inf|inf|       inf|inf|INF|inf|inf");
        assert_eq!(formatted("%g|%g", vec![100f64.to_bits(), 1e-4f64.to_bits()]), "100|0.0001");
    }
}
