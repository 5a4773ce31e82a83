//! What makes Cargo build a crate again, and what a build script prepares for it.

use std::fs;

use crate::scratch::{Crate, Expect, RUNTIME, Rust};

const PRINTS_V: &str = r#"
    cuda_runtime::cuda_kernel! {
        #![include("first", "second")]
        #include <v.h>
        #if __has_include(<more.h>)
        #include <more.h>
        #endif
        __global__ void k(int *x) { *x = V; }
    }
    fn main() -> cuda_runtime::Result<()> {
        let (device, mut x) = (cuda_runtime::Device::auto()?, [0]);
        unsafe { k(device.launch(1, 1), cuda_runtime::Out(&mut x)) }?;
        Ok(println!("V is {}", x[0]))
    }"#;

fn project(name: &str, rest: &str) -> Crate {
    let user = Crate::new(name, &format!("cuda-runtime = {{ {RUNTIME} }}\n{rest}"));
    user.write("src/main.rs", PRINTS_V)
        .write("first/other.h", "")
        .write("second/v.h", "#define V 1");
    user
}

fn with_script(name: &str) -> Crate {
    let user = project(name, "[build-dependencies]\ncuda-build = \"0.1\"");
    user.write("build.rs", "fn main() { cuda_build::compile_kernels(); }");
    user
}

/// Other tests may rebuild the dependencies, so only this crate's own files count.
#[track_caller]
fn assert_at_rest(user: &Crate, name: &str) {
    let output = user.cargo(&["build", "--verbose"]).prints(&[name]);
    let blames_a_file =
        |line: &str| line.contains(&format!("Dirty {name} ")) && line.contains("the file");
    assert!(!output.lines().any(blames_a_file), "{output}");
}

#[test]
fn with_a_build_script_a_new_header_is_noticed() {
    let user = with_script("new-header");
    user.cargo(&["run"]).prints(&["V is 1"]);
    assert_at_rest(&user, "new-header");
    user.write("first/v.h", "#define V 2").cargo(&["run"]).prints(&["V is 2"]);
    user.write("second/more.h", "#undef V\n#define V 3").cargo(&["run"]).prints(&["V is 3"]);
    assert_at_rest(&user, "new-header");
}

/// The script records the cache as it leaves it. The macro must find nothing to add.
fn the_script_compiles_what_the_macro_needs(rust: Rust) {
    let user = with_script("same-profile");
    let script = r#"fn main() {
        cuda_build::compile_kernels();
        std::fs::write("count", std::fs::read_dir("cache").unwrap().count().to_string()).unwrap();
    }"#;
    user.write("build.rs", script);
    user.cargo_of(rust, &["check"]).env("CUDA_KERNEL_CACHE", user.path("cache")).prints(&[]);
    let count = fs::read_dir(user.path("cache")).unwrap().count();
    assert_eq!(fs::read_to_string(user.path("count")).unwrap(), count.to_string());
}

#[test]
fn a_build_script_knows_the_profile() {
    the_script_compiles_what_the_macro_needs(Rust::This);
}

#[test]
#[ignore = "needs the oldest supported Rust, in OLDEST_RUST"]
fn a_build_script_knows_the_profile_on_the_oldest_rust() {
    the_script_compiles_what_the_macro_needs(Rust::Oldest);
}

/// sccache hashes the files and the variables that rustc lists, so those must tell two builds apart.
#[test]
fn other_code_gives_rustc_other_inputs() {
    let user = project("other-code", "");
    let variables = |flag: &str| {
        user.write("src/main.rs", PRINTS_V.replace("#![", &format!("#![flags({flag:?})] #![")));
        let list = format!("--emit=dep-info={}", user.path("inputs").display());
        user.cargo(&["rustc", "--", &list]).prints(&[]);
        let inputs = fs::read_to_string(user.path("inputs")).unwrap();
        inputs
            .lines()
            .filter(|it| it.starts_with("# env-dep"))
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    assert_ne!(variables("-DUNUSED"), variables("-G"));
}
