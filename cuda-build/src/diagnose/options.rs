//! Explains messages about the C++ in an option, and says in which instances of a generic a mistake is.

use cuda_ptx::__private::demangle;

use super::locate::{self, Position};
use super::rules;
use crate::compiler::demands::is_about;
use crate::compiler::log::Message;
use crate::compiler::{Job, operations};
use crate::diagnostic::{Diagnostic, Setting};
use crate::request::{Demands, Instance, InstanceName};

/// The most instances that a note lists.
const MAX_LISTED: usize = 4;

fn instance<'a>(demands: &'a Demands, message: &Message) -> Option<&'a Instance> {
    let mut all = demands.instances.iter().enumerate();
    all.find(|(index, _)| is_about(message, Setting::Instance(*index))).map(|it| it.1)
}

/// The generic's instance in whose body `message` arose, as `k<T=float, N=1>`.
fn in_body(demands: &Demands, message: &Message) -> Option<String> {
    let (template, arguments) = message.instantiation()?;
    demands.instances.iter().find_map(|instance| match &instance.name {
        InstanceName::Generic { path, .. }
            if path.rsplit("::").next() == template.rsplit("::").next() =>
        {
            Some(format!("{path}<{arguments}>"))
        }
        _ => None,
    })
}

/// The same for a template that an operation calls.
fn in_callee(demands: &Demands, message: &Message) -> Option<String> {
    let mut templates = demands.callees().filter(|it| it.argument_count > 0);
    templates.find_map(|it| Some(format!("{}<{}>", it.path, message.arguments_of(it.name())?)))
}

/// The entry of an option that `message` is about or that led to it, and that entry's C++.
pub(super) fn entry<'a>(demands: &'a Demands, message: &Message) -> Option<(Setting, &'a str)> {
    let fragment = demands.fragments().find(|(setting, _)| is_about(message, *setting));
    fragment.or_else(|| instance(demands, message).map(|it| (it.setting, &*it.expression)))
}

/// The error for a `message` about an entry of an option, where there is more to say than the compiler does.
pub(super) fn explain(job: Job<'_>, message: &Message) -> Option<Diagnostic> {
    let (setting, text) = entry(job.demands, message)?;
    if let Some(name) = message.undefined_name().or(message.missing_member()) {
        let is_type = matches!(setting, Setting::Member(_));
        let mut error = rules::unknown_in_option(job.unit, setting, name, is_type);
        if matches!(setting, Setting::Export(_)) && error.details.is_empty() {
            error = error.help("declare it in the source, outside any function");
        }
        return Some(error);
    }
    let error = |message: String| Diagnostic::new(setting, message);
    Some(match setting {
        Setting::Export(_) => error(format!("`{text}` is neither a constant nor a complete type"))
            .help("a template needs its arguments, a struct its members, and a `#define` a value"),
        Setting::Member(_) => error(format!("`{text}` is not a complete type"))
            .help("list types in `types`, and values in `generic`, as in `TILE: [8, 16]`"),
        Setting::Value(_) => error(format!("`{text}` is not an integer, a `bool` or an enumerator"))
            .help("name the instances for other arguments with `instantiate`"),
        Setting::Generic(_) if message.backtrace.is_empty() => {
            error(format!("`{text}` does not name one kernel"))
                .help("give the template an argument of the right kind for each of its parameters, in their order")
        }
        Setting::Generic(_) => note(locate::as_diagnostic(job, message, None), &[text.to_owned()]),
        _ => return None,
    })
}

fn note(mut error: Diagnostic, instances: &[String]) -> Diagnostic {
    let listed = instances[..instances.len().min(MAX_LISTED)].join("`, `");
    let more = instances.len().checked_sub(MAX_LISTED).filter(|&it| it > 0);
    let more = more.map(|count| format!(" and {count} more")).unwrap_or_default();
    // The compiler's own account has only the first instance, in words that vary between compilers.
    error.details.retain(|it| !it.contains("instantiation of"));
    error.note(format!("this fails in `{listed}`{more}"))
}

/// Adds to `error` the instances of generics that gave the `messages` behind it.
pub(super) fn note_instances(
    error: Diagnostic,
    demands: &Demands,
    messages: &[(Position, &Message)],
) -> Diagnostic {
    let failing = |(_, message): &(Position, &Message)| {
        let in_declaration =
            instance(demands, message).filter(|it| matches!(it.setting, Setting::Generic(_)));
        (in_declaration.map(|it| it.expression.clone()))
            .or_else(|| in_callee(demands, message))
            .or_else(|| in_body(demands, message))
    };
    let mut failed: Vec<String> = messages.iter().filter_map(failing).collect();
    failed.dedup();
    if failed.is_empty() { error } else { note(error, &failed) }
}

/// Adds to `error` which instance the kernel `symbol` is, if it is one.
pub(super) fn note_symbol(error: Diagnostic, symbol: &str) -> Diagnostic {
    match demangle::instance(symbol).filter(|_| !operations::is_mentioned_in(symbol)) {
        Some(instance) => error.note(format!("this is in `{}`", instance.expression)),
        None => error,
    }
}
