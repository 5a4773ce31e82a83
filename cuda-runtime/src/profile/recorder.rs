//! Writes this process's file for `cargo cuda profile`, in the form that `record.rs` describes.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Mutex, Once, OnceLock};
use std::time::SystemTime;

use super::counters::Tally;
use super::record::{EXTENSION, FOLDER_VARIABLE};

/// After so many more bytes, the file is replaced with its sum.
const MAX_APPENDED: usize = 1 << 20;

pub(crate) struct Recorder {
    folder: PathBuf,
    /// The process that the rest belongs to. A forked child starts anew.
    process: Option<u32>,
    path: PathBuf,
    total: Tally,
    appended: usize,
}

/// The process's recorder, if it runs under `cargo cuda profile`.
pub(crate) fn recorder() -> Option<&'static Mutex<Recorder>> {
    static RECORDER: OnceLock<Option<Mutex<Recorder>>> = OnceLock::new();
    let folder = || std::env::var_os(FOLDER_VARIABLE).filter(|it| !it.is_empty());
    RECORDER.get_or_init(|| Some(Mutex::new(Recorder::new(folder()?.into())))).as_ref()
}

impl Recorder {
    fn new(folder: PathBuf) -> Self {
        let (process, path, total, appended) = Default::default();
        Self { folder, process, path, total, appended }
    }

    /// A launch does not fail because its counts are lost.
    pub fn record(&mut self, tally: Tally) {
        if let Err(error) = self.write(tally) {
            static WARNED: Once = Once::new();
            let path = self.path.display();
            WARNED.call_once(|| {
                drop(writeln!(io::stderr(), "warning: the profile is incomplete: {path}: {error}"))
            });
        }
    }

    fn write(&mut self, tally: Tally) -> io::Result<()> {
        let process = std::process::id();
        if self.process.replace(process) != Some(process) {
            // The system may give a later process the same id.
            let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
            self.path = self.folder.join(format!("{process}-{time}.{EXTENSION}"));
            self.total = Tally::default();
        }
        let records = tally.records();
        self.total.merge(tally);
        self.appended += records.len();
        if self.appended <= MAX_APPENDED {
            return File::options()
                .create(true)
                .append(true)
                .open(&self.path)?
                .write_all(records.as_bytes());
        }
        let unfinished = self.path.with_extension("new");
        self.appended = 0;
        std::fs::write(&unfinished, self.total.records())?;
        std::fs::rename(unfinished, &self.path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::{Counters, Place};

    #[test]
    fn the_file_stays_small_and_always_has_the_sum() -> io::Result<()> {
        let folder =
            std::env::temp_dir().join(format!("cuda-runtime-recorder-{}", std::process::id()));
        std::fs::create_dir_all(&folder)?;
        let (mut recorder, mut sum) = (Recorder::new(folder.clone()), Tally::default());
        let (mut launch, mut counters) =
            (Tally { launches: 1, ..Tally::default() }, Counters::default());
        counters.each().zip(1..).for_each(|(counter, value)| *counter = value);
        launch.add(Place { kernel: "k".repeat(MAX_APPENDED / 5), source: None }, counters);
        launch.add(
            Place { kernel: "a::b<1, 2>".into(), source: Some(("my file.rs".into(), 7)) },
            counters,
        );
        for _ in 0..12 {
            recorder.write(launch.clone())?;
            sum.merge(launch.clone());
            assert!(Tally::read(&folder)? == sum);
            assert!(recorder.path.metadata()?.len() < 3 * MAX_APPENDED as u64 / 2);
        }
        let mut file = File::options().append(true).open(&recorder.path)?;
        file.write_all(b"12\t3")?;
        assert!(Tally::read(&folder)? == sum, "half a line is ignored");
        file.write_all(b"\n")?;
        assert_eq!(Tally::read(&folder).unwrap_err().kind(), io::ErrorKind::InvalidData);
        std::fs::remove_dir_all(folder)
    }
}
