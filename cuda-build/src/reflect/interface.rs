//! Merges the debug information of all architectures into one [`Interface`], and checks that they
//! agree on every signature and layout.

use std::collections::{HashMap, HashSet};

use cuda_ptx::__private::{KernelOutline, Outline};
use gimli::constants as dw;

use super::debug_info::DebugInfo;
use super::dwarf::{Dwarf, Entry, Id};
use super::found::FoundKernel;
use super::no_kernel::no_kernel;
use super::types::{Converter, Definitions};
use super::{exports, generics, operations};
use crate::arch::Arch;
use crate::diagnostic::{Diagnostic, Setting, deduplicate};
use crate::module::{Global, Interface, Item, Kernel, Naming, Param};
use crate::request::{Demands, Request};
use crate::source::Unit;

/// DWARF's number for the `__constant__` space.
const CONSTANT_ADDRESS_CLASS: u64 = 4;

/// What is known about the code for one architecture.
pub(crate) struct ReflectedImage<'a> {
    pub(crate) arch: Arch,
    /// False for an architecture that `..` added. Such an image is checked against the interface,
    /// and adds no items to it.
    pub(crate) is_named: bool,
    pub(crate) debug_info: &'a DebugInfo,
    /// The outline of the optimised PTX.
    pub(crate) outline: Outline,
}

#[derive(Clone, Default)]
struct InterfaceBuilder {
    interface: Interface,
    definitions: Definitions,
    /// Whether an image has given the interface its exports, sets and generics.
    has_options: bool,
    /// The index in `interface.kernels` of each kernel, by its label.
    kernels: HashMap<String, usize>,
    errors: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
    /// The first warning about a kernel. It becomes the error if no kernel gets a launcher.
    first_left_out: Option<Diagnostic>,
}

/// Builds the interface of `reflected_images`, in which those with `is_named` must come first.
///
/// On entry, `warnings` has one warning for each kernel that `__CUDA_ARCH__` hides. This adds one
/// for each item that Rust cannot use.
pub(crate) fn bind(
    unit: &Unit,
    request: &Request,
    demands: &Demands,
    reflected_images: &[ReflectedImage<'_>],
    warnings: &mut Vec<Diagnostic>,
) -> Result<Interface, Vec<Diagnostic>> {
    let mut builder = InterfaceBuilder::default();
    for image in reflected_images {
        builder.with_converter(unit, image, |builder, converter| {
            builder.add_kernels(image, &image.debug_info.kernels, converter);
            builder.add_globals(image, converter);
            builder.add_options(unit, request, demands, image, converter);
        });
    }
    if builder.errors.is_empty() {
        builder.add_source_instances(unit, reflected_images);
    }
    let InterfaceBuilder {
        mut interface,
        definitions,
        mut errors,
        warnings: left_out,
        first_left_out,
        ..
    } = builder;
    interface.definitions = definitions.list.into_iter().flatten().collect();
    if errors.is_empty() {
        errors.extend(operations::clashes(request, &interface));
    }
    let named = || reflected_images.iter().filter(|it| it.is_named);
    for image in named() {
        interface.add_facts(image.arch, &image.outline);
    }
    if errors.is_empty() && interface.kernels.is_empty() && interface.exports.is_empty() {
        let reason = first_left_out.or_else(|| warnings.first().cloned());
        errors.push(reason.unwrap_or_else(|| no_kernel(unit, named().map(|it| it.arch))));
    }
    warnings.extend(left_out);
    deduplicate(&mut errors);
    if errors.is_empty() { Ok(interface) } else { Err(errors) }
}

/// The error for an `item` that is not the same on every architecture.
pub(crate) fn differs(what: &str, item: &Item, arch: Arch) -> Diagnostic {
    let message = format!("the {what} of `{}` is different on {arch}", item.path());
    Diagnostic::new(item.place.clone(), message)
        .note("one Rust declaration has to fit every architecture")
        .help("keep `__CUDA_ARCH__` out of parameters and types, or name a single architecture")
}

impl InterfaceBuilder {
    fn leave_out(&mut self, item: &Item, why: &str, help: &str) {
        let message = format!("`{}` gets no launcher, because {why}", item.path());
        let warning = Diagnostic::new(item.place.clone(), message).help(help);
        self.first_left_out.get_or_insert_with(|| warning.clone());
        self.warnings.push(warning);
    }

    /// Records the error for a `kernel` that an option needs a launcher for.
    fn refuse(&mut self, kernel: &FoundKernel, why: &str, help: &str) {
        if self.errors.iter().all(|it| it.place != kernel.item.place) {
            let message = format!("`{}` cannot have a launcher, because {why}", kernel.label());
            self.errors.push(Diagnostic::new(kernel.item.place.clone(), message).help(help));
        }
    }

    /// Runs `add` with a converter for the types of `image`, and then defines the types that it has met.
    fn with_converter(
        &mut self,
        unit: &Unit,
        image: &ReflectedImage<'_>,
        add: impl FnOnce(&mut Self, &mut Converter<'_>),
    ) {
        let mut definitions = std::mem::take(&mut self.definitions);
        let mut converter = Converter::new(unit, image.debug_info, &mut definitions);
        add(self, &mut converter);
        self.errors.extend(converter.finish().iter().map(|it| differs("layout", it, image.arch)));
        self.definitions = definitions;
    }

    /// Adds the instances that the source makes itself. No option asks for them, so they come after all
    /// else, and their types never make a call fail.
    fn add_source_instances(&mut self, unit: &Unit, images: &[ReflectedImage<'_>]) {
        for image in images.iter().filter(|it| it.is_named) {
            for item in &image.debug_info.nameless_instances {
                let why = "an argument of this instance has no name outside its function";
                self.leave_out(
                    item,
                    why,
                    "use a struct at namespace scope in place of a lambda or a local type",
                );
            }
        }
        if images.iter().all(|it| it.debug_info.source_instances.is_empty()) {
            return;
        }
        let mut with = self.clone();
        for image in images.iter().filter(|it| !it.debug_info.source_instances.is_empty()) {
            with.with_converter(unit, image, |builder, converter| {
                builder.add_kernels(image, &image.debug_info.source_instances, converter);
            });
        }
        with.interface.instance_definitions =
            with.definitions.list.len() - self.definitions.list.len();
        match with.errors.first() {
            None => *self = with,
            Some(error) => {
                let warning =
                    error.clone().note("so the instances that the source makes get no launchers");
                self.first_left_out.get_or_insert_with(|| warning.clone());
                self.warnings.push(warning);
            }
        }
    }

    /// Adds the exports, sets and generics of the first image, and compares those of any other.
    fn add_options(
        &mut self,
        unit: &Unit,
        request: &Request,
        demands: &Demands,
        image: &ReflectedImage<'_>,
        converter: &mut Converter<'_>,
    ) {
        let debug_info = image.debug_info;
        let instances = demands.instances.iter().zip(&debug_info.instance_symbols);
        for (instance, _) in instances.filter(|(_, symbol)| image.is_named && symbol.is_none()) {
            let option = if matches!(instance.setting, Setting::Generic(_)) {
                "generic"
            } else {
                "instantiate"
            };
            let help =
                format!("`{option}` takes a `__global__` function with its template arguments");
            self.errors.push(Diagnostic::new(instance.setting, "this is not a kernel").help(help));
        }
        if !self.errors.is_empty() {
            return;
        }
        let mut read = || {
            let exports = exports::read(unit, &request.exports, debug_info, converter)?;
            let sets = generics::sets(request, debug_info, converter)?;
            let generics =
                generics::read(unit, request, debug_info, &self.interface.kernels, converter)?;
            Ok((exports, sets, generics))
        };
        let (exports, sets, generics) = match read() {
            Ok(found) => found,
            Err(error) => return self.errors.push(error),
        };
        let interface = &mut self.interface;
        if !std::mem::replace(&mut self.has_options, true) {
            (interface.exports, interface.sets, interface.generics) = (exports, sets, generics);
            return self.errors.extend(generics::mismatches(interface));
        }
        for (known, _) in interface.exports.iter().zip(&exports).filter(|(a, b)| a != b) {
            let what = if known.value.is_some() { "value" } else { "meaning" };
            self.errors.push(differs(what, &known.item, image.arch));
        }
    }

    fn add_kernels(
        &mut self,
        image: &ReflectedImage<'_>,
        found: &[FoundKernel],
        converter: &mut Converter<'_>,
    ) {
        let ReflectedImage { arch, is_named, debug_info, ref outline } = *image;
        let entries: HashMap<&str, &KernelOutline> =
            outline.kernels.iter().map(|it| (&*it.name, it)).collect();
        let plain = found.iter().filter(|it| it.operation.is_none());
        let plain: HashSet<String> = plain.map(|it| it.item.path()).collect();
        for kernel @ FoundKernel { id, item, naming, .. } in found {
            let (label, symbol) = (kernel.label(), &debug_info.dwarf[*id].symbol);
            let known = self.kernels.get(&label).copied();
            let Some(entry) = entries.get(&**symbol).filter(|_| is_named || known.is_some()) else {
                continue;
            };
            if let Some(found) = kernel.operation.as_ref().filter(|_| plain.contains(&item.path()))
            {
                let message = format!("the source has a kernel `{}` already", item.path());
                let error = Diagnostic::new(found.setting, message);
                self.errors.push(error.help(operations::ANOTHER_NAME));
                continue;
            }
            if debug_info.overloaded_labels.contains(&label) {
                let why = "several kernels have that name";
                self.leave_out(item, why, "give each kernel a name of its own");
                continue;
            }
            let dwarf = &debug_info.dwarf;
            let bound = match &kernel.operation {
                Some(found) => found.bind(dwarf, entry, converter).map(|it| (Some(it.0), it.1)),
                None => parameters(dwarf, *id, entry, converter).map(|it| (None, it)),
            };
            let (operation, params) = match bound {
                Ok(bound) => bound,
                Err(why) if known.is_none() => {
                    let help = "pass scalars, structs, and pointers to them";
                    match (&kernel.operation, naming) {
                        (Some(_), _) => {
                            self.refuse(kernel, &why, "use numbers, vectors, enums and structs");
                        }
                        (None, Naming::Generic { .. }) => self.refuse(kernel, &why, help),
                        (None, _) => self.leave_out(item, &why, help),
                    }
                    continue;
                }
                Err(_) => (None, Vec::new()),
            };
            let index = known.unwrap_or_else(|| {
                let list: Vec<&str> = params.iter().map(|it| &*it.declaration).collect();
                let name = match naming {
                    Naming::Own => &debug_info.dwarf[*id].name,
                    Naming::Generic { .. } | Naming::Source { .. } => &kernel.expression,
                };
                let declaration = match &kernel.operation {
                    Some(found) => found.declaration(dwarf),
                    None => format!("__global__ void {name}({})", list.join(", ")),
                };
                let kernel = Kernel::new(item.clone(), symbol.clone(), declaration, params.clone());
                self.interface.kernels.push(Kernel { naming: naming.clone(), operation, ..kernel });
                self.kernels.insert(label, self.interface.kernels.len() - 1);
                self.interface.kernels.len() - 1
            });
            let kernel = &mut self.interface.kernels[index];
            if kernel.symbol != *symbol
                || !kernel.params.iter().map(|it| &it.ty).eq(params.iter().map(|it| &it.ty))
            {
                self.errors.push(differs("signature", item, arch));
            } else if is_named {
                kernel
                    .params
                    .iter_mut()
                    .zip(params)
                    .for_each(|(known, new)| known.written |= new.written);
            }
        }
    }

    fn add_globals(&mut self, image: &ReflectedImage<'_>, converter: &mut Converter<'_>) {
        let dwarf = &image.debug_info.dwarf;
        let sizes: HashMap<&str, u64> =
            image.outline.variables.iter().map(|it| (&*it.name, it.size)).collect();
        let is_mutable = |entry: &Entry| {
            entry.tag() == dw::DW_TAG_variable
                && entry.address_class != CONSTANT_ADDRESS_CLASS
                && !dwarf.is_const(entry.ty)
        };
        let mut mutable =
            dwarf.top_level.iter().map(|&id| &dwarf[id]).filter(|entry| is_mutable(entry));
        // A function's `static` variable counts too, though Rust cannot reach it.
        self.interface.device_variables |= sizes.keys().any(|symbol| symbol.starts_with("_ZZ"))
            || mutable.any(|entry| sizes.contains_key(&*entry.symbol));
        for (id, item) in &image.debug_info.variables {
            let entry = &dwarf[*id];
            // DWARF also lists `__shared__` variables, and those that the optimiser removed.
            let Some(&size) = sizes.get(&*entry.symbol) else { continue };
            let known = self.interface.globals.iter().find(|it| it.symbol == entry.symbol);
            if !image.is_named && known.is_none() {
                continue;
            }
            let ty = converter.convert(entry.ty, &item.name).and_then(|ty| {
                if size == dwarf.size_of(entry.ty) {
                    Ok(ty)
                } else {
                    Err("of another size in the PTX")
                }
            });
            match (ty, known) {
                (Ok(ty), None) => {
                    let (item, symbol) = (item.clone(), entry.symbol.clone());
                    let declaration = dwarf.declare(entry.ty, &item.name);
                    let is_const = dwarf.is_const(entry.ty);
                    self.interface.globals.push(Global { item, symbol, declaration, ty, is_const });
                }
                (Ok(ty), Some(known))
                    if ty == known.ty && dwarf.is_const(entry.ty) == known.is_const => {}
                (_, Some(_)) => self.errors.push(differs("type", item, image.arch)),
                (Err(why), None) => {
                    let message =
                        format!("Rust cannot reach `{}`, because it is {why}", item.path());
                    let help = "if only kernels use it, add `#![allow(warnings)]`";
                    self.warnings.push(Diagnostic::new(item.place.clone(), message).help(help));
                }
            }
        }
    }
}

/// A kernel's parameters, checked against its PTX. An `Err` says why it cannot be bound.
fn parameters(
    dwarf: &Dwarf,
    id: Id,
    entry: &KernelOutline,
    converter: &mut Converter<'_>,
) -> Result<Vec<Param>, String> {
    let declared: Vec<_> = dwarf.children(id, dw::DW_TAG_formal_parameter).collect();
    if declared.len() != entry.params.len() {
        return Err(format!(
            "it declares {} parameters and its PTX has {}",
            declared.len(),
            entry.params.len()
        ));
    }
    let pairs = declared.into_iter().zip(&entry.params);
    pairs
        .map(|(parameter, ptx)| {
            let declaration = dwarf.declare(parameter.ty, &parameter.name);
            let referent = dwarf.referent(parameter.ty);
            let ty = match referent {
                Some(to) => converter.pointer(to, &parameter.name),
                None => converter.convert(parameter.ty, &parameter.name),
            };
            let ty = ty.map_err(|why| format!("`{declaration}` is {why}"))?;
            let size = dwarf.size_of(parameter.ty);
            if size != ptx.size {
                return Err(format!(
                    "`{declaration}` has {size} bytes, and {} in the PTX",
                    ptx.size
                ));
            }
            let (name, is_reference) = (parameter.name.clone(), referent.is_some());
            Ok(Param { name, declaration, ty, written: ptx.written, is_reference })
        })
        .collect()
}
