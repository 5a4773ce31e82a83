//! Runs all the compiles of one source side by side, and puts their results together.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use super::{Compiled, Plan, hidden};
use crate::arch::Arch;
use crate::compiler::program::Repairs;
use crate::compiler::{Compiler, Goal, Job, Output};
use crate::context::{Mode, in_parallel};
use crate::diagnose::{self, Diagnosis};
use crate::diagnostic::{Diagnostic, Place, deduplicate};
use crate::module::{Image, Module};
use crate::reflect::{self, Reading, Sighting};

#[derive(Clone, Copy)]
enum Task {
    Image,
    /// PTX with line information, for the simulator in a build whose machine code must have none.
    Lines,
    Read,
}

/// What the tasks came to, by architecture.
#[derive(Default)]
struct Results {
    outputs: BTreeMap<Arch, Output>,
    lines: BTreeMap<Arch, String>,
    readings: BTreeMap<Arch, Reading>,
}

fn run(job: Job<'_>, tasks: &[(Task, Arch)]) -> Result<Results, Diagnostic> {
    let each = |&(task, arch): &(Task, Arch)| {
        let (job, mut results) = (Job { arch, ..job }, Results::default());
        match task {
            Task::Image => results.outputs.extend([(arch, job.run()?)]),
            Task::Lines => {
                let output = Job { goal: Goal::Ptx, line_info: true, ..job }.run()?;
                results.lines.extend(output.success.then_some((arch, output.ptx)));
            }
            Task::Read => results.readings.extend(reflect::read(job)?.map(|it| (arch, it))),
        }
        Ok(results)
    };
    // After a compiler has crashed or run out of time, no other is started.
    let failure = OnceLock::<Diagnostic>::new();
    let each = |task: &(Task, Arch)| match failure.get() {
        Some(error) => Err(error.clone()),
        None => each(task).map_err(|error| failure.get_or_init(|| error).clone()),
    };
    let mut all = Results::default();
    for results in in_parallel(tasks, job.compiler.context.slots.count, each) {
        let Results { outputs, lines, readings } = results?;
        all.outputs.extend(outputs);
        all.lines.extend(lines);
        all.readings.extend(readings);
    }
    Ok(all)
}

pub(super) fn compile(
    plan: Plan<'_>,
    compiler: &Compiler<'_>,
    named: &[Arch],
) -> Result<Compiled, Diagnosis> {
    let Plan { unit, flags, request, .. } = plan;
    let profile = plan.context.profile;
    let sketch = plan.context.mode == Mode::Sketch;
    let wanted = plan.newer.after(named, &compiler.facts.archs).into_iter();
    let (added, unknown): (Vec<Arch>, Vec<Arch>) = wanted.partition(|&arch| compiler.knows(arch));
    let reason = format!("{} does not know it", compiler.name());
    let mut warnings: Vec<Diagnostic> =
        unknown.iter().map(|&arch| skipped(arch, &reason)).collect();
    let all = [named, &added].concat();
    // Unless the source looks at the architecture, one reading holds for all.
    let varies = unit.mentions("__CUDA_ARCH")
        || flags.directives.iter().any(|(it, _)| it.contains("__CUDA_ARCH"));
    let mut peeks = Vec::new();
    if varies && request.archs.is_empty() && !sketch {
        peeks = hidden::thresholds(unit, named[0], &compiler.facts.archs);
    }

    let mut tasks: Vec<(Task, Arch)> = named.iter().map(|&it| (Task::Image, it)).collect();
    tasks.extend(all.iter().take(if varies { all.len() } else { 1 }).map(|&it| (Task::Read, it)));
    tasks.extend(added.iter().map(|&it| (Task::Image, it)));
    tasks.extend(
        named.iter().filter(|_| profile.simulator && !profile.debug).map(|&it| (Task::Lines, it)),
    );
    tasks.extend(peeks.iter().filter(|it| !all.contains(it)).map(|&it| (Task::Read, it)));
    let job = Job {
        compiler,
        unit,
        flags,
        instances: &request.instances,
        arch: named[0],
        goal: if sketch { Goal::DebugInfo } else { Goal::MachineCode },
        line_info: profile.debug,
        repairs: &Repairs::default(),
        probes: "",
        diagnosing: false,
    };
    let Results { mut outputs, mut lines, readings } = run(job, &tasks)?;

    let (mut images, mut sightings, mut host_headers) = (Vec::new(), Vec::new(), BTreeSet::new());
    for arch in all {
        let (job, is_named) = (Job { arch, ..job }, named.contains(&arch));
        let output = outputs.remove(&arch).unwrap_or_default();
        let reading =
            readings.get(if varies { &arch } else { &named[0] }).filter(|_| output.success);
        let Some(reading) = reading else {
            // Rarely, only the compile for debugging fails.
            let output =
                if output.success { Job { goal: Goal::DebugInfo, ..job }.run()? } else { output };
            let errors = diagnose::log::errors(&output.log);
            if is_named || diagnose::suppliable(unit, &errors).is_some() {
                return Err(diagnose::errors(job, output));
            }
            warnings
                .push(skipped(arch, errors.first().map_or("it does not compile", |it| &it.text)));
            continue;
        };
        let outline = cuda_ptx::__private::outline(&output.ptx).map_err(|error| {
            Diagnostic::new(
                Place::Call,
                format!("the PTX of {} cannot be read: {error}", compiler.name()),
            )
        })?;
        sightings.push(Sighting { arch, named: is_named, reading, outline });
        let mut ptx = String::new();
        if is_named {
            let impossible = diagnose::impossible_bounds(unit, &output.ptx);
            if !impossible.is_empty() {
                return Err(impossible.into());
            }
            warnings.extend(diagnose::warnings(job, &output));
            ptx = lines.remove(&arch).unwrap_or(output.ptx);
            cuda_ptx::__private::record_long(&mut ptx);
        }
        host_headers.extend(output.host_headers);
        images.push(Image { arch, cubin: output.cubin, ptx });
    }

    let mut left_out = hidden::kernels(named[0], &peeks, &readings);
    let interface = reflect::bind(unit, &sightings, &mut left_out)?;
    warnings.append(&mut left_out);
    deduplicate(&mut warnings);
    Ok((Module { compiler: compiler.name(), images, interface, warnings }, host_headers))
}

fn skipped(arch: Arch, reason: &str) -> Diagnostic {
    Diagnostic::new(Place::Call, format!("there is no machine code for {arch}: {reason}"))
        .note("such a GPU compiles the PTX when the program first launches a kernel")
}
