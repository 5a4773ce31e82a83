//! Says why a source that compiles has no kernel to launch.

use crate::arch::Arch;
use crate::diagnostic::{Diagnostic, Place};
use crate::source::Unit;

/// The error for a source with no launcher on any of the named `archs`.
pub(super) fn no_kernel(unit: &Unit, archs: impl Iterator<Item = Arch>) -> Diagnostic {
    let is_template = |&(file, at): &(usize, usize)| {
        unit.files[file].statement(at).any(|it| unit.files[file].spelling(it) == "template")
    };
    if let Some((file, at)) = unit.occurrences("__global__").find(is_template) {
        let help = match likely_generic(unit, file, at) {
            Some(options) => format!("list the ones that you need, as in `{options}`"),
            None => {
                "list the ones that you need in the option `generic` or `instantiate`".to_owned()
            }
        };
        let message =
            "a template kernel gets launchers only for its instances, and this one has none";
        return Diagnostic::new(unit.place(file, at), message).help(help);
    }
    let archs: Vec<String> = archs.map(|it| it.to_string()).collect();
    match unit.occurrences("__global__").next() {
        Some((file, at)) => Diagnostic::new(
            unit.place(file, at),
            format!("this source defines no kernel for {}", archs.join(" or ")),
        )
        .help("give a kernel a body, or check the `#if` conditions and the `arch` option"),
        None => Diagnostic::new(Place::Call, "this source has no kernel")
            .help("a kernel is a function that starts with `__global__ void`"),
    }
}

/// Options that make a generic of the template whose `__global__` is the token `at`, if each of its
/// parameters is a plain type, number or `bool`.
fn likely_generic(unit: &Unit, index: usize, at: usize) -> Option<String> {
    let file = &unit.files[index];
    let is_name =
        |&it: &usize| file.spelling(it + 1) == "(" && !file.spelling(it).starts_with("__");
    let name = file.spelling((at..file.statement(at).end).find(is_name)?);
    let parameters = unit.template_parameters(&unit.place(index, at));
    let argument = |parameter: &Vec<&str>| match parameter[..] {
        ["typename" | "class", name] => Some(format!("{name}: Real")),
        ["bool", name] => Some(format!("{name}: [false, true]")),
        ["int" | "unsigned" | "size_t", name] | ["unsigned", "int", name] => {
            Some(format!("{name}: [16, 32]"))
        }
        _ => None,
    };
    let arguments: Option<Vec<String>> = parameters.iter().map(argument).collect();
    let arguments = arguments.filter(|it| !it.is_empty())?.join(", ");
    let scope: String =
        unit.namespaces_around(&unit.place(index, at)).iter().map(|it| format!("{it}::")).collect();
    let set = if arguments.contains(": Real") { "#![types(Real: float, double)] " } else { "" };
    Some(format!("{set}#![generic({scope}{name}<{arguments}>)]"))
}
