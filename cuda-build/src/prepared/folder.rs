//! Finds, reads and names the files in a crate's `.cuda-kernels`.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use super::entry::Entry;
use super::format::{self, Unreadable};
use super::identity::{identify, normalize};
use super::relocate;
use super::v1::Identity;
use crate::module::Module;
use crate::request::{Request, Ungrouped};
use crate::source::Unit;

/// The folder, beside `Cargo.toml`.
pub const FOLDER: &str = ".cuda-kernels";
/// The extension of each prepared file. Other files in the folder are left alone.
const EXTENSION: &str = "kernels";

/// Why a call has no prepared module.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Unusable {
    NoFolder,
    /// The source or the options have changed since the crate was prepared.
    Stale,
    /// The file of this name cannot be read.
    Damaged(String),
    /// A later release prepared the crate, in the format of this version.
    Newer(u32),
}

impl fmt::Display for Unusable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Unusable::NoFolder => write!(f, "there is no folder {FOLDER}"),
            Unusable::Stale => write!(f, "{FOLDER} was not prepared from this source"),
            Unusable::Damaged(name) => write!(f, "{FOLDER}/{name} is damaged"),
            Unusable::Newer(version) => write!(
                f,
                "{FOLDER} has format {version}, and this cuda-runtime reads up to {}",
                format::VERSION
            ),
        }
    }
}

/// The file of a call, and the module in it, with places and lines that fit `unit`. The computed
/// headers that the file lists are added to `unit`.
pub(crate) fn find(
    manifest: &Path,
    request: &Request,
    unit: &mut Unit,
) -> Result<(PathBuf, Module), Unusable> {
    let folder = manifest.join(FOLDER);
    if !folder.is_dir() {
        return Err(Unusable::NoFolder);
    }
    let mut texts = normalize(request, unit, 0);
    let mut identity = identify(request, unit, &texts);
    let name = name_of(&identity);
    let path = folder.join(&name);
    let Ok(bytes) = fs::read(&path) else {
        let Ungrouped { defines, instances } = request.ungrouped.clone();
        let earlier = Request { defines, instances, ..request.clone() };
        if earlier != *request && folder.join(name_of(&identify(&earlier, unit, &texts))).is_file()
        {
            return find(manifest, &earlier, unit);
        }
        // A later format may name its files in another way.
        let newest = files(manifest).iter().filter_map(|it| format::version_of_file(it)).max();
        let newer = newest.filter(|&it| it > format::VERSION);
        return Err(newer.map_or(Unusable::Stale, Unusable::Newer));
    };
    let entry = format::decode(&bytes).map_err(|why| match why {
        Unreadable::Newer(version) => Unusable::Newer(version),
        Unreadable::Damaged => Unusable::Damaged(name.clone()),
    })?;
    if !entry.computed.is_empty() {
        for header in &entry.computed {
            unit.add_computed(header);
        }
        texts.extend(normalize(request, unit, texts.len()));
        identity = identify(request, unit, &texts);
    }
    if identity.digest != entry.digest {
        return Err(Unusable::Stale);
    }
    if !is_checked_as_requested(&entry.module, request) {
        return Err(Unusable::Damaged(name));
    }
    Ok((path, relocate::attach(entry.module, &entry.files, unit, &texts)))
}

/// The digest covers the `checked` option already. But a launcher is safe on the word of the stored
/// module, so that must agree too.
fn is_checked_as_requested(module: &Module, request: &Request) -> bool {
    let (kernels, checked) = (&module.interface.kernels, &request.checked);
    kernels.iter().map(|it| it.is_checked).eq(module.interface.covered_by(checked))
        && module.images.iter().all(|it| it.checks.is_some() == request.has_checks())
}

fn name_of(identity: &Identity) -> String {
    format!("{}.{EXTENSION}", identity.name)
}

/// The name of a call's file.
pub(crate) fn file_name(request: &Request, unit: &Unit) -> String {
    name_of(&identify(request, unit, &normalize(request, unit, 0)))
}

/// The contents of a call's file.
pub(crate) fn encode(request: &Request, unit: &Unit, module: &Module) -> Vec<u8> {
    let texts = normalize(request, unit, 0);
    let (module, files) = relocate::detach(module.clone(), unit, &texts);
    let computed = unit.computed.iter().map(|(name, _)| name.clone()).collect();
    let digest = identify(request, unit, &texts).digest;
    format::encode(&Entry { computed, digest, files, module })
}

/// The prepared files of the crate in `manifest`, in order.
pub fn files(manifest: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(manifest.join(FOLDER)).into_iter().flatten().flatten();
    let mut files: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    files.retain(|path| path.extension().is_some_and(|it| it == EXTENSION) && path.is_file());
    files.sort();
    files
}
