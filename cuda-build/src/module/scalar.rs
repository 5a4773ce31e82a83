//! Rust's primitive types.

use serde::{Deserialize, Serialize};

/// The Rust primitive that a fundamental C++ type binds as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each is the Rust type of that name")]
pub enum Scalar {
    Bool,
    I8,
    I16,
    I32,
    I64,
    I128,
    Isize,
    U8,
    U16,
    U32,
    U64,
    U128,
    Usize,
    F32,
    F64,
}

use Scalar::*;

impl Scalar {
    const ALL: [Scalar; 15] =
        [Bool, I8, I16, I32, I64, I128, Isize, U8, U16, U32, U64, U128, Usize, F32, F64];

    /// The fixed-width integer of `size` bytes.
    pub fn integer(signed: bool, size: u64) -> Option<Scalar> {
        let widths = if signed { [I8, I16, I32, I64, I128] } else { [U8, U16, U32, U64, U128] };
        widths.into_iter().find(|it| it.size() == size)
    }

    /// The scalar whose [`name`](Scalar::name) this is.
    pub fn from_name(name: &str) -> Option<Scalar> {
        Scalar::ALL.into_iter().find(|it| it.name() == name)
    }

    /// Its name in Rust.
    pub fn name(self) -> &'static str {
        match self {
            Bool => "bool",
            I8 => "i8",
            I16 => "i16",
            I32 => "i32",
            I64 => "i64",
            I128 => "i128",
            Isize => "isize",
            U8 => "u8",
            U16 => "u16",
            U32 => "u32",
            U64 => "u64",
            U128 => "u128",
            Usize => "usize",
            F32 => "f32",
            F64 => "f64",
        }
    }

    /// Its size in bytes. Only 64-bit targets are supported.
    pub fn size(self) -> u64 {
        match self {
            Bool | I8 | U8 => 1,
            I16 | U16 => 2,
            I32 | U32 | F32 => 4,
            I64 | U64 | Isize | Usize | F64 => 8,
            I128 | U128 => 16,
        }
    }

    /// The value of an enumerator of this integer type: its `bits`, truncated to the type's width, and
    /// then sign-extended or zero-extended.
    pub fn value_of(self, bits: i64) -> i128 {
        let unused = 64u64.saturating_sub(self.size() * 8);
        let bits = bits << unused;
        if self.signedness() == Some(true) {
            i128::from(bits >> unused)
        } else {
            i128::from(bits.cast_unsigned() >> unused)
        }
    }

    /// The value of an integer or a `bool` with these `bytes`, if it fits.
    pub fn read(self, bytes: &[u8]) -> Option<i128> {
        let signed = self.signedness().or((self == Bool).then_some(false))?;
        let negative = signed && bytes.last()? & 0x80 != 0;
        let mut wide = [if negative { 0xff } else { 0 }; 16];
        wide.get_mut(..bytes.len())?.copy_from_slice(bytes);
        Some(i128::from_le_bytes(wide)).filter(|value| value.is_negative() == negative)
    }

    /// Whether it is signed, or `None` if it is not an integer.
    pub fn signedness(self) -> Option<bool> {
        match self {
            I8 | I16 | I32 | I64 | I128 | Isize => Some(true),
            U8 | U16 | U32 | U64 | U128 | Usize => Some(false),
            Bool | F32 | F64 => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_spells_its_kind_and_width() {
        for scalar in Scalar::ALL {
            let (name, size) = (scalar.name(), scalar.size());
            assert_eq!(Scalar::from_name(name), Some(scalar));
            assert_eq!(name, format!("{scalar:?}").to_lowercase());
            if let Ok(bits) = name[1..].parse::<u64>() {
                assert_eq!(bits, size * 8);
                let integer = scalar.signedness().and_then(|it| Scalar::integer(it, size));
                assert_eq!(integer, (!name.starts_with('f')).then_some(scalar));
            }
        }
    }
}
