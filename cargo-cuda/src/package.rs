//! Chooses packages as Cargo does, and queries their `cuda_kernel!` calls by running `cargo check`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use cuda_build::__private::{Arch, Purpose, Query, Record, SURVEY};
use serde::Deserialize;

#[derive(clap::Args)]
#[command(next_help_heading = "Package selection")]
pub(crate) struct Selection {
    /// A package of the workspace [default: the current one]
    #[arg(short, long, value_name = "NAME")]
    package: Vec<String>,
    /// Every package of the workspace
    #[arg(long, conflicts_with = "package")]
    workspace: bool,
    /// The Cargo.toml to start from
    #[arg(long, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
    /// Build with these features in place of all. Repeat it for sets that exclude each other
    #[arg(short = 'F', long, value_name = "LIST")]
    features: Vec<String>,
}

#[derive(Deserialize)]
pub(crate) struct Package {
    pub(crate) name: String,
    pub(crate) manifest_path: PathBuf,
    /// The registries that the package may be published to, if they are limited.
    pub(crate) publish: Option<Vec<String>>,
    features: BTreeMap<String, Vec<String>>,
}

/// What a package's calls answered.
pub(crate) struct Answers {
    pub(crate) records: Vec<Record>,
    /// Holds the prepared files.
    pub(crate) folder: tempfile::TempDir,
}

pub(crate) fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// What `command` prints, if it succeeds. Its errors go to the terminal.
pub(crate) fn printed(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output().context(NO_CARGO)?;
    ensure!(output.status.success(), "Cargo failed");
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

const NO_CARGO: &str = "Cargo, which this command needs, does not start";

/// Reads the value of `--arch`.
pub(crate) fn architectures(value: &str) -> Result<String, String> {
    if matches!(value, "all" | "native") || value.split(',').all(|it| Arch::parse(it).is_some()) {
        return Ok(value.to_owned());
    }
    Err("write `all`, `native`, or a list such as `sm_86,sm_90`".to_owned())
}

impl Selection {
    pub(crate) fn packages(&self) -> Result<Vec<Package>> {
        #[derive(Deserialize)]
        struct Metadata {
            packages: Vec<Package>,
        }
        let ask = |words: &[&str]| {
            let start = self
                .manifest_path
                .iter()
                .flat_map(|path| ["--manifest-path".as_ref(), path.as_os_str()]);
            printed(cargo().args(words).args(start))
        };
        let metadata = ask(&["metadata", "--no-deps", "--format-version=1"])?;
        let mut packages = serde_json::from_str::<Metadata>(&metadata)?.packages;
        let names: Vec<&str> = packages.iter().map(|it| it.name.as_str()).collect();
        if let Some(unknown) = self.package.iter().find(|name| !names.contains(&name.as_str())) {
            bail!("the workspace has no package `{unknown}`\nhelp: it has {}", names.join(", "));
        }
        if !self.package.is_empty() {
            packages.retain(|it| self.package.contains(&it.name));
        } else if !self.workspace {
            let current = ask(&["locate-project", "--message-format=plain"])?;
            let current = Path::new(current.trim_end_matches(['\r', '\n']));
            // The root of a virtual workspace stands for all its members.
            if packages.iter().any(|it| it.manifest_path == current) {
                packages.retain(|it| it.manifest_path == current);
            }
        }
        Ok(packages)
    }

    /// Queries the calls in all targets of `package`. `newer` is the architectures that `..` adds.
    pub(crate) fn query(
        &self,
        package: &Package,
        purpose: Purpose,
        newer: &str,
    ) -> Result<Answers> {
        let folder = tempfile::Builder::new().prefix("cargo-cuda").tempdir()?;
        let query = Query::create(purpose, package.folder(), newer, folder.path())?;
        let check = |features: &[&str]| {
            let mut command = cargo();
            command.args(["check", "--all-targets", "--manifest-path"]).arg(&package.manifest_path);
            command.args(["--package", &package.name]).args(features).env(SURVEY, folder.path());
            command
        };
        let mut sets: Vec<Vec<&str>> = self
            .features
            .iter()
            .map(|list| vec!["--no-default-features", "--features", list])
            .collect();
        if sets.is_empty() {
            sets.push(vec!["--all-features"]);
        }
        for set in sets {
            let passed = check(&set).status().context(NO_CARGO)?.success();
            ensure!(
                passed,
                "`cargo check --all-targets {}` fails for {}",
                set.join(" "),
                package.name
            );
        }
        // This finds the calls that a feature turns off. Some crates need a feature, and fail here.
        if self.features.is_empty() && !package.features.is_empty() {
            check(&["--no-default-features", "--keep-going"]).output().context(NO_CARGO)?;
        }
        if purpose != Purpose::Inspect {
            for warning in query.answer_unexpanded()? {
                eprintln!("warning: {warning}");
            }
        }
        Ok(Answers { records: query.records()?, folder })
    }
}

impl Package {
    pub(crate) fn folder(&self) -> &Path {
        self.manifest_path.parent().unwrap_or(Path::new("."))
    }
}

/// The error for a selection in which nothing has kernels.
pub(crate) fn no_calls(packages: &[Package]) -> anyhow::Error {
    let names: Vec<&str> = packages.iter().map(|it| it.name.as_str()).collect();
    anyhow::anyhow!(
        "there is no call of `cuda_kernel!` in {}\nhelp: name the package that has the kernels with `-p`",
        names.join(", ")
    )
}
