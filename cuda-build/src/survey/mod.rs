//! How `cargo cuda` learns of every call in a crate.
//!
//! It writes a [`Survey`] into a new folder, names that in a variable, and runs `cargo check`. Each
//! expansion depends on the variable, so Cargo expands the calls again, and each of those in the
//! surveyed crate leaves a [`Record`] in the folder. That reaches what no scan could: calls that
//! `macro_rules!` or a build script makes.

mod usage;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::compiler::flags::Flags;
use crate::context::{Context, Mode};
use crate::environment::{Environment, SURVEY};
use crate::module::{Kernel, Module};
use crate::pipeline::{Build, build};
use crate::request::{Profile, Request};
use crate::source::Unit;
use crate::{prepared, scan};
pub use usage::{Code, Usage};

const QUESTION: &str = "survey";
/// Changes with the types in this module, since the tool and the macro are installed separately.
const PROTOCOL: u32 = 1;

/// What the tool wants to know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    /// Each call's prepared file.
    Prepare,
    /// Whether each call has one.
    Check,
    /// Each kernel's signature, code and resources.
    Inspect,
}

/// A question to the calls of one crate.
#[derive(Debug, Serialize, Deserialize)]
pub struct Survey {
    protocol: u32,
    purpose: Purpose,
    manifest: PathBuf,
    /// What `..` adds, as in `CUDA_KERNEL_ARCH`.
    newer: String,
    folder: PathBuf,
}

/// One call's answer.
#[derive(Debug, Serialize, Deserialize)]
pub struct Record {
    /// The name of its prepared file. For [`Purpose::Prepare`], that lies in the survey's folder.
    pub name: String,
    /// The file in which its source starts, from the manifest, and the line.
    pub place: (String, usize),
    /// For example `NVRTC 13.0`.
    pub compiler: String,
    /// For [`Purpose::Check`], why it has no prepared module.
    pub problem: Option<String>,
    /// The files that it reads.
    pub inputs: Vec<PathBuf>,
    /// Its kernels, if a macro expanded it.
    pub kernels: Vec<Launcher>,
    /// One for each architecture. Only [`Purpose::Inspect`] fills in more than its name.
    pub code: Vec<Code>,
}

/// A kernel as Rust code sees it.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Launcher {
    /// With its namespaces.
    pub name: String,
    /// Its name in the images.
    pub symbol: String,
    /// The head of its function.
    pub signature: String,
}

impl Survey {
    /// Puts a question to the crate in `manifest` into `folder`, which is empty.
    pub fn open(
        purpose: Purpose,
        manifest: &Path,
        newer: &str,
        folder: &Path,
    ) -> io::Result<Survey> {
        let (manifest, folder) = (manifest.canonicalize()?, folder.to_owned());
        let survey = Survey { protocol: PROTOCOL, purpose, manifest, newer: newer.into(), folder };
        fs::write(survey.folder.join(QUESTION), serde_json::to_vec(&survey)?)?;
        Ok(survey)
    }

    /// The question to the crate that is being compiled, if there is one.
    ///
    /// # Errors
    /// If it comes from a tool that does not suit this version.
    pub fn current(environment: &Environment) -> Result<Option<Survey>, String> {
        let question = environment.path(SURVEY).map(|folder| fs::read(folder.join(QUESTION)));
        let Some(Ok(question)) = question else { return Ok(None) };
        let survey = serde_json::from_slice(&question).ok();
        let survey = survey.filter(|it: &Survey| it.protocol == PROTOCOL).ok_or(concat!(
            "this `cargo cuda` does not suit the crate's cuda-runtime\n",
            "help: install the tool from the same source as cuda-runtime ",
            env!("CARGO_PKG_VERSION")
        ))?;
        let own = environment.manifest_dir().canonicalize().ok();
        Ok((own.as_ref() == Some(&survey.manifest)).then_some(survey))
    }

    /// Makes a context build what the question is about.
    pub(crate) fn steer(&self, context: &mut Context) {
        match self.purpose {
            Purpose::Prepare => {
                // One module serves every target, and the simulator.
                let profile = &mut context.profile;
                (profile.debug, profile.aarch64, profile.simulator) = (false, true, true);
                context.environment.set(crate::environment::ARCH, &self.newer);
                context.mode = Mode::Prepare;
            }
            Purpose::Check => context.mode = Mode::Check,
            Purpose::Inspect => {}
        }
    }

    /// Leaves the record of a call. `signatures` has one for each kernel, where they are known.
    ///
    /// # Errors
    /// If the folder cannot be written, or the kernels cannot be measured.
    pub fn answer(
        &self,
        context: &Context,
        request: &Request,
        unit: &mut Unit,
        module: &Module,
        signatures: &[String],
    ) -> Result<(), String> {
        let name = prepared::file_name(request, unit);
        let mut code: Vec<Code> = module.images.iter().map(|it| Code::new(it.arch, "")).collect();
        let mut problem = None;
        match self.purpose {
            Purpose::Prepare => self.write(&name, &prepared::encode(request, unit, module))?,
            Purpose::Check => problem = prepared::find(&context.manifest, request, unit).err(),
            Purpose::Inspect => code = usage::measure(context, request, unit, module, &self.newer)?,
        }
        let source = unit.files[..unit.sources].last();
        let kernels = module.interface.kernels.iter().zip(signatures);
        let launcher = |(kernel, signature): (&Kernel, &String)| Launcher {
            name: kernel.item.path(),
            symbol: kernel.symbol.clone(),
            signature: signature.clone(),
        };
        let record = Record {
            place: source.map(|it| (it.name.clone(), it.first_line)).unwrap_or_default(),
            compiler: module.compiler.clone(),
            problem: problem.map(|why| why.to_string()),
            inputs: unit.dependencies().map(Path::to_owned).collect(),
            kernels: kernels.map(launcher).collect(),
            code,
            name,
        };
        // Equal calls in several places share a prepared file, and each has a record.
        let json = serde_json::to_vec(&record).map_err(|error| error.to_string())?;
        self.write(&format!("{}.json", blake3::hash(&json)), &json)
    }

    /// Answers for the calls that stand in the crate's files and that no build here has expanded,
    /// such as those under `#[cfg(windows)]`. Gives a warning for each that does not compile.
    pub fn sweep(&self) -> io::Result<Vec<String>> {
        let mut environment = Environment::current();
        environment.set("CARGO_MANIFEST_DIR", &self.manifest);
        let mut context =
            Context::new(environment, Profile { debug: true, aarch64: false, simulator: false });
        self.steer(&mut context);
        let recorded: Vec<String> = self.records()?.into_iter().map(|it| it.name).collect();
        let is_recorded = |request: &Request| {
            let (mut unit, flags) = (Unit::default(), Flags::sort(request).unwrap_or_default());
            unit.load(request, &flags.folders, &self.manifest).is_ok()
                && recorded.contains(&prepared::file_name(request, &unit))
        };
        let mut warnings = Vec::new();
        for file in scan::rust_files(&self.manifest) {
            for call in scan::calls(&file)
                .iter()
                .filter(|it| it.errors.is_empty() && !is_recorded(&it.request))
            {
                let Build { mut unit, outcome } = build(&context, &call.request);
                match outcome {
                    Ok(module) => self
                        .answer(&context, &call.request, &mut unit, &module, &[])
                        .map_err(io::Error::other)?,
                    Err(errors) => warnings.push(format!(
                        "the call at {}:{}, which this build does not use, is not prepared: {}",
                        file.strip_prefix(&self.manifest).unwrap_or(&file).display(),
                        call.span().start().line,
                        errors.first().map_or("", |error| &error.message)
                    )),
                }
            }
        }
        Ok(warnings)
    }

    /// The records so far, in the order of their places.
    pub fn records(&self) -> io::Result<Vec<Record>> {
        let mut records: Vec<Record> = Vec::new();
        for entry in fs::read_dir(&self.folder)? {
            let path = entry?.path();
            if path.extension().is_some_and(|it| it == "json") {
                records.push(serde_json::from_slice(&fs::read(path)?)?);
            }
        }
        records
            .sort_by(|a, b| (&a.place, &a.kernels, &a.name).cmp(&(&b.place, &b.kernels, &b.name)));
        Ok(records)
    }

    /// Several targets of a crate may expand the same call at once.
    fn write(&self, name: &str, bytes: &[u8]) -> Result<(), String> {
        let write = || -> io::Result<()> {
            let mut scratch = tempfile::NamedTempFile::new_in(&self.folder)?;
            scratch.write_all(bytes)?;
            scratch.persist(self.folder.join(name))?;
            Ok(())
        };
        write().map_err(|error| format!("cannot write to {}: {error}", self.folder.display()))
    }
}
