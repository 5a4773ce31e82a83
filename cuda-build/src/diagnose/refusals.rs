//! Words what keeps a kernel from being checked, as one error on the line that causes it.

use cuda_check::__private::{Line, Refusal};

use super::triage::MAX_ERRORS;
use crate::diagnostic::{Diagnostic, Place};
use crate::module::{AddressRoute, Interface, Kernel, Param};
use crate::source::Unit;

/// How a help starts the advice to go without checks.
const LEAVE_OUT: &str = "leave this kernel out of `checked`";

/// That advice for an operation, which is always checked.
pub(super) const WRITE_A_KERNEL: &str = "write a `__global__` kernel, and launch it in `unsafe`";

/// Whether the option `checked` covers no kernel, so that all checks are for operations.
pub(super) fn has_only_operations(interface: &Interface) -> bool {
    interface.kernels.iter().all(|it| !it.is_checked || it.operation.is_some())
}

/// One cause. Several kernels or architectures may share it.
struct Cause<'a> {
    /// `None` if it concerns the whole source.
    kernel: Option<&'a Kernel>,
    place: Place,
    /// Words that follow "because".
    reason: String,
    note: Option<&'a str>,
    help: &'a str,
}

/// The errors for what the pass has refused.
pub(crate) fn refusals<'a>(
    unit: &Unit,
    interface: &'a Interface,
    refusals: impl IntoIterator<Item = &'a Refusal>,
) -> Vec<Diagnostic> {
    errors(
        interface,
        refusals.into_iter().map(|Refusal { kernel, line, reason, help }| {
            let kernel = interface.kernels.iter().find(|it| Some(&it.symbol) == kernel.as_ref());
            let on_line = line.as_ref().and_then(|line| culprit(unit, line, reason));
            let place = on_line.or_else(|| Some(kernel?.item.place.clone())).unwrap_or(Place::Call);
            Cause { kernel, place, reason: reason.clone(), note: None, help }
        }),
    )
}

/// An error for each way in which an address can get into a checked kernel without a length.
pub(crate) fn address_routes(unit: &Unit, interface: &Interface) -> Vec<Diagnostic> {
    let causes = interface.kernels.iter().filter(|it| it.is_checked).flat_map(|kernel| {
        let globals = kernel.may_use.iter().map(|&index| &interface.globals[index]);
        // Each element of an operation is also its kernel's parameter by value, and perhaps its result.
        let most = if kernel.operation.is_some() { 1 } else { usize::MAX };
        interface.address_routes(kernel, globals).take(most).map(|route| {
            let (what, note, help) = if interface.leads_to_function(route.ty()) {
                (
                    "a function pointer",
                    "safe code can make up any address, and a call through one could run any code",
                    "pass a number that chooses the function, or leave this kernel out of `checked`",
                )
            } else if interface.leads_to_handle(route.ty()) {
                (
                    "a handle",
                    "safe code can make up any handle, and a launch can look up only one that is a parameter by itself",
                    "make each handle a parameter, for `Image::texture` or `Image::surface`, or leave this kernel out of `checked`",
                )
            } else {
                (
                    "an address or a handle",
                    "a check needs a length, and only a pointer parameter comes with one",
                    "pass buffers as pointer parameters and use indices, or leave this kernel out of `checked`",
                )
            };
            let place = match route {
                AddressRoute::Value(param) | AddressRoute::Elements(param) => {
                    parameter(unit, kernel, param).unwrap_or_else(|| kernel.item.place.clone())
                }
                AddressRoute::Variable(global) => global.item.place.clone(),
            };
            let reason = format!("{what} can get in through {route}");
            Cause { kernel: Some(kernel), place, reason, note: Some(note), help }
        })
    });
    errors(interface, causes)
}

/// An error for each parameter of a checked generic that is a handle in only some instances, or not always
/// of one kind. Its launcher could not say which arguments to look up.
pub(crate) fn mixed_handles(unit: &Unit, interface: &Interface) -> Vec<Diagnostic> {
    let causes = interface.generics.iter().filter_map(|generic| {
        let kernel = interface.instances(generic).find(|it| it.is_checked)?;
        let differs = |&at: &usize| interface.instances(generic).any(|it| it.handle(at) != kernel.handle(at));
        let param = &kernel.params[(0..kernel.params.len()).find(differs)?];
        Some(Cause {
            kernel: Some(kernel),
            place: parameter(unit, kernel, param).unwrap_or_else(|| kernel.item.place.clone()),
            reason: format!("`{}` is not the same kind of handle in all instances", param.name),
            note: None,
            help: "declare it as `cudaTextureObject_t` or `cudaSurfaceObject_t`, for the handle of an `Image`",
        })
    });
    errors(interface, causes)
}

/// One error for each distinct cause, in the order of the source. It names the first kernel that has it.
fn errors<'a>(interface: &Interface, causes: impl Iterator<Item = Cause<'a>>) -> Vec<Diagnostic> {
    let position = |place: &Place| match place {
        Place::Text { file, range } => Some((*file, range.start)),
        Place::Call | Place::Setting(_) => None,
    };
    let mut causes: Vec<Cause<'_>> = causes.collect();
    causes.sort_by_cached_key(|it| {
        (position(&it.place), it.reason.clone(), it.kernel.map(|it| position(&it.item.place)))
    });
    causes.dedup_by(|a, b| (&a.place, &a.reason) == (&b.place, &b.reason));
    let error = |Cause { kernel, place, reason, note, help }: Cause<'_>| {
        let subject = kernel.map_or("this source".into(), |it| format!("`{}`", it.label()));
        let error =
            Diagnostic::new(place, format!("{subject} cannot be checked, because {reason}"));
        let is_operation =
            kernel.map_or_else(|| has_only_operations(interface), |it| it.operation.is_some());
        let help = match is_operation {
            true if help.starts_with(LEAVE_OUT) => WRITE_A_KERNEL,
            true => help.split_once(&format!(", or {LEAVE_OUT}")).map_or(help, |it| it.0),
            false => help,
        };
        note.into_iter().fold(error, Diagnostic::note).help(help)
    };
    causes.into_iter().take(MAX_ERRORS).map(error).collect()
}

/// The token on `line` that `reason` quotes, or else the line's `asm`, or else its first token.
fn culprit(unit: &Unit, line: &Line, reason: &str) -> Option<Place> {
    let (file, number) = (&unit.files[unit.file_with_label(&line.file)?], line.number as usize);
    let tokens = file.lines_numbered(number).iter().flat_map(|it| file.tokens_in(it.clone()));
    let mut words = reason.split('`').skip(1).step_by(2).chain(["asm", "__asm__", "__asm"]);
    let word = words.find(|word| tokens.clone().any(|at| file.spelling(at) == *word));
    unit.place_on_line(&line.file, number, word.unwrap_or_default())
}

/// The name of `param` in the declaration of `kernel`, unless a preprocessor macro wrote that.
fn parameter(unit: &Unit, kernel: &Kernel, param: &Param) -> Option<Place> {
    let Place::Text { file: index, range } = &kernel.item.place else { return None };
    let file = &unit.files[*index];
    let name = file.tokens_in(range.clone()).start;
    let declares = |&at: &usize| {
        file.spelling(at) == param.name && matches!(file.spelling(at + 1), "," | ")" | "[" | "=")
    };
    (name + 1..file.statement(name).end).find(declares).map(|at| unit.place(*index, at))
}
