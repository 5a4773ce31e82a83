//! Merges the debug information of all architectures into one [`Interface`], and checks that they
//! agree on every signature and layout.

use std::collections::HashMap;

use cuda_ptx::__private::{KernelOutline, Outline};
use gimli::constants as dw;

use super::debug_info::DebugInfo;
use super::dwarf::{Dwarf, Entry, Id};
use super::types::{Converter, Definitions};
use crate::arch::Arch;
use crate::diagnostic::{Diagnostic, Place, Setting, deduplicate};
use crate::module::{Global, Interface, Item, Kernel, Param};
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

#[derive(Default)]
struct InterfaceBuilder {
    interface: Interface,
    /// The index in `interface.kernels` of each kernel, by its path.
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
    reflected_images: &[ReflectedImage<'_>],
    warnings: &mut Vec<Diagnostic>,
) -> Result<Interface, Vec<Diagnostic>> {
    let mut builder = InterfaceBuilder::default();
    let mut definitions = Definitions::default();
    for image in reflected_images {
        let mut converter = Converter::new(unit, image.debug_info, &mut definitions);
        builder.add_kernels(image, &mut converter);
        builder.add_globals(image, &mut converter);
        for item in converter.finish() {
            builder.errors.push(differs("layout", &item, image.arch));
        }
    }
    let InterfaceBuilder { mut interface, mut errors, warnings: left_out, first_left_out, .. } =
        builder;
    interface.definitions = definitions.list.into_iter().flatten().collect();
    for image in reflected_images.iter().filter(|it| it.is_named) {
        interface.add_facts(image.arch, &image.outline);
    }
    if errors.is_empty() && interface.kernels.is_empty() {
        let reason = first_left_out.or_else(|| warnings.first().cloned());
        errors.push(reason.unwrap_or_else(|| no_kernel(unit, reflected_images)));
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

fn no_kernel(unit: &Unit, reflected_images: &[ReflectedImage<'_>]) -> Diagnostic {
    let is_template = |&(file, at): &(usize, usize)| {
        unit.files[file].statement(at).any(|it| unit.files[file].spelling(it) == "template")
    };
    if let Some((file, at)) = unit.occurrences("__global__").find(is_template) {
        return Diagnostic::new(
            unit.place(file, at),
            "a template kernel gets launchers only for its named instances",
        )
        .help("name one, as in `#![instantiate(scale_f32 = scale<float>)]`");
    }
    let archs: Vec<String> =
        reflected_images.iter().filter(|it| it.is_named).map(|it| it.arch.to_string()).collect();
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

impl InterfaceBuilder {
    fn leave_out(&mut self, item: &Item, why: &str, help: &str) {
        let message = format!("`{}` gets no launcher, because {why}", item.path());
        let warning = Diagnostic::new(item.place.clone(), message).help(help);
        self.first_left_out.get_or_insert_with(|| warning.clone());
        self.warnings.push(warning);
    }

    fn add_kernels(&mut self, image: &ReflectedImage<'_>, converter: &mut Converter<'_>) {
        let ReflectedImage { arch, is_named, debug_info, ref outline } = *image;
        for &index in debug_info.non_kernel_instances.iter().filter(|_| is_named) {
            let error = Diagnostic::new(Setting::Instance(index), "this is not a kernel");
            self.errors.push(
                error.help(
                    "`instantiate` takes a `__global__` function with its template arguments",
                ),
            );
        }
        for item in debug_info.unnamed_instances.iter().filter(|_| is_named) {
            let help = format!("add `#![instantiate(name = {})]`", item.path());
            self.leave_out(item, "it is a template's instance with no Rust name", &help);
        }
        let entries: HashMap<&str, &KernelOutline> =
            outline.kernels.iter().map(|it| (&*it.name, it)).collect();
        for (id, item) in &debug_info.kernels {
            let (path, symbol) = (item.path(), &debug_info.dwarf[*id].symbol);
            let known = self.kernels.get(&path).copied();
            let Some(entry) = entries.get(&**symbol).filter(|_| is_named || known.is_some()) else {
                continue;
            };
            if debug_info.overloaded_paths.contains(&path) {
                let help = "give each kernel a name of its own";
                self.leave_out(item, "several kernels have that name", help);
                continue;
            }
            let params = match parameters(&debug_info.dwarf, *id, entry, converter) {
                Ok(params) => params,
                Err(why) if known.is_none() => {
                    self.leave_out(item, &why, "pass scalars, structs, and pointers to them");
                    continue;
                }
                Err(_) => Vec::new(),
            };
            let index = known.unwrap_or_else(|| {
                let list: Vec<&str> = params.iter().map(|it| &*it.declaration).collect();
                let declaration =
                    format!("__global__ void {}({})", debug_info.dwarf[*id].name, list.join(", "));
                let kernel = Kernel::new(item.clone(), symbol.clone(), declaration, params.clone());
                self.interface.kernels.push(kernel);
                self.kernels.insert(path, self.interface.kernels.len() - 1);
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
            let ty = converter
                .convert(parameter.ty, &parameter.name)
                .map_err(|why| format!("`{declaration}` is {why}"))?;
            let size = dwarf.size_of(parameter.ty);
            if size != ptx.size {
                return Err(format!(
                    "`{declaration}` has {size} bytes, and {} in the PTX",
                    ptx.size
                ));
            }
            Ok(Param { name: parameter.name.clone(), declaration, ty, written: ptx.written })
        })
        .collect()
}
