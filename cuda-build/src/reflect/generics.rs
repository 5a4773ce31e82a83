//! Makes the [`TypeSet`]s and the [`Generic`]s of a call from its instances.

use std::collections::HashMap;
use std::ops::Range;

use cuda_ptx::__private::demangle;

use super::debug_info::DebugInfo;
use super::questions::common_type;
use super::types::Converter;
use crate::diagnostic::{Diagnostic, Setting};
use crate::module::{Generic, Interface, Kernel, Mismatch, Naming, Type, TypeSet};
use crate::request::{Argument, GenericRequest, Request};
use crate::source::Unit;

fn convert(
    spelling: &str,
    debug_info: &DebugInfo,
    converter: &mut Converter<'_>,
) -> Result<Type, &'static str> {
    let id = debug_info.answers.entry(spelling).ok_or("missing from the debug information")?;
    converter.convert(id, spelling)
}

pub(super) fn sets(
    request: &Request,
    debug_info: &DebugInfo,
    converter: &mut Converter<'_>,
) -> Result<Vec<TypeSet>, Diagnostic> {
    let (mut sets, mut places) = (Vec::new(), (0..).map(Setting::Member));
    for set in &request.sets {
        let mut members: Vec<(String, Type)> = Vec::new();
        for (spelling, place) in set.members.iter().zip(&mut places) {
            let ty = convert(spelling, debug_info, converter).map_err(|why| {
                Diagnostic::new(
                    place,
                    format!("`{spelling}` cannot be in a set, because it is {why}"),
                )
                .help("list numbers, vectors, enums and structs")
            })?;
            if let Some((earlier, _)) = members.iter().find(|it| it.1.canonical() == ty.canonical())
            {
                let message = format!(
                    "`{}` has `{earlier}` already, and Rust cannot tell `{spelling}` from it",
                    set.name
                );
                return Err(Diagnostic::new(place, message).help("remove one of them"));
            }
            if let Some((earlier, _)) = members.iter().find(|it| meet_in_cross_build(&it.1, &ty)) {
                let message = format!(
                    "`{}` has `{earlier}` already, and in a cross build Rust cannot tell `{spelling}` from it",
                    set.name
                );
                return Err(Diagnostic::new(place, message).help("remove one of them"));
            }
            members.push((spelling.clone(), ty));
        }
        sets.push(TypeSet { name: set.name.clone(), members });
    }
    Ok(sets)
}

/// Whether two vectors are one Rust type on a target whose `long` differs from the compiler's, as
/// `long2` and `longlong2` are.
fn meet_in_cross_build(one: &Type, other: &Type) -> bool {
    let (Type::Vector(one), Type::Vector(other)) = (one, other) else { return false };
    [4, 8].into_iter().any(|long_size| one.on_target(long_size) == other.on_target(long_size))
}

/// The generics of `request`, whose instances are among `kernels`.
pub(super) fn read(
    unit: &Unit,
    request: &Request,
    debug_info: &DebugInfo,
    kernels: &[Kernel],
    converter: &mut Converter<'_>,
) -> Result<Vec<Generic>, Diagnostic> {
    let mut end = request.instances.len();
    let with_instances = |(place, generic): (Setting, GenericRequest)| {
        let start = end;
        end += generic.instance_count(&request.sets);
        let is_generic = matches!(place, Setting::Generic(_)) || generic.names().next().is_some();
        is_generic.then_some((place, generic, start..end))
    };
    let generic = |(place, generic, range): (Setting, GenericRequest, Range<usize>)| {
        let generic = &generic;
        let is_instance = |it: &Kernel| {
            matches!(it.naming, Naming::Generic { .. }) && it.item.path() == generic.path
        };
        let own: HashMap<&String, usize> = kernels
            .iter()
            .enumerate()
            .filter(|it| is_instance(it.1))
            .map(|(at, it)| (&it.symbol, at))
            .collect();
        let symbols = debug_info.instance_symbols[range.clone()].iter();
        let instances =
            symbols.map(|it| own.get(it.as_ref()?).copied()).collect::<Option<Vec<_>>>();
        let instances = instances.ok_or_else(|| {
            let message = format!(
                "the instances of `{}` are not the same on every architecture",
                generic.path
            );
            Diagnostic::new(place, message).help("keep `__CUDA_ARCH__` out of their arguments")
        })?;
        check_order(unit, generic, &kernels[instances[0]], place)?;
        let arguments = debug_info.instance_arguments[range].iter();
        let values =
            arguments.map(|it| values(generic, it, place)).collect::<Result<Vec<_>, _>>()?;

        let mut fields = Vec::new();
        for (column, (_, name)) in generic.fields().enumerate() {
            check_literals(generic, name, values.iter().map(|it| it[column].1), place)?;
            let spelling = &values[0][column].0;
            let ty =
                common_type(spelling).map_or_else(|| convert(spelling, debug_info, converter), Ok);
            let ty = ty
                .ok()
                .filter(|_| values.iter().all(|it| it[column].0 == *spelling))
                .ok_or_else(|| {
                    Diagnostic::new(
                        place,
                        format!(
                            "`{name}` does not have one type in all instances of `{}`",
                            generic.path
                        ),
                    )
                    .help("declare the template's parameter with a fixed type, such as `int`")
                })?;
            fields.push((name.clone(), ty));
        }
        let set = |name: &String| request.sets.iter().position(|it| it.name == *name);
        let types: Vec<(String, usize)> = (generic.arguments.iter())
            .filter_map(|argument| match argument {
                Argument::Type { name, set: of } => Some((name.clone(), set(of)?)),
                Argument::Fixed(_) | Argument::Values { .. } => None,
            })
            .collect();
        let per_type = values.len()
            / types.iter().map(|it| request.sets[it.1].members.len()).product::<usize>();
        // Of the entries that have the same value, only the first makes a variant.
        let kept: Vec<usize> =
            (0..per_type).filter(|&at| !values[..at].contains(&values[at])).collect();
        let variants = kept.iter().map(|&at| values[at].iter().map(|it| it.1).collect()).collect();
        let instances =
            instances.chunks(per_type).flat_map(|all| kept.iter().map(|&at| all[at])).collect();
        Ok(Generic { types, fields, variants, instances })
    };
    request.templates().filter_map(with_instances).map(generic).collect()
}

/// Arguments go by position, so a name that the template has elsewhere is a slip. A condition would
/// then hold for another value than the kernel's.
fn check_order(
    unit: &Unit,
    generic: &GenericRequest,
    kernel: &Kernel,
    place: Setting,
) -> Result<(), Diagnostic> {
    for (at, name) in generic.names() {
        if let Some(declared) =
            unit.template_parameter(&kernel.item.place, name).filter(|&it| it != at)
        {
            let message = format!(
                "`{name}` is argument {} here, but parameter {} of `{}`",
                at + 1,
                declared + 1,
                generic.path
            );
            return Err(
                Diagnostic::new(place, message).help("list the arguments in the template's order")
            );
        }
    }
    Ok(())
}

/// Checks that each number in the list for `name` is among the `found` values. A macro that stands for
/// several arguments moves those after it.
fn check_literals(
    generic: &GenericRequest,
    name: &String,
    found: impl Iterator<Item = i128> + Clone,
    place: Setting,
) -> Result<(), Diagnostic> {
    let mut listed = generic
        .arguments
        .iter()
        .flat_map(|argument| match argument {
            Argument::Values { names, rows } => names
                .iter()
                .position(|it| it == name)
                .map(|at| rows.iter().map(move |row| &row[at])),
            Argument::Fixed(_) | Argument::Type { .. } => None,
        })
        .flatten();
    let is_lost = |text: &&String| {
        text.parse::<i128>()
            .is_ok_and(|value| value.to_string() == **text && found.clone().all(|it| it != value))
    };
    let Some(lost) = listed.find(is_lost) else { return Ok(()) };
    let message = format!("no instance of `{}` has {lost} in the place of `{name}`", generic.path);
    Err(Diagnostic::new(place, message).help(
        "write each of the template's arguments by itself, with no macro that stands for several",
    ))
}

/// The type and the value that an instance with these `arguments` has for each field of the generic's `Variant`.
fn values(
    generic: &GenericRequest,
    arguments: &[demangle::Argument],
    place: Setting,
) -> Result<Vec<(String, i128)>, Diagnostic> {
    let value = |(at, name): (usize, &String)| {
        arguments.get(at).and_then(|it| it.value.clone()).filter(|(ty, _)| !ty.ends_with(['*', ')'])).ok_or_else(|| {
            Diagnostic::new(place, format!("the list for `{name}` must hold integers, `bool`s or enumerators"))
                .help(format!("for types, declare a set as in `#![types(Real: float, double)]`, and write `{name}: Real`"))
        })
    };
    generic.fields().map(value).collect()
}

/// An error for each generic whose instances no one Rust function can launch.
pub(super) fn mismatches(interface: &Interface) -> impl Iterator<Item = Diagnostic> {
    interface.generics.iter().enumerate().filter_map(|(index, generic)| {
        let first = &interface.kernels[generic.instances[0]];
        let path = first.item.path();
        let form = |it: &Kernel| it.operation.as_ref().map(|it| (it.operands.clone(), it.has_result));
        let message = if interface.instances(generic).any(|it| it.params.len() != first.params.len()) {
            format!("the instances of `{path}` do not all have the same number of parameters")
        } else if interface.instances(generic).any(|it| form(it) != form(first)) {
            format!("the instances of `{path}` do not all take and return their elements in the same way")
        } else {
            let mismatch = |at| Some((at, interface.generic_type(generic, at).err()?));
            let (at, mismatch) = (0..first.params.len()).find_map(mismatch)?;
            let name = &first.params[at].name;
            match mismatch {
                Mismatch::ByVariant => {
                    format!("the type of `{name}` in `{path}` depends on a list of values, and a `Variant` is chosen only at run time")
                }
                Mismatch::ByKind => format!("`{name}` is not the same kind of pointer in all instances of `{path}`"),
            }
        };
        Some(match first.operation {
            Some(_) => Diagnostic::new(first.item.place.clone(), message)
                .help("give each instance an entry of its own, as in `name = function<float>`"),
            None => Diagnostic::new(Setting::Generic(index), message)
                .help("give each instance a launcher of its own with `instantiate`"),
        })
    })
}
