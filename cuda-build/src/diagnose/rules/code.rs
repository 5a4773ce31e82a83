//! Mistakes in the code itself, for which the compiler's words or its place mislead.

use crate::compiler::log::Kind;
use crate::compiler::program::Edit;
use crate::diagnose::finding::Finding;
use crate::diagnose::host_code::{self, is_device_code, is_of_runtime};
use crate::diagnose::statement::FailedStatement;
use crate::diagnostic::{Diagnostic, Place};
use crate::source::{File, Unit};

/// The finding for host code, which nvcc can compile and NVRTC cannot.
pub(super) fn host_code(unit: &Unit, error: Diagnostic) -> Finding {
    Finding { may_need_nvcc: true, ..Finding::fatal(host_code::explain(unit, error)) }
}

/// A launch from device code, or a call of the CUDA runtime that goes with one.
pub(super) fn device_launch(failed: &FailedStatement<'_>) -> Option<Finding> {
    let file = failed.file();
    let in_device_code = is_device_code(file, failed.declaration.clone());
    let reported = failed.errors.iter().find(|(_, it)| it.is(Kind::DeviceLaunch));
    // With the runtime's functions undefined, NVRTC does not get to the launch itself.
    let beside_runtime = || {
        let is_launch =
            |&at: &usize| file.text[file.tokens()[at].range.end..].trim_start().starts_with("<<<");
        failed.errors.iter().find(|(_, it)| it.undefined_name().is_some_and(is_of_runtime))?;
        failed.declaration.clone().find(is_launch).filter(|_| in_device_code)
    };
    let at = reported.map(|(position, _)| position.token).or_else(beside_runtime)?;
    if failed.job.compiler.allows.device_by_default && !in_device_code {
        let message = "a launch with `<<<...>>>` is host code, which NVRTC cannot compile";
        return Some(host_code(failed.unit(), failed.error(at, message.to_owned())));
    }
    let message = "a launch from device code is dynamic parallelism, which is not supported";
    let help =
        "launch both kernels from Rust, or make this one a `__device__` function and call it";
    Some(Finding::fatal(failed.error(at, message.to_owned()).help(help)))
}

/// A function or a variable with no `__device__`: a mistake if device code uses it, and otherwise
/// host code.
pub(super) fn missing_qualifier(failed: &FailedStatement<'_>) -> Option<Finding> {
    let unit = failed.unit();
    let (mut file_index, mut at) = (failed.position.file, None);
    let mut used = false;
    for (position, message) in &failed.errors {
        if message.is(Kind::HostDeclaration) {
            at = Some(position.token);
        } else if message.is(Kind::HostUseInDeviceCode) {
            // nvcc blames the use. The first place where the name stands is its declaration.
            let name = message.subject()?.split(['(', '<']).next()?.rsplit([':', ' ']).next()?;
            let (file, token) = unit
                .occurrences(name)
                .next()
                .filter(|&(file, token)| (file, token) != (position.file, position.token))
                .filter(|&(file, token)| {
                    !is_device_code(&unit.files[file], unit.files[file].declaration(token))
                })?;
            (file_index, at, used) = (file, Some(token), true);
        }
        if at.is_some() {
            break;
        }
    }
    let (file, at) = (&unit.files[file_index], at?);
    let name = file.spelling(at);
    let statement = file.statement(at);
    if !used && statement.clone().any(|it| file.spelling(it) == "constexpr") {
        let error =
            Diagnostic::new(unit.place(file_index, at), format!("`{name}` needs `__device__`"));
        return Some(Finding::fatal(error));
    }
    let own = file.declaration(at);
    let uses = unit
        .occurrences(name)
        .filter(|&(other, token)| other != file_index || !own.contains(&token));
    used |= failed.job.demands.callees().any(|it| it.name() == name);
    used |= name != "main"
        && uses.take(50).any(|(other, token)| {
            is_device_code(&unit.files[other], unit.files[other].declaration(token))
        });
    let is_function = file.spelling(at + 1) == "(" || name == "operator";
    let place = unit.place(file_index, at);
    if !used {
        // A function that reads `threadIdx` was meant for the device, whoever calls it.
        let for_device =
            own.clone().any(|it| matches!(file.spelling(it), "threadIdx" | "blockIdx"));
        if !for_device {
            let error = Diagnostic::new(
                place,
                format!("`{name}` is host code, which NVRTC cannot compile"),
            );
            return Some(host_code(
                unit,
                error.help("if it is meant for the GPU, write `__device__` in front of it"),
            ));
        }
    }
    let qualifier = if used || file.spelling(at.wrapping_sub(1)) != "void" {
        "__device__"
    } else {
        "__global__"
    };
    let error = needs_qualifier(place, name, qualifier, is_function);
    // The qualifier goes right before the name, which is the one place that is right for templates
    // too.
    let before = (statement.start..at)
        .rev()
        .find(|&it| !matches!(file.spelling(it), "*" | "&"))
        .map_or(at, |it| it + 1);
    let start = file.tokens()[before].range.start;
    let edit = Edit { file: file_index, range: start..start, text: format!(" {qualifier} ") };
    Some(Finding { edits: vec![edit], poisons: vec![name.to_owned()], ..Finding::new(error) })
}

pub(in crate::diagnose) fn needs_qualifier(
    place: Place,
    name: &str,
    qualifier: &str,
    is_function: bool,
) -> Diagnostic {
    let what = if is_function { "function" } else { "variable" };
    Diagnostic::new(place, format!("`{name}` needs `{qualifier}`"))
        .note(format!("a {what} without a qualifier exists only on the CPU"))
        .help(format!("write `{qualifier}` in front of its declaration"))
}

/// An assignment through a pointer to const.
pub(super) fn write_to_const(failed: &FailedStatement<'_>) -> Option<Finding> {
    let file = failed.file();
    let (position, _) = failed.errors.iter().find(|(_, it)| it.is(Kind::NotAssignable))?;
    let at = (position.token..failed.tokens.end).find(|&it| file.is_word(it))?;
    let name = file.spelling(at);
    let declared =
        failed.declaration.clone().find(|&it| file.spelling(it) == name).filter(|&it| it < at)?;
    let specifiers: Vec<&str> = (failed.declaration.start..declared)
        .rev()
        .map(|it| file.spelling(it))
        .take_while(|it| !matches!(*it, "(" | "," | ";" | "{" | "}"))
        .collect();
    let star = specifiers.iter().position(|it| *it == "*");
    if !specifiers[star.unwrap_or(0)..].contains(&"const") {
        return None;
    }
    let message = match star {
        Some(_) => format!("cannot write through `{name}`, which points to `const`"),
        None => format!("cannot assign to `{name}`, which is `const`"),
    };
    let error = failed
        .error(at, message)
        .help(format!("remove `const` from the declaration of `{name}`, or write elsewhere"));
    Some(Finding::new(error))
}

/// A `;` that is missing at the end of a line or a block. The compiler blames what comes next.
pub(super) fn semicolon(failed: &FailedStatement<'_>) -> Option<Finding> {
    let file = failed.file();
    let (position, _) = failed.errors.first().filter(|(_, it)| it.is(Kind::MissingSemicolon))?;
    let before = (0..position.token).rev().find(|&it| !file.tokens()[it].in_directive)?;
    let is_break = file.tokens().get(position.token).is_none_or(|it| it.starts_line)
        || file.spelling(position.token) == "}";
    if !is_break || file.spelling(before) == ";" {
        return None;
    }
    Some(missing_semicolon(failed, before))
}

/// A struct or an enum with no `;` after it, which the compiler takes for the start of the next
/// line.
pub(super) fn semicolon_after_type(failed: &FailedStatement<'_>) -> Option<Finding> {
    let (file, first) = (failed.file(), failed.tokens.start);
    let close = (0..first).rev().find(|&it| !file.tokens()[it].in_directive)?;
    let begins_anew = file.tokens().get(first)?.starts_line
        && file.is_word(first)
        && !matches!(file.spelling(first + 1), ";" | "," | "[" | "=");
    let repaired =
        failed.job.repairs.edits.iter().any(|it| it.range.start == file.tokens()[close].range.end);
    if file.spelling(close) != "}" || !begins_anew || repaired {
        return None;
    }
    let open = file.matching_bracket((0..=close).rev(), ["{", "}"])?;
    let head: Vec<&str> = file.statement(open).map(|it| file.spelling(it)).collect();
    let after_template =
        head.rsplit(|it| *it == ">").next().filter(|_| head.first() == Some(&"template"));
    let is_type = after_template
        .unwrap_or(&head)
        .iter()
        .take(2)
        .any(|it| matches!(*it, "struct" | "class" | "union" | "enum"));
    (is_type && file.spelling(open.wrapping_sub(1)) != ")")
        .then(|| missing_semicolon(failed, close))
}

fn missing_semicolon(failed: &FailedStatement<'_>, after: usize) -> Finding {
    let file = failed.file();
    let end = file.tokens()[after].range.end;
    let error = failed.error(after, format!("expected `;` after `{}`", file.spelling(after)));
    let edit = Edit { file: failed.position.file, range: end..end, text: ";".to_owned() };
    Finding { edits: vec![edit], ..Finding::new(error) }
}

/// The token of an unmatched bracket, and the message for it. Call this only after an error,
/// because `#if` can make correct code look unbalanced.
pub(in crate::diagnose) fn unbalanced(file: &File) -> Option<(usize, String)> {
    let mut open: Vec<usize> = Vec::new();
    let never_closed = |at: usize| (at, format!("this `{}` is never closed", file.spelling(at)));
    for at in (0..file.tokens().len()).filter(|&at| !file.tokens()[at].in_directive) {
        let partner = match file.spelling(at) {
            "(" | "[" | "{" => {
                open.push(at);
                continue;
            }
            ")" => "(",
            "]" => "[",
            "}" => "{",
            _ => continue,
        };
        match open.pop() {
            Some(last) if file.spelling(last) == partner => {}
            Some(last) if file.spelling(last) != "{" => return Some(never_closed(last)),
            _ => return Some((at, format!("this `{}` closes nothing", file.spelling(at)))),
        }
    }
    open.last().copied().map(never_closed)
}
