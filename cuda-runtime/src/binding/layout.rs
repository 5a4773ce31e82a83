//! Compares a Rust type with the CUDA type that it is used for, and words the first difference. Later
//! differences mostly follow from the first.

use super::probe::{Description, Found};
use super::text::Text;
use crate::backend::ALIGNMENT;

/// A CUDA type, and the fields of the Rust type that is used for it.
pub struct Layout<'a> {
    /// The CUDA type, as the option names it.
    pub cuda: &'a str,
    /// The Rust type, as the option names it.
    pub rust: &'a str,
    /// The CUDA type's `sizeof`.
    pub size: usize,
    /// The CUDA type's `alignof`.
    pub align: usize,
    /// In order of CUDA's offsets.
    pub fields: &'a [Field<'a>],
    /// The generated structs that have a field of this type.
    pub nestings: &'a [Nesting<'a>],
}

/// A field that both sides have.
pub struct Field<'a> {
    /// Its name in Rust.
    pub name: &'a str,
    /// Its declaration in CUDA.
    pub declaration: &'a str,
    /// Its offset in CUDA.
    pub offset: usize,
    /// Its size in CUDA.
    pub size: usize,
    /// A Rust type that is right for it.
    pub expected: &'a str,
    /// Which other types of that size it may have.
    pub rule: Rule,
    /// Its offset in Rust.
    pub found_offset: usize,
    /// Its type in Rust.
    pub found: Found,
}

/// What a field may be in Rust, if it is not the expected type.
#[derive(Clone, Copy)]
pub enum Rule {
    /// Nothing else.
    Exact,
    /// CUDA has an array or a vector of scalars of this size. Rust may group them in types such as
    /// `glam::Vec3`, but may not have other scalars.
    Scalars(usize),
    /// Any type of the right size.
    Any,
}

/// The alignments with which a field of a generated struct stays where CUDA has it.
pub struct Nesting<'a> {
    /// The field, as `Outer::field`.
    pub field: &'a str,
    /// The least alignment.
    pub least: usize,
    /// The greatest alignment.
    pub greatest: usize,
}

impl Layout<'_> {
    /// The first way in which `T` differs from the CUDA type.
    pub const fn mismatch<T>(&self) -> Option<Text> {
        let (size, align) = (size_of::<T>(), align_of::<T>());
        let mut index = 0;
        while index < self.fields.len() {
            if let Some(text) = self.fields[index].mismatch(self) {
                return Some(text);
            }
            index += 1;
        }
        if size != self.size {
            let text = self.start().words(&["it has "]).size(self.size);
            let text = text.words(&[" in CUDA, and "]).number(size).words(&[" in Rust\nhelp: "]);
            return Some(if self.fields.is_empty() {
                text.words(&["use a type of "]).size(self.size)
            } else if size.next_multiple_of(self.align) == self.size {
                raise_alignment(text, self.align)
            } else {
                text.words(&["give both structs the same fields and the same alignment"])
            });
        }
        // Only up to this alignment does every allocation suit the CUDA type, whatever `T` is.
        if self.align > ALIGNMENT && align < self.align {
            let text = self.start().words(&["it is aligned to "]).size(self.align);
            let text = text.words(&[" in CUDA, and to "]).number(align);
            return Some(raise_alignment(text.words(&[" in Rust\nhelp: "]), self.align));
        }
        index = 0;
        while index < self.nestings.len() {
            let Nesting { field, least, greatest } = self.nestings[index];
            if align < least || align > greatest {
                let (bound, limit) =
                    if align < least { ("at least ", least) } else { ("at most ", greatest) };
                let text = self.start().words(&["it is aligned to "]).size(align);
                let text = text.words(&[" in Rust, and the field `", field, "` needs ", bound]);
                let text = text.number(limit).words(&["\nhelp: "]);
                return Some(if align < least {
                    raise_alignment(text, least)
                } else {
                    let text =
                        text.words(&["use a less aligned type, or declare that field `alignas("]);
                    text.number(align).words(&[")` in CUDA"])
                });
            }
            index += 1;
        }
        None
    }

    const fn start(&self) -> Text {
        Text::EMPTY.words(&["`", self.rust, "` does not match CUDA's `", self.cuda, "`: "])
    }
}

const fn raise_alignment(text: Text, align: usize) -> Text {
    text.words(&["use a struct with `#[repr(C, align("]).number(align).words(&["))]`"])
}

impl Field<'_> {
    const fn mismatch(&self, layout: &Layout<'_>) -> Option<Text> {
        let Found { is_expected, description, size } = self.found;
        let is_scalars = matches!(description, Description::Scalar(_) | Description::Scalars(..));
        let is_allowed = match (self.rule, description) {
            (Rule::Exact, _) => false,
            (Rule::Scalars(scalar), Description::Array(element)) => element > scalar,
            (Rule::Scalars(_), _) => !is_scalars,
            (Rule::Any, _) => true,
        };
        let has_right_type = size == self.size && (is_expected || is_allowed);
        if has_right_type && self.found_offset == self.offset {
            return None;
        }
        let text = layout.start().words(&["the field `", self.name, "` is "]);
        if has_right_type {
            let text = text.words(&["at offset "]).number(self.offset);
            let text = text.words(&[" in CUDA, and at "]).number(self.found_offset);
            return Some(text.words(&[
                " in Rust\nhelp: give the struct `#[repr(C)]` and CUDA's order of fields, \
                 with a padding field where CUDA aligns one further",
            ]));
        }
        let text = text.words(&["`", self.declaration, "` of "]).size(self.size);
        let text = text.words(&[" in CUDA, and "]);
        let text = if is_scalars {
            description.spell(text.words(&["`"])).words(&["`"])
        } else {
            text.words(&["another type"])
        };
        let text = text.words(&[" of "]).size(size);
        Some(text.words(&[" in Rust\nhelp: declare it as `", self.name, ": ", self.expected, "`"]))
    }
}
