//! Gathers all of the user's text that a compile may read.
//!
//! The compilers never open the user's files. Each file is decoded here and handed over under a
//! plain name, and each `#include` that leads to one is rewritten to that name. So odd encodings
//! and odd paths stay out of the compilers, no path of this machine gets into the output, and the
//! cache key covers every header by construction. `computed.rs` does the same where only the
//! preprocessor knows a header's name.

pub(crate) mod comment;
pub(crate) mod computed;
mod decode;
mod file;
pub(crate) mod include_sites;
pub(crate) mod lexer;
mod scope;
mod search;

use std::collections::{BTreeSet, HashMap};
use std::path::{Component, Path, PathBuf};

use crate::diagnostic::{Diagnostic, Place, Setting};
use crate::environment::Environment;
use crate::request::Request;
use decode::Unreadable;
pub use file::{File, Origin};
pub(crate) use search::header_names;

/// The most text that one call may read, headers included.
const MAX_TOTAL_BYTES: usize = 16 * decode::MAX_BYTES;

/// The texts of one call.
#[derive(Debug, Default)]
pub struct Unit {
    /// The sources, in order, and then the headers that they may include.
    pub files: Vec<File>,
    /// How many of the files are sources.
    pub(crate) sources: usize,
    /// Headers whose names only the preprocessor could work out, as in `#include NAME`.
    pub(crate) computed: Vec<(String, usize)>,
    /// The names that a compiler could not find, each with the file that it turned out to mean.
    pub(crate) missing_headers: Vec<(String, Option<usize>)>,
    /// What nvcc's host compiler found by itself, such as a library in `/usr/include` or `CPATH`.
    pub(crate) host_headers: BTreeSet<PathBuf>,
    /// Where a header was looked for in vain. A file that appears there changes the result.
    pub(crate) absent: BTreeSet<PathBuf>,
    /// Where the names of its files start.
    pub(crate) root: PathBuf,
    /// Headers that exist and cannot be used. They matter only if the compiler reaches them.
    unreadable: HashMap<String, Unreadable>,
    /// The prepared file that its module came from.
    pub(crate) prepared: Option<PathBuf>,
    manifest: PathBuf,
    folders: Vec<PathBuf>,
    by_path: HashMap<PathBuf, usize>,
    total_bytes: usize,
}

impl Unit {
    /// As much of the text of `request` as can be read.
    pub fn of(request: &Request, environment: &Environment) -> Unit {
        let mut unit = Unit::default();
        let _ = unit.load(request, &[], &environment.manifest_dir());
        unit
    }

    /// Reads the sources of `request`, and the headers that they find beside them or in `folders`.
    pub(crate) fn load(
        &mut self,
        request: &Request,
        folders: &[(String, Setting)],
        manifest: &Path,
    ) -> Result<(), Vec<Diagnostic>> {
        self.manifest = manifest.to_owned();
        // rustc's paths start at the workspace, which is where Cargo keeps its lock file.
        let workspace = manifest.ancestors().find(|it| it.join("Cargo.lock").is_file());
        self.root = workspace.unwrap_or(manifest).to_owned();
        let mut errors = Vec::new();
        for (folder, setting) in folders {
            let path = manifest.join(folder);
            if !path.is_dir() {
                let help = "a relative path starts at the folder of the crate's Cargo.toml";
                errors.push(
                    Diagnostic::new(*setting, format!("`{folder}` is not a folder")).help(help),
                );
            }
            self.folders.push(path);
        }
        for (index, name) in request.files.iter().enumerate() {
            let place = Place::from(Setting::File(index));
            if let Err(why) = self.open(&manifest.join(name), place.clone()) {
                errors.push(
                    Diagnostic::new(place, format!("`{name}` {}", why.reason)).help(why.help),
                );
            }
        }
        if let Some(inline) = &request.inline {
            match decode::check_inline(inline.text.clone()) {
                Ok(text) => {
                    let name =
                        inline.rust_file.as_deref().map_or("source".into(), |it| self.name_of(it));
                    let mut file = File::new(name, text, Origin::Inline);
                    (file.path, file.first_line) = (inline.rust_file.clone(), inline.first_line);
                    self.push(file);
                }
                Err(why) => {
                    let message = format!("the source {}", why.reason);
                    errors.push(Diagnostic::new(Place::Call, message).help(why.help));
                }
            }
        }
        self.sources = self.files.len();
        self.follow_includes(0);
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    /// Why the header `name` could not be used, if it exists.
    pub(crate) fn unreadable(&self, name: &str) -> Option<(&str, &str)> {
        self.unreadable.get(name).map(|why| (why.reason.as_str(), why.help))
    }

    /// The files that the crate must bring along for this call.
    pub fn dependencies(&self) -> impl Iterator<Item = &Path> {
        let on_disk = self.files.iter().filter(|file| matches!(file.origin, Origin::Named(_)));
        on_disk.filter_map(|file| file.path.as_deref()).chain(self.prepared.as_deref())
    }

    /// The files on disk whose change must rebuild the crate.
    pub fn inputs(&self) -> impl Iterator<Item = &Path> {
        let host_headers = self.host_headers.iter().filter(|it| it.is_file());
        self.dependencies().chain(host_headers.map(PathBuf::as_path))
    }

    pub(crate) fn file_with_label(&self, label: &str) -> Option<usize> {
        self.files.iter().position(|file| file.label == label)
    }

    pub(crate) fn mentions(&self, text: &str) -> bool {
        self.files.iter().any(|file| file.text.contains(text))
    }

    pub(crate) fn place(&self, file: usize, token: usize) -> Place {
        let tokens = self.files[file].tokens();
        let range = tokens.get(token).or(tokens.last()).map_or(0..0, |token| token.range.clone());
        Place::Text { file, range }
    }

    /// The token spelt `name` on a line, or else the first one there.
    pub(crate) fn place_on_line(&self, label: &str, line: usize, name: &str) -> Option<Place> {
        let index = self.file_with_label(label)?;
        let file = &self.files[index];
        let mut tokens = file.lines_numbered(line).iter().flat_map(|it| file.tokens_in(it.clone()));
        let token =
            tokens.clone().find(|&at| file.spelling(at) == name).or_else(|| tokens.next())?;
        Some(self.place(index, token))
    }

    /// Every token spelt `text`, as a file and an index.
    pub(crate) fn occurrences<'a>(
        &'a self,
        text: &'a str,
    ) -> impl Iterator<Item = (usize, usize)> + 'a {
        let files = self.files.iter().enumerate();
        files.flat_map(move |(index, file)| file.occurrences(text).map(move |at| (index, at)))
    }

    fn name_of(&self, path: &Path) -> String {
        let path = path.strip_prefix(&self.root).unwrap_or(path);
        let parts = path.components().filter(|part| *part != Component::CurDir);
        parts.collect::<PathBuf>().to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
    }

    fn open(&mut self, path: &Path, place: Place) -> Result<usize, Unreadable> {
        let identity = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if let Some(&index) = self.by_path.get(&identity) {
            return Ok(index);
        }
        let text = decode::read(path)?;
        self.total_bytes += text.len();
        if self.total_bytes > MAX_TOTAL_BYTES {
            let reason =
                format!("takes the call's files past {} MiB in all", MAX_TOTAL_BYTES >> 20);
            return Err(Unreadable { reason, help: "split the source over several calls" });
        }
        let mut file = File::new(self.name_of(path), text, Origin::Named(place));
        file.path = Some(path.to_owned());
        self.by_path.insert(identity, self.files.len());
        self.push(file);
        Ok(self.files.len() - 1)
    }

    fn push(&mut self, mut file: File) {
        let name = match Path::new(&file.name) {
            path if path.has_root() => path.file_name().unwrap_or_default().to_string_lossy(),
            path => path.to_string_lossy(),
        };
        let keep = |c: char| if c.is_ascii_alphanumeric() || "/.-+ ".contains(c) { c } else { '_' };
        file.label = name.chars().map(keep).collect();
        while self.file_with_label(&file.label).is_some() {
            file.label.insert(0, '_');
        }
        self.files.push(file);
    }
}
