//! Finds out, while Rust compiles, what type a field has.
//!
//! Generated code calls `compare` and `describe` in a closure that never runs. Method lookup takes
//! the first method that applies: an inherent one, then a trait's, then a trait's on a reference.
//! Each returns a type of its own, and [`Found::by`] reads the answers from the closure's type.

use std::marker::PhantomData;

use half::{bf16, f16};

use super::text::Text;

/// As much of a Rust type as a constant can know.
#[derive(Clone, Copy)]
pub enum Description {
    /// A number or a `bool`, and its name.
    Scalar(&'static str),
    /// An array of scalars, at any depth, and its length.
    Scalars(&'static Description, usize),
    /// Another array, and the size of an element.
    Array(usize),
    Other,
}

impl Description {
    /// Appends the name of a scalar, or of an array of scalars.
    pub(super) const fn spell(&self, text: Text) -> Text {
        match *self {
            Description::Scalar(name) => text.words(&[name]),
            Description::Scalars(element, length) => {
                element.spell(text.words(&["["])).words(&["; "]).number(length).words(&["]"])
            }
            Description::Array(_) | Description::Other => text,
        }
    }
}

/// A scalar, or an array of scalars at any depth.
pub trait Scalars {
    const DESCRIPTION: Description;
}

macro_rules! scalars {
    ($($name:ident)*) => {$(
        impl Scalars for $name {
            const DESCRIPTION: Description = Description::Scalar(stringify!($name));
        }
    )*};
}

scalars!(bool i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f16 bf16 f32 f64);

impl<T: Scalars, const N: usize> Scalars for [T; N] {
    const DESCRIPTION: Description = Description::Scalars(&T::DESCRIPTION, N);
}

/// Stands for a field of type `F`.
pub struct Probe<F>(PhantomData<F>);

/// The probe for the field at this address.
pub fn probe<F>(_: *const F) -> Probe<F> {
    Probe(PhantomData)
}

/// Stands for two types.
pub struct Pair<F, G>(PhantomData<(F, G)>);

/// Whether the types of a [`Pair`] are the same.
pub struct Same<const ANSWER: bool>;

impl<F> Probe<F> {
    pub fn and<G>(&self) -> Pair<F, G> {
        Pair(PhantomData)
    }
}

impl<F> Pair<F, F> {
    pub fn compare(self) -> Same<true> {
        Same
    }
}

/// `compare` for two different types.
pub trait CompareOthers: Sized {
    /// They are not the same.
    fn compare(self) -> Same<false> {
        Same
    }
}

impl<F, G> CompareOthers for Pair<F, G> {}

/// What `describe` returns.
pub trait Described {
    const DESCRIPTION: Description;
    const SIZE: usize;
}

pub struct AsScalars<F>(PhantomData<F>);
pub struct AsArray<T, const N: usize>(PhantomData<T>);
pub struct AsOther<F>(PhantomData<F>);

impl<F: Scalars> Described for AsScalars<F> {
    const DESCRIPTION: Description = F::DESCRIPTION;
    const SIZE: usize = size_of::<F>();
}

impl<T, const N: usize> Described for AsArray<T, N> {
    const DESCRIPTION: Description = Description::Array(size_of::<T>());
    const SIZE: usize = size_of::<[T; N]>();
}

impl<F> Described for AsOther<F> {
    const DESCRIPTION: Description = Description::Other;
    const SIZE: usize = size_of::<F>();
}

impl<F: Scalars> Probe<F> {
    pub fn describe(self) -> AsScalars<F> {
        AsScalars(PhantomData)
    }
}

/// `describe` for an array of something other than scalars.
pub trait DescribeArray<T, const N: usize>: Sized {
    /// It is such an array.
    fn describe(self) -> AsArray<T, N> {
        AsArray(PhantomData)
    }
}

impl<T, const N: usize> DescribeArray<T, N> for Probe<[T; N]> {}

/// `describe` for any other type.
pub trait DescribeOther<F>: Sized {
    /// It is neither a scalar nor an array.
    fn describe(self) -> AsOther<F> {
        AsOther(PhantomData)
    }
}

impl<F> DescribeOther<F> for &Probe<F> {}

/// The type of a Rust struct's field.
pub struct Found {
    /// Whether it is one of the two types that it was compared with.
    pub(super) is_expected: bool,
    pub(super) description: Description,
    pub(super) size: usize,
}

impl Found {
    /// The answers that a closure over the struct `T` would return.
    pub const fn by<T, const A: bool, const B: bool, D: Described>(
        _: fn(&T) -> (Same<A>, Same<B>, D),
    ) -> Found {
        Found { is_expected: A || B, description: D::DESCRIPTION, size: D::SIZE }
    }
}
