//! The files through which the simulators of a whole program pass their counts to `cargo cuda profile`.
//!
//! Each process appends to a file of its own after each launch, so that it may end in any way. A line of that file
//! has fields with tabs between them. They are either `launches` and a number, or the counters, the line, the file and
//! the kernel.

use std::io;
use std::path::Path;

use super::counters::{Counters, Place, Tally};

/// The environment variable that names the folder for these files.
pub const FOLDER_VARIABLE: &str = "CUDA_KERNEL_PROFILE_DIR";

/// Other files in the folder are unfinished.
pub(super) const EXTENSION: &str = "counts";
const LAUNCHES: &str = "launches\t";

impl Tally {
    /// Sums the files that a program has left in `folder`.
    ///
    /// # Errors
    ///
    /// If the folder cannot be read, or a file has another form, as from another version of this crate.
    pub fn read(folder: &Path) -> io::Result<Self> {
        let mut tally = Self::default();
        for entry in std::fs::read_dir(folder)? {
            let path = entry?.path();
            if path.extension().is_some_and(|it| it == EXTENSION)
                && tally.add_records(&String::from_utf8_lossy(&std::fs::read(&path)?)).is_none()
            {
                let message =
                    format!("{} holds no counts that this version can read", path.display());
                return Err(io::Error::new(io::ErrorKind::InvalidData, message));
            }
        }
        Ok(tally)
    }

    fn add_records(&mut self, text: &str) -> Option<()> {
        // A process that was killed may have left half a line.
        for record in text.split_inclusive('\n').filter_map(|it| it.strip_suffix('\n')) {
            if let Some(count) = record.strip_prefix(LAUNCHES) {
                self.launches = self.launches.saturating_add(count.parse().ok()?);
                continue;
            }
            let (mut fields, mut counters) = (record.split('\t'), Counters::default());
            for counter in counters.each() {
                *counter = fields.next()?.parse().ok()?;
            }
            let (line, file, kernel) =
                (fields.next()?.parse().ok()?, fields.next()?, fields.next()?);
            let source = (line != 0).then(|| (file.to_owned(), line));
            self.add(Place { kernel: kernel.to_owned(), source }, counters);
        }
        Some(())
    }

    #[cfg(feature = "sim")]
    pub(super) fn records(&self) -> String {
        let mut text = format!("{LAUNCHES}{}\n", self.launches);
        for (Place { kernel, source }, counters) in &self.lines {
            let (file, line) = source.as_ref().map_or(("", 0), |(file, line)| (file, *line));
            let [file, kernel] = [file, kernel].map(|it| it.replace(['\t', '\n'], " "));
            text.extend({ *counters }.each().map(|counter| format!("{counter}\t")));
            text += &format!("{line}\t{file}\t{kernel}\n");
        }
        text
    }
}
