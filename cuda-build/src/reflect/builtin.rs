//! The CUDA types that Rust or `cuda-runtime` already has.

use gimli::constants as dw;

use super::dwarf::Entry;
use crate::module::Type;

const STRUCTS: [(&str, &str); 12] = [
    ("__half", "f16"),
    ("__nv_bfloat16", "bf16"),
    ("__half2", "Half2"),
    ("__nv_bfloat162", "Bfloat162"),
    ("__nv_fp8_e4m3", "Fp8E4M3"),
    ("__nv_fp8_e5m2", "Fp8E5M2"),
    ("__nv_fp8_e8m0", "Fp8E8M0"),
    ("__nv_fp8x2_e4m3", "Fp8x2E4M3"),
    ("__nv_fp8x2_e5m2", "Fp8x2E5M2"),
    ("__nv_fp8x4_e4m3", "Fp8x4E4M3"),
    ("__nv_fp8x4_e5m2", "Fp8x4E5M2"),
    ("dim3", "Dim3"),
];

const LANES: [&str; 12] = [
    "char",
    "uchar",
    "short",
    "ushort",
    "int",
    "uint",
    "long",
    "ulong",
    "longlong",
    "ulonglong",
    "float",
    "double",
];

/// The counterpart of one of the toolkit's structs, with its alignment.
pub(super) fn provided(entry: &Entry) -> Option<(Type, u64)> {
    // DWARF has no namespaces, so a user's `my::float2` has the same name as CUDA's.
    if entry.is_users || entry.tag() != dw::DW_TAG_structure_type {
        return None;
    }
    let size = entry.size;
    let (name, align) = match STRUCTS.iter().find(|(cuda, _)| *cuda == entry.name) {
        Some((_, rust)) => ((*rust).to_owned(), if *rust == "Dim3" { 4 } else { size }),
        None => {
            let wide = entry.name.ends_with("4_32a");
            let plain = entry.name.trim_end_matches("_16a").trim_end_matches("_32a");
            let lane = plain.strip_suffix(['1', '2', '3', '4']).filter(|it| LANES.contains(it))?;
            let name = format!(
                "{}{}{}",
                lane[..1].to_uppercase(),
                &plain[1..],
                if wide { "A32" } else { "" }
            );
            (
                name,
                if wide {
                    32
                } else if plain.ends_with('3') {
                    size / 3
                } else {
                    size.min(16)
                },
            )
        }
    };
    Some((Type::Provided { name, size }, align))
}

/// The counterpart of a typedef that says more than the integer of `size` bytes behind it.
pub(super) fn typedef(name: &str, size: u64) -> Option<Type> {
    let primitive = |name: &str| Type::Primitive(name.to_owned());
    let handle = |name: &str| Type::Provided { name: name.to_owned(), size };
    Some(match super::mangled::name(name).as_str() {
        _ if size != 8 => return None,
        "size_t" | "uintptr_t" => primitive("usize"),
        "ptrdiff_t" | "intptr_t" | "ssize_t" => primitive("isize"),
        "int64_t" | "int_least64_t" | "int_fast64_t" | "intmax_t" => primitive("i64"),
        "uint64_t" | "uint_least64_t" | "uint_fast64_t" | "uintmax_t" => primitive("u64"),
        "CUdeviceptr" | "CUdeviceptr_v2" => {
            Type::Pointer { to: Box::new(Type::Void), is_const: false }
        }
        "cudaTextureObject_t" | "CUtexObject" => handle("TextureObject"),
        "cudaSurfaceObject_t" | "CUsurfObject" => handle("SurfaceObject"),
        _ => return None,
    })
}

/// The counterpart of a fundamental type.
pub(super) fn base(entry: &Entry) -> Option<Type> {
    let size = entry.size;
    let letter = match (gimli::DwAte(entry.encoding as u8), size, &*entry.name) {
        (_, _, name @ ("long" | "unsigned long")) => {
            return Some(Type::Long { signed: name == "long", size });
        }
        (dw::DW_ATE_boolean, 1, _) => return Some(Type::Primitive("bool".to_owned())),
        // The compilers are told that it is signed, on every platform.
        (_, 1, "char") => 'i',
        (dw::DW_ATE_float, 4 | 8, _) => 'f',
        (dw::DW_ATE_signed | dw::DW_ATE_signed_char, 1 | 2 | 4 | 8 | 16, _) => 'i',
        (
            dw::DW_ATE_unsigned | dw::DW_ATE_unsigned_char | dw::DW_ATE_UTF,
            1 | 2 | 4 | 8 | 16,
            _,
        ) => 'u',
        _ => return None,
    };
    Some(Type::Primitive(format!("{letter}{}", size * 8)))
}

pub(super) fn is_integer(entry: &Entry) -> bool {
    entry.tag() == dw::DW_TAG_base_type && entry.encoding != u64::from(dw::DW_ATE_float.0)
}
