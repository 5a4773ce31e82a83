//! Besides being a build script, this program is the process in which NVRTC runs. Cargo has no
//! other way for a library to bring an executable along. `src/compiler/nvrtc/process.rs` starts it.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

#[path = "src/compiler/nvrtc/library.rs"]
mod library;
#[path = "src/compiler/nvrtc/wire.rs"]
mod wire;

fn main() -> io::Result<()> {
    if wire::serve(library::answer) {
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
    for folder in ["src", "../cuda-ptx/src"].map(Path::new).into_iter().filter(|it| it.is_dir()) {
        println!("cargo::rerun-if-changed={}", folder.display());
        hash_folder(folder, &mut sources)?;
    }
    println!("cargo::rustc-env=SOURCE_HASH={}", sources.finalize());
    Ok(())
}

fn hash_folder(folder: &Path, hasher: &mut blake3::Hasher) -> io::Result<()> {
    let mut paths =
        fs::read_dir(folder)?.map(|it| Ok(it?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    for path in paths {
        if path.is_dir() {
            hash_folder(&path, hasher)?;
        } else {
            hasher.update(&fs::read(path)?);
        }
    }
    Ok(())
}
