//! Learns a source's kernels, variables and types from the compiler's debug information.

mod aliases;
mod builtin;
mod dwarf;
mod interface;
mod layout;
mod nesting;
mod probe;
mod types;

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use cuda_ptx::__private::{TOOLKIT_PREFIX, demangle, text};
use gimli::constants as dw;

use crate::compiler::{Goal, Job};
use crate::diagnostic::{Diagnostic, Place, Setting};
use crate::module::Item;
use crate::source::Unit;
use dwarf::{Dwarf, Entry, Id};
pub(crate) use interface::{ReflectedImage, bind};
use probe::{Answer, Probes};

/// A template can make an endless chain of pointers to new structs. Past this depth, they are `void`.
const MAX_ROUNDS: usize = 16;
/// Starts the name of the variable that points to each instance of a template.
const INSTANCE: &str = "__ck_instance_";

/// What the debug information of one architecture says.
#[derive(Default)]
pub(crate) struct DebugInfo {
    dwarf: Dwarf,
    answers: HashMap<Id, Answer>,
    kernels: Vec<(Id, Item)>,
    variables: Vec<(Id, Item)>,
    /// The paths that several kernels share.
    overloaded: HashSet<String>,
    /// Instances of templates that `instantiate` does not name.
    unnamed: Vec<Item>,
    /// The entries of `instantiate` that are not kernels.
    not_kernels: Vec<usize>,
}

/// Compiles for debugging, and reads the result. `None` if the source has errors.
pub(crate) fn read(job: Job<'_>) -> Result<Option<DebugInfo>, Diagnostic> {
    let mut hollow = Vec::new();
    let Some(mut debug_info) = DebugInfo::compile(job, &hollow)? else { return Ok(None) };
    let mut rounds = 0;
    loop {
        rounds += 1;
        let mut probes = debug_info.probes(job.unit, job.instances);
        if let Some(id) = probes.too_deep {
            return Err(too_deep(job.unit, &debug_info.dwarf, id));
        }
        // A struct whose members appear may point to another that is hollow.
        let known = hollow.len();
        probes.hollow.retain(|it| !hollow.contains(it));
        hollow.append(&mut probes.hollow);
        let more = hollow.len() > known && rounds < MAX_ROUNDS;
        match if more { DebugInfo::compile(job, &hollow)? } else { None } {
            Some(fuller) => debug_info = fuller,
            None => {
                debug_info.answers = probes.ask(job)?;
                return Ok(Some(debug_info));
            }
        }
    }
}

impl DebugInfo {
    /// The kernels that have names.
    pub(crate) fn kernel_items(&self) -> impl Iterator<Item = &Item> {
        self.kernels.iter().map(|(_, item)| item)
    }

    fn compile(job: Job<'_>, hollow: &[String]) -> Result<Option<DebugInfo>, Diagnostic> {
        let mut probes = if hollow.is_empty() { String::new() } else { probe::need_sizes(hollow) };
        // The initial value of each of these variables is the mangled name of an instance.
        for (index, (_, instance)) in job.instances.iter().enumerate() {
            let _ = writeln!(probes, "__device__ auto {INSTANCE}{index} = {instance};");
        }
        let output = Job { goal: Goal::DebugInfo, probes: &probes, ..job }.run()?;
        if !output.success {
            return Ok(None);
        }
        let dwarf = Dwarf::read(&output.ptx).map_err(|error| {
            let message =
                format!("the debug information of {} cannot be read: {error}", job.compiler.id());
            Diagnostic::new(Place::Call, message).help("use a toolkit of version 12 or 13")
        })?;
        let mut debug_info = DebugInfo::default();
        debug_info.find_items(job, &dwarf, &output.ptx);
        Ok(Some(DebugInfo { dwarf, ..debug_info }))
    }

    fn find_items(&mut self, job: Job<'_>, dwarf: &Dwarf, ptx: &str) {
        let entries: HashSet<&str> = text::kernel_symbols(ptx).collect();
        let mut instances: HashMap<&str, Vec<usize>> = HashMap::new();
        let pointers =
            (!job.instances.is_empty()).then(|| text::pointer_initializers(ptx, INSTANCE));
        for (index, symbol) in pointers.into_iter().flatten() {
            if let (Ok(index), true) = (index.parse(), entries.contains(symbol)) {
                instances.entry(symbol).or_default().push(index);
            }
        }
        let named: HashSet<&usize> = instances.values().flatten().collect();
        self.not_kernels = (0..job.instances.len()).filter(|it| !named.contains(it)).collect();

        for &id in &dwarf.top {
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
                        self.unnamed.push(Item { name: entry.name.clone(), ..item });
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
        self.overloaded = paths.filter(|path| !seen.insert(path.clone())).collect();
        for list in [&mut self.kernels, &mut self.variables] {
            list.sort_by_cached_key(|(_, item)| match &item.place {
                Place::Text { file, range } => (*file, range.start, item.name.clone()),
                _ => (usize::MAX, 0, item.name.clone()),
            });
        }
    }

    fn probes(&self, unit: &Unit, instances: &[(String, String)]) -> Probes<'_> {
        let mut probes = Probes::new(&self.dwarf, aliases::has_empty_enum(unit));
        let instances: HashMap<&str, &str> =
            instances.iter().map(|(name, it)| (&**name, &**it)).collect();
        for (id, item) in
            self.kernels.iter().filter(|(_, item)| !self.overloaded.contains(&item.path()))
        {
            let path = item.path();
            let kernel =
                instances.get(&*path).map_or_else(|| format!("::{path}"), |&it| it.to_owned());
            for (index, parameter) in
                self.dwarf.children(*id, dw::DW_TAG_formal_parameter).enumerate()
            {
                probes.parameter(parameter.ty, &kernel, index);
            }
        }
        for (id, item) in &self.variables {
            probes.variable(self.dwarf[*id].ty, &format!("::{}", item.path()));
        }
        probes
    }
}

fn too_deep(unit: &Unit, dwarf: &Dwarf, id: Id) -> Diagnostic {
    let name = demangle::name(dwarf[id].name.split('<').next().unwrap_or_default());
    let message =
        format!("`{name}` nests structs and arrays more than {} deep", nesting::MAX_LEVELS);
    Diagnostic::new(place_of(unit, dwarf, &dwarf[id], &name).unwrap_or(Place::Call), message)
        .help("flatten it, or pass it as a `void *`")
}

/// Where `entry` is declared, if that is in one of the user's files.
fn place_of(unit: &Unit, dwarf: &Dwarf, entry: &Entry, name: &str) -> Option<Place> {
    let label = dwarf.files.get(&entry.file).filter(|label| !label.starts_with(TOOLKIT_PREFIX))?;
    unit.place_on_line(label, entry.line, name)
}

/// The name of a function or a variable, unless it belongs to the toolkit.
fn item_of(unit: &Unit, dwarf: &Dwarf, entry: &Entry) -> Option<Item> {
    let mut scope = demangle::path(&entry.symbol);
    let name = scope.pop().filter(|name| !name.is_empty())?;
    // After a `#line` directive of the user's own, the file is neither theirs nor the toolkit's.
    let in_toolkit =
        dwarf.files.get(&entry.file).is_none_or(|label| label.starts_with(TOOLKIT_PREFIX));
    let place = place_of(unit, dwarf, entry, &name).or((!in_toolkit).then_some(Place::Call))?;
    if name == entry.symbol {
        scope = unit.namespaces_around(&place);
    }
    Some(Item::new(scope, name, place))
}
