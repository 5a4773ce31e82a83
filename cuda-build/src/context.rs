//! What all `cuda_kernel!` calls in one crate's build share.

use std::path::PathBuf;

use crate::cache::Cache;
use crate::environment::{Environment, LINE_INFO};
use crate::parallel::JobLimit;
use crate::request::Profile;
use crate::toolkit::Search;

/// The machine, the crate and the profile of a build.
#[derive(Debug)]
pub struct Context {
    /// The environment variables.
    pub environment: Environment,
    /// The folder of the crate's `Cargo.toml`, where the relative paths in a call start.
    pub manifest: PathBuf,
    /// What the crate is built as.
    pub profile: Profile,
    /// The toolkit, or the places where none was found.
    pub search: Search,
    pub(crate) mode: Mode,
    pub(crate) cache: Cache,
    pub(crate) jobs: JobLimit,
}

/// Where a module may come from: the crate's prepared kernels, the cache or a compiler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    /// An ordinary build, in which `prepared/` chooses between prepared kernels and the toolkit.
    Build,
    /// Ignores the prepared kernels, because `cargo cuda prepare` is making new ones.
    Prepare,
    /// Takes the prepared kernels whenever they match the source, for `cargo cuda prepare --check`.
    PreferPrepared,
    /// Like `PreferPrepared`, but fails where it would have to compile. For an editor.
    NoCompile,
    /// Like `PreferPrepared`, but a compile yields only signatures and types, and no machine code.
    /// For an editor.
    InterfaceOnly,
}

impl Context {
    /// The context of an ordinary build. This looks for the toolkit and opens the cache, and runs
    /// no compiler. A caller that wants another mode sets it afterwards.
    pub fn new(environment: Environment, profile: Profile) -> Context {
        Context {
            mode: Mode::Build,
            manifest: environment.manifest_dir(),
            search: Search::run(&environment),
            cache: Cache::open(&environment),
            jobs: JobLimit::new(&environment),
            environment,
            profile,
        }
    }

    /// Whether `cargo cuda profile` has asked for line information.
    pub(crate) fn is_profiled(&self) -> bool {
        self.mode == Mode::Build && self.environment.get(LINE_INFO).is_some()
    }

    /// Whether machine code gets line information, which leaves its instructions as they are.
    pub(crate) fn has_line_info(&self) -> bool {
        self.profile.debug || self.is_profiled()
    }
}
