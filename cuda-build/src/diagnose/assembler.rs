//! Explains the messages of ptxas. They name lines of the PTX or mangled symbols, never the source,
//! so the place comes from the PTX's line information or from a search for the demangled name.

use cuda_ptx::__private::{KernelOutline, Outline, demangle, text};

use super::architecture::needs_arch;
use super::locate::restyle;
use super::options::note_symbol;
use super::refusals::{WRITE_A_KERNEL, has_only_operations};
use crate::arch::Arch;
use crate::compiler::log::{Kind, Message};
use crate::compiler::{Output, operations};
use crate::diagnostic::{Diagnostic, Place};
use crate::module::Interface;
use crate::source::Unit;

/// No GPU runs a larger block.
const MAX_THREADS: u64 = 1024;

/// The fix for a function or a variable that is declared and never defined.
pub(super) const ADD_THE_OTHER_FILE: &str = "if another file defines it, add that file to this call with \
    `#![file(...)]`; each `cuda_kernel!` is compiled on its own";

/// The name in the source of a function in CUDA's device runtime, such as `__cudaCDP2Malloc`.
fn runtime_function(symbol: &str) -> Option<String> {
    Some(format!("cuda{}", symbol.strip_prefix("__cudaCDP2")?))
}

/// A message of ptxas about `ptx`, as a diagnostic on the source.
pub(super) fn explain(unit: &Unit, arch: Arch, ptx: &str, message: &Message) -> Diagnostic {
    let text = message.text.as_str();
    let subject = message.subject().unwrap_or_default();
    if let Some((total, limit)) = message.excess_shared_memory()
        && let Some(found) = shared_memory(unit, ptx, subject, total, limit)
    {
        return note_symbol(found, subject);
    }
    if message.is(Kind::UnresolvedExtern) {
        let name = demangle::name(subject);
        if let Some(function) = runtime_function(&name) {
            let text = format!(
                "`{function}` in device code needs the runtime of dynamic parallelism, which is not supported"
            );
            return Diagnostic::new(word(unit, &function), text).help("do this from Rust");
        }
        return Diagnostic::new(
            word(unit, &name),
            format!("`{name}` is declared and never defined"),
        )
        .help(ADD_THE_OTHER_FILE);
    }
    if let Some(entry) = message.entry_out_of_range() {
        let name = demangle::name(entry);
        let message = format!(
            "the launch bounds of `{name}` ask for more threads or blocks than one multiprocessor of {arch} holds"
        );
        return note_symbol(Diagnostic::new(launch_bounds(unit, &name), message), entry)
            .help("lower them; as they are, the compiler ignores them");
    }
    let place =
        source_of(unit, ptx, message.line).unwrap_or_else(|| word(unit, &demangle::name(subject)));
    if message.is(Kind::UnknownInstruction) {
        return Diagnostic::new(place, format!("unknown PTX instruction `{subject}`"));
    }
    let required = message.required_arch();
    let specific = message.is(Kind::UnsupportedOnTarget);
    let guess = [("wgmma", "sm_90a"), ("setmaxnreg", "sm_90a"), ("tcgen05", "sm_100a")];
    let guess = guess
        .iter()
        .find(|(family, _)| specific && subject.contains(family))
        .and_then(|(_, it)| Arch::parse(it));
    // One instruction can break several rules, so it is named by its opcode.
    let (instruction, opcode) = text::instruction_on_line(ptx, message.line);
    match required.or(guess) {
        Some(required) => needs_arch(place, opcode.unwrap_or(subject), required, arch),
        None if instruction.is_empty() => Diagnostic::new(place, restyle(&text.replace('\'', "`"))),
        None => {
            Diagnostic::new(place, format!("invalid PTX: {}", restyle(&text.replace('\'', "`"))))
                .note(format!("the instruction is `{instruction}`"))
        }
    }
}

/// The errors in `output`, where ptxas has rejected checked code that it accepts without the checks.
pub(crate) fn in_checked_code(
    unit: &Unit,
    interface: &Interface,
    arch: Arch,
    output: &Output,
) -> Vec<Diagnostic> {
    let mut errors: Vec<_> =
        output.errors().iter().take(1).map(|it| explain(unit, arch, &output.ptx, it)).collect();
    if errors.is_empty() {
        let error = Diagnostic::new(Place::Call, format!("ptxas failed for {arch}"));
        let log = output.log.lines().filter(|it| !it.is_empty());
        errors.push(log.take(10).fold(error, Diagnostic::note));
    }
    let help = if has_only_operations(interface) {
        WRITE_A_KERNEL
    } else {
        "leave the kernel out of `checked`, and launch it in `unsafe`"
    };
    let why = |error: Diagnostic| {
        error.note("this happens only once the checks are in the code").help(help)
    };
    errors.into_iter().map(why).collect()
}

/// Launch bounds that no GPU can meet. ptxas only warns, and then ignores them.
pub(crate) fn impossible_bounds(unit: &Unit, outline: &Outline) -> Vec<Diagnostic> {
    let check = |kernel: &KernelOutline| {
        let threads = kernel.launch_bounds.filter(|&it| it > MAX_THREADS)?;
        let name = demangle::name(&kernel.name);
        let message = format!(
            "the launch bounds of `{name}` ask for {threads} threads in a block, and the limit is {MAX_THREADS}"
        );
        Some(
            note_symbol(Diagnostic::new(launch_bounds(unit, &name), message), &kernel.name)
                .help(format!("write `__launch_bounds__({MAX_THREADS})` or less")),
        )
    };
    let mut errors: Vec<Diagnostic> = outline.kernels.iter().filter_map(check).collect();
    // The instances of a template share its bounds.
    errors.dedup_by(|a, b| a.place == b.place && a.place != Place::Call);
    errors
}

/// The first token that is spelt `name`.
fn word(unit: &Unit, name: &str) -> Place {
    unit.occurrences(name).next().map_or(Place::Call, |(file, at)| unit.place(file, at))
}

/// The token `wanted` in a statement that also has the token `beside`.
fn word_beside(unit: &Unit, wanted: &str, beside: &str) -> Option<Place> {
    let has = |&(file, at): &(usize, usize)| {
        unit.files[file].statement(at).any(|it| unit.files[file].spelling(it) == beside)
    };
    unit.occurrences(wanted).find(has).map(|(file, at)| unit.place(file, at))
}

fn launch_bounds(unit: &Unit, kernel: &str) -> Place {
    word_beside(unit, "__launch_bounds__", kernel).unwrap_or_else(|| word(unit, kernel))
}

/// The error for the kernel `entry`, which has `total` bytes of static shared memory where `limit`
/// are allowed. It points at the kernel's largest array.
fn shared_memory(
    unit: &Unit,
    ptx: &str,
    entry: &str,
    total: u64,
    limit: u64,
) -> Option<Diagnostic> {
    let arrays = text::shared_arrays(ptx, entry)?.into_iter();
    if operations::is_mentioned_in(entry) {
        let own = arrays.filter(|it| !operations::is_mentioned_in(it.symbol));
        let name = own.max().map(|it| demangle::variable_name(it.symbol)).unwrap_or_default();
        let message =
            format!("with `{name}`, an operation takes more than {limit} bytes of shared memory");
        let error =
            Diagnostic::new(word_beside(unit, &name, "__shared__").unwrap_or(Place::Call), message);
        return Some(error.help("write a `__global__` kernel for work that threads share"));
    }
    let (size, symbol) = arrays.max().map_or((0, entry), |array| (array.bytes, array.symbol));
    let (name, kernel) = (demangle::variable_name(symbol), demangle::name(entry));
    let message = if size > limit {
        format!("`{name}` takes {size} bytes of shared memory, over the static limit of {limit}")
    } else {
        format!("`{kernel}` takes {total} bytes of shared memory, over the static limit of {limit}")
    };
    // Several kernels may each have an array of this name.
    let start = unit.occurrences(&kernel).next();
    let declares = |&(file, at): &(usize, usize)| {
        unit.files[file].statement(at).any(|it| unit.files[file].spelling(it) == "__shared__")
    };
    let own = unit
        .occurrences(&name)
        .filter(declares)
        .find(|it| Some(*it) > start)
        .map(|(file, at)| unit.place(file, at));
    let place = own
        .or_else(|| word_beside(unit, &name, "__shared__"))
        .unwrap_or_else(|| word(unit, &kernel));
    Some(Diagnostic::new(place, message).help(
        "declare it `extern __shared__`, and give its size at launch with `.shared_bytes(n)`",
    ))
}

/// The user's line that made line `number` of the PTX, from the nearest `.loc` before it.
fn source_of(unit: &Unit, ptx: &str, number: usize) -> Option<Place> {
    let labels: Vec<(u32, &str)> = text::files(ptx).collect();
    text::positions_before(ptx, number).find_map(|[file, line, column]| {
        let (line, column) = (line as usize, column as usize);
        let (_, label) = labels.iter().find(|(known, _)| *known == file)?;
        let file = &unit.files[unit.file_with_label(label)?];
        let range = file.lines_numbered(line).first()?;
        let offset = range.start + column.saturating_sub(1);
        let is_asm = |at: &usize| matches!(file.spelling(*at), "asm" | "__asm__" | "__asm");
        let at = file
            .tokens_in(range.clone())
            .find(is_asm)
            .or_else(|| file.tokens_in(offset..range.end).next());
        unit.place_on_line(label, line, at.map_or("", |at| file.spelling(at)))
    })
}
