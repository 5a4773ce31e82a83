//! Turns the runtime's feature `sim` on for one build, if that build would lack it.
//!
//! Cargo's command line reaches only the features of direct dependencies. Where the runtime is an indirect one, a
//! library between may have a feature that passes `sim` on.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::package::{cargo, printed};
use crate::target::{CargoOptions, Subcommand, host};

const RUNTIME: &str = "cuda-runtime";
const FEATURE: &str = "sim";

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    features: BTreeMap<String, Vec<String>>,
    dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
    rename: Option<String>,
    /// `None` for an ordinary dependency.
    kind: Option<Kind>,
    optional: bool,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Dev,
    Build,
}

/// The options to add to `options`, so that the build has the simulator.
pub(super) fn for_simulator(
    subcommand: Subcommand,
    options: &CargoOptions,
) -> Result<Vec<OsString>> {
    let has_dev = subcommand == Subcommand::Test || options.has(&["--example"]);
    let resolution = options.select(
        &["--all-features", "--no-default-features", "--locked", "--offline", "--frozen"],
        &["-F", "--features", "--manifest-path", "--config"],
    );
    let selection =
        options.select(&["--workspace", "--all"], &["-p", "--package", "--exclude", "--target"]);
    let mut tree = cargo();
    tree.args(["tree", "--prefix=depth", "--format= {p} features={f}", "--edges=no-proc-macro"]);
    tree.arg(if has_dev { "--edges=normal,dev" } else { "--edges=normal" });
    // If this fails, so will the build, which says why.
    let tree = tree.args(&resolution).args(selection).output().map(|it| it.stdout);
    let tree = String::from_utf8_lossy(&tree.unwrap_or_default()).into_owned();
    let nodes = Vec::from_iter(tree.lines().filter_map(Node::parse));
    if nodes.iter().all(|node| node.name != RUNTIME || node.has_feature) {
        return Ok(Vec::new());
    }

    let mut metadata = cargo();
    metadata.args(["metadata", "--format-version=1", "--filter-platform", &host()?]);
    // This command knows no `-p`, so it may not know the user's features. All of them include those.
    let (_, resolution) = CargoOptions(resolution)
        .partition(&["--all-features", "--no-default-features"], &["-F", "--features"]);
    metadata.arg("--all-features").args(resolution);
    let metadata: Metadata = serde_json::from_str(&printed(&mut metadata)?)?;
    let roots = Vec::from_iter(nodes.iter().filter(|it| it.depth == 0).map(|it| it.name));
    let is_built = |name: &str| nodes.iter().any(|it| it.name == name);
    let features: BTreeSet<String> = (roots.iter().flat_map(|root| metadata.named(root)))
        .filter_map(|root| {
            let usable = root.dependencies.iter().filter(|it| {
                is_built(&it.name) && it.kind.is_none_or(|kind| has_dev && kind == Kind::Dev)
            });
            let ways = usable.filter_map(|it| Some((it, metadata.enabler(&it.name)?)));
            let (dependency, feature) = ways.min_by_key(|(it, _)| it.name != RUNTIME)?;
            // Without the `?`, this would turn an optional dependency on.
            let weak = if dependency.optional { "?" } else { "" };
            Some(format!("{}{weak}/{feature}", dependency.key()))
        })
        .collect();
    ensure!(
        !features.is_empty(),
        "`{}` gets {RUNTIME} through another crate and without the feature `{FEATURE}`, which Cargo cannot turn on there\n\
         help: add {RUNTIME} to its own dependencies, with `default-features = false`\n\
         help: or measure on a GPU, with `--gpu`",
        roots.join("`, `")
    );
    // Whoever turns the feature on in a manifest is told to optimise the simulator there too.
    let optimised = "--config=profile.dev.package.cuda-sim.opt-level=3".to_owned();
    let features = features.into_iter().map(|it| format!("--features={it}"));
    Ok(features.chain([optimised]).map(OsString::from).collect())
}

/// One line of `cargo tree`.
struct Node<'a> {
    depth: usize,
    name: &'a str,
    has_feature: bool,
}

impl Node<'_> {
    fn parse(line: &str) -> Option<Node<'_>> {
        let (package, features) = line.rsplit_once(" features=")?;
        let mut words = package.split(' ');
        let has_feature = features.split([',', ' ']).any(|it| it == FEATURE);
        Some(Node { depth: words.next()?.parse().ok()?, name: words.next()?, has_feature })
    }
}

impl Dependency {
    /// The name by which features refer to it.
    fn key(&self) -> &str {
        self.rename.as_ref().unwrap_or(&self.name)
    }
}

impl Metadata {
    fn named(&self, name: &str) -> Option<&Package> {
        self.packages.iter().find(|it| it.name == name)
    }

    /// The feature of a package that turns the simulator on, and the least else.
    fn enabler(&self, name: &str) -> Option<&str> {
        let features = self.named(name)?.features.iter();
        let enablers = features.filter(|(feature, _)| self.enables(name, feature, MAX_DEPTH));
        enablers.min_by_key(|(_, entries)| entries.len()).map(|(feature, _)| feature.as_str())
    }

    fn enables(&self, name: &str, feature: &str, depth: usize) -> bool {
        if name == RUNTIME || depth == 0 {
            return (name, feature) == (RUNTIME, FEATURE);
        }
        let Some(package) = self.named(name) else { return false };
        let entries = package.features.get(feature).into_iter().flatten();
        entries.filter_map(|entry| entry.split_once('/')).any(|(key, feature)| {
            let mut dependencies = package.dependencies.iter().filter(|it| it.kind.is_none());
            let dependency = dependencies.find(|it| it.key() == key.trim_end_matches('?'));
            dependency.is_some_and(|it| self.enables(&it.name, feature, depth - 1))
        })
    }
}

/// Packages are told apart by name alone, so one that depends on another version of itself looks like a cycle.
const MAX_DEPTH: usize = 8;
