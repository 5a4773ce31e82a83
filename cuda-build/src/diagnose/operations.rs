//! Words why a function does not fit `map`, `reduce`, `scan` or `filter`, on its name in the option.

use super::{locate, rules};
use crate::compiler::demands::is_about;
use crate::compiler::log::{Kind, Message};
use crate::compiler::{Job, operations};
use crate::diagnostic::{Diagnostic, Place, Setting};
use crate::request::{Callee, Demands, Instance, OperationKind, Stage};

/// The instance and the function that `message` is about, if it is about an operation.
fn culprit<'a>(demands: &'a Demands, message: &Message) -> Option<(&'a Instance, &'a Callee)> {
    let all = || {
        let instances = demands.instances.iter().enumerate();
        instances.flat_map(|(at, it)| it.callees().iter().map(move |callee| (at, it, callee)))
    };
    let named = operations::named_function(message);
    let on_line = |callee: &Callee| is_about(message, Setting::Function(callee.index));
    // All instances of an entry share its functions' lines, and the excerpt tells them apart.
    let is_shown = |callee: &Callee| {
        message
            .excerpt
            .as_ref()
            .is_some_and(|it| it.0.contains(&format!("&{})", callee.expression)))
    };
    let found = all()
        .find(|(at, _, it)| on_line(it) && (is_shown(it) || named.is_some_and(|it| it.1 == *at)))
        .or_else(|| all().find(|(.., it)| on_line(it)))
        .or_else(|| all().find(|(at, _, it)| named == Some((it.index, *at))))
        .or_else(|| all().find(|(at, ..)| is_about(message, Setting::Instance(*at))))
        .or_else(|| {
            all().find(|(_, it, _)| operations::is_inside(message) || is_about(message, it.setting))
        });
    found.map(|(_, instance, callee)| (instance, callee))
}

/// What fits the place of `callee`.
fn what_fits(kind: OperationKind, stage: Stage) -> &'static str {
    match (kind, stage) {
        (_, Stage::Operator) => {
            "an operator takes two values of one type and returns that type, as `float add(float a, float b)` does"
        }
        (_, Stage::Finish) => {
            "the function around an operator takes its result and returns a value, as `float root(float x)` does"
        }
        (OperationKind::Filter, Stage::Each) => {
            "`filter` takes a function like `bool keep(float x, float limit)`, whose first parameter is the element"
        }
        (OperationKind::Map, Stage::Each) => {
            "`map` takes a function that returns a value or writes a `T &`, with parameters `T`, `const T &`, `T &` or `const T *`"
        }
        (_, Stage::Each) => {
            "the function inside an operator returns the operator's type, with parameters `T`, `const T &`, `T &` or `const T *`"
        }
    }
}

/// The words after a function's name for a `key` of `compiler/operations/signatures.h`.
fn reason(key: &str, operator: &str) -> Option<String> {
    Some(match key {
        "types" => "takes or returns something that cannot be an element, such as a `T *`, a `T &&` or an array".into(),
        "too many" => "has more than 32 parameters".into(),
        "too large" => "has parameters of more than 2048 bytes together".into(),
        "too large to combine" => "has elements of more than 256 bytes, which only `map` can take".into(),
        "no result" => "returns nothing, and has no parameter that it can write".into(),
        "no value" => format!("returns nothing for `{operator}` to combine"),
        "no elements" => "has no parameter for an element".into(),
        "no bool" => "does not return a `bool`".into(),
        "first" => "does not start with the element to keep, as a `T` or a `const T &`".into(),
        "operator arity" => "does not have two parameters".into(),
        "operator types" => "does not have one type for its parameters and its result".into(),
        "other type" => format!("does not return the type that `{operator}` combines"),
        "finish" => format!("does not take just the result of `{operator}` and return a value"),
        _ => return None,
    })
}

/// The error for a `message` that arose in the code of an operation.
pub(super) fn explain(job: Job<'_>, message: &Message) -> Option<Diagnostic> {
    let (instance, callee) = culprit(job.demands, message)?;
    let (kind, callees) = instance.operation.as_ref()?;
    let (place, name) = (Setting::Function(callee.index), &callee.expression);
    let misfit = operations::misfit(message);
    if misfit == Some("dialect") {
        let error =
            Diagnostic::new(instance.setting, format!("`{}` needs C++17 or later", kind.name()));
        return Some(
            error.help("remove the flag `-std`, or move this function into a call of its own"),
        );
    }
    if let Some(unknown) = message.undefined_name().or(message.missing_member())
        && !operations::is_inside(message)
    {
        return Some(rules::unknown_in_option(job.unit, place, unknown, false));
    }
    let operator = callees.iter().find(|it| it.stage == Stage::Operator);
    let error = |words: &str| Diagnostic::new(place, format!("`{name}` {words}"));
    let fits = what_fits(*kind, callee.stage);
    Some(match misfit.and_then(|it| reason(it, operator.map_or("", |it| &it.expression))) {
        Some(reason) => error(&reason).help(fits),
        None if message.is(Kind::HostUseInDeviceCode) || message.is(Kind::KernelCall) => {
            error("is not a `__device__` function").help("declare it with `__device__`")
        }
        None if is_about(message, place) && message.backtrace.is_empty() => {
            error("does not name one function").help(
                "give a template all its arguments, as in `f<float>` or `f<T: Real>`, and an overload a name of its own",
            ).note(fits)
        }
        None => error(&format!("cannot be called by `{}`", kind.name()))
            .note(locate::restyle(&message.text))
            .help("its parameters and its result must be plain values that can be copied"),
    })
}

/// Whether `error` is about an operation, and only repeats one of the `earlier` errors or follows from it.
pub(super) fn is_follow_on(demands: &Demands, earlier: &[Diagnostic], error: &Diagnostic) -> bool {
    let entry = |place: &Place| {
        let has = |it: &Callee| *place == Setting::Function(it.index).into();
        let is_own = |it: &&Instance| it.operation.is_some() && *place == it.setting.into();
        let mut instances = demands.instances.iter();
        instances.find(|it| is_own(it) || it.callees().iter().any(has)).map(|it| it.setting)
    };
    let Some(own) = entry(&error.place) else { return false };
    earlier
        .iter()
        .any(|it| it.message == error.message || entry(&it.place).is_none_or(|it| it == own))
}
