//! What a user's build script runs: it compiles all of the crate's calls into the cache, in
//! parallel.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;

use crate::compiler::Compiler;
use crate::context::Context;
use crate::environment::{ARCH, Environment, LINE_INFO, SURVEY, TOOLKIT};
use crate::parallel::in_parallel;
use crate::query::Query;
use crate::request::{OUT_DIR, Profile, Request};
use crate::source::Unit;
use crate::toolkit::{Edition, rerun_if_changed};
use crate::{pipeline, scan};

/// Compiles the crate's kernels in parallel from a build script, within Cargo's job limit.
///
/// This function looks for `cuda_kernel!` calls in the package's Rust files, outside `tests`,
/// `examples` and `benches`. It compiles them into the build cache, where the macro then finds
/// them. It also makes Cargo rebuild the crate when a new header appears in a folder that an
/// `#include` searched.
///
/// Call it after the script has written any sources into `OUT_DIR`. It cannot see a variable that the
/// same script sets with `cargo::rustc-env`, and leaves a call that reads one to the macro.
///
/// It never fails and prints no errors. The macro compiles any call that is not in the cache, and
/// reports each mistake at its place in the source.
///
/// # Examples
///
/// In the `main` of `build.rs`:
///
/// ```no_run
/// cuda_build::compile_kernels();
/// ```
pub fn compile_kernels() {
    let environment = Environment::current();
    let profile = Profile {
        debug: has_debug_assertions(&environment),
        aarch64: environment.get("CARGO_CFG_TARGET_ARCH").is_some_and(|it| it == "aarch64"),
        simulator: cfg!(feature = "sim"),
    };
    let mut context = Context::new(environment, profile);
    // This script may run before the one that installs the toolkit has finished.
    let is_first_build = cfg!(feature = "fetch-toolkit") && context.search.wants_install;
    if is_first_build {
        let _ = Edition::usual(&context.environment).install(&context.environment, false);
        context = Context::new(context.environment, profile);
    }
    // Under `cargo cuda`, the cache must get the modules that the macro will ask for. The macro
    // reports a query that cannot be read.
    if let Ok(Some(query)) = Query::current(&context.environment) {
        query.configure(&mut context);
    }

    let files = scan::rust_files(&context.manifest);
    let calls =
        files.iter().flat_map(|file| scan::calls(file)).filter(|call| call.errors.is_empty());
    let mut requests: Vec<Request> = calls.map(|call| call.request).collect();
    // The same goes for ptxas, which checked kernels need and which is part of every cache key.
    if (is_first_build || requests.iter().any(Request::has_checks))
        && cfg!(feature = "fetch-toolkit")
        && [TOOLKIT, "DOCS_RS"].iter().all(|name| context.environment.get(name).is_none())
        && let Some(Ok(compiler)) = Compiler::usual(&context)
    {
        let _ = compiler.provide_assembler(false);
    }
    // The longest compile decides when all are done, so it starts first.
    requests.sort_by_cached_key(|request| {
        let (Request { files, values, .. }, _) = request.with_values(&context.environment);
        let files =
            files.iter().filter_map(|it| context.manifest.join(it.expand(&values)).metadata().ok());
        Reverse(
            files.map(|it| it.len()).sum::<u64>()
                + request.inline.as_ref().map_or(0, |it| it.text.len() as u64),
        )
    });

    // Each compiler takes a token from Cargo's jobserver. This process only waits for them, so it
    // gives back the token that it holds itself. Otherwise `-j1` would never start one.
    let cargo = cargo_job_server().filter(|client| client.release_raw().is_ok());
    context.jobs.client = cargo.clone().or(context.jobs.client);
    let units = in_parallel(&requests, context.jobs.count, |request| {
        pipeline::build(&context, request).unit
    });
    if let Some(client) = cargo {
        let _ = client.acquire_raw();
    }

    let out = context.environment.path(OUT_DIR).and_then(|it| it.canonicalize().ok());
    let out = out.as_deref();
    let folders: BTreeSet<&Path> =
        units.iter().flat_map(|unit| searched_folders(unit, out)).collect();
    let read = files.iter().map(AsRef::as_ref).chain(units.iter().flat_map(Unit::inputs));
    let variables = [ARCH, LINE_INFO, SURVEY].map(|it| format!("cargo::rerun-if-env-changed={it}"));
    let toolkit = context.search.cargo_directives(&context.environment);
    // What this script has written is newer than its start, and would make Cargo run it in every build.
    let is_written = |path: &Path| {
        path.canonicalize().is_ok_and(|it| out.is_some_and(|out| it.starts_with(out)))
    };
    let watched = read.chain(folders).filter(|path| !is_written(path));
    for line in watched.filter_map(rerun_if_changed).chain(variables).chain(toolkit) {
        println!("{line}");
    }
}

/// The folders in which a new header would change what `unit` includes.
///
/// Cargo watches everything below a folder. So a package's root, and a folder that holds the
/// build's output `out`, are left out: they change all the time, and each build would run again.
fn searched_folders<'a>(unit: &'a Unit, out: Option<&'a Path>) -> impl Iterator<Item = &'a Path> {
    let nearest = unit.absent.iter().filter_map(|path| path.ancestors().find(|it| it.is_dir()));
    nearest.filter(move |folder| {
        folder.canonicalize().is_ok_and(|it| {
            !out.is_some_and(|out| out.starts_with(&it)) && !it.join("Cargo.toml").exists()
        })
    })
}

/// Whether the user's crate has `debug_assertions`. Cargo tells a build script from version 1.93
/// on. With an older Cargo, cuda-build's own setting is the best sign: it comes from the same
/// profile.
fn has_debug_assertions(environment: &Environment) -> bool {
    // The variable's value is empty, which `Environment::get` would take for unset.
    std::env::var_os("CARGO_CFG_DEBUG_ASSERTIONS").is_some()
        || (cfg!(debug_assertions) && !environment.has_rust("CARGO", 93))
}

fn cargo_job_server() -> Option<jobserver::Client> {
    std::env::var_os(OUT_DIR).and(std::env::var_os("CARGO_MAKEFLAGS"))?;
    // SAFETY: this is a build script, so Cargo has left the descriptors that it names open for it.
    // They are checked to be pipes, and are duplicated rather than taken over.
    unsafe { jobserver::Client::from_env_ext(true) }.client.ok()
}
