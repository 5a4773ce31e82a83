//! `cargo cuda profile` on the simulator. cargo-cuda's own tests have `--gpu`.

use serde_json::Value;

use crate::scratch::{Crate, Expect, RUNTIME};

const PROGRAM: &str = r#"cuda_runtime::cuda_kernel! {
    #![checked]
    __global__ void spread(float *x) {
        x[threadIdx.x * 8] = 1;
    }
}
fn launch() {
    let device = cuda_runtime::Device::for_test().unwrap();
    spread(device.launch(1, 32), &mut device.zeros::<f32>(256).unwrap()).unwrap();
}
fn main() {
    launch();
    println!("launched");
    std::process::exit(std::env::args().count() as i32 - 1)
}
#[test] fn passes() { launch() }
#[test] fn panics() { launch(); panic!() }
"#;

#[test]
fn a_whole_program_is_profiled_however_it_ends() {
    let user = Crate::new("profiled", &format!("cuda-runtime = {{ {RUNTIME} }}"));
    user.write("src/main.rs", PROGRAM).write("tests/again.rs", PROGRAM);
    let finding = "32 sectors per request where 4 would do";
    user.tool(&["profile"]).prints(&["launched\n\n", finding, "`spread` at src/main.rs:4"]);

    let json = |words: &[&str], code| {
        let output = user.tool(&["profile", "--json"]).args(words).output().unwrap();
        assert_eq!(output.status.code(), Some(code), "{output:?}");
        serde_json::from_slice::<Value>(&output.stdout).unwrap()
    };
    // Without debug assertions the macro compiles as for a release, and the dependencies need no other build.
    let release = "--config=profile.dev.package.profiled.debug-assertions=false";
    let profile = json(&[release, "--", "a", "b"], 2);
    assert_eq!(profile["findings"][0]["line"], 4);
    assert_eq!(json(&["--tests", "--no-fail-fast"], 101)["launches"], 4);
}
