//! The `checked` option, from tokens to images.

use std::fs;

use cuda_build::__private::{
    Checks, FOLDER, Handle, Image, Module, Purpose, Query, prepared_files,
};

use crate::{Outcome, Project, assert_fits, call, file};

const TWO_KERNELS: &str = "__global__ void a(int *x, int i) { x[i] = 1; }
    namespace ns { __global__ void b(int *x, int i) { x[i] = 2; } }";

#[track_caller]
fn checks(image: &Image) -> &Checks {
    image.checks.as_ref().expect("the image is checked")
}

fn checked_kernels(outcome: &Outcome) -> Vec<String> {
    let kernels = outcome.module().interface.kernels.iter();
    kernels.filter(|it| it.is_checked).map(|it| it.item.path()).collect()
}

/// The size of the parameters of the only kernel in `cubin`, from its `EIATTR_CBANK_PARAM_SIZE`.
fn parameter_bytes(cubin: &[u8]) -> Option<u16> {
    let is_attribute = |bytes: &&[u8]| bytes[..2] == [3, 0x19];
    cubin.chunks_exact(4).find(is_attribute).map(|it| u16::from_le_bytes([it[2], it[3]]))
}

#[test]
fn every_image_has_the_checked_code_in_any_profile() {
    for debug in [true, false] {
        let mut project = Project::new();
        project.debug = debug;
        project.variables.push(("CUDA_KERNEL_ARCH", "sm_90".into()));
        let outcome = project.call(
            "#![checked] #![arch(sm_75..)]\n__global__ void k(int *x, long long i) {\nx[i] = 1; }",
        );
        let images = &outcome.module().images;
        assert_eq!(Vec::from_iter(images.iter().map(|it| it.arch.to_string())), ["sm_75", "sm_90"]);
        for image in images {
            // Its own two, and the hidden one for a kernel with one pointer.
            assert_eq!(parameter_bytes(&image.cubin), Some(16 + 72));
            assert_eq!(checks(image).lines, [("src/main.rs".to_owned(), 3)]);
            assert_eq!(checks(image).summaries["_Z1kPix"].checks, 1);
            let has_lines = image.cubin.windows(11).any(|it| it == b".debug_line");
            assert_eq!(has_lines, debug);
        }
        let outline = cuda_ptx::__private::outline(&images[0].ptx).unwrap();
        assert_eq!(Vec::from_iter(outline.kernels[0].params.iter().map(|it| it.size)), [8, 8, 72]);
        assert!(images[1].ptx.is_empty() && outcome.warnings().is_empty());
    }
}

#[test]
fn only_the_listed_kernels_change_and_the_cache_keeps_them_apart() {
    let project = Project::new();
    let plain = project.call(TWO_KERNELS);
    assert!(checked_kernels(&plain).is_empty() && plain.module().images[0].checks.is_none());
    for (option, expected) in [("checked(ns::b)", &["ns::b"][..]), ("checked", &["a", "ns::b"])] {
        let outcome = project.call(&format!("#![{option}] {TWO_KERNELS}"));
        assert_eq!(checked_kernels(&outcome), expected);
        assert_eq!(checks(&outcome.module().images[0]).summaries.len(), expected.len());
        for (kernel, unchecked) in
            outcome.module().interface.kernels.iter().zip(&plain.module().interface.kernels)
        {
            assert_eq!((&kernel.params, &kernel.code), (&unchecked.params, &unchecked.code));
        }
        assert_eq!(project.call(&format!("#![{option}] {TWO_KERNELS}")).module(), outcome.module());
    }
}

#[test]
fn variables_have_their_names_and_element_sizes() {
    let outcome = file(
        "#![checked]",
        "namespace ns { __constant__ float2 table[4]; }
        static __device__ short hidden[3][5];
        template <class T> __device__ T exchange(int i) {
            __shared__ T slots[16];
            slots[i] = i;
            __syncthreads();
            return slots[i + 1];
        }
        __global__ void k(float *out, int i) {
            __shared__ float tile[32][33];
            static long long counts[4];
            struct Local { int a, b, c; };
            __shared__ Local locals[8];
            { extern __shared__ double rest[]; out[1] = rest[i]; }
            tile[i][i] = locals[i].b = hidden[i][i]++ + counts[i]++;
            *out = exchange<char>(i) + tile[0][i] + locals[i + 1].b + ns::table[i].x + \"text\"[i];
        }",
    );
    let variables = &checks(&outcome.module().images[0]).variables;
    for (name, size) in [
        ("table", 8),
        ("hidden", 2),
        ("slots", 1),
        ("tile", 4),
        ("counts", 8),
        ("locals", 12),
        ("rest", 8),
        ("a string literal", 0),
    ] {
        assert!(variables.contains(&(name.to_owned(), size)), "{name}: {variables:?}");
    }
}

#[test]
fn variables_of_one_name_keep_their_own_sizes_and_an_unknown_size_counts_in_bytes() {
    let variables = |source: &str| {
        let outcome = file("#![checked]", source);
        let mut variables = checks(&outcome.module().images[0]).variables.clone();
        variables.sort();
        variables.into_iter().map(|(name, size)| format!("{name} {size}")).collect::<Vec<_>>()
    };
    let source = "#define KERNEL(T) static __global__ void k_##T(T *x, int i) { \\
            { __shared__ T s[8]; s[i] = *x; *x = s[i + 1]; } \\
            { __shared__ T s[4][2], t; s[i][i] = t = *x; *x = s[0][i] + (&t)[i]; } }
        KERNEL(short) KERNEL(double)";
    assert_eq!(variables(source), ["s 2", "s 2", "s 8", "s 8", "t 2", "t 8"]);
    // `NAME` looks like a variable, and is none.
    let source = "#define NAME a[2], b
        __global__ void k(int *x, int i) { __shared__ int NAME[8]; b[i] = 1; *x = b[*x]; }";
    let found = variables(source);
    // Only nvcc has it in the debug information.
    assert!(found == ["the variable `b` 0"] || found == ["b 4"], "{found:?}");
}

#[test]
fn what_ptxas_says_is_the_same_as_without_checks() {
    for source in [
        "__global__ void k(int *x) {\nasm(\"addd.s32 %0, %0, 1;\" : \"+r\"(*x)); }",
        "__global__ void k(int *x) {\nasm(\"add.s32 %0, [%0;\" : \"+r\"(*x)); }",
        "__global__ void k(int *x) {\nasm(\"add.f32 %0, %0, 1;\" : \"+r\"(*x)); }",
        "__global__ void k(int *x) {\nasm(\"redux.sync.add.s32 %0, %0, 1;\" : \"+r\"(*x)); }",
        "__device__ int f(int);\n__global__ void k(int *x) { *x = f(*x); }",
        "__global__ void k(int *x) {\n__shared__ int big[20000]; big[*x] = 1; *x = big[x[1]]; }",
    ] {
        let errors = file("", source).errors();
        assert!(!errors.is_empty(), "{source}");
        assert_eq!(file("#![checked]", source).errors(), errors);
    }
    let source = "__global__ void __launch_bounds__(1024, 8) k(int *x) {\nint unused; *x = 1; }";
    let warnings = file("", source).warnings();
    assert_eq!(warnings.len(), 2, "{warnings:?}");
    assert_eq!(file("#![checked]", source).warnings(), warnings);
}

#[test]
fn an_added_architecture_that_cannot_be_checked_gets_no_image() {
    let mut project = Project::new();
    project.variables.push(("CUDA_KERNEL_ARCH", "sm_90".into()));
    let source = "__global__ void k(long long *x) {
        #if __CUDA_ARCH__ >= 900
        *x = (long long)malloc(8);
        #endif
    }";
    let outcome = project.call(&format!("#![checked] #![arch(sm_75..)] {source}"));
    assert_eq!(outcome.module().images.len(), 1);
    assert_fits(
        &outcome.warnings(),
        &["Call: there is no machine code for sm_90: `k` cannot be checked, because|malloc"],
    );
    assert_fits(
        &call(&format!("#![checked] #![arch(sm_75, sm_90)] {source}")).errors(),
        &["3 `malloc`: `k` cannot be checked, because|help:"],
    );
}

#[test]
fn a_symbol_must_have_the_same_parameters_in_every_image() {
    let source = "#if __CUDA_ARCH__ < 900
        extern \"C\" __global__ void k(int *x) {}
        #else
        namespace other { extern \"C\" __global__ void k(int *x, int *y) {} }
        #endif";
    assert_fits(
        &file("#![checked] #![arch(sm_75, sm_90)]", source).errors(),
        &["4 `k`: the signature of `other::k` is different on sm_75"],
    );
    // With the same sizes, a number would be taken for the buffer's address.
    let swapped = source
        .replace("(int *x)", "(int *x, size_t n)")
        .replace("int *x, int *y", "size_t n, int *x");
    let errors = file("#![checked] #![arch(sm_75, sm_90)]", &swapped).errors();
    assert_fits(&errors, &["4 `k`: the signature of `other::k` is different"]);
}

/// Compiles a call, and stores it in the project's `.cuda-kernels`.
fn prepare(project: &Project, tokens: &str) -> Module {
    let (manifest, mut outcome) = (project.folder.path(), project.call(tokens));
    fs::create_dir_all(manifest.join(FOLDER)).unwrap();
    let query = Query::create(Purpose::Prepare, manifest, "", &manifest.join(FOLDER)).unwrap();
    let module = outcome.module().clone();
    let (request, unit) = (&outcome.call.request, &mut outcome.build.unit);
    query.answer(&project.context(), request, unit, &module, &[]).unwrap();
    module
}

const HANDLES: &str = "#![checked] #![map(texel)]
    __device__ float texel(cudaTextureObject_t from, int x) { return tex1D<float>(from, x); }
    __global__ void paint(int x, cudaSurfaceObject_t to) { surf2Dwrite(x, to, x, 0); }";

#[test]
fn handles_are_checked_without_optimisation_too() {
    let outcome = Project::new().call(&format!("#![flags(\"-G\")] {HANDLES}"));
    let sites = &checks(&outcome.module().images[0]).sites;
    assert!(sites.contains("\ntexture ") && sites.contains(" 2 write 4\n"), "{sites}");
}

#[test]
fn a_prepared_call_keeps_its_handles() {
    let mut project = Project::new();
    let compiled = prepare(&project, HANDLES);
    project.variables.push(("CUDA_KERNEL_TOOLKIT", "none".into()));
    let outcome = project.call(HANDLES);
    assert_eq!(outcome.module().images, compiled.images);
    let handles = |name: &str| {
        let kernel =
            outcome.module().interface.kernels.iter().find(|it| it.item.path() == name).unwrap();
        [0, 1, 2].map(|it| kernel.handle(it))
    };
    assert_eq!(handles("paint"), [None, Some(Handle::Surface), None]);
    assert_eq!(handles("texel"), [Some(Handle::Texture), None, Some(Handle::Texture)]);
}

#[test]
fn a_prepared_call_stays_checked_and_its_lines_follow_it() {
    let mut project = Project::new();
    prepare(&project, TWO_KERNELS);
    let unchecked = prepared_files(project.folder.path()).remove(0);
    let tokens = format!("#![checked(ns::b)] {TWO_KERNELS}");
    let compiled = prepare(&project, &tokens);
    project.variables.push(("CUDA_KERNEL_TOOLKIT", "none".into()));

    let outcome = project.call(&tokens);
    assert_eq!(outcome.module().images, compiled.images);
    assert_eq!(checked_kernels(&outcome), ["ns::b"]);
    assert_eq!(checks(&compiled.images[0]).lines, [("src/main.rs".to_owned(), 2)]);

    let moved = project.call(&("\n".repeat(100) + &tokens));
    let image = &moved.module().images[0];
    assert_eq!(checks(image).lines, [("src/main.rs".to_owned(), 102)]);
    assert!(image.ptx.contains(" 102 "), "{}", image.ptx);

    let stale = "Call: .cuda-kernels was not prepared from this source";
    assert_fits(&project.call(&format!("#![checked] {TWO_KERNELS}")).errors(), &[stale]);
    let checked = prepared_files(project.folder.path()).into_iter().find(|it| *it != unchecked);
    fs::copy(&unchecked, checked.unwrap()).unwrap();
    assert_fits(&project.call(&tokens).errors(), &[stale]);
}
