//! The fields of a struct with `#[derive(Element)]`, and the walks over them that find its `bool`s
//! and its padding.
//!
//! A field may be an `Element` or a `Pod`, which no bound can say. So the derive lets method lookup
//! choose: it calls `kind` on a `TryElement<T>`, which derefs along a chain until `T` meets an
//! impl's bounds. That choice is not trusted. `field` demands the bound that goes with it.

use std::marker::PhantomData;
use std::ops::Deref;

use super::definition::Element;

/// One field of a derived struct.
#[derive(Clone, Copy)]
pub struct Field {
    offset: usize,
    size: usize,
    /// `None` if the field has no `bool`.
    normalize: Option<unsafe fn(*mut u8)>,
    /// `None` if the field has no padding.
    zero_padding: Option<unsafe fn(*mut u8)>,
    /// Whether the field is known to be an `Element` or a `Pod`.
    is_vetted: bool,
}

impl Field {
    const fn plain<T>() -> Self {
        Self {
            offset: 0,
            size: size_of::<T>(),
            normalize: None,
            zero_padding: None,
            is_vetted: true,
        }
    }
}

/// Describes the field of `S` at `offset`. Neither function is called: the first proves that the
/// field is a `T`, and the second chooses `Kind`.
pub const fn field<S, T: FieldType<Kind>, Kind>(
    offset: usize,
    _place: fn(&S) -> *const T,
    _kind: fn(TryElement<T>) -> Kind,
) -> Field {
    Field { offset, ..T::FIELD }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a field of an `Element`",
    label = "not an `Element`",
    note = "a kernel can store any bits in a field: in place of an enum or a union, use an integer or an array of them",
    note = "give a struct of your own `#[derive(Element)]`; for another crate's `Pod` type, turn on the feature `bytemuck` in that crate and in cuda-runtime"
)]
pub trait FieldType<Kind> {
    const FIELD: Field;
}

pub struct AsElement;

#[diagnostic::do_not_recommend]
impl<T: Element> FieldType<AsElement> for T {
    const FIELD: Field = Field {
        // SAFETY: the caller of the pointer keeps the method's contract.
        normalize: if T::HAS_BOOL { Some(|at| unsafe { T::normalize(at.cast()) }) } else { None },
        zero_padding: if T::HAS_PADDING {
            // SAFETY: as above.
            Some(|at| unsafe { T::zero_padding(at.cast()) })
        } else {
            None
        },
        ..Field::plain::<T>()
    };
}

#[cfg(feature = "bytemuck")]
pub struct AsPod;

#[cfg(feature = "bytemuck")]
#[diagnostic::do_not_recommend]
impl<T: bytemuck::Pod> FieldType<AsPod> for T {
    const FIELD: Field = Field::plain::<T>();
}

/// The kind for which nothing is a `FieldType`.
pub struct Refused;

/// rustc already refuses a struct with such a field, as an `Element` must be `Copy`. A second error
/// would add nothing.
pub struct NotCopy;

/// An impl for `NotCopy` by name would let rustc infer that kind before it has looked `kind` up.
pub trait IsNotCopy {}

impl IsNotCopy for NotCopy {}

#[diagnostic::do_not_recommend]
impl<T, Kind: IsNotCopy> FieldType<Kind> for T {
    const FIELD: Field = Field { is_vetted: false, ..Field::plain::<T>() };
}

pub struct TryElement<T>(TryPod<T>);
pub struct TryPod<T>(TryCopy<T>);
pub struct TryCopy<T>(Otherwise<T>);
pub struct Otherwise<T>(PhantomData<T>);

impl<T: Element> TryElement<T> {
    pub fn kind(&self) -> AsElement {
        AsElement
    }
}

#[cfg(feature = "bytemuck")]
impl<T: bytemuck::Pod> TryPod<T> {
    pub fn kind(&self) -> AsPod {
        AsPod
    }
}

impl<T: Copy> TryCopy<T> {
    pub fn kind(&self) -> Refused {
        Refused
    }
}

impl<T> Otherwise<T> {
    pub fn kind(&self) -> NotCopy {
        NotCopy
    }
}

macro_rules! chain {
    ($($link:ident => $next:ident),*) => {$(
        impl<T> Deref for $link<T> {
            type Target = $next<T>;

            fn deref(&self) -> &$next<T> {
                &self.0
            }
        }
    )*};
}
chain!(TryElement => TryPod, TryPod => TryCopy, TryCopy => Otherwise);

/// # Panics
///
/// If a field is not vetted. A generic struct gets this far if that field is `Copy` for only some
/// arguments. Every download evaluates this function at compile time, so none is built.
pub(super) const fn has_bool(mut fields: &[Field]) -> bool {
    let mut found = false;
    while let [field, rest @ ..] = fields {
        assert!(field.is_vetted, "a field of a generic struct needs the bound `Element` or `Pod`");
        found |= field.normalize.is_some();
        fields = rest;
    }
    found
}

/// Whether a struct of `size` bytes has padding. It is `false` for a type that lists no fields.
///
/// # Panics
///
/// If the fields are out of order, which takes a macro that removes the `repr` that the derive saw.
pub(super) const fn has_padding(mut fields: &[Field], size: usize) -> bool {
    if fields.is_empty() {
        return false;
    }
    let (mut end, mut found) = (0, false);
    while let [field, rest @ ..] = fields {
        // In a transparent struct, a field with no bytes may lie anywhere.
        if field.size > 0 {
            assert!(field.offset >= end, "a derived `Element` must keep its `#[repr(C)]`");
            found |= field.offset > end || field.zero_padding.is_some();
            end = field.offset + field.size;
        }
        fields = rest;
    }
    found || end < size
}

/// # Safety
///
/// As for `Element::normalize`, of a struct that has these fields.
#[inline(always)]
pub(super) unsafe fn normalize(fields: &[Field], value: *mut u8) {
    for field in fields {
        if let Some(normalize) = field.normalize {
            // SAFETY: the field lies within the value.
            unsafe { normalize(value.add(field.offset)) }
        }
    }
}

/// # Safety
///
/// As for `Element::zero_padding`, of a struct of `size` bytes for whose fields `has_padding` holds.
#[inline(always)]
pub(super) unsafe fn zero_padding(fields: &[Field], value: *mut u8, size: usize) {
    let mut end = 0;
    // SAFETY: the fields lie within the value, and `has_padding` has seen that they are in order.
    unsafe {
        for field in fields {
            if field.size > 0 {
                value.add(end).write_bytes(0, field.offset - end);
                if let Some(zero_padding) = field.zero_padding {
                    zero_padding(value.add(field.offset));
                }
                end = field.offset + field.size;
            }
        }
        value.add(end).write_bytes(0, size - end);
    }
}
