//! Keeps a choice in the user's cache, for later runs of the same build of a program.
//!
//! A record is the file `tuned/<program>/<build>/<question>`, whose parts are hashes. It holds the
//! question and the answer in full, and counts only if it is exactly what this build would write. So
//! a damaged or half-written record is a miss. A cache that cannot be written is no error.

use std::fmt::Debug;
use std::fs::{self, File, TryLockError};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::Location;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::program::Program;
use crate::backend::Attribute::*;
use crate::context::Context;

/// How long to wait for another process that is tuning the same thing. It may have been stopped.
const PATIENCE: Duration = Duration::from_secs(10);
/// The variables that compute-sanitizer and Nsight Compute set start with these.
const TOOL_PREFIXES: [&str; 2] = ["NV_SANITIZER_", "NV_COMPUTE_PROFILER_"];

pub(super) struct Record<'a, C> {
    path: PathBuf,
    question: String,
    candidates: &'a [C],
}

impl<'a, C: Debug> Record<'a, C> {
    /// `None` on the simulator, without a cache folder, and if the program's file is not known.
    pub fn locate(
        context: &Context,
        caller: &'static Location<'static>,
        question: &str,
        candidates: &'a [C],
    ) -> Option<Self> {
        let (gpu, Program { path, stamp }) = (describe_gpu(context)?, Program::of(caller)?);
        let question = format!("program: {path:?} {stamp}\nGPU: {gpu}\n{question}");
        let path = folder()?.join(hash(path)).join(hash(stamp)).join(hash(&question));
        Some(Self { path, question, candidates })
    }

    fn text(&self, index: usize) -> Option<String> {
        Some(format!("{index}: {:?}\n{}\n", self.candidates.get(index)?, self.question))
    }

    /// The index of the candidate that was chosen.
    pub fn read(&self) -> Option<usize> {
        let text = fs::read_to_string(&self.path).ok()?;
        let index = text.split_once(':')?.0.parse().ok()?;
        (self.text(index)? == text).then_some(index)
    }

    /// Takes the turn to tune, which lasts until the file is dropped. Two that tuned at once would disturb
    /// each other's times, and might disagree. Times that a tool has distorted are not worth keeping.
    pub fn lock(&self) -> Option<File> {
        let is_tools = |name: &[u8]| TOOL_PREFIXES.iter().any(|it| name.starts_with(it.as_bytes()));
        if std::env::vars_os().any(|(name, _)| is_tools(name.as_encoded_bytes())) {
            return None;
        }
        let build = self.path.parent()?;
        if !build.is_dir() {
            remove_other_builds(build);
            fs::create_dir_all(build).ok()?;
        }
        // On Windows a lock keeps others from reading, so it is on a file of its own.
        let file = File::create(self.path.with_extension("lock")).ok()?;
        let started = Instant::now();
        while matches!(file.try_lock(), Err(TryLockError::WouldBlock))
            && started.elapsed() < PATIENCE
        {
            std::thread::sleep(Duration::from_millis(5));
        }
        Some(file)
    }

    pub fn write(&self, index: usize) {
        let _ = self.text(index).map(|text| fs::write(&self.path, text));
    }
}

/// No process will read the records of the program's earlier builds.
fn remove_other_builds(build: &Path) {
    let builds = build.parent().into_iter().flat_map(fs::read_dir).flatten().flatten();
    for other in builds.map(|entry| entry.path()).filter(|other| other != build) {
        let _ = fs::remove_dir_all(other);
    }
}

fn describe_gpu(context: &Context) -> Option<String> {
    let (description, (major, minor)) =
        (context.backend.description(), context.gpu()?.cuda_version);
    let pci = [
        CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID,
        CU_DEVICE_ATTRIBUTE_PCI_BUS_ID,
        CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID,
    ]
    .map(|it| context.backend.attribute(it as u32).unwrap_or(0));
    Some(format!(
        "{}, sm_{}, {} multiprocessors, {} bytes, PCI {pci:?}, driver for CUDA {major}.{minor}",
        description.name,
        context.limits.arch,
        context.limits.multiprocessors,
        description.total_memory
    ))
}

/// Beside the toolkits and the modules that builds keep.
fn folder() -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).map(PathBuf::from).filter(|it| it.is_absolute());
    let cache = if cfg!(windows) {
        variable("LOCALAPPDATA")
    } else {
        variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")))
    };
    Some(cache?.join("cuda-kernel").join("tuned"))
}

fn hash(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
