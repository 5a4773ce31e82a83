//! Finds the toolkit, installs one if that is asked for, and makes Cargo rebuild every kernel when
//! the toolkit changes.
//!
//! The macro repeats the search, which takes no time. So it sees a toolkit that arrived later, and
//! agrees with `compile_kernels()`.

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
                // A file that does not exist makes the next build try again. It cannot be in the
                // package, because Cargo never looks at the files of one that it downloaded.
                if search.toolkit.is_none() && cfg!(any(target_os = "linux", windows)) {
                    let out = std::env::var("OUT_DIR").unwrap_or_default();
                    println!("cargo::rerun-if-changed={}/the toolkit is missing", one_line(&out));
                }
            }
        }
    }
    search.cargo_directives(&environment).iter().for_each(|line| println!("{line}"));

    // `fallback.rs` says why it matters.
    if environment.has_rust("RUSTC", 95) {
        println!("cargo::rustc-env=FAILED_IMPORTS_ARE_SILENT=1");
    }
}

fn one_line(text: &str) -> String {
    text.replace(['\n', '\r'], " ")
}
