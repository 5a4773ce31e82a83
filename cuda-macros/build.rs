//! Finds the CUDA toolkit, installs what is missing if the `fetch-toolkit` feature asks for that, and
//! makes Cargo rebuild every kernel when the toolkit changes.
//!
//! The result is not passed to the macro, which repeats the cheap search itself. So the macro sees
//! a toolkit that was installed later, and agrees with `compile_kernels()`.

use cuda_build::__private::{Compiler, Context, Edition, Environment, Profile, Search, TOOLKIT};

fn main() {
    let environment = Environment::current();
    let mut search = Search::run(&environment);
    // The sandbox of docs.rs has no network.
    let may_fetch = cfg!(feature = "fetch-toolkit") && environment.get("DOCS_RS").is_none();
    if may_fetch && search.wants_install {
        match Edition::usual(&environment).install(&environment, false) {
            Ok(installed) => {
                let folder = one_line(&installed.root.to_string_lossy());
                println!(
                    "cargo::warning=no CUDA toolkit was found, so NVIDIA's compiler was installed in {folder}"
                );
                search = Search::run(&environment);
            }
            Err(reason) => {
                println!("cargo::rustc-env=INSTALL_FAILURE={}", one_line(&reason));
                // Watching a file that does not exist makes the next build try again. The path is
                // in `OUT_DIR`, because Cargo ignores the files of a downloaded package.
                if search.toolkit.is_none() && cfg!(any(target_os = "linux", windows)) {
                    let out = std::env::var("OUT_DIR").unwrap_or_default();
                    println!("cargo::rerun-if-changed={}/the toolkit is missing", one_line(&out));
                }
            }
        }
    }
    // After a download has failed, another would only fail too.
    if may_fetch && !search.wants_install && environment.get(TOOLKIT).is_none() {
        fetch_ptxas(&environment);
    }
    search.cargo_directives(&environment).iter().for_each(|line| println!("{line}"));

    // `src/fallback.rs` chooses its kind of placeholder by this variable.
    if environment.has_rust("RUSTC", 95) {
        println!("cargo::rustc-env=FAILED_IMPORTS_ARE_SILENT=1");
    }
}

/// Installs ptxas if the toolkit has none. Only checked kernels need it, and their error says what
/// to do. So a failure is not reported here, and does not make later builds try again.
fn fetch_ptxas(environment: &Environment) {
    let profile = Profile { debug: false, aarch64: false, simulator: false };
    let context = Context::new(environment.clone(), profile);
    if let Some(Ok(compiler)) = Compiler::usual(&context) {
        let _ = compiler.provide_assembler(false);
    }
}

fn one_line(text: &str) -> String {
    text.replace(['\n', '\r'], " ")
}
