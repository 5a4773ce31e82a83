//! Calls whose tokens have no positions, as under rust-analyzer.

use cuda_build::__private::{Call, module_for_editor};
use proc_macro2::{Group, Span, TokenStream, TokenTree};

use crate::Project;

const SAVED: &str = "
    #include <cuda_fp16.h>
    #include \"beside.cuh\"
    #define COUNT unsigned int
    // Fills.
    __global__ void fill(float *out, COUNT n) {
        #pragma unroll
        for (int i = 0; i < 4; i++) out[i] = VALUE * 1.f;
    }
";

fn without_positions(tokens: TokenStream) -> TokenStream {
    let strip = |mut token| {
        if let TokenTree::Group(group) = &token {
            token = Group::new(group.delimiter(), without_positions(group.stream())).into();
        }
        token.set_span(Span::call_site());
        token
    };
    tokens.into_iter().map(strip).collect()
}

fn project() -> Project {
    let project = Project::new();
    project
        .write("src/main.rs", format!("cuda_kernel! {{{SAVED}}}"))
        .write("src/beside.cuh", "#define VALUE 2");
    project
}

/// Each kernel as the editor sees it, with a `!` after each parameter that is known to be written.
fn typed(project: &Project, text: &str) -> Vec<String> {
    let call = Call::parse(without_positions(text.parse().unwrap()), None);
    let (_, module) = module_for_editor(&mut project.context(), &call).expect(text);
    let describe = |kernel: &cuda_build::__private::Kernel| {
        let params = kernel
            .params
            .iter()
            .map(|it| format!(" {}{}", it.name, if it.written { "!" } else { "" }));
        kernel.item.path() + &params.collect::<String>()
    };
    module.interface.kernels.iter().map(describe).collect()
}

fn cache_entries(project: &Project) -> usize {
    project.folder.path().join("cache").read_dir().unwrap().count()
}

#[test]
fn a_saved_call_takes_the_module_that_cargo_built() {
    let project = project();
    project.call(SAVED).module();
    let entries = cache_entries(&project);
    assert_eq!(typed(&project, SAVED), ["fill out! n"]);
    assert_eq!(cache_entries(&project), entries);
}

#[test]
fn typing_in_a_body_compiles_nothing_after_the_first_key() {
    let project = project();
    assert_eq!(typed(&project, &SAVED.replace("1.f", "t")), ["fill out n"]);
    let entries = cache_entries(&project);
    for text in ["th", "threadIdx.", "threadIdx.x; if ("] {
        let text =
            SAVED.replace("1.f", &format!("{text}{}", ")".repeat(text.matches('(').count())));
        assert_eq!(typed(&project, &text), ["fill out n"]);
    }
    assert_eq!(cache_entries(&project), entries);
}

#[test]
fn new_declarations_show_before_they_are_saved_and_broken_ones_keep_the_old() {
    let project = project();
    let more = format!(
        "{SAVED} #define N (2 * 2)\n struct Row {{ int x[N]; }}; __global__ void more(Row row) {{}}"
    );
    assert_eq!(typed(&project, &more), ["fill out n", "more row"]);
    assert_eq!(typed(&project, &SAVED.replace("COUNT n", "COUNT n, floa")), ["fill out n"]);
}

#[test]
fn kernels_are_checked_as_the_list_is_typed() {
    let source = "__global__ void fill(int *x) { *x = 1; } __global__ void find(int *x) {}";
    let project = Project::new();
    project.write("src/main.rs", format!("cuda_kernel! {{ #![checked] {source} }}"));
    let checked = |option: &str, source: &str| {
        let tokens = format!("#![{option}] {source}").parse().unwrap();
        let call = Call::parse(without_positions(tokens), None);
        let (_, module) = module_for_editor(&mut project.context(), &call).expect(option);
        let kernels = module.interface.kernels.into_iter().filter(|it| it.is_checked);
        kernels.map(|it| it.item.name).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(checked("checked", source), "fill find");
    assert_eq!(checked("checked()", source), "");
    let entries = cache_entries(&project);
    for list in ["fill", "fill,", "fill, fi", "fill, ns::"] {
        assert_eq!(checked(&format!("checked({list})"), source), "fill");
    }
    assert_eq!(cache_entries(&project), entries);
    // A declaration that does not compile keeps the saved kernels, under the option as it is now.
    assert_eq!(checked("checked(find)", &source.replace("*x) {}", "*x, floa) {}")), "find");
}

#[test]
fn operations_keep_their_launchers_as_they_are_typed() {
    let saved = "#![map(twice, step)] __device__ auto twice(int x) { return 2 * x; } \
                 __device__ float step(float &y, float by) { return y += by; }";
    let project = Project::new();
    project.write("src/main.rs", format!("cuda_kernel! {{ {saved} }}"));
    let launchers = |from: &str, to: &str| {
        let kernels = typed(&project, &saved.replace(from, to));
        Vec::from_iter(kernels.iter().map(|it| it.split("  ").next().unwrap().to_owned()))
    };
    assert_eq!(launchers("float by", "int n"), ["twice x", "step y! n"]);
    for (from, to) in
        [("+= by", "+= b."), ("2 * x", "2 *"), ("step)", "step, ste)"), ("step)", "step, a =)")]
    {
        assert_eq!(launchers(from, to), ["twice x", "step y! by"], "{to}");
    }
}

#[test]
fn generics_and_exports_show_as_they_are_typed() {
    let source = "namespace ns { enum Op { Add }; } __device__ constexpr int twice(int x) { return 2 * x; } \
                  __device__ constexpr int N = 2 * 2; __global__ void plain() {} \
                  template <class T, int STEP, ns::Op OP> __global__ void k(T *x) { *x = STEP; }";
    let saved = "#![types(Real: float)] #![generic(k<T: Real, STEP: [-1], ns::Add>)]";
    let project = Project::new();
    project.write("src/main.rs", format!("cuda_kernel! {{ {saved} {source} }}"));
    let items = |options: &str| {
        let tokens = format!("#![checked(k)] {options} {source}").parse().unwrap();
        let call = Call::parse(without_positions(tokens), None);
        let (_, module) = module_for_editor(&mut project.context(), &call).expect(options);
        let interface = module.interface;
        let instances = interface.generics.iter().flat_map(|it| interface.instances(it));
        (instances.filter(|it| it.is_checked).count(), interface.exports.len())
    };
    assert_eq!(items(saved), (1, 0));
    let more = saved.replace("float", "float, half").replace("-1", "-1, twice(N)");
    assert_eq!(items(&format!("{more} #![export(N)]")), (4, 1));
    for (from, to) in [("Real,", "Re,"), ("[-1]", "[]"), ("Add>", "Add"), ("float", "float, dou")] {
        assert_eq!(items(&saved.replace(from, to)), (1, 0), "{to}");
    }
}
