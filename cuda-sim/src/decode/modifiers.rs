//! The words after an opcode's mnemonic, and the types among them.

use crate::float::{BF16, E4M3, E5M2, F16, F32, F64, Format, Rounding, TF32};
use crate::program::{Scalar, Space};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Type {
    pub class: Class,
    /// The width of one element.
    pub bits: u32,
    /// Whether a register holds two elements, as with `f16x2`.
    pub is_pair: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    /// Also predicates and untyped bits.
    Unsigned,
    Signed,
    Float(Format),
}

pub(super) const PREDICATE: Type = Type::unsigned(1);
pub(super) const U32: Type = Type::unsigned(32);
pub(super) const U64: Type = Type::unsigned(64);

impl Type {
    const fn unsigned(bits: u32) -> Type {
        Type { class: Class::Unsigned, bits, is_pair: false }
    }

    fn parse(word: &str) -> Option<Type> {
        let (word, is_pair) = word.strip_suffix("x2").map_or((word, false), |word| (word, true));
        let float = |format: Format| (Class::Float(format), format.bits());
        let (class, bits) = match (word, is_pair) {
            ("pred", false) => return Some(PREDICATE),
            ("b8" | "u8", false) => (Class::Unsigned, 8),
            ("b16", false) | ("u16", _) => (Class::Unsigned, 16),
            ("b32" | "u32", false) => (Class::Unsigned, 32),
            ("b64" | "u64", false) => (Class::Unsigned, 64),
            ("s8", false) => (Class::Signed, 8),
            ("s16", _) => (Class::Signed, 16),
            ("s32", false) => (Class::Signed, 32),
            ("s64", false) => (Class::Signed, 64),
            ("f64", false) => float(F64),
            ("f32", false) => float(F32),
            ("tf32", false) => (Class::Float(TF32), 32),
            ("f16", _) => float(F16),
            ("bf16", _) => float(BF16),
            ("e4m3", true) => float(E4M3),
            ("e5m2", true) => float(E5M2),
            _ => return None,
        };
        Some(Type { class, bits, is_pair })
    }

    pub fn format(self) -> Option<Format> {
        if let Class::Float(format) = self.class { Some(format) } else { None }
    }

    pub fn is_signed(self) -> bool {
        self.class == Class::Signed
    }

    /// The bits of one element.
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    /// An element's bits, extended to 64 as its signedness says.
    #[inline(always)]
    pub fn extend(self, value: u64) -> u64 {
        let sign = u64::from(self.is_signed()) << (self.bits - 1);
        ((value & self.mask()) ^ sign).wrapping_sub(sign)
    }

    /// An integer that orders elements as their values do, when compared as unsigned.
    #[inline(always)]
    pub fn rank(self, value: u64) -> u64 {
        (value & self.mask()) ^ (u64::from(self.is_signed()) << (self.bits - 1))
    }

    /// The number that an integer element stands for.
    #[inline(always)]
    pub fn value(self, bits: u64) -> i128 {
        if self.is_signed() {
            (self.extend(bits) as i64).into()
        } else {
            (bits & self.mask()).into()
        }
    }

    /// The nearest value of this integer type.
    pub fn clamp(self, value: i128) -> u64 {
        let least = if self.is_signed() { -1 << (self.bits - 1) } else { 0 };
        value.clamp(least, least + i128::from(self.mask())) as u64
    }

    /// Applies a function of elements, with clean upper bits, to whole registers.
    #[inline(always)]
    pub fn map(self, sources: [u64; 4], function: impl Fn([u64; 4]) -> u64) -> u64 {
        let element = |shift: u32| function(sources.map(|bits| (bits >> shift) & self.mask()));
        if self.is_pair {
            (element(0) & self.mask()) | (element(self.bits) << self.bits)
        } else {
            element(0)
        }
    }

    pub fn scalar(self) -> Option<Scalar> {
        let bytes = (self.bits as usize / 8) << u32::from(self.is_pair);
        (bytes > 0).then_some(Scalar { bytes, is_signed: self.is_signed() })
    }
}

/// The modifiers that have not been accounted for yet.
#[derive(Default)]
pub(super) struct Modifiers<'a> {
    words: Vec<&'a str>,
}

impl<'a> Modifiers<'a> {
    pub fn reset(&mut self, opcode: &'a str) {
        self.words.clear();
        self.words.extend(opcode.split('.').skip(1));
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    pub fn has(&self, word: &str) -> bool {
        self.words.contains(&word)
    }

    pub fn ends_in_float(&self) -> bool {
        self.words.last().and_then(|word| Type::parse(word)?.format()).is_some()
    }

    pub fn is_approximate(&self) -> bool {
        self.has("approx") || self.has("full")
    }

    /// Removes the first word that `parse` accepts.
    pub fn take_with<T>(&mut self, parse: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let mut words = self.words.iter().enumerate();
        let (index, value) = words.find_map(|(index, word)| Some((index, parse(word)?)))?;
        self.words.remove(index);
        Some(value)
    }

    pub fn take(&mut self, word: &str) -> bool {
        self.take_any(&[word]).is_some()
    }

    pub fn require(&mut self, word: &str) -> Option<()> {
        self.take(word).then_some(())
    }

    pub fn take_any(&mut self, words: &[&str]) -> Option<&'a str> {
        self.take_with(|word| words.contains(&word).then_some(word))
    }

    pub fn choose<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        self.take_with(|word| Some(choices.iter().find(|choice| choice.0 == word)?.1))
    }

    pub fn take_type(&mut self) -> Option<Type> {
        self.take_with(Type::parse)
    }

    /// A type that is a single integer or a predicate.
    pub fn take_integer(&mut self) -> Option<Type> {
        self.take_type().filter(|ty| ty.format().is_none() && !ty.is_pair)
    }

    /// A type that arithmetic is defined on, and its format.
    pub fn take_float(&mut self) -> Option<(Type, Format)> {
        let ty = self.take_type()?;
        Some((ty, ty.format().filter(|format| [F64, F32, F16, BF16].contains(format))?))
    }

    /// `.rn`, `.rz`, `.rm` or `.rp`, followed by `suffix`.
    pub fn take_rounding(&mut self, suffix: &str) -> Option<Rounding> {
        self.take_with(|word| match word.strip_suffix(suffix)? {
            "rn" => Some(Rounding::NearestEven),
            "rna" => Some(Rounding::NearestAway),
            "rz" => Some(Rounding::Zero),
            "rm" => Some(Rounding::Down),
            "rp" => Some(Rounding::Up),
            _ => None,
        })
    }

    /// The state space, where a kernel's parameters count as global.
    pub fn take_space(&mut self) -> Space {
        let space = self.take_with(|word| match word {
            "global" | "const" | "param" | "param::entry" => Some(Space::Global),
            "shared" | "shared::cta" | "shared::cluster" => Some(Space::Shared),
            "local" => Some(Space::Local),
            _ => None,
        });
        space.unwrap_or(Space::Generic)
    }

    /// Drops the advice for caches, and says whether an operand comes with it.
    pub fn take_cache_hints(&mut self) -> bool {
        let has_operand = self.take("L2::cache_hint");
        self.words.retain(|word| !word.starts_with("L1::") && !word.starts_with("L2::"));
        has_operand
    }
}
