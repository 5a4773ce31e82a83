//! Mistakes in the code itself, for which the compiler's words or its place mislead.

use super::{Finding, Scene};
use crate::compiler::program::Edit;
use crate::diagnostic::Diagnostic;
use crate::source::File;

/// Marks `error` as one that goes away with nvcc.
pub(super) fn host_code(error: Diagnostic) -> Finding {
    let error = error.help("put host code inside `#ifndef __CUDACC_RTC__`, or install nvcc with `cargo cuda setup --nvcc`");
    Finding { nvcc_may_help: true, ends_diagnosis: true, ..Finding::new(error) }
}

fn is_device_code(file: &File, declaration: std::ops::Range<usize>) -> bool {
    declaration
        .take_while(|&at| file.spelling(at) != "{")
        .any(|at| matches!(file.spelling(at), "__global__" | "__device__"))
}

/// A function or a variable with no `__device__`: a mistake if device code uses it, and otherwise
/// host code.
pub(super) fn unmarked(scene: &Scene<'_>) -> Option<Finding> {
    let unit = scene.unit();
    let (mut file_index, mut at) = (scene.spot.file, None);
    let mut used = false;
    for (spot, message) in &scene.errors {
        if message.text.contains("not allowed in JIT mode") {
            at = Some(spot.token);
        } else if message.text.starts_with("calling a __host__ function")
            || message.text.ends_with("undefined in device code")
        {
            // nvcc blames the use. The first place where the name stands is its declaration.
            let name = message.subject()?.split(['(', '<']).next()?.rsplit([':', ' ']).next()?;
            let (file, token) = unit
                .occurrences(name)
                .next()
                .filter(|&(file, token)| (file, token) != (spot.file, spot.token))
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
        return Some(Finding { only_constexpr: true, ..Finding::new(error) });
    }
    let own = file.declaration(at);
    let uses = unit
        .occurrences(name)
        .filter(|&(other, token)| other != file_index || !own.contains(&token));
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
                error.help("if it is meant for the GPU, write `__device__` in front of it"),
            ));
        }
    }
    let qualifier = if used || file.spelling(at.wrapping_sub(1)) != "void" {
        "__device__"
    } else {
        "__global__"
    };
    let what = if is_function { "function" } else { "variable" };
    let error = Diagnostic::new(place, format!("`{name}` needs `{qualifier}`"))
        .note(format!("a {what} without a qualifier exists only on the CPU"))
        .help(format!("write `{qualifier}` in front of its declaration"));
    // It goes before the name, which is the one place that is right for templates too.
    let before = (statement.start..at)
        .rev()
        .find(|&it| !matches!(file.spelling(it), "*" | "&"))
        .map_or(at, |it| it + 1);
    let start = file.tokens()[before].range.start;
    let edit = Edit { file: file_index, range: start..start, text: format!(" {qualifier} ") };
    Some(Finding {
        edits: vec![edit],
        nvcc_may_help: !used,
        taints: vec![name.to_owned()],
        ..Finding::new(error)
    })
}

/// An assignment through a pointer to const.
pub(super) fn write_to_const(scene: &Scene<'_>) -> Option<Finding> {
    let file = scene.file();
    let (spot, _) = scene
        .errors
        .iter()
        .find(|(_, it)| it.text.starts_with("expression must be a modifiable lvalue"))?;
    let at = (spot.token..scene.statement.end).find(|&it| file.is_word(it))?;
    let name = file.spelling(at);
    let declared =
        scene.declaration.clone().find(|&it| file.spelling(it) == name).filter(|&it| it < at)?;
    let specifiers: Vec<&str> = (scene.declaration.start..declared)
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
    let error = scene
        .error(at, message)
        .help(format!("remove `const` from the declaration of `{name}`, or write elsewhere"));
    Some(Finding::new(error))
}

/// A `;` that is missing at the end of a line or a block. The compiler blames what comes next.
pub(super) fn semicolon(scene: &Scene<'_>) -> Option<Finding> {
    let file = scene.file();
    let (spot, _) =
        scene.errors.first().filter(|(_, it)| it.text.starts_with("expected a \";\""))?;
    let before = (0..spot.token).rev().find(|&it| !file.tokens()[it].in_directive)?;
    let is_break = file.tokens().get(spot.token).is_none_or(|it| it.starts_line)
        || file.spelling(spot.token) == "}";
    if !is_break || file.spelling(before) == ";" {
        return None;
    }
    Some(missing_semicolon(scene, before))
}

/// A struct or an enum with no `;` after it, which the compiler takes for the start of the next line.
pub(super) fn semicolon_after_type(scene: &Scene<'_>) -> Option<Finding> {
    let (file, first) = (scene.file(), scene.statement.start);
    let close = (0..first).rev().find(|&it| !file.tokens()[it].in_directive)?;
    let begins_anew = file.tokens().get(first)?.starts_line
        && file.is_word(first)
        && !matches!(file.spelling(first + 1), ";" | "," | "[" | "=");
    let repaired =
        scene.job.repairs.edits.iter().any(|it| it.range.start == file.tokens()[close].range.end);
    if file.spelling(close) != "}" || !begins_anew || repaired {
        return None;
    }
    let open = file.partner((0..=close).rev(), ["{", "}"])?;
    let head: Vec<&str> = file.statement(open).map(|it| file.spelling(it)).collect();
    let after_template =
        head.rsplit(|it| *it == ">").next().filter(|_| head.first() == Some(&"template"));
    let is_type = after_template
        .unwrap_or(&head)
        .iter()
        .take(2)
        .any(|it| matches!(*it, "struct" | "class" | "union" | "enum"));
    (is_type && file.spelling(open.wrapping_sub(1)) != ")").then(|| missing_semicolon(scene, close))
}

fn missing_semicolon(scene: &Scene<'_>, after: usize) -> Finding {
    let file = scene.file();
    let end = file.tokens()[after].range.end;
    let error = scene.error(after, format!("expected `;` after `{}`", file.spelling(after)));
    let edit = Edit { file: scene.spot.file, range: end..end, text: ";".to_owned() };
    Finding { edits: vec![edit], ..Finding::new(error) }
}

/// A bracket without its partner. It is looked for only after a syntax error, because `#if` can
/// make right code look unbalanced.
pub(super) fn unbalanced(file: &File) -> Option<(usize, String)> {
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
