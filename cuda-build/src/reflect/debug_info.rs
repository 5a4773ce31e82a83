//! Picks the user's kernels and variables out of the DWARF of one compile.

use std::collections::{HashMap, HashSet};

use cuda_ptx::__private::text;
use gimli::constants as dw;

use super::declaration::item_of;
use super::dwarf::{Dwarf, Id};
use super::probe::TypeInfo;
use super::statics::ElementSizes;
use crate::compiler::Job;
use crate::diagnostic::{Place, Setting};
use crate::module::Item;

/// The prefix of the generated variables that each point to one instance of a template kernel.
pub(super) const INSTANCE_PREFIX: &str = "__ck_instance_";

/// What the debug information of one architecture says.
#[derive(Default)]
pub(crate) struct DebugInfo {
    pub(super) dwarf: Dwarf,
    /// The results of the probes, by the type's DWARF entry.
    pub(super) type_infos: HashMap<Id, TypeInfo>,
    pub(super) kernels: Vec<(Id, Item)>,
    pub(super) variables: Vec<(Id, Item)>,
    /// The paths that several kernels share, because they are overloads.
    pub(super) overloaded_paths: HashSet<String>,
    /// The instances of template kernels that `instantiate` does not name.
    pub(super) unnamed_instances: Vec<Item>,
    /// The indices of the `instantiate` entries that are not kernels.
    pub(super) non_kernel_instances: Vec<usize>,
    /// For the variables inside functions. Only a call with checked kernels asks for them.
    element_sizes: ElementSizes,
}

impl DebugInfo {
    /// The kernels, without the template instances that `instantiate` does not name.
    pub(crate) fn kernel_items(&self) -> impl Iterator<Item = &Item> {
        self.kernels.iter().map(|(_, item)| item)
    }

    /// The size of the innermost element of the variable `symbol`, in any memory space and any scope.
    pub(crate) fn element_size(&self, symbol: &str) -> Option<u64> {
        let dwarf = &self.dwarf;
        let declared = || {
            let mut entries = dwarf.top_level.iter().map(|&id| &dwarf[id]);
            entries.find(|it| it.symbol == symbol).map(|it| dwarf.element_size(it.ty))
        };
        self.element_sizes.of(symbol).or_else(declared).filter(|&size| size > 0)
    }

    /// Finds the kernels and variables in `dwarf`, the debug information of `ptx`.
    pub(super) fn new(job: Job<'_>, dwarf: Dwarf, ptx: &str) -> DebugInfo {
        let mut debug_info = DebugInfo::default();
        debug_info.find_items(job, &dwarf, ptx);
        if !job.repairs.edits.is_empty() {
            debug_info.element_sizes = ElementSizes::read(ptx);
        }
        DebugInfo { dwarf, ..debug_info }
    }

    fn find_items(&mut self, job: Job<'_>, dwarf: &Dwarf, ptx: &str) {
        let entries: HashSet<&str> = text::kernel_symbols(ptx).collect();
        let mut instances: HashMap<&str, Vec<usize>> = HashMap::new();
        let pointers =
            (!job.instances.is_empty()).then(|| text::pointer_initializers(ptx, INSTANCE_PREFIX));
        for (index, symbol) in pointers.into_iter().flatten() {
            if let (Ok(index), true) = (index.parse(), entries.contains(symbol)) {
                instances.entry(symbol).or_default().push(index);
            }
        }
        let named: HashSet<&usize> = instances.values().flatten().collect();
        self.non_kernel_instances =
            (0..job.instances.len()).filter(|it| !named.contains(it)).collect();

        for &id in &dwarf.top_level {
            let entry = &dwarf[id];
            if entry.tag() == dw::DW_TAG_subprogram && entries.contains(&*entry.symbol) {
                match (instances.get(&*entry.symbol), item_of(job.unit, dwarf, entry)) {
                    (Some(indices), item) => self.kernels.extend(indices.iter().map(|&index| {
                        let place = item
                            .as_ref()
                            .map_or(Setting::Instance(index).into(), |it| it.place.clone());
                        let name = job.instances[index].0.clone();
                        (id, Item::new(Vec::new(), name, place))
                    })),
                    (None, Some(item)) if entry.name.contains('<') => {
                        self.unnamed_instances.push(Item { name: entry.name.clone(), ..item });
                    }
                    (None, item) => self.kernels.extend(item.map(|item| (id, item))),
                }
            } else if entry.tag() == dw::DW_TAG_variable
                && !["_ZZ", "__ck_"].iter().any(|it| entry.symbol.starts_with(it))
                && let Some(item) = item_of(job.unit, dwarf, entry)
            {
                self.variables.push((id, item));
            }
        }
        let mut seen = HashSet::new();
        let paths = self.kernels.iter().map(|(_, item)| item.path());
        self.overloaded_paths = paths.filter(|path| !seen.insert(path.clone())).collect();
        for list in [&mut self.kernels, &mut self.variables] {
            list.sort_by_cached_key(|(_, item)| match &item.place {
                Place::Text { file, range } => (*file, range.start, item.name.clone()),
                _ => (usize::MAX, 0, item.name.clone()),
            });
        }
    }
}
