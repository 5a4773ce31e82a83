//! Besides being a build script, this program is the process in which NVRTC runs. Cargo has no
//! other way for a library to bring an executable along. `src/compiler/nvrtc/process.rs` starts it.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use walkdir::WalkDir;

#[path = "src/compiler/nvrtc/library.rs"]
mod library;
#[path = "src/compiler/nvrtc/protocol.rs"]
mod protocol;

fn main() -> io::Result<()> {
    if protocol::serve(library::respond) {
        return Ok(());
    }
    let copy = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default())
        .join(format!("cuda-kernel-nvrtc{}", env::consts::EXE_SUFFIX));
    // Without the copy, NVRTC runs in the calling process.
    let _ = fs::remove_file(&copy);
    let _ = env::current_exe().and_then(|this| fs::copy(this, &copy));
    println!("cargo::rustc-env=NVRTC_PROCESS={}", copy.display());

    // Cache keys include this hash, so that they change with the code that fills the cache.
    let mut sources = blake3::Hasher::new();
    let folders = ["src", "../cuda-check/src", "../cuda-ptx/src"].map(Path::new);
    for folder in folders.into_iter().filter(|it| it.is_dir()) {
        println!("cargo::rerun-if-changed={}", folder.display());
        for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name() {
            let entry = entry?;
            if entry.file_type().is_file() {
                sources.update(&fs::read(entry.path())?);
            }
        }
    }
    println!("cargo::rustc-env=SOURCE_HASH={}", sources.finalize());
    Ok(())
}
