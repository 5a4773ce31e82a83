//! The kernels and variables of a source.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::builtin::Handle;
use super::export::Export;
use super::generic::{Generic, TypeSet};
use super::item::Item;
use super::operation::Operation;
use super::types::{Definition, Type};
use crate::arch::Arch;
use crate::diagnostic::{Diagnostic, Place};
use crate::request::Checked;
use crate::spelling::closest;

/// The items of a source that get Rust counterparts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Interface {
    /// The kernels that can be launched.
    pub kernels: Vec<Kernel>,
    /// The `__device__` and `__constant__` variables.
    pub globals: Vec<Global>,
    /// The entries of the `export` option.
    pub exports: Vec<Export>,
    /// The sets of the `types` option.
    pub sets: Vec<TypeSet>,
    /// The templates of the `generic` option. Their instances are among the kernels.
    pub generics: Vec<Generic>,
    /// The structs and enums that those use. [`Type::Defined`] indexes this list.
    pub definitions: Vec<Definition>,
    /// How many definitions, at the end of that list, only the source's own instances use.
    pub instance_definitions: usize,
    /// Whether it has a variable that kernels can write, so that its launches must run in order.
    pub device_variables: bool,
}

/// A `__global__` function.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kernel {
    /// Its name and place.
    pub item: Item,
    /// Where that name comes from.
    pub naming: Naming,
    /// The entry's name in the images.
    pub symbol: String,
    /// Its CUDA declaration, rebuilt from the types.
    pub declaration: String,
    /// Its parameters.
    pub params: Vec<Param>,
    /// One for each named architecture that has it. `__CUDA_ARCH__` may hide it from the others.
    pub code: Vec<KernelCode>,
    /// The variables that it may read or write on any of those, as indices into the interface's globals.
    pub may_use: BTreeSet<usize>,
    /// The part of `may_use` that it may write.
    pub may_write: BTreeSet<usize>,
    /// Whether its code has bounds checks in every image, and so takes one hidden parameter more.
    pub is_checked: bool,
    /// `Some` if the build has made it from `__device__` functions. Its declaration is then theirs.
    pub operation: Option<Operation>,
}

/// Where a kernel's name comes from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Naming {
    /// From its declaration, or from an option.
    #[default]
    Own,
    /// It is an instance of a generic, and has the template's name.
    Generic {
        /// For example `<float, 16>`.
        arguments: String,
    },
    /// It is an instance that the source makes, and is named after its template and arguments.
    Source {
        /// The template's name, with its namespaces.
        template: String,
    },
}

impl Naming {
    /// What messages call the kernel `item`: its path, and the arguments of a generic's instance.
    pub(crate) fn label(&self, item: &Item) -> String {
        match self {
            Naming::Generic { arguments } => item.path() + arguments,
            Naming::Own | Naming::Source { .. } => item.path(),
        }
    }
}

impl Kernel {
    /// What messages call it. No other kernel of its source has the same label.
    pub fn label(&self) -> String {
        self.naming.label(&self.item)
    }

    /// A kernel about whose code nothing is known yet.
    pub fn new(item: Item, symbol: String, declaration: String, params: Vec<Param>) -> Kernel {
        let (naming, code, may_use, may_write, is_checked, operation) = Default::default();
        Kernel {
            item,
            naming,
            symbol,
            declaration,
            params,
            code,
            may_use,
            may_write,
            is_checked,
            operation,
        }
    }
}

/// What the PTX for one architecture says about a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct KernelCode {
    /// The architecture.
    pub arch: Arch,
    /// The most threads in a block that its `__launch_bounds__` allow.
    pub launch_bounds: Option<u64>,
    /// Whether it has no loop, call or atomic, so that each thread makes only a few accesses.
    pub is_straight_line: bool,
}

/// A kernel's parameter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Param {
    /// Empty if it has none. The members of a parameter pack share one.
    pub name: String,
    /// Its CUDA declaration, such as `const float *x`.
    pub declaration: String,
    /// Its type.
    pub ty: Type,
    /// Whether the kernel provably writes through it.
    pub written: bool,
    /// Whether it is a C++ reference. Its type is then the pointer that the kernel gets.
    pub is_reference: bool,
}

/// A `__device__` or `__constant__` variable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Global {
    /// Its name and place.
    pub item: Item,
    /// Its name in the images.
    pub symbol: String,
    /// Its CUDA declaration, without the memory space.
    pub declaration: String,
    /// Its type.
    pub ty: Type,
    /// Whether it is `const`. The compiler then builds its value into the kernels.
    pub is_const: bool,
}

impl Interface {
    /// The indices of the kernels that an option means by `path`. Only if no launcher has that name is
    /// it a template's, and means the instances that the source makes.
    pub fn named(&self, path: &str) -> Vec<usize> {
        let all = || 0..self.kernels.len();
        let own: Vec<usize> = all().filter(|&it| self.kernels[it].item.path() == path).collect();
        let of_template = Naming::Source { template: path.to_owned() };
        if own.is_empty() {
            all().filter(|&it| self.kernels[it].naming == of_template).collect()
        } else {
            own
        }
    }

    /// Like [`Interface::named`].
    ///
    /// # Errors
    /// If there is none. The caller gives the error its place.
    pub fn find_kernels(&self, path: &str) -> Result<Vec<usize>, Diagnostic> {
        let found = self.named(path);
        if !found.is_empty() {
            return Ok(found);
        }
        let mut paths: Vec<String> = self.kernels.iter().map(|kernel| kernel.item.path()).collect();
        paths.dedup();
        let all = || paths.iter().map(String::as_str);
        let qualified = all().find(|it| it.ends_with(&format!("::{path}")));
        let help = match qualified.or_else(|| closest(path, all())) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None if paths.is_empty() => "remove it from this option".to_owned(),
            None => format!("the kernels include `{}`", paths[..paths.len().min(5)].join("`, `")),
        };
        Err(Diagnostic::new(Place::Call, format!("this source has no kernel `{path}`")).help(help))
    }

    /// For each kernel, whether `checked` covers it. It covers every operation.
    pub(crate) fn covered_by(&self, checked: &Checked) -> Vec<bool> {
        let mut covered: Vec<bool> =
            self.kernels.iter().map(|it| checked.all || it.operation.is_some()).collect();
        checked
            .paths
            .iter()
            .flat_map(|path| self.named(path))
            .for_each(|index| covered[index] = true);
        covered
    }

    /// Marks the kernels that `checked` covers, and no others.
    pub(crate) fn mark_checked(&mut self, checked: &Checked) {
        for (is_covered, kernel) in self.covered_by(checked).into_iter().zip(&mut self.kernels) {
            kernel.is_checked = is_covered;
        }
    }

    /// The size of a value of `ty`, in bytes. An element of a `void *` is one byte.
    pub fn size_of(&self, ty: &Type) -> u64 {
        match ty {
            Type::Void => 1,
            Type::Scalar(scalar) | Type::Long(scalar) => scalar.size(),
            Type::Builtin(builtin) => builtin.size(),
            Type::Vector(vector) => vector.size(),
            Type::Handle(_) => Handle::SIZE,
            Type::Defined(index) => self.definitions[*index].size,
            Type::Array(element, length) => self.size_of(element).saturating_mul(*length),
            Type::Pointer { .. } => 8,
        }
    }

    pub(crate) fn items_mut(&mut self) -> impl Iterator<Item = &mut Item> {
        let kernels = self.kernels.iter_mut().map(|kernel| &mut kernel.item);
        let globals = self.globals.iter_mut().map(|global| &mut global.item);
        let exports = self.exports.iter_mut().map(|export| &mut export.item);
        let definitions = self.definitions.iter_mut().map(|definition| &mut definition.item);
        kernels.chain(globals).chain(exports).chain(definitions)
    }
}
