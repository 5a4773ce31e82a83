//! Runs the compiles that make the [`DebugInfo`] of one architecture.
//!
//! DWARF shows a struct that is only used through pointers as incomplete, with no members. So the
//! source is compiled again with code that needs the size of each such struct, until no new one
//! appears. The same compiles ask the questions of `questions.rs`. A last compile runs the probes.

use std::fmt::Write;

use cuda_ptx::__private::demangle;
use gimli::constants as dw;

use super::debug_info::{DebugInfo, INSTANCE_PREFIX};
use super::declaration::place_of;
use super::dwarf::{Dwarf, Id};
use super::found::FoundKernel;
use super::probe::{self, Probes};
use super::questions::{Answers, Questions};
use super::{aliases, callees, nesting, statics};
use crate::compiler::{Goal, Job};
use crate::diagnostic::{Diagnostic, Place, Setting};
use crate::request::Instance;
use crate::source::Unit;

/// The limit on compiles that complete structs, since a template can make an endless chain of
/// pointers to new ones. A pointer to a struct that is still incomplete is bound as `void *`.
const MAX_ROUNDS: usize = 16;

/// Like [`read`], and also finds the element sizes of the variables inside functions where it can.
pub(crate) fn read_with_statics(job: Job<'_>) -> Result<Option<DebugInfo>, Diagnostic> {
    if let Some(repairs) = &statics::companions(job.unit)
        && let Some(debug_info) = read(Job { repairs, ..job })?
    {
        return Ok(Some(debug_info));
    }
    read(job)
}

/// Compiles with debug information, and reads the result. `None` if the source has errors.
pub(crate) fn read(job: Job<'_>) -> Result<Option<DebugInfo>, Diagnostic> {
    let mut incomplete = Vec::new();
    let mut questions = Questions::new(job.demands, &Answers::default(), &[]);
    let Some(mut debug_info) = compile(job, &questions, &incomplete)? else { return Ok(None) };
    let mut rounds = 0;
    loop {
        rounds += 1;
        let mut probes = collect_probes(&debug_info, job.unit)?;
        // A struct that was just completed may point to another incomplete one.
        let known = incomplete.len();
        probes.incomplete.retain(|it| !incomplete.contains(it));
        incomplete.append(&mut probes.incomplete);
        let next = Questions::new(job.demands, &debug_info.answers, &debug_info.instance_arguments);
        let found_more = (incomplete.len() > known || next != questions) && rounds < MAX_ROUNDS;
        let completed = if found_more { compile(job, &next, &incomplete)? } else { None };
        // A struct that cannot be completed must not cost the answers.
        let completed = match completed {
            None if found_more && next != questions => compile(job, &next, &[])?,
            completed => completed,
        };
        match completed {
            Some(completed) => (debug_info, questions) = (completed, next),
            None => {
                debug_info.type_infos = probes.run(job)?;
                return Ok(Some(debug_info));
            }
        }
    }
}

/// Compiles once, with added code that completes the `incomplete` structs, instantiates the
/// templates, and asks the `questions`.
fn compile(
    job: Job<'_>,
    questions: &Questions,
    incomplete: &[String],
) -> Result<Option<DebugInfo>, Diagnostic> {
    let mut probes =
        if incomplete.is_empty() { String::new() } else { probe::completion_code(incomplete) };
    // The initial value of each of these variables is the mangled name of an instance.
    for (index, instance @ Instance { expression, .. }) in job.demands.instances.iter().enumerate()
    {
        let _ = writeln!(probes, "__device__ auto {INSTANCE_PREFIX}{index} = {expression};");
        callees::add_variables(&mut probes, index, instance);
    }
    probes.push_str(&questions.code(job.demands));
    let output = Job { goal: Goal::DebugInfo, probes: &probes, ..job }.run()?;
    if !output.success {
        let Some(index) = questions.failed_export(&output) else { return Ok(None) };
        let message = format!(
            "`{}` is neither a constant nor a type that Rust can have",
            job.demands.exports[index]
        );
        return Err(Diagnostic::new(Setting::Export(index), message)
            .note("`export` takes a `constexpr`, a `#define` of a constant, an enumerator or a type")
            .help("make it `constexpr`, or remove it here: kernels and `__device__` variables need no `export`"));
    }
    let dwarf = Dwarf::read(&output.ptx).map_err(|error| {
        let message =
            format!("the debug information of {} cannot be read: {error}", job.compiler.id());
        Diagnostic::new(Place::Call, message).help("use a toolkit of version 12 or 13")
    })?;
    let answers = questions.answers(job.demands, &dwarf, &output.ptx);
    Ok(Some(DebugInfo::new(job, dwarf, answers, &output.ptx)))
}

/// The probes for every type that a kernel's parameter, a variable or an option uses.
fn collect_probes<'a>(debug_info: &'a DebugInfo, unit: &Unit) -> Result<Probes<'a>, Diagnostic> {
    let dwarf = &debug_info.dwarf;
    let mut probes = Probes::new(dwarf, aliases::has_empty_enum(unit));
    let add = |probes: &mut Probes<'_>, kernel: &FoundKernel| match &kernel.operation {
        None => {
            for (index, it) in dwarf.children(kernel.id, dw::DW_TAG_formal_parameter).enumerate() {
                probes.parameter(it.ty, &kernel.expression, index);
            }
        }
        Some(operation) => {
            for function in &operation.functions {
                for (index, (_, ty)) in function.parameters.iter().enumerate() {
                    probes.parameter(*ty, &function.expression, index);
                }
                probes.result(function.result(dwarf), &function.expression);
            }
        }
    };
    for kernel in &debug_info.kernels {
        if !debug_info.overloaded_labels.contains(&kernel.label()) {
            add(&mut probes, kernel);
        }
    }
    for (id, item) in &debug_info.variables {
        probes.add(dwarf[*id].ty, format!("decltype(::{})", item.path()));
    }
    for (spelling, id) in &debug_info.answers.types {
        probes.add(*id, spelling.clone());
    }
    if let Some(id) = probes.too_deep {
        return Err(too_deep(unit, dwarf, id));
    }
    // No option asks for these, so a type that nests too deeply only costs its kernel the launcher.
    debug_info.source_instances.iter().for_each(|kernel| add(&mut probes, kernel));
    Ok(probes)
}

fn too_deep(unit: &Unit, dwarf: &Dwarf, id: Id) -> Diagnostic {
    let name = demangle::name(dwarf[id].name.split('<').next().unwrap_or_default());
    let message =
        format!("`{name}` nests structs and arrays more than {} deep", nesting::MAX_LEVELS);
    Diagnostic::new(place_of(unit, dwarf, &dwarf[id], &name).unwrap_or(Place::Call), message)
        .help("flatten it, or pass it as a `void *`")
}
