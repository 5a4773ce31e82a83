//! Compiles with NVRTC.
//!
//! This file turns a [`Job`] into a request (`protocol.rs`), and `process.rs` sends it to a child
//! process, in which `library.rs` calls NVRTC. `standard.rs` and `predefined.rs` supply the headers
//! and macros that nvcc would get from its host compiler, and `adapted.rs` edits some of the toolkit's.

mod adapted;
#[cfg(windows)]
mod code_page;
mod library;
mod precompiled;
mod predefined;
mod preprocessed;
mod process;
mod protocol;
mod standard;

use std::path::Path;

use super::{Capabilities, Deadline, Goal, Job, Output, Program, stage};
pub(super) use predefined::NAME as PREDEFINED;
pub use process::serve_nvrtc;
use protocol::{Compilation, Compiled, Request, Response};
pub(super) use standard::stands_in_for;

/// The first version with precompiled headers.
const PRECOMPILES: (u32, u32) = (12, 8);
/// The first version that needs neither `preprocessed.rs` nor the C++ headers as files.
const MENDED: (u32, u32) = (12, 8);
/// NVRTC has `__int128` on Linux alone.
const HAS_INT128: bool = cfg!(target_os = "linux");

fn unicode(path: &Path) -> Result<String, String> {
    let text = path.to_str().map(str::to_owned);
    text.ok_or_else(|| format!("the path {} is not Unicode", path.display()))
}

/// Why `response` is not what the request asked for.
fn failure(response: Response) -> String {
    match response {
        Response::Failed(reason) => reason,
        Response::Described(..) | Response::Compiled(_) => "it answered another request".to_owned(),
    }
}

pub(super) fn capabilities(library: &Path, deadline: Deadline) -> Result<Capabilities, String> {
    match process::ask(Request::Describe(unicode(library)?), deadline)? {
        Response::Described(version, archs) => Ok(Capabilities { version, archs }),
        other => Err(failure(other)),
    }
}

pub(super) fn compile(
    job: &Job<'_>,
    program: &Program,
    deadline: Deadline,
) -> Result<Output, String> {
    let compiler = job.compiler;
    let (debug, has_lines) = (compiler.context.profile.debug, compiler.context.has_line_info());
    // Line information holds absolute paths. From the workspace, they lead tools to the real files.
    // But NVRTC for Windows misreads an include folder outside ASCII, unless it starts in the toolkit.
    let is_readable = |path: &Path| !cfg!(windows) || path.as_os_str().is_ascii();
    let is_misread = !is_readable(&compiler.toolkit.root);
    let folder = if has_lines && !is_misread { &job.unit.root } else { &compiler.toolkit.root };
    let include_folders = compiler.toolkit.includes.iter().map(|it| unicode(it));
    let mut compilation = Compilation {
        library: unicode(compiler.path)?,
        working_folder: unicode(folder)?,
        source: program.head.clone(),
        options: options(job),
        include_folders: include_folders.collect::<Result<_, _>>()?,
        headers: [standard::c_headers(), adapted::headers(compiler)].concat(),
    };
    let io = |error: std::io::Error| format!("its scratch folder failed: {error}");
    let scratch =
        (compiler.version < MENDED).then(stage::scratch_folder).transpose().map_err(io)?;
    if let Some(scratch) = scratch.as_ref().filter(|it| is_readable(it.path())) {
        // An old libcu++ has files such as `climits`, and includes them in quotes. A header that NVRTC
        // gets as text would hide them, and one in an include folder does not.
        stage::write(scratch.path(), &standard::cxx_headers(compiler)).map_err(io)?;
        compilation.include_folders.push(unicode(scratch.path())?);
    } else {
        compilation.headers.extend(standard::cxx_headers(compiler));
    }

    // So far the request has none of the user's own text, which a precompiled header must not
    // cover.
    let precompile = debug && program.heavy && compiler.version >= PRECOMPILES;
    let key = precompile.then(|| precompiled::key(&compilation, job)).flatten();
    if key.is_some() {
        compilation.source.push_str("#pragma nv_hdrstop\n");
    }
    compilation.source.push_str(&program.body);
    compilation.headers.extend_from_slice(&program.headers);
    #[cfg(windows)]
    compilation.headers.iter_mut().for_each(|(name, _)| *name = code_page::misread(name));
    if let Some(scratch) = scratch.as_ref().filter(|_| job.goal == Goal::DebugInfo)
        && let Some(source) = preprocessed::source(&compilation, scratch.path(), deadline)
    {
        compilation.source = source;
    }

    let Compiled { success, log, ptx, cubin } =
        match key.and_then(|key| precompiled::compile(&compilation, key, job, deadline)) {
            Some(compiled) => compiled,
            None => match process::ask(Request::Compile(compilation), deadline)? {
                Response::Compiled(compiled) => compiled,
                other => return Err(failure(other)),
            },
        };
    #[cfg(windows)]
    let log = code_page::restore_names(&log);
    // Without a child process, NVRTC has run in this process's folder.
    let own = std::env::current_dir().unwrap_or_default();
    let ptx = super::paths::relabel(&ptx, &[folder, &own], job);
    Ok(Output { success, log, ptx, cubin, host_headers: Vec::new() })
}

fn options(job: &Job<'_>) -> Vec<String> {
    // NVRTC runs ptxas for a real architecture, and stops at PTX for a virtual one.
    let arch =
        if job.goal == Goal::MachineCode { job.arch.to_string() } else { job.arch.virtual_name() };
    let fixed = [
        // `char` binds as `i8`, and is unsigned by default on aarch64.
        ("-Xcudafe=--signed_chars", true),
        ("-Xcudafe=--extended-lambda", true),
        // On Windows, a caret's column would otherwise count characters in comments, and not bytes.
        ("-Xcudafe=--no_multibyte_chars", cfg!(windows)),
        ("--device-int128", HAS_INT128),
        ("--device-as-default-execution-space", job.compiler.allows.device_by_default),
        ("-D__CK_PROMOTIONS", job.compiler.allows.promotions),
    ];
    let fixed = fixed.into_iter().filter(|(_, wanted)| *wanted).map(|(option, _)| option);
    let rest = fixed.chain(job.options()).map(str::to_owned);
    let dialect = job.dialect().map(|year| format!("-std=c++{year}"));
    [format!("-arch={arch}")].into_iter().chain(dialect).chain(rest).collect()
}
