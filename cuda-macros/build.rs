//! Finds the CUDA toolkit, installs one if the `fetch-toolkit` feature asks for that, and makes
//! Cargo rebuild every kernel when the toolkit changes.
//!
//! The result is not passed to the macro, which repeats the cheap search itself. So the macro sees
//! a toolkit that was installed later, and agrees with `compile_kernels()`.

use cuda_build::__private::{Edition, Environment, Search};

fn main() {
    let environment = Environment::current();
    let mut search = Search::run(&environment);
    // The sandbox of docs.rs has no network.
    if cfg!(feature = "fetch-toolkit")
        && search.wants_install
        && environment.get("DOCS_RS").is_none()
    {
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
    search.cargo_directives(&environment).iter().for_each(|line| println!("{line}"));

    // `src/fallback.rs` chooses its kind of placeholder by this variable.
    if environment.has_rust("RUSTC", 95) {
        println!("cargo::rustc-env=FAILED_IMPORTS_ARE_SILENT=1");
    }
}

fn one_line(text: &str) -> String {
    text.replace(['\n', '\r'], " ")
}
