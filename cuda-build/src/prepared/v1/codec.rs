//! How format 1 spells values.
//!
//! A number is LEB128, a list or a text has its length in front, a struct or a tuple is its fields in
//! order, and an enum is a tag and the fields of its variant.

/// A value that can be taken from the front of a body. `None` means that the bytes are damaged.
pub(super) trait Decode: Sized {
    fn decode(bytes: &mut &[u8]) -> Option<Self>;
}

/// A value that goes into the identity's hash.
pub(super) trait Encode {
    fn encode(&self, out: &mut Vec<u8>);
}

/// Bytes that are read in one piece, as machine code must be to load quickly.
pub(super) struct Bytes(pub(super) Vec<u8>);

impl Decode for u64 {
    fn decode(bytes: &mut &[u8]) -> Option<u64> {
        let length = bytes.iter().take(10).position(|&byte| byte < 0x80)? + 1;
        let digits = bytes.split_off(..length)?.iter().rev();
        Some(digits.fold(0, |value, digit| value << 7 | u64::from(digit & 0x7f)))
    }
}

impl Decode for usize {
    fn decode(bytes: &mut &[u8]) -> Option<usize> {
        u64::decode(bytes)?.try_into().ok()
    }
}

impl Decode for i64 {
    fn decode(bytes: &mut &[u8]) -> Option<i64> {
        Some(u64::decode(bytes)?.cast_signed())
    }
}

impl Decode for bool {
    fn decode(bytes: &mut &[u8]) -> Option<bool> {
        Some(u64::decode(bytes)? != 0)
    }
}

impl Decode for Bytes {
    fn decode(bytes: &mut &[u8]) -> Option<Bytes> {
        let length = usize::decode(bytes)?;
        Some(Bytes(bytes.split_off(..length)?.to_vec()))
    }
}

impl Decode for String {
    fn decode(bytes: &mut &[u8]) -> Option<String> {
        String::from_utf8(Bytes::decode(bytes)?.0).ok()
    }
}

impl<T: Decode> Decode for Box<T> {
    fn decode(bytes: &mut &[u8]) -> Option<Box<T>> {
        T::decode(bytes).map(Box::new)
    }
}

impl<T: Decode> Decode for Vec<T> {
    fn decode(bytes: &mut &[u8]) -> Option<Vec<T>> {
        (0..usize::decode(bytes)?).map(|_| T::decode(bytes)).collect()
    }
}

impl<A: Decode, B: Decode> Decode for (A, B) {
    fn decode(bytes: &mut &[u8]) -> Option<(A, B)> {
        Some((A::decode(bytes)?, B::decode(bytes)?))
    }
}

impl Encode for usize {
    fn encode(&self, out: &mut Vec<u8>) {
        let mut rest = *self;
        while rest >= 0x80 {
            out.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        out.push(rest as u8);
    }
}

impl Encode for String {
    fn encode(&self, out: &mut Vec<u8>) {
        self.len().encode(out);
        out.extend_from_slice(self.as_bytes());
    }
}

impl<T: Encode> Encode for [T] {
    fn encode(&self, out: &mut Vec<u8>) {
        self.len().encode(out);
        self.iter().for_each(|item| item.encode(out));
    }
}

impl<A: Encode, B: Encode> Encode for (A, B) {
    fn encode(&self, out: &mut Vec<u8>) {
        self.0.encode(out);
        self.1.encode(out);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_round_trip() {
        for number in [0, 1, 127, 128, 300, 1 << 35, usize::MAX] {
            let mut bytes = Vec::new();
            number.encode(&mut bytes);
            assert_eq!(usize::decode(&mut &bytes[..]), Some(number));
        }
    }
}
