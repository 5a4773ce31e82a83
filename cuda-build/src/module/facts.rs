//! Copies into the interface what the runtime needs to know about the PTX, so that it never reads any.

use std::collections::{BTreeSet, HashMap};

use cuda_ptx::__private::{Outline, text};

use super::Module;
use super::interface::{Interface, KernelCode};
use crate::arch::Arch;

/// Whether the compiler made the variable, for a string or a table. Nothing writes those.
fn is_compilers(symbol: &str) -> bool {
    ["$str", "__unnamed_", "__cudart_"].iter().any(|prefix| symbol.starts_with(prefix))
}

impl Interface {
    /// Adds the facts of the PTX for the named architecture `arch`, to each kernel that it has.
    pub(crate) fn add_facts(&mut self, arch: Arch, outline: &Outline) {
        let globals: HashMap<&str, usize> =
            self.globals.iter().enumerate().map(|(index, it)| (&*it.symbol, index)).collect();
        let global = |variable: &usize| globals.get(&*outline.variables[*variable].name).copied();
        let is_writable = |variable: &&usize| !outline.variables[**variable].is_constant;
        let entries: HashMap<&str, _> = outline.kernels.iter().map(|it| (&*it.name, it)).collect();
        for kernel in &mut self.kernels {
            let Some(entry) = entries.get(&*kernel.symbol) else { continue };
            kernel.code.push(KernelCode {
                arch,
                launch_bounds: entry.launch_bounds,
                is_straight_line: entry.is_straight_line,
            });
            kernel.may_use.extend(entry.may_read.iter().filter_map(global));
            let written = entry.may_write.iter().filter(is_writable).filter_map(global);
            kernel.may_write.extend(written.filter(|&index| !self.globals[index].is_const));
        }
    }
}

impl Module {
    /// The symbols of the source's variables in global memory that are not among the `globals`, as a function's
    /// `static` is not. Each expansion asks, also from the cache, so the PTX is only searched and not parsed.
    pub fn hidden_variables(&self) -> BTreeSet<&str> {
        let named = BTreeSet::from_iter(self.interface.globals.iter().map(|it| &*it.symbol));
        let symbols = self.images.iter().flat_map(|it| text::global_symbols(&it.ptx));
        symbols.filter(|it| !named.contains(it) && !is_compilers(it)).collect()
    }
}
