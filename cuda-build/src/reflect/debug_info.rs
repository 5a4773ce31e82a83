//! Picks the user's kernels and variables out of the DWARF of one compile.

use std::collections::{BTreeMap, HashMap, HashSet};

use cuda_ptx::__private::{demangle, text};
use gimli::constants as dw;

use super::callees::Callees;
use super::declaration::item_of;
use super::dwarf::{Dwarf, Id};
use super::found::FoundKernel;
use super::operations::FoundFunction;
use super::probe::TypeInfo;
use super::questions::Answers;
use super::statics::ElementSizes;
use crate::compiler::Job;
use crate::compiler::operations::Uncallable;
use crate::diagnostic::Place;
use crate::module::{Item, Naming};
use crate::request::{Callee, Stage};

/// The prefix of the generated variables that each point to one instance of a template kernel.
pub(super) const INSTANCE_PREFIX: &str = "__ck_instance_";

/// What the debug information of one architecture says.
#[derive(Default)]
pub(crate) struct DebugInfo {
    pub(super) dwarf: Dwarf,
    /// The results of the probes, by the type's DWARF entry.
    pub(super) type_infos: HashMap<Id, TypeInfo>,
    /// The plain kernels, and the instances that the options ask for.
    pub(super) kernels: Vec<FoundKernel>,
    /// The other instances, which the source makes itself.
    pub(super) source_instances: Vec<FoundKernel>,
    /// The template of each such instance whose arguments have no names, such as a lambda.
    pub(super) nameless_instances: Vec<Item>,
    pub(super) variables: Vec<(Id, Item)>,
    /// The labels that several kernels share, because they are overloads.
    pub(super) overloaded_labels: HashSet<String>,
    /// For each instance that the options ask for, its symbol if it is a kernel.
    pub(super) instance_symbols: Vec<Option<String>>,
    /// For each of those that has lists of values, the arguments of its template or of its functions.
    pub(super) instance_arguments: Vec<Vec<demangle::Argument>>,
    /// The functions that operations name and cannot call, by [`Setting::Function`](crate::diagnostic::Setting).
    pub(crate) uncallable: BTreeMap<usize, Uncallable>,
    pub(super) answers: Answers,
    /// For the variables inside functions. Only a call with checked kernels asks for them.
    element_sizes: ElementSizes,
}

impl DebugInfo {
    /// The kernels, without the instances that the source makes itself.
    pub(crate) fn kernel_items(&self) -> impl Iterator<Item = &Item> {
        self.kernels.iter().map(|it| &it.item)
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
    pub(super) fn new(job: Job<'_>, dwarf: Dwarf, answers: Answers, ptx: &str) -> DebugInfo {
        let mut debug_info = DebugInfo { answers, ..DebugInfo::default() };
        debug_info.find_items(job, &dwarf, ptx);
        if !job.repairs.edits.is_empty() {
            debug_info.element_sizes = ElementSizes::read(ptx);
        }
        DebugInfo { dwarf, ..debug_info }
    }

    fn find_items(&mut self, job: Job<'_>, dwarf: &Dwarf, ptx: &str) {
        let entries: HashSet<&str> = text::kernel_symbols(ptx).collect();
        let demanded = &job.demands.instances;
        self.instance_symbols = vec![None; demanded.len()];
        let pointers =
            (!demanded.is_empty()).then(|| text::pointer_initializers(ptx, INSTANCE_PREFIX));
        for (index, symbol) in pointers.into_iter().flatten().filter(|it| entries.contains(it.1)) {
            if let Some(slot) =
                index.parse().ok().and_then(|it: usize| self.instance_symbols.get_mut(it))
            {
                *slot = Some(symbol.to_owned());
            }
        }
        let named: HashSet<&String> = self.instance_symbols.iter().flatten().collect();

        let (mut functions, mut made) = (HashMap::new(), Vec::new());
        for &id in &dwarf.top_level {
            let entry = &dwarf[id];
            if entry.symbol.starts_with("__ck_") {
                continue;
            }
            let item = || item_of(job.unit, dwarf, entry);
            if entry.tag() == dw::DW_TAG_variable && !entry.symbol.starts_with("_ZZ") {
                self.variables.extend(item().map(|item| (id, item)));
            }
            if entry.tag() != dw::DW_TAG_subprogram || !entries.contains(&*entry.symbol) {
                continue;
            }
            if named.contains(&entry.symbol) {
                functions.insert(&entry.symbol, (id, item()));
            } else if entry.name.contains('<') {
                made.extend(item().map(|item| (id, item)));
            } else if let Some(item) = item() {
                let expression = format!("::{}", item.path());
                let (naming, operation) = (Naming::Own, None);
                self.kernels.push(FoundKernel { id, item, naming, expression, operation });
            }
        }
        let callees = Callees::new(job, dwarf, ptx);
        let mut listed = Vec::new();
        for (index, (instance, symbol)) in demanded.iter().zip(&self.instance_symbols).enumerate() {
            self.instance_arguments.push(callees.arguments(index, instance, symbol.as_deref()));
            let uncallable = |it: &Callee| Some((it.index, callees.entry(index, it).err()?));
            self.uncallable.extend(instance.callees().iter().filter_map(uncallable));
            let Some((id, item)) = symbol.as_ref().and_then(|it| functions.get(it)) else {
                continue;
            };
            // Two entries of a list may have the same value.
            if !listed.contains(&(instance.setting, id)) {
                listed.push((instance.setting, id));
                let operation = callees.operation(dwarf, index, instance, *id);
                // The launcher of one function that gets the elements has that function's place and comment.
                let own = match operation.as_ref().map(|it| &it.functions[..]) {
                    Some([FoundFunction { stage: Stage::Each, id, .. }]) => {
                        item_of(job.unit, dwarf, &dwarf[*id])
                    }
                    _ => None,
                };
                let kernel = FoundKernel::demanded(*id, own.as_ref().or(item.as_ref()), instance);
                self.kernels.push(FoundKernel { operation, ..kernel });
            }
        }
        let mut seen = HashSet::new();
        let labels = self.kernels.iter().map(FoundKernel::label);
        self.overloaded_labels = labels.filter(|label| !seen.insert(label.clone())).collect();
        self.kernels.sort_by_cached_key(|it| source_order(&it.item));
        self.variables.sort_by_cached_key(|(_, item)| source_order(item));

        made.sort_by_key(|(id, _)| &dwarf[*id].symbol);
        let mut taken = self.kernels.iter().map(|it| it.item.path()).collect();
        for (id, item) in made {
            match FoundKernel::of_source(id, &item, &dwarf[id].symbol, &mut taken) {
                Some(kernel) => self.source_instances.push(kernel),
                None => self.nameless_instances.push(item),
            }
        }
        self.source_instances.sort_by_cached_key(|it| source_order(&it.item));
    }
}

fn source_order(item: &Item) -> (usize, usize, String) {
    match &item.place {
        Place::Text { file, range } => (*file, range.start, item.name.clone()),
        _ => (usize::MAX, 0, item.name.clone()),
    }
}
