//! Files as people save them, and the ways in which one leads to another.

use crate::{Project, assert_fits};

const HEADER: &str = "#pragma once\n// Größe\n#define STEP \\\n\t3\n";
const SOURCE: &str = "#include \"step.h\"\n#include \"step.h\"\n// Adds é.\n__global__ void k(int *x) {\n\t*x += STEP;\n}";

fn release() -> Project {
    Project { debug: false, ..Project::new() }
}

#[test]
fn every_encoding_and_path_gives_the_same_kernel() {
    type Save = fn(&str) -> Vec<u8>;
    let clean = release().write("a.cu", SOURCE).write("step.h", HEADER).call("#![file(\"a.cu\")]");
    let ways: [(&str, Save); 5] = [
        ("with spaces", |text| format!("\u{feff}{text}").into()),
        ("$HOME `id` it's", |text| text.replace('\n', "\r\n").into()),
        ("é倍", |text| text.chars().map(|c| c as u8).collect()),
        (if cfg!(windows) { "quote" } else { "\"a\\b\"" }, |text| {
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
        }),
        ("a,b;(c)", |text| {
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect()
        }),
    ];
    for (folder, save) in ways {
        let project = release();
        project
            .write(&format!("{folder}/a.cu"), save(SOURCE))
            .write(&format!("{folder}/in c/step.h"), save(HEADER));
        let outcome = project.call(&format!(
            "#![file({:?})] #![include({:?})]",
            format!("{folder}/a.cu"),
            format!("{folder}/in c")
        ));
        assert_eq!(outcome.module().images, clean.module().images, "{folder}");
        assert_eq!(outcome.module().interface.kernels[0].item.comment, "Adds é.");
    }
}

#[test]
fn what_is_no_source_is_refused_with_the_reason() {
    let project = Project::new();
    project
        .write("zero.cu", "int a;\n\0")
        .write("folder/a.cu", "")
        .write("huge.cu", " ".repeat((16 << 20) + 1));
    for (name, reason) in [
        ("zero.cu", "NUL byte on line 2"),
        ("folder", "is a folder"),
        ("missing.cu", "does not exist"),
        ("huge.cu", "limit of 16 MiB"),
    ] {
        let errors = project.call(&format!("#![file(\"{name}\")]")).errors();
        assert_fits(&errors, &[&format!("Setting(File(0))|{name}|{reason}")]);
    }
    assert_fits(&project.call("#include \"zero.cu\"").errors(), &["1 `\"zero.cu\"`|NUL byte"]);
    assert_fits(&project.call(r#""int a;\0""#).errors(), &["Call|NUL byte"]);
    assert_eq!(
        project.call("#if 0\n#include \"zero.cu\"\n#endif\n__global__ void k() {}").kernels(),
        ["k"]
    );
}

#[test]
fn headers_are_found_as_a_compiler_finds_them() {
    let project = Project::new();
    project
        .write("kernels/a.cu", "#include \"../common/b.h\"\n#include <c.h>\n#if __has_include(\"d.h\")\n#include NAME\n#endif")
        .write("common/b.h", "#ifndef B\n#define B\n#include \"b.h\"\n#include \"c.h\"\n#endif")
        .write("common/c.h", "__global__ void beside() {}")
        .write("include/c.h", "__global__ void on_path() {}")
        .write("kernels/d.h", "")
        .write("include/sub/e.h", "__global__ void computed() {}");
    let outcome = project.call("#![file(\"kernels/a.cu\")] #![flags(\"-Iinclude\")] #![define(NAME = <sub/e.h>)] __global__ void appended() {}");
    let mut kernels = outcome.kernels();
    kernels.sort();
    assert_eq!(kernels, ["appended", "beside", "computed", "on_path"]);
    assert_eq!(outcome.build.unit.dependencies().count(), 6);
}

#[test]
fn the_toolkits_own_folders_may_be_named() {
    let project = Project::new();
    let folders = project.context().search.toolkit.unwrap().includes;
    let options: String = folders.iter().map(|it| format!("#![include({it:?})] ")).collect();
    let outcome = project
        .call(&format!("{options}\n#include <cuda/std/cstdint>\n__global__ void k(int64_t) {{}}"));
    assert_eq!(outcome.build.unit.dependencies().count(), 0);
    assert_eq!(outcome.kernels(), ["k"]);
}

/// The sections of an ELF file that hold instructions.
fn instructions(elf: &[u8]) -> Vec<&[u8]> {
    let field = |at: usize, bytes: usize| {
        elf[at..at + bytes].iter().rev().fold(0, |sum, &byte| sum << 8 | usize::from(byte))
    };
    let headers = (0..field(60, 2)).map(|index| field(40, 8) + index * field(58, 2));
    let executable = headers.filter(|at| field(at + 8, 8) & 4 != 0);
    executable.map(|at| &elf[field(at + 24, 8)..][..field(at + 32, 8)]).collect()
}

#[test]
fn a_profiled_release_build_has_lines_and_the_same_instructions() {
    for option in ["", "#![checked]"] {
        let source =
            format!("{option} __global__ void k(float *x, int n) {{ while (n--) x[n] /= *x; }}");
        // Both builds have one cache, which must keep them apart.
        let mut project = release();
        let usual = project.call(&source);
        project.variables.push((cuda_build::__private::LINE_INFO, "1".into()));
        let profiled = project.call(&source);
        let cubins = [&usual, &profiled].map(|it| &it.module().images[0].cubin[..]);
        let has_lines = cubins.map(|it| it.windows(11).any(|name| name == b".debug_line"));
        assert_eq!(has_lines, [false, true], "{option}");
        let [usual, profiled] = cubins.map(instructions);
        assert!(!usual.is_empty() && usual == profiled, "{option}");
    }
}

#[test]
fn a_debug_build_has_lines_and_a_release_build_has_no_path() {
    let source = "#include <cuda_fp16.h>\n#include \"step.h\"\nnamespace { __device__ int calls; }
        __global__ void k(__half *x) { assert(x); calls += STEP; *x = __hneg(*x); }";
    let build = |project: Project| project.write("step.h", HEADER).call(source);
    let debug = build(Project::new());
    let ptx = &debug.module().images[0].ptx;
    assert!(ptx.contains("\"src/main.rs\"") && ptx.contains(".loc\t1 4 "), "{ptx}");
    assert!(!ptx.contains("\"/"), "{ptx}");

    let (one, other) = (build(release()), build(release()));
    assert_eq!(one.module(), other.module());
    let image = &one.module().images[0];
    let bytes = String::from_utf8_lossy(&image.cubin).into_owned() + &image.ptx;
    for folder in [std::env::temp_dir(), release().context().search.toolkit.unwrap().root] {
        assert!(!bytes.contains(folder.to_str().unwrap()), "{}", folder.display());
    }
}
