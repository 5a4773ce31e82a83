//! Finds the toolkit, installs one if that is asked for, and makes Cargo rebuild every kernel when
//! the toolkit changes.
//!
//! The macro repeats the search, which takes no time. So it sees a toolkit that arrived later, and
//! agrees with `compile_kernels()`.

use cuda_build::__private::{Edition, Environment, Search, VARIABLES};

fn main() {
    for variable in VARIABLES {
        println!("cargo::rerun-if-env-changed={variable}");
    }
    let environment = Environment::current();
    let search = Search::run(&environment);
    let mut toolkit = search.toolkit;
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
                toolkit = Some(installed);
            }
            Err(reason) => {
                println!("cargo::rustc-env=INSTALL_FAILURE={}", one_line(&reason));
                // A file that does not exist makes the next build try again. It cannot be in the
                // package, because Cargo never looks at the files of one that it downloaded.
                if toolkit.is_none() && cfg!(any(target_os = "linux", windows)) {
                    let out = std::env::var("OUT_DIR").unwrap_or_default();
                    println!("cargo::rerun-if-changed={}/the toolkit is missing", one_line(&out));
                }
            }
        }
    }
    for compiler in toolkit.iter().flat_map(|it| it.nvrtc.iter().chain(&it.nvcc)) {
        println!("cargo::rerun-if-changed={}", one_line(&compiler.to_string_lossy()));
    }
}

fn one_line(text: &str) -> String {
    text.replace(['\n', '\r'], " ")
}
