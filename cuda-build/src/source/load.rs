//! Fills a [`Unit`] with the sources that a [`Request`] names.

use std::path::Path;

use super::decode;
use super::file::{File, Origin};
use super::unit::Unit;
use crate::diagnostic::{Diagnostic, Place, Setting};
use crate::environment::Environment;
use crate::request::Request;

impl Unit {
    /// Loads as many of the request's files as can be read, and ignores errors.
    pub fn of(request: &Request, environment: &Environment) -> Unit {
        let mut unit = Unit::default();
        let _ = unit.load(request, &[], &environment.manifest_dir());
        unit
    }

    /// Reads the sources of `request`, and the headers that they include from their own folders or
    /// from the include `folders`.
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
                    let name = inline
                        .rust_file
                        .as_deref()
                        .map_or("source".into(), |it| self.display_name(it));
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
}
