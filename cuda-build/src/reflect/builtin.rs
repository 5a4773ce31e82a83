//! Recognises, in the debug information, the types that Rust or `cuda-runtime` already has.

use cuda_ptx::__private::demangle;
use gimli::constants as dw;

use super::dwarf::Entry;
use crate::module::{Builtin, Handle, Scalar, Type, Vector};

/// The Rust type and the alignment of a toolkit struct such as `float2` or `__half`.
pub(super) fn toolkit_struct(entry: &Entry) -> Option<(Type, u64)> {
    // DWARF has no namespaces, so a user's `my::float2` has the same name as CUDA's.
    if entry.is_user_defined || entry.tag() != dw::DW_TAG_structure_type {
        return None;
    }
    let vector = || Vector::from_cuda_name(&entry.name, entry.size);
    (Builtin::from_cuda_name(&entry.name).map(|it| (Type::Builtin(it), it.align())))
        .or_else(|| vector().map(|it| (Type::Vector(it), it.align())))
}

/// The Rust type of a well-known typedef, such as `size_t` or `cudaTextureObject_t`, which is more
/// specific than its underlying integer of `size` bytes.
pub(super) fn typedef(name: &str, size: u64) -> Option<Type> {
    Some(match demangle::name(name).as_str() {
        _ if size != 8 => return None,
        "size_t" | "uintptr_t" => Type::Scalar(Scalar::Usize),
        "ptrdiff_t" | "intptr_t" | "ssize_t" => Type::Scalar(Scalar::Isize),
        "int64_t" | "int_least64_t" | "int_fast64_t" | "intmax_t" => Type::Scalar(Scalar::I64),
        "uint64_t" | "uint_least64_t" | "uint_fast64_t" | "uintmax_t" => Type::Scalar(Scalar::U64),
        "CUdeviceptr" | "CUdeviceptr_v2" => {
            Type::Pointer { to: Box::new(Type::Void), is_const: false }
        }
        "cudaTextureObject_t" | "CUtexObject" => Type::Handle(Handle::Texture),
        "cudaSurfaceObject_t" | "CUsurfObject" => Type::Handle(Handle::Surface),
        _ => return None,
    })
}

/// Whether `entry` is a typedef or a struct of the toolkit that stands for an address.
pub(super) fn is_address(entry: &Entry) -> bool {
    entry.name == "CUtensorMap_st"
        || matches!(typedef(&entry.name, 8), Some(Type::Handle(_) | Type::Pointer { .. }))
}

/// The Rust type of a fundamental C++ type.
pub(super) fn fundamental(entry: &Entry) -> Option<Type> {
    let size = entry.size;
    let scalar = match (gimli::DwAte(entry.encoding as u8), size, &*entry.name) {
        (_, _, name @ ("long" | "unsigned long")) => {
            return Scalar::integer(name == "long", size).map(Type::Long);
        }
        (dw::DW_ATE_boolean, 1, _) => Scalar::Bool,
        // The compilers are told that `char` is signed, on every platform.
        (_, 1, "char") => Scalar::I8,
        (dw::DW_ATE_float, 4, _) => Scalar::F32,
        (dw::DW_ATE_float, 8, _) => Scalar::F64,
        (dw::DW_ATE_signed | dw::DW_ATE_signed_char, ..) => Scalar::integer(true, size)?,
        (dw::DW_ATE_unsigned | dw::DW_ATE_unsigned_char | dw::DW_ATE_UTF, ..) => {
            Scalar::integer(false, size)?
        }
        _ => return None,
    };
    Some(Type::Scalar(scalar))
}

pub(super) fn is_integer(entry: &Entry) -> bool {
    entry.tag() == dw::DW_TAG_base_type && entry.encoding != u64::from(dw::DW_ATE_float.0)
}
