//! A source means the same under NVRTC as under nvcc. CI runs these with each.

use crate::{Project, assert_fits, file};

#[test]
fn ndebug_removes_assert_wherever_it_is_defined() {
    for (options, head, asserts) in [
        ("", "", true),
        ("#![define(NDEBUG)]", "", false),
        ("#![flags(\"-DNDEBUG\")]", "#include <cooperative_groups.h>", false),
        ("", "#define NDEBUG\n#include <assert.h>", false),
        ("", "#include <cassert>\n#define NDEBUG\n#include <cassert>", false),
        ("#![define(NDEBUG)]", "#undef NDEBUG\n#include <assert.h>", true),
    ] {
        let outcome =
            file(options, &format!("{head}\n__global__ void k(int *x) {{ assert(*x); *x = 1; }}"));
        let ptx = &outcome.module().images[0].ptx;
        assert_eq!(ptx.contains("__assertfail"), asserts, "{options} {head}");
    }
}

#[test]
fn predefined_macros_describe_the_types() {
    let mut source = String::from(
        "#include <float.h>
        #if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || __ORDER_BIG_ENDIAN__ != 4321 || __CHAR_BIT__ != 8
        #error order
        #endif
        #if __SIZEOF_POINTER__ != 8 || __INT_MAX__ != INT_MAX || __SIZE_MAX__ != SIZE_MAX
        #error sizes
        #endif
        #if defined(__CHAR_UNSIGNED__) || CHAR_MIN != -128
        #error char
        #endif
        template <class, class> constexpr bool same = false;
        template <class T> constexpr bool same<T, T> = true;
        static_assert((char)-1 < 0 && __SIZEOF_LONG__ == sizeof(long) && __SIZEOF_WCHAR_T__ == sizeof(wchar_t));
        static_assert(__FLT_MAX__ == FLT_MAX && __FLT_EPSILON__ == FLT_EPSILON && __DBL_MIN__ == DBL_MIN);
        static_assert(__LONG_MAX__ == LONG_MAX && __LONG_LONG_MAX__ == LLONG_MAX);
        __global__ void k() {}\n",
    );
    let integers =
        "INT8 UINT8 INT16 UINT16 INT32 UINT32 INT64 UINT64 INTPTR UINTPTR INTMAX PTRDIFF SIZE";
    for name in integers.split(' ') {
        source += &format!(
            "static_assert(same<__{name}_TYPE__, {}_t> && __{name}_MAX__ == {name}_MAX);
             static_assert(same<decltype(__{name}_MAX__), decltype({name}_MAX)>);\n",
            name.to_lowercase()
        );
    }
    assert_fits(&file("", &source).warnings(), &[]);
}

#[test]
fn nan_is_a_constant_with_the_usual_bits() {
    let source = "constexpr float value = NAN;\n__global__ void k(unsigned *x) { *x = __float_as_uint(value); }";
    let outcome = file("", source);
    let ptx = &outcome.module().images[0].ptx;
    assert!(outcome.stores(0x7fc0_0000) || ptx.contains("0f7FC00000"), "{ptx}");
}

#[test]
#[cfg_attr(unix, ignore = "needs nvcc")]
#[cfg_attr(not(unix), ignore = "needs nvcc and g++")]
fn char_is_signed_also_where_the_host_compiler_makes_it_unsigned() {
    let project = Project::with_host_compiler("exec g++ -funsigned-char \"$@\"");
    let source = "#![compiler(nvcc)] __global__ void k(int *x) { *x = (char)-7 + CHAR_MIN; }";
    assert!(project.call(source).stores(-135));
}

#[test]
fn the_ptx_records_the_long_of_its_compiler() {
    let outcome = file("", "__global__ void k(int *x) { *x = 1000 + 8 * sizeof(long); }");
    let (_, bits) = outcome.module().images[0].ptx.rsplit_once("\n// bits in long: ").unwrap();
    assert!(outcome.stores(1000 + bits.trim().parse::<i64>().unwrap()));
}

#[test]
fn facts_are_found_for_each_architecture() {
    let source = "__device__ int count; __constant__ int step;
        #if __CUDA_ARCH__ >= 900
        __global__ void __launch_bounds__(64) k() { printf(\"%d\", count += step); }
        #else
        __global__ void k() {}
        #endif";
    let outcome = file("#![arch(sm_75, sm_90)]", source);
    let (module, kernel) = (outcome.module(), &outcome.module().interface.kernels[0]);
    let facts = kernel.code.iter().zip(&module.images);
    let facts =
        facts.map(|(code, image)| (code.launch_bounds, code.is_straight_line, image.prints));
    assert_eq!(Vec::from_iter(facts), [(None, true, false), (Some(64), false, true)]);
    let name = |&index: &usize| module.interface.globals[index].item.name.as_str();
    assert_eq!(Vec::from_iter(kernel.may_use.iter().map(name)), ["count", "step"]);
    assert_eq!(Vec::from_iter(kernel.may_write.iter().map(name)), ["count"]);
}

#[test]
fn the_dialect_is_the_first_of_17_and_20_that_compiles() {
    let kernel = "__global__ void k(long long *x) { *x = __cplusplus / 100; }";
    let concept = "template <class T> concept Small = sizeof(T) < 8;";
    for (options, head, year) in [
        ("", "", 2017),
        ("", "__device__ int concept, requires, char8_t;", 2017),
        ("", concept, 2020),
        ("", "#if __cplusplus < 202002L\n#error too old\n#endif", 2020),
        ("", "consteval int two() { return 2; }", 2020),
        ("#![flags(\"-std=c++14\")]", "", 2014),
        ("#![flags(\"--std c++20\")]", "", 2020),
    ] {
        assert!(file(options, &format!("{head}\n{kernel}")).stores(year), "{options} {head}");
    }
    let pinned = file("#![flags(\"-std=c++17\")]", &format!("{concept}\n{kernel}"));
    assert_fits(&pinned.errors()[..1], &["1 `concept`"]);
}

#[test]
fn maths_functions_take_integers_and_mixed_arguments() {
    let mut source = String::from(
        "#include <cmath>
        template <class, class> constexpr bool same = false;
        template <class T> constexpr bool same<T, T> = true;
        template <class T> __device__ int cbrt(T, T) { return 0; }
        __global__ void k(double *x, int *e, int i, size_t n, char c, float f, double d) {
        static_assert(same<decltype(sqrt(f)), float> && same<decltype(cbrt(i, i)), int>);
        static_assert(same<decltype(lround(i)), long> && same<decltype(ilogb(n)), int>);
        *e = std::isnan(i) + isinf(n) + std::isfinite(c) + std::signbit(i);\n",
    );
    let unary = "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor \
        lgamma log log10 log1p log2 logb nearbyint rint round sin sinh sqrt tan tanh tgamma trunc";
    let binary = "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder";
    let mut calls =
        ["sqrt(n)", "floor(c)", "fma(f, i, d)", "ldexp(i, i)", "frexp(i, e)", "remquo(f, d, e)"]
            .map(String::from)
            .to_vec();
    calls.extend(unary.split_whitespace().map(|name| format!("{name}(i)")));
    calls.extend(
        binary.split(' ').flat_map(|name| [format!("{name}(i, n)"), format!("{name}(f, d)")]),
    );
    for call in calls {
        source += &format!(
            "static_assert(same<decltype({call}), double> && same<decltype(std::{call}), double>);\n"
        );
    }
    source += "*x = sqrt(i) + std::fmax(f, d); }";
    // Options define their macros in front of the standard headers.
    let outcome = file("#![define(A = 1, N = 2, name = 3)]", &source);
    assert_fits(&outcome.warnings(), &[]);
}

#[test]
fn a_device_lambda_needs_no_flag() {
    let source = "template <class F> __device__ int twice(F f) { return f() + f(); }
        __host__ __device__ int sum() { return twice([] __device__ () { return 21; }); }
        __global__ void k(int *x) { *x = sum(); }";
    assert!(file("", source).stores(42));
}

#[test]
fn a_generic_lambda_needs_no_flag() {
    let source =
        "__global__ void k(int *x) { auto twice = [](auto a) { return a + a; }; *x = twice(21); }";
    assert!(file("", source).stores(42));
}

#[test]
fn the_sources_own_maths_overloads_keep_their_calls() {
    let source = "__device__ int log2(int v) { return 1000 + v; }
        enum { TILE = 24 };
        __global__ void k(int *x) { *x = log2(TILE); }";
    assert!(file("", source).stores(1024));
}

#[test]
fn the_features_of_cpp20_need_no_flag() {
    let source = "#include <compare>
        struct P { int a; float b; auto operator<=>(const P &) const = default; };
        static_assert(P{1, 2} < P{1, 3} && P{2, 0} >= P{1, 9} && P{1, 2} == P{1, 2});
        static_assert((1 <=> 2) == std::strong_ordering::less && 0 > (1 <=> 2) && std::is_gt(2. <=> 1.));
        consteval int square(int n) { return n * n; }
        __global__ void k(int *x, float *y) {
            auto twice = []<class T>(T a) { return a + a; };
            x[0] = twice(square(P{.a = 11}.a));
            x[1] = (y[0] <=> y[1]) == std::partial_ordering::unordered;
        }";
    assert!(file("", source).stores(242));
}
