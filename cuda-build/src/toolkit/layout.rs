//! The ways in which installers, Linux distributions, conda and pip arrange a toolkit's files.

use std::path::{Path, PathBuf};

use super::Toolkit;
use crate::environment::Environment;

/// The oldest major version of CUDA that works.
pub(crate) const OLDEST: u32 = 12;

/// The folders that hold programs, and on Windows libraries too.
const BIN: [&str; 3] = ["bin", "bin/x64", "bin/x86_64"];

/// The entries of `folder` whose names start with `prefix`, highest version first.
pub(super) fn children(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> = entries
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| name.starts_with(prefix))
        .collect();
    names.sort_by_cached_key(|name| std::cmp::Reverse((numbers(name), name.clone())));
    names.into_iter().map(|name| folder.join(name)).collect()
}

fn numbers(name: &str) -> Vec<u32> {
    name.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

/// The folders in which a Python installation under `prefix` keeps packages.
pub(super) fn site_packages(prefix: &Path) -> Vec<PathBuf> {
    let versions = children(&prefix.join("lib"), "python3");
    let unix = versions.iter().flat_map(|it| [it.join("site-packages"), it.join("dist-packages")]);
    unix.chain([prefix.join("Lib/site-packages")]).collect()
}

/// The toolkit in `folder`, if there is one. An `Err` is the major version of one that is too old.
pub(super) fn read(folder: &Path, environment: &Environment) -> Option<Result<Toolkit, u32>> {
    let assemble = |root: &Path, parts: &[PathBuf]| assemble(root, parts, environment);
    let installed = || {
        let targets = [format!("{}-linux", environment.processor), "sbsa-linux".to_owned()];
        // A toolkit for cross builds has the files of other processors too.
        let targets = &targets[..if environment.processor == "aarch64" { 2 } else { 1 }];
        let mut parts = vec![folder.to_owned(), folder.join("Library")];
        parts.extend(targets.iter().map(|target| folder.join("targets").join(target)));
        assemble(folder, &parts)
    };
    let wheels = |nvidia: PathBuf| {
        // From CUDA 13 on the wheels share a folder. Before, each has its own.
        let shared = children(&nvidia, "cu").into_iter().filter(|it| {
            it.file_name()
                .is_some_and(|name| name.as_encoded_bytes().get(2).is_some_and(u8::is_ascii_digit))
        });
        let separate = ["cuda_nvrtc", "cuda_runtime", "cuda_cccl", "cuda_nvcc", "curand"];
        let shared = shared.filter_map(|root| assemble(&root, std::slice::from_ref(&root)));
        let found = shared.chain(assemble(&nvidia, &separate.map(|name| nvidia.join(name))));
        found.min_by_key(|it| (it.is_err(), !it.as_ref().is_ok_and(Toolkit::has_headers)))
    };
    installed().or_else(|| wheels(folder.join("nvidia"))).or_else(|| wheels(folder.to_owned()))
}

/// The toolkit whose `bin`, `lib` and `include` folders lie in `parts`. The result is as for
/// [`read`].
fn assemble(
    root: &Path,
    parts: &[PathBuf],
    environment: &Environment,
) -> Option<Result<Toolkit, u32>> {
    let under = |folders: &[&str]| -> Vec<PathBuf> {
        parts.iter().flat_map(|part| folders.iter().map(|folder| part.join(folder))).collect()
    };
    let debian = format!("lib/{}-linux-gnu", environment.processor);
    let (folders, prefix) = if environment.windows {
        (under(&BIN), "nvrtc64_")
    } else {
        (under(&["lib64", "lib", &debian]), "libnvrtc.so.")
    };
    let usable = |path: &PathBuf| path.is_file() && !path.to_string_lossy().ends_with(".alt.dll");
    let nvrtc = folders.iter().find_map(|folder| children(folder, prefix).into_iter().find(usable));
    let nvcc = format!("bin/{}", environment.executable("nvcc"));
    let nvcc = under(&[&nvcc]).into_iter().find(|path| path.is_file());
    if let Some(name) = nvrtc.as_deref().and_then(Path::file_name) {
        // `libnvrtc.so.11.2`, or `nvrtc64_112_0.dll`.
        let version = numbers(&name.to_string_lossy()[prefix.len()..]);
        let major = version.first().map(|&n| if environment.windows { n / 10 } else { n });
        if let Some(major) = major.filter(|&major| major < OLDEST) {
            return Some(Err(major));
        }
    } else if nvcc.is_none() {
        return None;
    }
    let mut includes =
        under(&["include", "include/cccl", "include/targets/x64", "include/targets/x64/cccl"]);
    includes.retain(|folder| folder.is_dir());
    Some(Ok(Toolkit {
        root: root.to_owned(),
        nvrtc,
        nvcc,
        ptxas: ptxas(parts, environment),
        includes,
    }))
}

/// The first ptxas in a `bin` folder of `parts`.
pub(super) fn ptxas(parts: &[PathBuf], environment: &Environment) -> Option<PathBuf> {
    let name = environment.executable("ptxas");
    let folders = parts.iter().flat_map(|part| BIN.map(|folder| part.join(folder)));
    folders.map(|folder| folder.join(&name)).find(|path| path.is_file())
}
