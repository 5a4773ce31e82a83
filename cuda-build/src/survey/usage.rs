//! What each kernel takes of a GPU, as ptxas reports it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::arch::{Arch, Newer};
use crate::compiler::flags::Flags;
use crate::compiler::program::Repairs;
use crate::compiler::{Compiler, Goal, Job};
use crate::context::{Context, in_parallel};
use crate::module::Module;
use crate::request::{CompilerKind, Request};
use crate::source::Unit;
use crate::toolkit::native;

/// A call's code for one architecture.
#[derive(Debug, Serialize, Deserialize)]
pub struct Code {
    /// For example `sm_90`.
    pub arch: String,
    /// Its PTX.
    pub ptx: String,
    /// By the symbol of each kernel. Empty without a compiler.
    pub usage: BTreeMap<String, Usage>,
}

/// The resources of one kernel.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// For each thread.
    pub registers: u64,
    /// Static shared memory, for each block.
    pub shared_bytes: u64,
    /// The stack frame of each thread, spills included.
    pub stack_bytes: u64,
    /// What its instructions store for lack of registers.
    pub spill_store_bytes: u64,
    /// What they load back.
    pub spill_load_bytes: u64,
}

impl Code {
    pub(super) fn new(arch: Arch, ptx: &str) -> Code {
        Code { arch: arch.to_string(), ptx: ptx.to_owned(), usage: BTreeMap::new() }
    }
}

/// Compiles `module` again as a release build would, with ptxas told to speak.
pub(super) fn measure(
    context: &Context,
    request: &Request,
    unit: &Unit,
    module: &Module,
    newer: &str,
) -> Result<Vec<Code>, String> {
    let named = module.images.iter().filter(|image| !image.ptx.is_empty());
    let kind =
        if module.compiler.starts_with("nvcc") { CompilerKind::Nvcc } else { CompilerKind::Nvrtc };
    let toolkit = context.search.toolkit.as_ref();
    let Some(Ok(compiler)) = toolkit.and_then(|it| Compiler::find(context, it, kind)) else {
        return Ok(named.map(|image| Code::new(image.arch, &image.ptx)).collect());
    };
    let mut archs: Vec<Arch> = named.map(|image| image.arch).collect();
    let gpus = || native::archs(&context.environment, &context.cache);
    let newer =
        Newer::parse(if request.closed { "" } else { newer }, context.profile.aarch64, gpus)
            .map_err(|name| {
                format!("`{name}` is not an architecture\nhelp: write it like `sm_86`")
            })?;
    archs.extend(newer.after(&archs, &compiler.facts.archs));

    let mut flags = Flags::sort(request).unwrap_or_default();
    flags.passed.retain(|(word, _)| word != "-Xptxas=-v");
    flags.passed.push(("-Xptxas=-v".to_owned(), crate::diagnostic::Setting::Compiler));
    let mut lenient = compiler.clone();
    lenient.unmarked_is_device = true;
    let (flags, repairs, instances) = (&flags, &Repairs::default(), &request.instances[..]);
    let codes = in_parallel(&archs, context.slots.count, |&arch| {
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
        Code { usage: parse(&output.log), ..Code::new(arch, &output.ptx) }
    });
    Ok(codes)
}

fn parse(log: &str) -> BTreeMap<String, Usage> {
    let mut all: BTreeMap<String, Usage> = BTreeMap::new();
    // The frame that a line describes may be that of a function which the kernel calls.
    let (mut kernel, mut function) = ("", "");
    for line in log.lines() {
        if let Some((_, rest)) = line.split_once("Compiling entry function '") {
            kernel = rest.split('\'').next().unwrap_or(rest);
        } else if let Some((_, name)) = line.split_once("Function properties for ") {
            function = name.trim();
        }
        let read = |unit: &str| line.split_once(unit)?.0.split_whitespace().last()?.parse().ok();
        if let Some(registers) = read(" registers") {
            let usage = all.entry(kernel.to_owned()).or_default();
            (usage.registers, usage.shared_bytes) = (registers, read(" bytes smem").unwrap_or(0));
        } else if let Some(stack) = read(" bytes stack frame").filter(|_| function == kernel) {
            let usage = all.entry(kernel.to_owned()).or_default();
            usage.stack_bytes = stack;
            usage.spill_store_bytes = read(" bytes spill stores").unwrap_or(0);
            usage.spill_load_bytes = read(" bytes spill loads").unwrap_or(0);
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_callee_does_not_replace_its_kernel() {
        let log = "ptxas info    : Compiling entry function 'k' for 'sm_75'\n\
                   ptxas info    : Function properties for k\n\
                   ptxas         .     24 bytes stack frame, 8 bytes spill stores, 12 bytes spill loads\n\
                   ptxas info    : Used 32 registers, used 1 barriers, 1024 bytes smem, 360 bytes cmem[0]\n\
                   ptxas info    : Function properties for helper\n\
                       0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n";
        let usage = Usage {
            registers: 32,
            shared_bytes: 1024,
            stack_bytes: 24,
            spill_store_bytes: 8,
            spill_load_bytes: 12,
        };
        assert_eq!(parse(log), BTreeMap::from([("k".to_owned(), usage)]));
    }
}
