//! Arranges a struct's members so that `#[repr(C)]` puts each where CUDA has it.

use gimli::constants as dw;

use super::dwarf::{Dwarf, Entry, Id};
use crate::module::{Field, Packing, Role, Scalar, Shape, Type};

/// Whether `entry` is a complete struct, union or enum.
pub(super) fn is_complete_aggregate(entry: &Entry) -> bool {
    entry.size > 0 && is_aggregate(entry)
}

/// Whether `entry` is a struct, union or enum, complete or not.
pub(super) fn is_aggregate(entry: &Entry) -> bool {
    let tags = [
        dw::DW_TAG_structure_type,
        dw::DW_TAG_class_type,
        dw::DW_TAG_union_type,
        dw::DW_TAG_enumeration_type,
    ];
    tags.contains(&entry.tag())
}

/// A struct's members with their offsets, including the members of its base classes and anonymous
/// structs. A union gives none, because Rust sees it as raw bytes.
pub(super) fn members(dwarf: &Dwarf, id: Id) -> Vec<(u64, &Entry)> {
    let is_union = |id| dwarf[dwarf.underlying(id)].tag() == dw::DW_TAG_union_type;
    let mut found = Vec::new();
    for member in dwarf.children(id, dw::DW_TAG_member).filter(|_| !is_union(id)) {
        let is_base = member.name.starts_with("__b_") || member.name.starts_with("__v_");
        let inner = dwarf.underlying(member.ty);
        if is_base
            || (member.name.is_empty() && is_complete_aggregate(&dwarf[inner]) && !is_union(inner))
        {
            found.extend(
                members(dwarf, inner).into_iter().map(|(offset, it)| (member.offset + offset, it)),
            );
        } else if !member.name.starts_with("__nv_no_debug") {
            found.push((member.offset, member));
        }
    }
    found
}

/// A field, with the size and the alignment of its Rust type.
pub(super) struct SizedField {
    pub(super) field: Field,
    pub(super) size: u64,
    pub(super) align: u64,
    /// Whether `#[repr(align)]` occurs within it, which Rust does not allow in a packed struct.
    pub(super) over_aligned: bool,
}

impl SizedField {
    pub(super) fn bytes(name: &str, offset: u64, size: u64, role: Role) -> SizedField {
        let ty = Type::Array(Box::new(Type::Scalar(Scalar::U8)), size);
        SizedField {
            field: Field { name: name.to_owned(), offset, ty, role },
            size,
            align: 1,
            over_aligned: false,
        }
    }

    fn end(&self) -> u64 {
        self.field.offset + self.size
    }
}

/// Adds a bit-field at `offset` to `parts`. Neighbouring ones share a field of raw bytes.
pub(super) fn add_bit_field(parts: &mut Vec<SizedField>, offset: u64, member: &Entry) {
    const NAME: &str = "bit_fields";
    let end = ((offset + member.size) * 8).saturating_add_signed(-member.bit_offset);
    let start = end.saturating_sub(member.bit_size);
    let (first, listed) = match parts.pop_if(|last| last.field.name == NAME) {
        Some(SizedField { field: Field { offset, role: Role::Bytes(text), .. }, .. }) => {
            (offset, text + ",")
        }
        _ => (start / 8, "bit-fields, counted from the lowest bit of the first byte:".to_owned()),
    };
    let text =
        format!("{listed} {} in bits {}..{}", member.name, start - first * 8, end - first * 8);
    parts.push(SizedField::bytes(NAME, first, end.div_ceil(8) - first, Role::Bytes(text)));
}

/// A struct with one field of raw bytes, for a type that Rust cannot express. `what` describes the
/// type in the field's documentation.
pub(super) fn opaque(size: u64, align: u64, what: &str) -> Shape {
    let field = SizedField::bytes("bytes", 0, size, Role::Bytes(what.to_owned())).field;
    Shape::Struct {
        fields: vec![field],
        packing: if align > 1 { Packing::Aligned } else { Packing::Natural },
    }
}

/// Lays out `parts` as a struct of the given `size` and `align`. It adds a gap field wherever
/// `#[repr(C)]` would not leave the same padding, and falls back to raw bytes where no Rust layout
/// fits.
pub(super) fn arrange(mut parts: Vec<SizedField>, size: u64, align: u64) -> Shape {
    parts.sort_by_key(|part| part.field.offset);
    let natural = parts.iter().map(|part| part.align).max().unwrap_or(1);
    let packing = match natural.cmp(&align) {
        std::cmp::Ordering::Less => Packing::Aligned,
        std::cmp::Ordering::Equal => Packing::Natural,
        std::cmp::Ordering::Greater => Packing::Packed,
    };
    let mut fields = Vec::new();
    let mut cursor = 0u64;
    for part in parts {
        let (offset, step) = (part.field.offset, part.align.clamp(1, align));
        if offset < cursor || part.end() > size {
            return opaque(size, align, "a struct whose members overlap");
        }
        if offset % step != 0 || (packing == Packing::Packed && part.over_aligned) {
            return opaque(
                size,
                align,
                "a struct that is packed in a way that Rust cannot express",
            );
        }
        if cursor.next_multiple_of(step) != offset {
            fields.push(SizedField::bytes("_gap", cursor, offset - cursor, Role::Gap).field);
        }
        cursor = part.end();
        fields.push(part.field);
    }
    if cursor.next_multiple_of(align) != size {
        fields.push(SizedField::bytes("_gap", cursor, size - cursor, Role::Gap).field);
    }
    Shape::Struct { fields, packing }
}
