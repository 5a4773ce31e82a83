//! Keeps the layout of a generated struct that has a field of a Rust type from the option `use`.
//!
//! That type may be less aligned than CUDA's, as `Complex32` is, and a macro cannot ask how much. So
//! the struct is laid out for a type that is aligned like the largest scalar in it, with gap fields
//! and `repr(align)` where CUDA asks for more. The check of the `use` refuses a type whose alignment
//! would still move the field.

use std::borrow::Cow;

use cuda_build::__private::{Definition, Field, Packing, Role, Scalar, Shape, Type};

use super::expander::Expander;
use super::used::as_scalars;
use crate::bindings::innermost;

impl Expander<'_> {
    /// The `alignof` of `ty`.
    pub(super) fn cuda_alignment(&self, ty: &Type) -> u64 {
        match innermost(ty) {
            Type::Builtin(builtin) => builtin.align(),
            Type::Vector(vector) => vector.align(),
            Type::Defined(index) => self.interface.definitions[*index].align,
            scalar => self.interface.size_of(scalar),
        }
    }

    /// The alignment of the largest scalar in `ty`, or that of `ty` if it is packed.
    fn scalar_alignment(&self, ty: &Type) -> u64 {
        let (mut largest, mut seen) = (1, Vec::new());
        let mut pending = vec![(innermost(ty), u64::MAX)];
        while let Some((ty, limit)) = pending.pop() {
            let limit = limit.min(self.cuda_alignment(ty));
            if self.fields_of(ty).is_empty() {
                largest = largest.max(limit.min(self.cuda_alignment(&as_scalars(ty))));
            } else if !seen.contains(&(ty, limit)) {
                seen.push((ty, limit));
                pending.extend(self.fields_of(ty).iter().map(|it| (innermost(&it.ty), limit)));
            }
        }
        largest
    }

    /// The alignment that Rust is relied on to give a field of type `ty`.
    fn least_alignment(&self, ty: &Type) -> u64 {
        match self.bindings.use_of(innermost(ty)) {
            Some(_) => self.scalar_alignment(ty),
            None => self.cuda_alignment(ty),
        }
    }

    /// The fields and the packing that give a generated struct CUDA's layout.
    pub(super) fn arranged<'f>(
        &self,
        definition: &Definition,
        fields: &'f [Field],
        packing: Packing,
    ) -> (Cow<'f, [Field]>, Packing) {
        if fields.iter().all(|it| self.bindings.use_of(innermost(&it.ty)).is_none()) {
            return (Cow::Borrowed(fields), packing);
        }
        let (mut arranged, mut end, mut natural) = (Vec::new(), 0u64, 1);
        for field in fields {
            let align = self.least_alignment(&field.ty).min(definition.align);
            if end.next_multiple_of(align) != field.offset {
                let ty = Type::Array(Box::new(Type::Scalar(Scalar::U8)), field.offset - end);
                arranged.push(Field { name: "_gap".to_owned(), offset: end, ty, role: Role::Gap });
            }
            (end, natural) = (field.offset + self.interface.size_of(&field.ty), natural.max(align));
            arranged.push(field.clone());
        }
        let is_raised = packing == Packing::Natural && natural < definition.align;
        (Cow::Owned(arranged), if is_raised { Packing::Aligned } else { packing })
    }

    /// Each field of a generated struct that has the type `used`, with the least and the greatest
    /// alignment of its Rust type that leave the struct as it is.
    pub(super) fn nestings(&self, used: &Type) -> Vec<(String, u64, u64)> {
        let mut nestings = Vec::new();
        for (index, Definition { item, align, shape, .. }) in
            self.interface.definitions.iter().enumerate()
        {
            let Shape::Struct { fields, packing } = shape else { continue };
            if self.bindings.use_of(&Type::Defined(index)).is_some() {
                continue;
            }
            for field in fields.iter().filter(|it| innermost(&it.ty) == used) {
                let at_offset = 1 << (field.offset | align).trailing_zeros();
                let is_capped = *packing == Packing::Packed && at_offset == *align;
                nestings.push((
                    format!("{}::{}", item.path(), field.name),
                    self.scalar_alignment(used).min(*align),
                    if is_capped { u32::MAX.into() } else { at_offset },
                ));
            }
        }
        nestings
    }
}
