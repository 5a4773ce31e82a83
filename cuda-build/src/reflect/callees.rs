//! Finds the functions that operations call in the debug information.
//!
//! Each is the initial value of an added variable, so the PTX has its symbol.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use cuda_ptx::__private::{demangle, text};
use gimli::constants as dw;

use super::dwarf::{Dwarf, Id};
use super::operations::{FoundFunction, FoundOperation};
use crate::compiler::Job;
use crate::compiler::operations::Uncallable;
use crate::request::{Callee, Instance, InstanceName};

const PREFIX: &str = "__ck_callee_";

/// The end of the name of the variable for `callee` of the instance `index`.
fn key(index: usize, callee: &Callee) -> String {
    format!("{index}_{}", callee.index)
}

/// Appends the variables for the instance `index`.
pub(super) fn add_variables(code: &mut String, index: usize, instance: &Instance) {
    for callee in instance.callees() {
        let (key, function) = (key(index, callee), &callee.expression);
        let _ = writeln!(code, "__device__ auto {PREFIX}{key} = &{function};");
    }
}

#[derive(Default)]
pub(super) struct Callees<'a> {
    /// By [`key`].
    symbols: HashMap<&'a str, &'a str>,
    /// By symbol.
    entries: HashMap<&'a str, Id>,
    kernels: HashSet<&'a str>,
}

impl<'a> Callees<'a> {
    pub(super) fn new(job: Job<'_>, dwarf: &'a Dwarf, ptx: &'a str) -> Self {
        if job.demands.instances.iter().all(|it| it.operation.is_none()) {
            return Self::default();
        }
        let functions =
            dwarf.top_level.iter().filter(|&&id| dwarf[id].tag() == dw::DW_TAG_subprogram);
        Callees {
            symbols: text::pointer_initializers(ptx, PREFIX).into_iter().collect(),
            entries: functions.map(|&id| (&*dwarf[id].symbol, id)).collect(),
            kernels: text::kernel_symbols(ptx).collect(),
        }
    }

    fn symbol(&self, index: usize, callee: &Callee) -> Option<&'a str> {
        self.symbols.get(&*key(index, callee)).copied()
    }

    /// The entry of `callee` in the instance `index`, if it is a `__device__` function with a definition.
    pub(super) fn entry(&self, index: usize, callee: &Callee) -> Result<Id, Uncallable> {
        match self.symbol(index, callee) {
            Some(symbol) if self.kernels.contains(symbol) => Err(Uncallable::Kernel),
            symbol => {
                symbol.and_then(|it| self.entries.get(it)).copied().ok_or(Uncallable::Undefined)
            }
        }
    }

    /// The functions of the instance `index`, if it is an operation that can call them.
    pub(super) fn operation(
        &self,
        dwarf: &Dwarf,
        index: usize,
        instance: &Instance,
        kernel: Id,
    ) -> Option<FoundOperation> {
        let (kind, callees) = instance.operation.as_ref()?;
        let function = |callee: &Callee| {
            Some(FoundFunction::new(dwarf, self.entry(index, callee).ok()?, callee, kernel))
        };
        let functions = callees.iter().map(function).collect::<Option<_>>()?;
        Some(FoundOperation { kind: *kind, setting: instance.setting, functions })
    }

    /// The template arguments of the instance `index`, whose kernel is `symbol`, if it has lists of values.
    /// Those of an operation are what its entry gives its functions.
    pub(super) fn arguments(
        &self,
        index: usize,
        instance: &Instance,
        symbol: Option<&str>,
    ) -> Vec<demangle::Argument> {
        let of = |symbol: Option<&str>| {
            symbol.and_then(demangle::instance).map(|it| it.arguments).unwrap_or_default()
        };
        let given = |callee: &Callee| {
            let mut arguments = of(self.symbol(index, callee));
            arguments.resize(callee.argument_count, Default::default());
            arguments
        };
        match (&instance.name, &instance.operation) {
            (InstanceName::Generic { values, .. }, _) if values.is_empty() => Vec::new(),
            (InstanceName::Own(_), _) => Vec::new(),
            (_, None) => of(symbol),
            (_, Some((_, callees))) => callees.iter().flat_map(given).collect(),
        }
    }
}
