//! The sources with which other bindings go wrong, and the right outcome of each.

use cuda_build::__private::{Shape, Type};

use crate::{assert_fits, file};

#[test]
fn sources_that_are_right() {
    for (options, source, declarations) in [
        (
            "",
            "extern \"C\" __global__ void dim(float *out, float4 by) { out[0] = by.x * by.w; }",
            &["dim(float *out, float4 by)"][..],
        ),
        (
            "",
            "__global__ void sub(const int *a, const int *b, int *c, int n) { if (n) *c = *a - *b; }",
            &["sub(const int *a, const int *b, int *c, int n)"],
        ),
        (
            "",
            "__global__ void add(float *x, float by, int n) { if (n) *x += by; }",
            &["add(float *x, float by, int n)"],
        ),
        (
            "",
            "__global__ void swap(int *x) { extern __shared__ int rest[]; __shared__ int one;
             one = rest[threadIdx.x] = x[0]; __syncthreads(); x[1] = rest[1] + one; }",
            &["swap(int *x)"],
        ),
        (
            "",
            "#include <cooperative_groups.h>\n__global__ void meet() { cooperative_groups::this_grid().sync(); }",
            &["meet()"],
        ),
        (
            "",
            "#include <math.h>\n#include <stdint.h>\n__global__ void norm(const uint8_t *x, float *y) { *y = sqrtf(*x); }",
            &["norm(const uint8_t *x, float *y)"],
        ),
        ("", "__global__ void count(long *x) { ++*x; }", &["count(long *x)"]),
        ("", "__global__ void say() { printf(\"%u\\n\", threadIdx.x); }", &["say()"]),
        (
            "",
            "// Maß × 3 ≈ 三 🙂\n__global__ void triple(int *x) { *x *= 3; /* “ε” */ }",
            &["triple(int *x)"],
        ),
        (
            "",
            "#include <cuda_fp16.h>\n__global__ void up(const __half *x, float *y) { *y = __half2float(*x); }",
            &["up(const __half *x, float *y)"],
        ),
        (
            "#![instantiate(set_f32 = set<float>, set_i32 = set<int>)]",
            "template <class T> __global__ void set(T *x, T to) { *x = to; }
             template __global__ void set<float>(float *, float);
             template __global__ void set<int>(int *, int);",
            &["set<float>(float *x, float to)", "set<int>(int *x, int to)"],
        ),
    ] {
        let outcome = file(options, source);
        let kernels = &outcome.module().interface.kernels;
        let found: Vec<&str> = kernels
            .iter()
            .map(|it| it.declaration.trim_start_matches("__global__ void "))
            .collect();
        assert_eq!(found, declarations);
        assert_fits(&outcome.warnings(), &[]);
    }
}

#[test]
fn a_padded_struct_keeps_its_offsets() {
    let outcome = file(
        "",
        "struct S { char a; double b; short c; };\n__global__ void k(S *s) { s->b += 1; }",
    );
    let interface = &outcome.module().interface;
    let Shape::Struct { fields, .. } = &interface.definitions[0].shape else {
        panic!("not a struct")
    };
    assert_eq!(fields.iter().map(|it| it.offset).collect::<Vec<_>>(), [0, 8, 16]);
    assert_eq!((interface.definitions[0].size, interface.definitions[0].align), (24, 8));
    assert_eq!(
        interface.kernels[0].params[0].ty,
        Type::Pointer { to: Box::new(Type::Defined(0)), is_const: false }
    );
}

#[test]
fn sources_that_are_wrong() {
    for (source, pattern) in [
        (
            "__global__ void k(unsigned *x) {\n *x = __reduce_add_sync(~0u, *x);\n}",
            "2 `__reduce_add_sync`|needs sm_80|compiled for sm_75|#![arch(sm_80..)]",
        ),
        (
            "__global__ void k(int *x) {\n int v = *x;\n asm(\"addd.s32 %0, %0, 2;\" : \"+r\"(v));\n *x = v;\n}",
            "3 `asm`|unknown PTX instruction `addd`",
        ),
        (
            "global void k(int *x) {\n *x = 0;\n}",
            "1 `global`|write `__global__`, with two underscores",
        ),
        (
            "__global__ void k() {\n printf(\"%u\n\", threadIdx.x);\n}",
            "2 `\"%u`|unterminated string literal|raw string",
        ),
        (
            "extern “C” __global__ void k(int *x) {\n *x = 0;\n}",
            "1 `“`|U+201C|typographic quote|ASCII `\"`",
        ),
        (
            "__global__ void k(int *x) {\n __shared__ int tile[16384];\n tile[x[0]] = 1;\n __syncthreads();\n *x = tile[x[1]];\n}",
            "2 `tile`|`tile` takes 65536 bytes|49152|extern __shared__",
        ),
        ("__global__ void k(uint16 *x) { x[0] = 0; }", "1 `uint16`|not a known type|`uint16_t`"),
        (
            "float twice(float v) { return v + v; }\n__global__ void k(float *x) { *x = twice(*x); }",
            "1 `twice`|needs `__device__`",
        ),
    ] {
        assert_fits(&file("", source).errors(), &[pattern]);
    }
}
