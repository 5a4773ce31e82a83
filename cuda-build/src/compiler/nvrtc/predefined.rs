//! The macros with which nvcc's host compiler describes the types and the byte order. NVRTC has
//! none of them, and `#if` reads a missing one as 0.
//!
//! Those that name the host or its built-in functions, such as `__GNUC__`, `__linux__` and
//! `__ATOMIC_RELAXED`, stay undefined: code that sees them goes on to use what NVRTC lacks.

use std::fmt::Write;

pub(crate) const NAME: &str = "__ck/predefined.h";

/// Each macro's name without the `__` on each side, and its value.
const FIXED: &str = "\
    ORDER_LITTLE_ENDIAN=1234, ORDER_BIG_ENDIAN=4321, ORDER_PDP_ENDIAN=3412, \
    BYTE_ORDER=__ORDER_LITTLE_ENDIAN__, FLOAT_WORD_ORDER=__ORDER_LITTLE_ENDIAN__, CHAR_BIT=8, \
    BIGGEST_ALIGNMENT=16, SIZEOF_SHORT=2, SIZEOF_INT=4, SIZEOF_LONG_LONG=8, SIZEOF_POINTER=8, \
    SIZEOF_SIZE_T=8, SIZEOF_PTRDIFF_T=8, SIZEOF_FLOAT=4, SIZEOF_DOUBLE=8, \
    CHAR16_TYPE=unsigned short, CHAR32_TYPE=unsigned int, STDC_UTF_16=1, STDC_UTF_32=1, \
    FINITE_MATH_ONLY=0, FLT_EVAL_METHOD=0, FLT_RADIX=2, \
    FLT_MANT_DIG=24, FLT_DIG=6, FLT_DECIMAL_DIG=9, FLT_MIN_EXP=(-125), FLT_MAX_EXP=128, \
    FLT_MIN_10_EXP=(-37), FLT_MAX_10_EXP=38, FLT_MAX=3.40282346638528859812e+38F, \
    FLT_MIN=1.17549435082228750797e-38F, FLT_DENORM_MIN=1.40129846432481707092e-45F, \
    FLT_EPSILON=1.1920928955078125e-7F, FLT_HAS_DENORM=1, FLT_HAS_INFINITY=1, FLT_HAS_QUIET_NAN=1, \
    DBL_MANT_DIG=53, DBL_DIG=15, DBL_DECIMAL_DIG=17, DBL_MIN_EXP=(-1021), DBL_MAX_EXP=1024, \
    DBL_MIN_10_EXP=(-307), DBL_MAX_10_EXP=308, DBL_MAX=1.7976931348623157e+308, \
    DBL_MIN=2.2250738585072014e-308, DBL_DENORM_MIN=4.9406564584124654e-324, \
    DBL_EPSILON=2.220446049250313e-16, DBL_HAS_DENORM=1, DBL_HAS_INFINITY=1, DBL_HAS_QUIET_NAN=1";

/// An integer type: how to write it, its bits, and the suffix of its literals.
type Integer = (&'static str, u32, &'static str);

const LONG: Integer = ("long", if cfg!(windows) { 32 } else { 64 }, "L");
const LONG_LONG: Integer = ("long long", 64, "LL");
const WIDE: Integer = if cfg!(windows) { LONG_LONG } else { LONG };
const WCHAR_BYTES: u32 = if cfg!(windows) { 2 } else { 4 };

/// The names in the macros for a signed type, those for its unsigned form, and the type.
const INTEGERS: [(&str, &str, Integer); 6] = [
    ("SCHAR INT8 INT_LEAST8", "UINT8 UINT_LEAST8", ("char", 8, "")),
    ("SHRT INT16 INT_LEAST16", "UINT16 UINT_LEAST16", ("short", 16, "")),
    ("INT INT32 INT_LEAST32", "UINT32 UINT_LEAST32", ("int", 32, "")),
    ("LONG", "", LONG),
    ("LONG_LONG", "", LONG_LONG),
    ("INT64 INT_LEAST64 INTMAX INTPTR PTRDIFF", "UINT64 UINT_LEAST64 UINTMAX UINTPTR SIZE", WIDE),
];

pub(super) fn text() -> String {
    let mut text = String::new();
    // An option may have defined one already.
    let mut define = |name: &str, value: &dyn std::fmt::Display| {
        let _ = writeln!(text, "#ifndef {name}\n#define {name} {value}\n#endif");
    };
    for (name, value) in FIXED.split(", ").filter_map(|it| it.split_once('=')) {
        define(&format!("__{name}__"), &value);
    }
    for (signed, unsigned, (ty, bits, suffix)) in INTEGERS {
        // What is narrower than `int` is promoted to it.
        let u = if bits < 32 { "" } else { "U" };
        for (names, sign, unused, u) in [(signed, "signed", 1, ""), (unsigned, "unsigned", 0, u)] {
            for name in names.split_whitespace() {
                let max = u64::MAX >> (64 - bits + unused);
                define(&format!("__{name}_MAX__"), &format!("{max}{u}{suffix}"));
                define(&format!("__{name}_WIDTH__"), &bits);
                define(&format!("__{name}_TYPE__"), &format!("{sign} {ty}"));
            }
        }
    }
    define("__SIZEOF_LONG__", &(LONG.1 / 8));
    define("__SIZEOF_WCHAR_T__", &WCHAR_BYTES);
    if LONG.1 == 64 {
        define("_LP64", &1);
    }
    if super::HAS_INT128 {
        define("__SIZEOF_INT128__", &16);
    }
    text
}
