//! Runs all the compiles of one source side by side, and puts their results together as a module.
//!
//! A *named* architecture is one that the call's `arch` option lists, or the default. It must
//! compile, and its image has PTX as well as machine code. An *added* one comes from a trailing
//! `..`. It gets machine code only, and is left out with a warning if it does not compile.
//!
//! With any checked kernel, the compiles stop at PTX, and `checked.rs` makes the images from that.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Compiled, Plan, checked, hidden_kernels};
use crate::arch::Arch;
use crate::compiler::program::Repairs;
use crate::compiler::{Compiler, Goal, Job, Output};
use crate::context::Mode;
use crate::diagnose::{self, Diagnosis};
use crate::diagnostic::{Diagnostic, Place, deduplicate};
use crate::module::{Image, Module};
use crate::parallel::in_parallel;
use crate::reflect::{self, DebugInfo, ReflectedImage};
use crate::request::Demands;

/// Why an attempt gave no module.
pub(super) enum Failure {
    /// The compiler has found errors on this architecture.
    Rejected(Arch, Output),
    /// The compiler has crashed or has seen no kernel, and another may do better.
    Fruitless(Vec<Diagnostic>),
    /// Any compiler would lead to this.
    Final(Diagnosis),
}

impl<T: Into<Diagnosis>> From<T> for Failure {
    fn from(diagnosis: T) -> Failure {
        Failure::Final(diagnosis.into())
    }
}

/// What to compile for one architecture.
#[derive(Clone, Copy)]
enum Task {
    /// The code that the program embeds.
    Image,
    /// PTX with line information, for the simulator in a build whose machine code must have none.
    PtxWithLines,
    /// The kernels and types, from debug information.
    Reflect,
    /// The same, and what failed checks say about variables.
    ReflectForChecks,
}

/// The results of the tasks, by architecture.
#[derive(Default)]
struct Results {
    outputs: BTreeMap<Arch, Output>,
    lines: BTreeMap<Arch, String>,
    debug_infos: BTreeMap<Arch, DebugInfo>,
}

fn run(job: Job<'_>, tasks: &[(Task, Arch)]) -> Result<Results, Diagnostic> {
    let (first, is_rejected) = (job.arch, AtomicBool::new(false));
    let each = |&(task, arch): &(Task, Arch)| {
        let (job, mut results) = (Job { arch, ..job }, Results::default());
        match task {
            Task::Image => {
                let output = job.run()?;
                is_rejected.fetch_or(arch == first && !output.success, Ordering::Relaxed);
                results.outputs.insert(arch, output);
            }
            Task::PtxWithLines => {
                let output = Job { goal: Goal::Ptx, line_info: true, ..job }.run()?;
                results.lines.extend(output.success.then_some((arch, output.ptx)));
            }
            Task::Reflect => results.debug_infos.extend(reflect::read(job)?.map(|it| (arch, it))),
            Task::ReflectForChecks => {
                results.debug_infos.extend(reflect::read_with_statics(job)?.map(|it| (arch, it)))
            }
        }
        Ok(results)
    };
    // After a compiler has crashed, run out of time or rejected the first image, no other is started.
    let failure = OnceLock::<Diagnostic>::new();
    let each = |task: &(Task, Arch)| match failure.get() {
        Some(error) => Err(error.clone()),
        None if is_rejected.load(Ordering::Relaxed) => Ok(Results::default()),
        None => each(task).map_err(|error| failure.get_or_init(|| error).clone()),
    };
    let mut all = Results::default();
    for results in in_parallel(tasks, job.compiler.context.jobs.count, each) {
        let Results { outputs, lines, debug_infos } = results?;
        all.outputs.extend(outputs);
        all.lines.extend(lines);
        all.debug_infos.extend(debug_infos);
    }
    Ok(all)
}

/// The compile that gives the image of `arch`, or for `checked` its PTX.
pub(super) fn job<'a>(
    plan: Plan<'a>,
    compiler: &'a Compiler<'a>,
    demands: &'a Demands,
    arch: Arch,
) -> Job<'a> {
    static NO_REPAIRS: Repairs = Repairs { edits: Vec::new(), prelude: String::new() };
    let goal = match (plan.context.mode, plan.request.has_checks()) {
        (Mode::InterfaceOnly, _) => Goal::DebugInfo,
        (_, true) => Goal::Ptx,
        (_, false) => Goal::MachineCode,
    };
    Job {
        compiler,
        unit: plan.unit,
        flags: plan.flags,
        demands,
        arch,
        first_arch: plan.first_arch(compiler),
        goal,
        line_info: plan.context.has_line_info() || goal == Goal::Ptx,
        repairs: &NO_REPAIRS,
        probes: "",
        diagnosing: false,
    }
}

pub(super) fn compile(
    plan: Plan<'_>,
    compiler: &Compiler<'_>,
    demands: &Demands,
) -> Result<Compiled, Failure> {
    let named = &plan.named_archs(compiler)?[..];
    let Plan { unit, flags, request, .. } = plan;
    let profile = plan.context.profile;
    let interface_only = plan.context.mode == Mode::InterfaceOnly;
    let is_checked = request.has_checks() && !interface_only;
    let wanted = plan.newer.after(named, &compiler.archs).into_iter();
    let (added, unknown): (Vec<Arch>, Vec<Arch>) = wanted.partition(|&arch| compiler.knows(arch));
    let reason = format!("{} does not know it", compiler.id());
    let mut warnings: Vec<Diagnostic> =
        unknown.iter().map(|&arch| skipped(arch, &reason)).collect();
    let all = [named, &added].concat();
    // Unless the source tests the architecture, its kernels and types are the same on all of them.
    let varies = unit.mentions("__CUDA_ARCH")
        || flags.directives.iter().any(|(it, _)| it.contains("__CUDA_ARCH"));
    let mut thresholds = Vec::new();
    if varies && request.archs.is_empty() && !interface_only {
        thresholds = hidden_kernels::thresholds(unit, named[0], &compiler.archs);
    }

    let mut tasks: Vec<(Task, Arch)> = named.iter().map(|&it| (Task::Image, it)).collect();
    let reflect = if is_checked { Task::ReflectForChecks } else { Task::Reflect };
    tasks.extend(all.iter().take(if varies { all.len() } else { 1 }).map(|&it| (reflect, it)));
    tasks.extend(added.iter().map(|&it| (Task::Image, it)));
    tasks.extend(
        named
            .iter()
            .filter(|_| profile.simulator && !plan.context.has_line_info() && !is_checked)
            .map(|&it| (Task::PtxWithLines, it)),
    );
    tasks.extend(thresholds.iter().filter(|it| !all.contains(it)).map(|&it| (Task::Reflect, it)));
    let job = job(plan, compiler, demands, named[0]);
    let Results { mut outputs, mut lines, debug_infos } = run(job, &tasks).map_err(|error| {
        if compiler.has_crashed(&error) { Failure::Fruitless(vec![error]) } else { error.into() }
    })?;

    let (mut images, mut reflected_images, mut host_headers) =
        (Vec::new(), Vec::new(), BTreeSet::new());
    for arch in all {
        let (job, is_named) = (Job { arch, ..job }, named.contains(&arch));
        let mut output = outputs.remove(&arch).unwrap_or_default();
        let outline = cuda_ptx::__private::outline(&output.ptx);
        if is_checked && output.success && outline.is_err() {
            // ptxas has not seen this PTX yet, and knows best what is wrong with an `asm`.
            output = Job { goal: Goal::MachineCode, ..job }.run()?;
        }
        let debug_info =
            debug_infos.get(if varies { &arch } else { &named[0] }).filter(|_| output.success);
        let Some(debug_info) = debug_info else {
            // In rare cases only the compile with debug information fails. Repeat it to get its
            // log.
            let output =
                if output.success { Job { goal: Goal::DebugInfo, ..job }.run()? } else { output };
            let errors = output.errors();
            if is_named || diagnose::header_to_supply(unit, &errors).is_some() {
                return Err(Failure::Rejected(arch, output));
            }
            warnings
                .push(skipped(arch, errors.first().map_or("it does not compile", |it| &it.text)));
            continue;
        };
        let uncallable = diagnose::uncallable(job, &debug_info.uncallable);
        if !uncallable.is_empty() {
            return Err(uncallable.into());
        }
        let outline = outline.map_err(|error| {
            Diagnostic::new(
                Place::Call,
                format!("the PTX of {} cannot be read: {error}", compiler.id()),
            )
        })?;
        let mut ptx = String::new();
        if is_named {
            let impossible = diagnose::impossible_bounds(unit, &outline);
            if !impossible.is_empty() {
                return Err(impossible.into());
            }
            warnings.extend(diagnose::warnings(job, &output));
        }
        if is_named || is_checked {
            ptx = lines.remove(&arch).unwrap_or(output.ptx);
            cuda_ptx::__private::record_long(&mut ptx);
        }
        images.push(Image { arch, prints: outline.prints, checks: None, cubin: output.cubin, ptx });
        reflected_images.push(ReflectedImage { arch, is_named, debug_info, outline });
        host_headers.extend(output.host_headers);
    }

    let mut left_out = hidden_kernels::warnings(named[0], &thresholds, &debug_infos);
    // `#ifdef __NVCC__` or the like may hide every kernel from NVRTC.
    let is_empty = reflected_images.iter().all(|it| it.outline.kernels.is_empty());
    let may_hide = is_empty && unit.mentions("endif");
    let mut interface = reflect::bind(unit, request, demands, &reflected_images, &mut left_out)
        .map_err(if may_hide { Failure::Fruitless } else { Failure::from })?;
    if is_checked {
        checked::select(unit, &request.checked, &mut interface)?;
        images = checked::images(job, &interface, &images, &reflected_images, &mut warnings)?;
    }
    warnings.append(&mut left_out);
    deduplicate(&mut warnings);
    Ok((Module { compiler: compiler.id(), images, interface, warnings }, host_headers))
}

/// The warning for an added architecture that gets no image.
pub(super) fn skipped(arch: Arch, reason: &str) -> Diagnostic {
    Diagnostic::new(Place::Call, format!("there is no machine code for {arch}: {reason}"))
        .note("such a GPU compiles the PTX when the program first launches a kernel")
}
