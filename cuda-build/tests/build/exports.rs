//! The `export` option.

use cuda_build::__private::{Scalar, Type};

use crate::{assert_fits, file};

#[test]
fn a_constant_has_the_compilers_type_and_value() {
    let built = file(
        "#![define(FROM_OPTION = 2 + 3)] \
         #![export(FROM_OPTION, BLOCK, BYTES, HALF, WIDE, CAST, PARENS, YES, LOOSE, HIGH, ns::DEPTH, Cfg::N, TABLE)]",
        "constexpr int BLOCK = -128;\nconstexpr size_t BYTES = sizeof(double) * 40;\n#define HALF 0.5f\n\
         static constexpr double WIDE = 2;\n#define CAST short(BLOCK)\n#define PARENS (BLOCK)\nconstexpr bool YES = true;\n\
         enum { LOOSE = 7 };\nenum { HIGH = 0x80000000u };\nnamespace ns { const unsigned char DEPTH = 0; }\n\
         struct Cfg { static constexpr long long N = 1ll << 40; };\nconstexpr short TABLE[2][2] = {{1, 2}, {3}};",
    );
    let exports = &built.module().interface.exports;
    let found: Vec<_> = exports
        .iter()
        .map(|it| (it.item.path(), it.ty.clone(), it.value.clone().unwrap()))
        .collect();
    let scalar =
        |name: &str, scalar, bytes: &[u8]| (name.to_owned(), Type::Scalar(scalar), bytes.to_vec());
    let pair = |element| Type::Array(Box::new(element), 2);
    let expected = [
        scalar("FROM_OPTION", Scalar::I32, &5i32.to_le_bytes()),
        scalar("BLOCK", Scalar::I32, &(-128i32).to_le_bytes()),
        scalar("BYTES", Scalar::Usize, &320u64.to_le_bytes()),
        scalar("HALF", Scalar::F32, &0.5f32.to_le_bytes()),
        scalar("WIDE", Scalar::F64, &2f64.to_le_bytes()),
        scalar("CAST", Scalar::I16, &(-128i16).to_le_bytes()),
        scalar("PARENS", Scalar::I32, &(-128i32).to_le_bytes()),
        scalar("YES", Scalar::Bool, &[1]),
        scalar("LOOSE", Scalar::I32, &7i32.to_le_bytes()),
        scalar("HIGH", Scalar::U32, &[0, 0, 0, 0x80]),
        scalar("ns::DEPTH", Scalar::U8, &[0]),
        scalar("Cfg_N", Scalar::I64, &(1i64 << 40).to_le_bytes()),
        ("TABLE".to_owned(), pair(pair(Type::Scalar(Scalar::I16))), vec![1, 0, 2, 0, 3, 0, 0, 0]),
    ];
    assert_eq!(found, expected);
    assert_eq!(built.module().interface.definitions, []);
    assert_eq!(built.warnings(), [""; 0]);
}

#[test]
fn a_type_is_defined_though_no_kernel_uses_it() {
    let built = file(
        "#![export(ns::Grid, real, Box<float, 2>, FAST, ORIGIN)]",
        "namespace ns { struct Cell { char c; }; struct Grid { int rows; Cell *cells; }; }\ntypedef float real;\n\
         template <class T, int N> struct Box { T at[N]; };\nenum Mode { SLOW, FAST };\n\
         struct Point { short x; int y; };\nconstexpr Point ORIGIN = {1, 2};",
    );
    let interface = &built.module().interface;
    let mut names: Vec<String> = interface.definitions.iter().map(|it| it.item.path()).collect();
    names.sort();
    assert_eq!(names, ["Box_float_2", "Mode", "Point", "ns::Cell", "ns::Grid"]);
    assert_eq!(interface.exports[1].ty, Type::Scalar(Scalar::F32));
    assert_eq!(interface.integer(&interface.exports[3]), Some(1));
    assert_eq!(interface.exports[4].value.as_deref(), Some(&[1, 0, 0, 0, 2, 0, 0, 0][..]));
}

#[test]
fn what_cannot_be_exported_is_one_error_on_its_entry() {
    let source = "constexpr int BLOCK = 1;\n#define EMPTY\n#define BROKEN (missing + 1)\n__device__ int counter;\n\
                  constexpr const char *NAME = \"a\";\nstruct Opaque;\ntemplate <class T> struct Box;\n\
                  namespace ns { enum { INNER }; }\n__global__ void k() { constexpr int LOCAL = 2; (void)LOCAL; }\n\
                  #ifdef __CUDA_ARCH__\nconstexpr int ARCH = __CUDA_ARCH__;\n#endif";
    for (name, expected) in [
        ("BLOKC", "`BLOKC` is not defined|did you mean `BLOCK`"),
        ("INNER", "`INNER` is not defined|did you mean `ns::INNER`"),
        ("ns::INER", "`INER` is not defined|`INNER`"),
        ("LOCAL", "`LOCAL` is not defined|outside any function"),
        ("BROKEN", "`missing` is not defined"),
        ("EMPTY", "`EMPTY` is neither a constant nor a complete type"),
        ("Box", "`Box` is neither a constant nor a complete type"),
        ("void", "`void` is neither a constant nor a complete type"),
        ("counter", "`counter` is neither a constant nor a type"),
        ("k", "`k` is neither a constant nor a type"),
        ("NAME", "`NAME` cannot be exported|address"),
        ("Opaque", "`Opaque` is neither a constant nor a complete type"),
    ] {
        let errors = file(&format!("#![export(BLOCK, {name})]"), source).errors();
        assert_fits(&errors, &[&format!("Setting(Export(1)): {expected}")]);
    }
    let errors = file("#![export(ARCH)] #![arch(sm_75, sm_80)]", source).errors();
    assert_fits(&errors, &["11 `ARCH`: the value of `ARCH` is different on sm_80"]);
}

#[test]
fn a_value_is_that_of_the_embedded_code() {
    let source = "#ifdef __CUDACC_DEBUG__\n#define N 4\n#else\n#define N 64\n#endif\n\
                  __global__ void k(int *x) { *x = N; }";
    for (flags, value) in [("", 64), ("#![flags(\"-G\")]", 4)] {
        let built = file(&format!("#![export(N)] {flags}"), source);
        let interface = &built.module().interface;
        assert!(built.stores(value));
        assert_eq!(interface.integer(&interface.exports[0]), Some(value.into()));
    }
}
