//! The environment variables that a build reads, as a snapshot that tests can make up.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

/// Names the toolkit's folder, or `none`.
pub const TOOLKIT: &str = "CUDA_KERNEL_TOOLKIT";
/// Overrides the architectures that a trailing `..` in the `arch` option adds.
pub const ARCH: &str = "CUDA_KERNEL_ARCH";
/// Moves the folder that holds compiled kernels.
pub const CACHE: &str = "CUDA_KERNEL_CACHE";
/// The seconds that one run of a compiler may take.
pub const TIMEOUT: &str = "CUDA_KERNEL_TIMEOUT";
/// Names the folder that holds a query of `cargo cuda` and its answers. It is not for users to set.
pub const SURVEY: &str = "CUDA_KERNEL_SURVEY";
/// Gives machine code line information in any profile, for `cargo cuda profile`. It is not for users to set.
pub const LINE_INFO: &str = "CUDA_KERNEL_LINE_INFO";

/// Set by docs.rs, whose sandbox has no network.
pub const DOCS_RS: &str = "DOCS_RS";

/// Variables that reach nvcc or its host compiler and change what they produce.
pub const NVCC_VARIABLES: [&str; 5] =
    ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CPATH", "CPLUS_INCLUDE_PATH"];

/// What the features of `cuda-runtime` let a build install.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fetch {
    /// Neither feature is on.
    Nothing,
    /// `fetch-toolkit`.
    Toolkit,
    /// `fetch-full-toolkit`.
    FullToolkit,
}

impl Fetch {
    /// Cargo builds this crate once for the macro and for all build scripts, so they agree on this.
    const ENABLED: Fetch = if cfg!(feature = "fetch-full-toolkit") {
        Fetch::FullToolkit
    } else if cfg!(feature = "fetch-toolkit") {
        Fetch::Toolkit
    } else {
        Fetch::Nothing
    };
}

/// A snapshot of the variables, and of the few other facts that the search for a toolkit depends
/// on.
#[derive(Clone, Debug)]
pub struct Environment {
    variables: BTreeMap<OsString, OsString>,
    /// The root of the file system, above `usr` and `opt`. Tests point it at a fake machine.
    pub(crate) root: PathBuf,
    pub(crate) windows: bool,
    /// The processor's architecture as Rust names it, such as `x86_64`.
    pub(crate) processor: &'static str,
    /// What the build may install, which also decides the toolkit that it takes.
    pub fetch: Fetch,
}

impl Environment {
    /// The environment of this process.
    pub fn current() -> Environment {
        let environment = Environment::new(std::env::vars_os(), Path::new("/"), cfg!(windows));
        Environment { fetch: Fetch::ENABLED, ..environment }
    }

    /// An environment that holds `variables` alone, on a machine whose files lie under `root`.
    pub fn new<K: Into<OsString>, V: Into<OsString>>(
        variables: impl IntoIterator<Item = (K, V)>,
        root: &Path,
        windows: bool,
    ) -> Environment {
        let normal = |name: OsString| if windows { name.to_ascii_uppercase() } else { name };
        Environment {
            variables: variables.into_iter().map(|(k, v)| (normal(k.into()), v.into())).collect(),
            root: root.to_owned(),
            windows,
            processor: std::env::consts::ARCH,
            fetch: Fetch::Nothing,
        }
    }

    /// Gives a variable another value, in this snapshot alone.
    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.insert(name.into(), value.into());
    }

    /// A variable's value. An empty one counts as unset.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        let value = self.variables.get(OsStr::new(name))?;
        (!value.is_empty()).then_some(value)
    }

    pub(crate) fn path(&self, name: &str) -> Option<PathBuf> {
        self.get(name).map(PathBuf::from)
    }

    pub(crate) fn paths(&self, name: &str) -> Vec<PathBuf> {
        self.get(name).map_or_else(Vec::new, |list| std::env::split_paths(list).collect())
    }

    /// The file name of a program on this platform.
    pub(crate) fn executable(&self, name: &str) -> String {
        format!("{name}{}", if self.windows { ".exe" } else { "" })
    }

    /// Where `PATH` finds a program.
    pub fn which(&self, name: &str) -> Option<PathBuf> {
        let name = self.executable(name);
        self.paths("PATH").into_iter().map(|folder| folder.join(&name)).find(|path| path.is_file())
    }

    /// Whether the program that `variable` names (`RUSTC` or `CARGO`) has version 1.`minor` or
    /// later.
    pub fn has_rust(&self, variable: &str, minor: u32) -> bool {
        let found = || {
            let about = Command::new(self.get(variable)?).arg("--version").output().ok()?.stdout;
            String::from_utf8_lossy(&about).split('.').nth(1)?.parse::<u32>().ok()
        };
        found().is_some_and(|found| found >= minor)
    }

    pub(crate) fn home(&self) -> Option<PathBuf> {
        self.path("HOME").or_else(|| self.path("USERPROFILE"))
    }

    /// The folder of the crate that is being compiled.
    pub fn manifest_dir(&self) -> PathBuf {
        self.path("CARGO_MANIFEST_DIR").or_else(|| std::env::current_dir().ok()).unwrap_or_default()
    }

    /// This project's part of the user's cache folder.
    pub fn user_cache(&self) -> Option<PathBuf> {
        let folder = if self.windows {
            self.path("LOCALAPPDATA")
        } else {
            let standard = self.path("XDG_CACHE_HOME").filter(|path| path.is_absolute());
            standard.or_else(|| Some(self.home()?.join(".cache")))
        };
        Some(folder?.join("cuda-kernel"))
    }
}
