//! Puts bounds checks into the kernels that the `checked` option covers.
//!
//! The compiler has stopped at PTX, and the interface comes from that unchecked PTX as it does for
//! any call. Each image is then made anew from the output of the pass: its PTX, and the machine code
//! that is assembled from it. An image that fails either step is never kept.

use std::collections::{BTreeMap, HashMap};

use cuda_check::__private::{self as pass, Parameter, Refusal, Variable};
use cuda_ptx::__private::demangle;

use super::images::skipped;
use super::registers;
use crate::compiler::{Goal, Job, Output};
use crate::diagnose::{self, Diagnosis};
use crate::diagnostic::{Diagnostic, Setting};
use crate::module::{CheckSummary, Checks, Handle, Image, Interface, Kernel, Param, Type};
use crate::parallel::in_parallel;
use crate::reflect::{self, DebugInfo, ReflectedImage};
use crate::request::Checked;
use crate::source::Unit;

/// Marks the kernels that `checked` covers, and refuses those whose declarations rule checks out.
pub(super) fn select(
    unit: &Unit,
    checked: &Checked,
    interface: &mut Interface,
) -> Result<(), Vec<Diagnostic>> {
    interface.mark_checked(checked);
    // Two names from `instantiate` or `generic` may stand for one kernel, which has the hidden parameter or not.
    let unchecked: HashMap<&str, &Kernel> =
        interface.kernels.iter().filter(|it| !it.is_checked).map(|it| (&*it.symbol, it)).collect();
    let mistake = |(index, path): (usize, &String)| {
        let place = Setting::Checked(index).into();
        let mut kernels = match interface.find_kernels(path) {
            Ok(indices) => indices.into_iter().map(|index| &interface.kernels[index]),
            Err(error) => return Some(Diagnostic { place, ..error }),
        };
        let (own, twin) =
            kernels.find_map(|it| Some((it.label(), *unchecked.get(&*it.symbol)?)))?;
        let (other, twin) = (twin.label(), twin.item.path());
        let message = format!("`{own}` and `{other}` are one kernel, and only `{path}` is checked");
        Some(Diagnostic::new(place, message).help(format!("list `{twin}` too")))
    };
    let mut errors: Vec<_> = checked.paths.iter().enumerate().filter_map(mistake).collect();
    errors.extend(diagnose::address_routes(unit, interface));
    errors.extend(diagnose::mixed_handles(unit, interface));
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

/// What one architecture's PTX became.
pub(crate) enum Outcome {
    /// The tables and the machine code. The output has the checked PTX.
    Assembled(pass::Checked, Output),
    Refused(Vec<Refusal>),
    /// ptxas rejected the checked PTX.
    Rejected(Output),
}

/// Runs the pass on `ptx`, which `job` has compiled, and assembles the result.
pub(crate) fn check_and_assemble(
    job: Job<'_>,
    interface: &Interface,
    ptx: &str,
) -> Result<Outcome, Diagnostic> {
    let checked = match pass::check(ptx, &request(interface)) {
        Ok(checked) => checked,
        Err(refusals) => return Ok(Outcome::Refused(refusals)),
    };
    let output = registers::assemble(job, interface, ptx, &checked)?;
    Ok(if output.success { Outcome::Assembled(checked, output) } else { Outcome::Rejected(output) })
}

fn parameter(param: &Param) -> Parameter {
    match param.ty {
        Type::Pointer { is_const: true, .. } => Parameter::Input,
        Type::Pointer { .. } if param.written => Parameter::Output,
        Type::Pointer { .. } => Parameter::InputOrOutput,
        Type::Handle(Handle::Texture) => Parameter::Image(pass::Handle::Texture),
        Type::Handle(Handle::Surface) => Parameter::Image(pass::Handle::Surface),
        _ => Parameter::Value,
    }
}

fn request(interface: &Interface) -> pass::Request<'_> {
    let element_size = |param: &Param| match &param.ty {
        Type::Pointer { to, .. } => interface.size_of(to),
        _ => 1,
    };
    let checked = interface.kernels.iter().filter(|it| it.is_checked);
    let by_symbol: BTreeMap<&str, &Kernel> = checked.map(|it| (&*it.symbol, it)).collect();
    let kernel = |(symbol, kernel): (_, &Kernel)| pass::Kernel {
        symbol,
        params: kernel.params.iter().map(parameter).collect(),
        element_sizes: kernel.params.iter().map(element_size).collect(),
    };
    let globals = |is_const| interface.globals.iter().filter(move |it| it.is_const == is_const);
    pass::Request {
        kernels: by_symbol.into_iter().map(kernel).collect(),
        read_only: globals(true).map(|it| &*it.symbol).collect(),
        writable: globals(false).map(|it| &*it.symbol).collect(),
    }
}

/// The checked form of each of the `unchecked` images, which have PTX and no machine code.
/// `reflected` has one entry for each.
pub(super) fn images(
    job: Job<'_>,
    interface: &Interface,
    unchecked: &[Image],
    reflected: &[ReflectedImage<'_>],
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Image>, Diagnosis> {
    reflected.iter().try_for_each(|image| require_same_parameters(interface, image))?;
    // The pass needs lines in every profile, but machine code may have to be without them.
    let line_info = job.compiler.context.has_line_info();
    let outcomes = in_parallel(unchecked, job.compiler.context.jobs.count, |image| {
        check_and_assemble(Job { arch: image.arch, line_info, ..job }, interface, &image.ptx)
    });
    let (mut images, mut refused) = (Vec::new(), Vec::new());
    for ((image, reflected), outcome) in unchecked.iter().zip(reflected).zip(outcomes) {
        let (arch, is_named) = (image.arch, reflected.is_named);
        let job = Job { arch, ..job };
        let errors = match outcome? {
            Outcome::Assembled(checked, output) => {
                if is_named {
                    warnings.extend(diagnose::warnings(job, &output));
                }
                let checks = Some(tables(checked, Some(reflected.debug_info)));
                let ptx = if is_named { output.ptx } else { String::new() };
                images.push(Image { arch, prints: image.prints, checks, cubin: output.cubin, ptx });
                continue;
            }
            Outcome::Refused(refusals) if is_named => {
                require_valid(job)?;
                refused.extend(refusals);
                continue;
            }
            Outcome::Refused(refusals) => diagnose::refusals(job.unit, interface, &refusals),
            Outcome::Rejected(output) => {
                diagnose::in_checked_code(job.unit, interface, arch, &output)
            }
        };
        if is_named {
            require_valid(job)?;
            return Err(errors.into());
        }
        warnings
            .push(skipped(arch, errors.first().map_or("it cannot be checked", |it| &it.message)));
    }
    if refused.is_empty() {
        Ok(images)
    } else {
        Err(diagnose::refusals(job.unit, interface, &refused).into())
    }
}

/// Reflection compares kernels by their paths. But the pass and a launch go by the symbol, which an
/// `extern "C"` kernel keeps where `__CUDA_ARCH__` gives it another namespace or an overload.
fn require_same_parameters(
    interface: &Interface,
    image: &ReflectedImage<'_>,
) -> Result<(), Diagnostic> {
    let entries: HashMap<&str, _> =
        image.outline.kernels.iter().map(|it| (&*it.name, it)).collect();
    let checked = || interface.kernels.iter().filter(|it| it.is_checked);
    let first: HashMap<&str, &Kernel> = checked().rev().map(|it| (&*it.symbol, it)).collect();
    let differs = |kernel: &&Kernel| {
        let (own, twin) = (&kernel.params, &first[&*kernel.symbol].params);
        let sizes = own.iter().map(|it| interface.size_of(&it.ty));
        let entry = entries.get(&*kernel.symbol);
        own.iter().map(parameter).ne(twin.iter().map(parameter))
            || entry.is_some_and(|entry| sizes.ne(entry.params.iter().map(|it| it.size)))
    };
    let found = checked().find(differs);
    found.map_or(Ok(()), |kernel| Err(reflect::differs("signature", &kernel.item, image.arch)))
}

/// Compiles to machine code without checks. A mistake that this shows is the cause of whatever went
/// wrong with them, and gets the errors that it would get in any call.
fn require_valid(job: Job<'_>) -> Result<(), Diagnosis> {
    let job = Job { goal: Goal::MachineCode, ..job };
    let output = job.run()?;
    if output.success { Ok(()) } else { Err(diagnose::errors(job, output, None)) }
}

/// The tables of the pass in the model's terms. Without `debug_info`, variables count in bytes.
pub(crate) fn tables(checked: pass::Checked, debug_info: Option<&DebugInfo>) -> Checks {
    let phrase = |words: &str| (words.to_owned(), 0);
    let variable = |variable: &Variable| match variable {
        Variable::Unnamed(words) => phrase(words),
        Variable::Named(symbol) => {
            let name = demangle::variable_name(symbol);
            match debug_info.and_then(|it| it.element_size(symbol)) {
                Some(size) => (name, size),
                None if name.starts_with("$str") || name.starts_with("__unnamed_") => {
                    phrase("a string literal")
                }
                None => phrase(&format!("the variable `{name}`")),
            }
        }
    };
    let summary = |summary| {
        let pass::Summary { symbol, accesses, checks, checks_in_loops, lines_in_loops } = summary;
        (symbol, CheckSummary { accesses, checks, checks_in_loops, lines_in_loops })
    };
    Checks {
        sites: checked.sites,
        lines: checked.lines.into_iter().map(|line| (line.file, line.number)).collect(),
        variables: checked.variables.iter().map(variable).collect(),
        summaries: checked.summaries.into_iter().map(summary).collect(),
    }
}
