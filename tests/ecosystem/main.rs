//! Applications that have a cudarc of their own, or an nvcc that cudarc does not know.
//!
//! Cargo merges the features of all users of one cudarc, and its build script panics on many
//! combinations, so each test checks a scratch crate.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

const RUNTIME: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/cuda-runtime");

const WITHOUT_CUDARC: &str = "pub fn ours() -> cuda_runtime::Result<cuda_runtime::Device> {
    cuda_runtime::Device::gpu(0)
}";

/// Compiles only if the application's cudarc is the very one that the runtime uses.
const SHARED: &str = "
use cuda_runtime::{Output, Result, Stream};
use cudarc::driver::{CudaSlice, CudaStream};

pub fn share(theirs: &std::sync::Arc<CudaStream>, slice: &mut CudaSlice<f32>) -> Result<impl Output<f32>> {
    let ours = Stream::from_cudarc(theirs)?;
    theirs.memcpy_dtod(&ours.lend(&ours.zeros(slice.len())?)?, slice).unwrap();
    Ok(slice)
}";

const KNOWN_NVCC: &str = "13.0";
const UNKNOWN_NVCC: &str = "99.9";

/// The runtime beside the application's own cudarc 0.19, as docs/ecosystem.md has it.
fn beside_cudarc(features: &str) -> [String; 2] {
    [
        format!(
            r#"cuda-runtime = {{ path = {RUNTIME:?}, default-features = false, features = ["cudarc-0_19"] }}"#
        ),
        format!(
            r#"cudarc = {{ version = "0.19", default-features = false, features = ["std", "driver", {features}] }}"#
        ),
    ]
}

fn standalone() -> String {
    format!("cuda-runtime = {{ path = {RUNTIME:?} }}")
}

/// A crate, with an nvcc of that release first on `PATH`, and the command that checks it.
fn scratch(name: &str, dependencies: &[String], source: &str, nvcc_release: &str) -> Command {
    let shared = Path::new(env!("CARGO_TARGET_TMPDIR")).join("ecosystem");
    let folder = shared.join(name);
    fs::create_dir_all(folder.join("src")).unwrap();
    let manifest = format!(
        "[workspace]\n[package]\nname = {name:?}\nedition = \"2024\"\n[dependencies]\n{}\n",
        dependencies.join("\n")
    );
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    fs::write(folder.join("src/lib.rs"), source).unwrap();
    fs::copy(concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.lock"), folder.join("Cargo.lock"))
        .unwrap();

    // cudarc reads the fourth line.
    let nvcc = format!(
        "#!/bin/sh\nprintf '\\n\\n\\nCuda compilation tools, release {nvcc_release}, V{nvcc_release}.1\\n'\n"
    );
    fs::write(folder.join("nvcc"), nvcc).unwrap();
    fs::set_permissions(folder.join("nvcc"), fs::Permissions::from_mode(0o755)).unwrap();
    let path = std::env::var_os("PATH").unwrap_or_default();
    let path =
        std::env::join_paths([folder.clone()].into_iter().chain(std::env::split_paths(&path)))
            .unwrap();

    let mut cargo = Command::new(env!("CARGO"));
    cargo.arg("check").current_dir(folder).env("PATH", path).env_remove("CUDARC_CUDA_VERSION");
    cargo.env("CARGO_TARGET_DIR", shared.join("target")).env("CARGO_INCREMENTAL", "0");
    cargo.env("CUDA_KERNEL_TOOLKIT", "none");
    cargo
}

#[track_caller]
fn builds(cargo: &mut Command) {
    let output = cargo.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[track_caller]
fn fails(cargo: &mut Command, message: &str) {
    let log = String::from_utf8(cargo.output().unwrap().stderr).unwrap();
    assert!(log.contains(message), "{log}");
    assert!(include_str!("../../docs/ecosystem.md").contains(message));
}

#[test]
#[ignore = "slow: builds a crate"]
fn alone_with_an_unknown_nvcc() {
    builds(&mut scratch("alone", &[standalone()], WITHOUT_CUDARC, UNKNOWN_NVCC));
}

#[test]
#[ignore = "slow: builds a crate"]
fn beside_a_cudarc_that_asks_nvcc_and_links_dynamically_as_candles_does() {
    let dependencies = beside_cudarc(r#""cuda-version-from-build-system", "dynamic-linking""#);
    builds(&mut scratch("linked", &dependencies, SHARED, KNOWN_NVCC));
}

#[test]
#[ignore = "slow: builds a crate"]
fn beside_a_cudarc_that_links_statically() {
    let dependencies = beside_cudarc(r#""cuda-12080", "static-linking""#);
    let mut cargo = scratch("static", &dependencies, SHARED, UNKNOWN_NVCC);
    // Even a check looks for the archives, and empty ones do.
    let toolkit = cargo.get_current_dir().unwrap().join("toolkit");
    fs::create_dir_all(toolkit.join("lib")).unwrap();
    for archive in ["libstdc++.a", "libcudart_static.a"] {
        fs::write(toolkit.join("lib").join(archive), "!<arch>\n").unwrap();
    }
    builds(cargo.env("CUDA_ROOT", toolkit));
}

#[test]
#[ignore = "slow: builds a crate"]
fn beside_the_newest_bindings() {
    let dependencies = beside_cudarc(r#""cuda-13040", "dynamic-loading""#);
    builds(&mut scratch("newest", &dependencies, SHARED, UNKNOWN_NVCC));
}

#[test]
#[ignore = "slow: builds a crate"]
fn beside_another_release_of_cudarc() {
    let older = r#"cudarc = { version = "0.17", default-features = false, features = ["std", "driver", "nvrtc", "cuda-13000", "dynamic-linking"] }"#;
    let source = format!("{WITHOUT_CUDARC} pub use cudarc::driver::CudaContext;");
    builds(&mut scratch("older", &[standalone(), older.into()], &source, UNKNOWN_NVCC));
}

#[test]
#[ignore = "slow: builds a crate"]
fn with_no_version_feature_an_unknown_nvcc_needs_cudarcs_variable() {
    let mut cargo =
        scratch("unpinned", &beside_cudarc(r#""fallback-dynamic-loading""#), SHARED, UNKNOWN_NVCC);
    fails(&mut cargo, "Unsupported cuda toolkit version");
    builds(cargo.env("CUDARC_CUDA_VERSION", "12060"));
}

#[test]
#[ignore = "slow: builds a crate"]
fn standalone_beside_a_version_feature_gives_the_error_that_the_docs_quote() {
    let [_, cudarc] = beside_cudarc(r#""cuda-13000""#);
    let mut cargo = scratch("both", &[standalone(), cudarc], WITHOUT_CUDARC, KNOWN_NVCC);
    fails(&mut cargo, "the name `CUDA_VERSION` is defined multiple times");
}
