//! The answer for `cargo cuda inspect`: the PTX of a call, and the resources of its kernels.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::arch::{Arch, NewerArchs};
use crate::compiler::flags::Flags;
use crate::compiler::program::Repairs;
use crate::compiler::{Compiler, Goal, Job, Usage};
use crate::context::Context;
use crate::diagnostic::Setting;
use crate::module::Module;
use crate::parallel::in_parallel;
use crate::request::Request;
use crate::source::Unit;
use crate::toolkit::gpus;

/// A call's code for one architecture.
#[derive(Debug, Serialize, Deserialize)]
pub struct Code {
    /// For example `sm_90`.
    pub arch: String,
    /// The PTX for that architecture.
    pub ptx: String,
    /// By the symbol of each kernel. Empty without a compiler.
    pub usage: BTreeMap<String, Usage>,
}

impl Code {
    pub(super) fn new(arch: Arch, ptx: &str) -> Code {
        Code { arch: arch.to_string(), ptx: ptx.to_owned(), usage: BTreeMap::new() }
    }
}

/// Compiles `module` again as a release build would, with `ptxas -v` to report the resources.
pub(super) fn measure(
    context: &Context,
    request: &Request,
    unit: &Unit,
    module: &Module,
    newer: &str,
) -> Result<Vec<Code>, String> {
    let named = module.images.iter().filter(|image| !image.ptx.is_empty());
    let kind = module.compiler.kind;
    let toolkit = context.search.toolkit.as_ref();
    let Some(Ok(compiler)) = toolkit.and_then(|it| Compiler::find(context, it, kind)) else {
        return Ok(named.map(|image| Code::new(image.arch, &image.ptx)).collect());
    };
    let mut archs: Vec<Arch> = named.map(|image| image.arch).collect();
    let native = || gpus::archs(&context.environment, &context.cache);
    let newer =
        NewerArchs::parse(if request.closed { "" } else { newer }, context.profile.aarch64, native)
            .map_err(|name| {
                format!("`{name}` is not an architecture\nhelp: write it like `sm_86`")
            })?;
    archs.extend(newer.after(&archs, &compiler.archs));

    let mut flags = Flags::from_request(request).unwrap_or_default();
    flags.passed.retain(|(word, _)| word != "-Xptxas=-v");
    flags.passed.push(("-Xptxas=-v".to_owned(), Setting::Compiler));
    // The module does not say whether it needed `device_by_default`, so that is the second try.
    let mut lenient = compiler.clone();
    lenient.device_by_default = true;
    let (flags, repairs, instances) = (&flags, &Repairs::default(), &request.instances[..]);
    let codes = in_parallel(&archs, context.jobs.count, |&arch| {
        let (goal, line_info, probes) = (Goal::MachineCode, false, "");
        let job = |compiler| Job {
            compiler,
            unit,
            flags,
            instances,
            arch,
            goal,
            line_info,
            repairs,
            probes,
            diagnosing: false,
        };
        let mut outputs = [&compiler, &lenient].into_iter().filter_map(|it| job(it).run().ok());
        let output = outputs.find(|output| output.success).unwrap_or_default();
        Code { usage: output.usage(), ..Code::new(arch, &output.ptx) }
    });
    Ok(codes)
}
