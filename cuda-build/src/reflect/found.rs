//! A kernel in the debug information, and the name that its launcher gets.

use std::collections::HashSet;

use cuda_ptx::__private::demangle;

use super::dwarf::Id;
use super::operations::FoundOperation;
use crate::module::{Item, Naming};
use crate::request::{Instance, InstanceName};

pub(super) struct FoundKernel {
    pub(super) id: Id,
    pub(super) item: Item,
    pub(super) naming: Naming,
    /// C++ that names it.
    pub(super) expression: String,
    pub(super) operation: Option<FoundOperation>,
}

impl FoundKernel {
    /// An `instance` that an option asks for. `template` is `None` if it is the toolkit's.
    pub(super) fn demanded(id: Id, template: Option<&Item>, instance: &Instance) -> FoundKernel {
        let place = template.map_or(instance.setting.into(), |it| it.place.clone());
        let (path, naming) = match &instance.name {
            InstanceName::Own(path) => (path, Naming::Own),
            InstanceName::Generic { path, arguments, .. } => {
                (path, Naming::Generic { arguments: arguments.clone() })
            }
        };
        let mut scope: Vec<String> = path.split("::").map(str::to_owned).collect();
        let name = scope.pop().unwrap_or_default();
        let (item, expression) = (Item::new(scope, name, place), instance.expression.clone());
        FoundKernel { id, item, naming, expression, operation: None }
    }

    /// The instance `symbol` that the source makes of `template`. It gets a path that is not yet `taken`.
    pub(super) fn of_source(
        id: Id,
        template: &Item,
        symbol: &str,
        taken: &mut HashSet<String>,
    ) -> Option<FoundKernel> {
        let demangle::Instance { expression, arguments, .. } = demangle::instance(symbol)?;
        let words = arguments.into_iter().flat_map(|it| it.words);
        let base = [template.name.clone()].into_iter().chain(words).collect::<Vec<_>>().join("_");
        let mut item = Item { name: base.clone(), ..template.clone() };
        let mut number = 1;
        while !taken.insert(item.path()) {
            number += 1;
            item.name = format!("{base}_{number}");
        }
        Some(FoundKernel {
            id,
            item,
            naming: Naming::Source { template: template.path() },
            expression,
            operation: None,
        })
    }

    pub(super) fn label(&self) -> String {
        self.naming.label(&self.item)
    }
}
