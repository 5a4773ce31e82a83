//! Compiles with NVRTC.

mod library;
mod precompiled;
mod predefined;
mod process;
mod standard;
mod wire;

use std::path::Path;

use super::{Capabilities, Deadline, Goal, Job, Output, Program};
use crate::store::Key;
pub(super) use predefined::NAME as PREDEFINED;
pub use process::serve_nvrtc;
pub(super) use standard::stands_in_for;
use wire::{DONE, FOLDER, Message, OPTION, REJECTED};

/// The first version with precompiled headers.
const PRECOMPILES: (u32, u32) = (12, 8);
/// NVRTC has `__int128` on Linux alone.
const HAS_INT128: bool = cfg!(target_os = "linux");

fn path_bytes(path: &Path) -> Result<Vec<u8>, String> {
    let text =
        path.to_str().ok_or_else(|| format!("the path {} is not Unicode", path.display()))?;
    Ok(text.as_bytes().to_vec())
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned()
}

fn broken(answer: &Message) -> String {
    answer.get(1).map_or_else(String::new, |reason| text(reason))
}

pub(super) fn capabilities(library: &Path, deadline: Deadline) -> Result<Capabilities, String> {
    let answer = process::ask(vec![path_bytes(library)?], deadline)?;
    let numbers: Vec<u32> = answer.iter().filter_map(|it| text(it).parse().ok()).collect();
    match &numbers[..] {
        [major, minor, archs @ ..] => {
            Ok(Capabilities { version: (*major, *minor), archs: archs.to_vec() })
        }
        _ => Err(broken(&answer)),
    }
}

pub(super) fn compile(
    job: &Job<'_>,
    program: &Program,
    deadline: Deadline,
) -> Result<Output, String> {
    let compiler = job.compiler;
    let context = compiler.context;
    // Line information holds absolute paths. From the workspace, they lead tools to the real files.
    let folder = if context.profile.debug { &job.unit.root } else { &compiler.toolkit.root };
    let mut request =
        vec![path_bytes(compiler.path)?, path_bytes(folder)?, program.head.clone().into()];
    let mut add = |tag: &[u8], value: &[u8]| request.extend([tag.to_vec(), value.to_vec()]);

    let arch =
        if job.goal == Goal::MachineCode { job.arch.to_string() } else { job.arch.virtual_name() };
    add(OPTION, format!("-arch={arch}").as_bytes());
    let fixed = [
        // `char` binds as `i8`, and is unsigned by default on aarch64.
        ("-Xcudafe=--signed_chars", true),
        ("--device-int128", HAS_INT128),
        ("--device-as-default-execution-space", compiler.device_by_default),
    ];
    let fixed = fixed.into_iter().filter(|(_, wanted)| *wanted).map(|(option, _)| option);
    for option in fixed.chain(job.options()) {
        add(OPTION, option.as_bytes());
    }
    for folder in &compiler.toolkit.includes {
        add(FOLDER, &path_bytes(folder)?);
    }
    for (name, text) in standard::headers(compiler.toolkit) {
        add(name.as_bytes(), text.as_bytes());
    }

    let precompile = context.profile.debug && program.heavy && compiler.version >= PRECOMPILES;
    let key = precompile.then(|| {
        let key = compiler.identify(Key::builder("headers")).file(process::program());
        request.iter().fold(key, |key, part| key.bytes(part)).finish()
    });
    if precompile {
        request[2].extend_from_slice(b"#pragma nv_hdrstop\n");
    }
    request[2].extend_from_slice(program.body.as_bytes());
    for (name, text) in &program.headers {
        request.extend([name.clone().into_bytes(), text.clone().into_bytes()]);
    }

    let quick = key.and_then(|key| precompiled::ask(&request, key, job, deadline));
    let mut answer = quick.map_or_else(|| process::ask(request, deadline), Ok)?;
    match &mut answer[..] {
        [status, log, ptx, cubin] if status == DONE || status == REJECTED => {
            let own = std::env::current_dir().unwrap_or_default();
            let ptx = super::paths::relabel(&text(ptx), &[folder, &own], job);
            Ok(Output {
                success: status == DONE,
                log: text(log),
                ptx,
                cubin: std::mem::take(cubin),
                host_headers: Vec::new(),
            })
        }
        _ => Err(broken(&answer)),
    }
}
