//! Runs the compiles that make the [`DebugInfo`] of one architecture.
//!
//! DWARF shows a struct that is only used through pointers as incomplete, with no members. So the
//! source is compiled again with code that needs the size of each such struct, until no new one
//! appears. A last compile runs the probes.

use std::collections::HashMap;
use std::fmt::Write;

use cuda_ptx::__private::demangle;
use gimli::constants as dw;

use super::debug_info::{DebugInfo, INSTANCE_PREFIX};
use super::declaration::place_of;
use super::dwarf::{Dwarf, Id};
use super::probe::{self, Probes};
use super::{aliases, nesting, statics};
use crate::compiler::{Goal, Job};
use crate::diagnostic::{Diagnostic, Place};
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
    let Some(mut debug_info) = compile(job, &incomplete)? else { return Ok(None) };
    let mut rounds = 0;
    loop {
        rounds += 1;
        let mut probes = collect_probes(&debug_info, job.unit, job.instances);
        if let Some(id) = probes.too_deep {
            return Err(too_deep(job.unit, &debug_info.dwarf, id));
        }
        // A struct that was just completed may point to another incomplete one.
        let known = incomplete.len();
        probes.incomplete.retain(|it| !incomplete.contains(it));
        incomplete.append(&mut probes.incomplete);
        let found_more = incomplete.len() > known && rounds < MAX_ROUNDS;
        match if found_more { compile(job, &incomplete)? } else { None } {
            Some(completed) => debug_info = completed,
            None => {
                debug_info.type_infos = probes.run(job)?;
                return Ok(Some(debug_info));
            }
        }
    }
}

/// Compiles once, with added code that completes the `incomplete` structs and instantiates the
/// templates.
fn compile(job: Job<'_>, incomplete: &[String]) -> Result<Option<DebugInfo>, Diagnostic> {
    let mut probes =
        if incomplete.is_empty() { String::new() } else { probe::completion_code(incomplete) };
    // The initial value of each of these variables is the mangled name of an instance.
    for (index, (_, instance)) in job.instances.iter().enumerate() {
        let _ = writeln!(probes, "__device__ auto {INSTANCE_PREFIX}{index} = {instance};");
    }
    let output = Job { goal: Goal::DebugInfo, probes: &probes, ..job }.run()?;
    if !output.success {
        return Ok(None);
    }
    let dwarf = Dwarf::read(&output.ptx).map_err(|error| {
        let message =
            format!("the debug information of {} cannot be read: {error}", job.compiler.id());
        Diagnostic::new(Place::Call, message).help("use a toolkit of version 12 or 13")
    })?;
    Ok(Some(DebugInfo::new(job, dwarf, &output.ptx)))
}

/// The probes for every type that a kernel's parameter or a variable uses.
fn collect_probes<'a>(
    debug_info: &'a DebugInfo,
    unit: &Unit,
    instances: &[(String, String)],
) -> Probes<'a> {
    let mut probes = Probes::new(&debug_info.dwarf, aliases::has_empty_enum(unit));
    let instances: HashMap<&str, &str> =
        instances.iter().map(|(name, it)| (&**name, &**it)).collect();
    for (id, item) in debug_info
        .kernels
        .iter()
        .filter(|(_, item)| !debug_info.overloaded_paths.contains(&item.path()))
    {
        let path = item.path();
        let kernel = instances.get(&*path).map_or_else(|| format!("::{path}"), |&it| it.to_owned());
        for (index, parameter) in
            debug_info.dwarf.children(*id, dw::DW_TAG_formal_parameter).enumerate()
        {
            probes.parameter(parameter.ty, &kernel, index);
        }
    }
    for (id, item) in &debug_info.variables {
        probes.variable(debug_info.dwarf[*id].ty, &format!("::{}", item.path()));
    }
    probes
}

fn too_deep(unit: &Unit, dwarf: &Dwarf, id: Id) -> Diagnostic {
    let name = demangle::name(dwarf[id].name.split('<').next().unwrap_or_default());
    let message =
        format!("`{name}` nests structs and arrays more than {} deep", nesting::MAX_LEVELS);
    Diagnostic::new(place_of(unit, dwarf, &dwarf[id], &name).unwrap_or(Place::Call), message)
        .help("flatten it, or pass it as a `void *`")
}
