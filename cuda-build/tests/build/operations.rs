//! The options `map`, `reduce`, `scan` and `filter`: the functions that they take, and the errors for others.

use cuda_build::__private::{GenericType, Operand, Scalar, Type};

use crate::{Outcome, Project, assert_fits, file};

const ALL_FOUR: &str = "#![map(f)] #![reduce(r = add(f))] #![scan(s = add)] #![filter(keep)]";

fn declarations(built: &Outcome) -> Vec<String> {
    let kernels = built.module().interface.kernels.iter();
    kernels.map(|it| it.declaration.replace("__device__ ", "")).collect()
}

/// Checks the errors of a call, and that they show nothing of the generated code.
#[track_caller]
fn assert_errors(options: &str, source: &str, patterns: &[&str]) {
    let errors = file(options, source).errors();
    assert_fits(&errors, patterns);
    for internal in ["__ck", "_Z", "out of `checked`"] {
        assert!(!errors.concat().contains(internal), "{errors:#?}");
    }
}

/// `half2` has a copy constructor, so debug information shows it as a pointer.
#[test]
fn all_four_options_compile_beside_the_users_macros() {
    let source = "#include <cuda_fp16.h>\n#define T half2\n#define Type\n#define kernel\n\
        __device__ Result f(const T *table, const T x, size_t i) { return table[i % N]; }\n\
        __device__ T add(T a, const T &b) { return a + b; }\n\
        __device__ bool keep(T x) { return x.x > x.y; }";
    let built = file(&format!("{ALL_FOUR} #![define(N = 3, TILE = 4, P, Result = half2)]"), source);
    assert_eq!(built.kernels(), ["f", "keep", "r", "s"]);
    assert_fits(&built.warnings(), &[]);
    let f = &built.module().interface.kernels[0];
    let operation = f.operation.as_ref().unwrap();
    assert_eq!(operation.operands, [Operand::Lookup, Operand::Read, Operand::Read]);
    let types = [0, 1, 2, operation.result()].map(|at| f.params[at].ty.chosen());
    assert_eq!(types, [types[0], types[0], &Type::Scalar(Scalar::Usize), types[0]]);
    assert!(built.module().interface.kernels.iter().all(|it| it.is_checked));
}

#[test]
fn a_function_may_be_declared_in_any_way() {
    let source = "static __device__ int a(int x);\nstatic __device__ int a(int x) { return x; }\n\
        inline __device__ int b(int x, int y = 2) { return x * y; }\n\
        __forceinline__ __device__ int c(int, float) { return 1; }\n\
        __noinline__ __device__ int d(const int *__restrict__ t, int &__restrict__ y) { return y = *t; }\n\
        __device__ constexpr int e(int x) noexcept { return x; }\n\
        extern \"C\" __host__ __device__ int f(int x) { return x; }\n\
        namespace { __device__ const int &g(const int &x) { return x; } }\n\
        struct S { static __device__ auto h(int x) { return x; } };\n\
        template <class... T> __device__ int i(T... x) { return (x + ...); }";
    let built = file("#![map(a, b, c, d, e, f, g, h = S::h, i<int, int>)]", source);
    let expected = [
        "int a(int x)",
        "int b(int x, int y)",
        "int c(int, float)",
        "int d(const int *t, int &y)",
        "int e(int x)",
        "int f(int x)",
        "const int &g(const int &x)",
        "int S::h(int x)",
        "int i<int, int>(int x, int x)",
    ];
    assert_eq!(declarations(&built), expected);
    assert_fits(&built.warnings(), &[]);
}

#[test]
fn the_users_header_may_have_the_name_of_one_of_the_operations() {
    let project = Project::new();
    project.write("map.h", "\n__device__ int f(const int *t, int i) { return t[i]; }");
    let built = project.call("#![map(f)] #![file(\"map.h\")]");
    let lines = &built.module().images[0].checks.as_ref().unwrap().lines;
    assert_eq!(Vec::from_iter(lines.iter().filter(|it| it.0 == "map.h").map(|it| it.1)), [2]);
}

#[test]
fn an_operation_can_be_checked_without_optimisation() {
    let built = file("#![map(f)] #![flags(\"-G\")]", "__device__ double f(double x) { return x; }");
    assert!(built.module().images[0].checks.is_some());
}

#[test]
fn a_filter_counts_in_usize_whatever_its_set() {
    let source = "template <class T> __device__ bool odd(T x) { return x & 1; }";
    let built = file("#![types(Wide: uint64_t)] #![filter(odd<T: Wide>)]", source);
    let interface = &built.module().interface;
    let kept = interface.kernels[0].operation.as_ref().unwrap().kept();
    let types = [0, kept].map(|at| interface.generic_type(&interface.generics[0], at).unwrap());
    assert_eq!(types, [GenericType::Parameter(0), GenericType::Fixed(Type::Scalar(Scalar::Usize))]);
}

#[test]
fn each_misfit_is_one_error_on_its_function() {
    let many = Vec::from_iter((0..33).map(|it| format!("int a{it}"))).join(", ");
    let cases = [
        ("map(@)", "int @(int *x)", "a pointer that is not a `const T *`|`T &`"),
        ("map(@)", "int @(int &&x)", "cannot be an element|`map` takes"),
        ("map(@)", "int @(const int (&x)[3])", "cannot be an element"),
        ("map(@)", "int @(const Incomplete &x)", "cannot be an element"),
        ("map(@)", "const int *@(int x)", "cannot be an element"),
        ("map(@)", "int @(const Unique &x)", "cannot be copied"),
        ("map(@)", "Owner @(int x)", "has a destructor"),
        ("map(@)", &format!("int @({many})"), "more than 32 parameters|a struct"),
        ("map(@)", "int @(Bytes<2049> x)", "more than 2048 bytes|`const T *`"),
        ("map(@)", "void @(int x, const int *t)", "returns nothing, and"),
        ("filter(@)", "bool @(Bytes<257> x)", "more than 256 bytes"),
        ("filter(@)", "int @(int x)", "does not return a `bool`|`bool keep("),
        ("filter(@)", "bool @(const int *t)", "no parameter for an element"),
        ("filter(@)", "bool @(int &x)", "does not start with the element"),
        ("scan(@)", "Bytes<257> @(Bytes<257> a, Bytes<257> b)", "more than 256 bytes"),
        ("scan(@)", "Owner @(Owner a, Owner b)", "has a destructor"),
        ("scan(@)", "int @(int a)", "two parameters|`float add(float a, float b)`"),
        ("reduce(@)", "int @(int a, float b)", "one type for its parameters"),
        ("reduce(@)", "void @(int &a, int b)", "one type for its parameters"),
        ("reduce(to_@ = add(@))", "void @(int &x)", "returns nothing for `add`"),
        ("reduce(to_@ = add(@))", "float @(int x)", "the type that `add` combines"),
        ("reduce(@(add(same)))", "int @(float x)", "just the result of `add`"),
    ];
    let shared = "struct Incomplete; template <int N> struct Bytes { char at[N]; };\n\
        struct Unique { int a; Unique(const Unique &) = delete; }; struct Owner { __device__ ~Owner() {} };\n\
        __device__ int add(int a, int b) { return a + b; } __device__ int same(int x) { return x; }\n";
    // A call reports at most 20 errors.
    for cases in cases.chunks(20) {
        let (mut options, mut source, mut patterns) =
            (String::new(), shared.to_owned(), Vec::new());
        for (index, (entry, function, words)) in cases.iter().enumerate() {
            let name = format!("f{index}");
            options += &format!("#![{entry}]").replace('@', &name);
            source += &format!("__device__ {function} {{ __trap(); }}\n").replace('@', &name);
            patterns.push(format!("Setting(Function(|`{name}` |{words}"));
        }
        assert_errors(&options, &source, &Vec::from_iter(patterns.iter().map(String::as_str)));
    }
}

#[test]
fn a_name_that_is_not_one_function_says_what_it_is() {
    let source = "__global__ void kernel(int *x) {}\n__device__ int variable;\n#define MACRO(x) (x)\n\
        struct Functor { __device__ int operator()(int x) { return x; } __device__ int method(int x) { return x; } };\n\
        __device__ int both(int x) { return x; } __device__ float both(float x) { return x; }\n\
        template <class T> __device__ T bare(T x) { return x; } template <class T> __device__ T typed(T x) { return x; }\n\
        __device__ int gone(int x) = delete; __device__ int open(int x, ...) { return x; }\n\
        namespace space { __device__ int inner(int x) { return x; } }";
    let cases = [
        ("kernel", "`kernel` is a kernel"),
        ("variable", "`variable` is not a function|`map` takes"),
        ("MACRO", "`MACRO` is a macro|return MACRO(x);"),
        ("Functor", "`Functor` is not a function"),
        ("Functor::method", "needs an object|`static`"),
        ("both", "`both` has several overloads"),
        ("bare", "`bare` is a template|`bare<float>`"),
        ("typed<3>", "`typed<3>` is not an instance"),
        ("gone", "deleted"),
        ("open", "a fixed list of parameters"),
        ("inner", "`inner` is not defined|`space::inner`"),
        ("spaec::inner", "`spaec` is not defined|`space`"),
        ("abs", "`abs` is not a function that the source defines|return abs(x);"),
    ];
    let options = format!("#![map({})]", cases.map(|it| it.0).join(", "));
    let patterns = Vec::from_iter(
        (0..).zip(cases).map(|(at, it)| format!("Setting(Function({at}))|{}", it.1)),
    );
    assert_errors(&options, source, &Vec::from_iter(patterns.iter().map(String::as_str)));
}

#[test]
fn a_function_needs_a_definition_in_the_source() {
    assert_errors(
        "#![map(f, again = f, sqrtf)] #![reduce(top = fmaxf)]",
        "\n__device__ float f(float x);",
        &[
            "2 `f`: `f` is declared and never defined",
            "Setting(Function(2)): `sqrtf` is not a function that the source defines",
            "Setting(Function(3)): `fmaxf`|return fmaxf(a, b);",
        ],
    );
}

#[test]
fn an_error_in_some_instances_says_which() {
    assert_errors(
        "#![types(S: int, float, double)] #![reduce(r = add<T: S>(ns::odd<T>))]",
        "namespace ns { template <class T> __device__ T odd(T x) { return x % 2; } }\n\
         template <class T> __device__ T add(T a, T b) { return a + b; }",
        &["1 `x`|this fails in `ns::odd<T=float>`, `ns::odd<T=double>`"],
    );
}

#[test]
fn each_mistake_in_a_function_is_one_error() {
    let thrice = "#![map(f, again = f)] #![filter(kept = f)]";
    for (source, expected) in [
        ("__device__ bool f(flaot x) { return x; }", "1 `flaot`: `flaot` is not a known type"),
        ("__device__ boool f(int x) { return x; }", "1 `boool`: `boool` is not a known type"),
        ("__device__ auto f(int x) { return y; }", "1 `y`: `y` is not defined"),
        ("__device__ bool f(int x) { return x }", "1 `x`: expected `;`"),
        ("__device__ bool f(int x) { return x;", "1 `{`: this `{` is never closed"),
        ("bool f(int x) { return x; }", "1 `f`: `f` needs `__device__`"),
        ("__device__ bool g(int x) { return x; }", "Setting(Function(0)): `f` is not defined"),
        ("__device__ bool f(int *x) { return *x; }", "Setting(Function(0)): `f` takes a pointer"),
    ] {
        assert_errors(thrice, source, &[expected]);
    }
}

#[test]
fn a_mistake_in_a_body_does_not_hide_a_misfit() {
    assert_errors(
        "#![map(f, g)]",
        "__device__ int f(int x) { return y; }\n__device__ void g(int x) {}",
        &["1 `y`", "Setting(Function(1)): `g` returns nothing"],
    );
}

#[test]
fn what_cannot_be_an_operation_is_refused_in_the_users_terms() {
    for (options, source, expected) in [
        (
            "#![map(f)] #![flags(\"-std=c++14\")]",
            "__device__ int f(int x) { return x; }",
            "Setting(Operation(0)): `map` needs C++17",
        ),
        (
            "#![map(a = k)]",
            "__global__ void k(int &x) { x = 1; }",
            "Setting(Function(0)): `k` is a kernel",
        ),
        (
            "#![map(k = f<N: [1, 2]>)]",
            "template <int N> __device__ int f(int x) { return x; } __global__ void k() {}",
            "Setting(Operation(0)): the source has a kernel `k` already",
        ),
        (
            "#![map(S::f)]",
            "struct S { int a; static __device__ int f(S s) { return s.a; } };",
            "Setting(Operation(0)): the launcher `S::f` would take the name of the source's `S`",
        ),
        (
            "#![map(v = f)]",
            "__device__ int v; __device__ int f(int x) { return v; }",
            "Setting(Operation(0)): the launcher `v` would take",
        ),
        (
            "#![map(f<N: [1, 2]>)]",
            "template <int N> struct V { int at[N]; };\ntemplate <int N> __device__ int f(V<N> v) { return N; }",
            "2 `f`: the type of `v` in `f` depends on a list",
        ),
        (
            "#![map(f, g = f)]",
            "struct P { int *at; };\n__device__ int f(P p) { return *p.at; }",
            "2 `p`: `f` cannot be checked|an address",
        ),
        (
            "#![map(f)]",
            "__device__ int f(int n) { return *(int *)malloc(n); }",
            "1 `malloc`: `f` cannot be checked",
        ),
        (
            "#![map(f)]",
            "__device__ int f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); }",
            "1 `|recursive",
        ),
        (
            "#![map(f)]",
            "__device__ int f(int n) { asm volatile(\"brkpt;\"); return n; }",
            "1 `|write a `__global__` kernel",
        ),
        (
            "#![map(f)]",
            "__device__ int f(int i) { __shared__ int s[20000]; s[i] = i; return s[i + 1]; }",
            "1 `s`: with `s`, an operation takes more than",
        ),
    ] {
        assert_errors(options, source, &[expected]);
    }
}
