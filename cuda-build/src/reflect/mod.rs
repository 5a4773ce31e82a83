//! Learns a source's kernels, variables and types from the compiler's debug information.

mod builtin;
mod dwarf;
mod interface;
mod layout;
pub(crate) mod mangled;
mod probe;
mod sections;
mod types;

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use gimli::constants as dw;

use crate::compiler::paths::FOREIGN;
use crate::compiler::{Goal, Job};
use crate::diagnostic::{Diagnostic, Place, Setting};
use crate::module::Item;
use crate::source::Unit;
use dwarf::{Dwarf, Entry, Id};
pub(crate) use interface::{Sighting, bind};
use probe::{Answer, Probes};

/// What the debug information of one architecture says.
pub(crate) struct Reading {
    dwarf: Dwarf,
    answers: HashMap<Id, Answer>,
    kernels: Vec<(Id, Item)>,
    variables: Vec<(Id, Item)>,
    /// Instances of templates that `instantiate` does not name.
    unnamed: Vec<Item>,
    /// The entries of `instantiate` that are not kernels.
    not_kernels: Vec<usize>,
}

impl Reading {
    /// The kernels that have names.
    pub(crate) fn kernel_items(&self) -> impl Iterator<Item = &Item> {
        self.kernels.iter().map(|(_, item)| item)
    }
}

/// Compiles for debugging, and reads the result. `None` if the source has errors.
pub(crate) fn read(job: Job<'_>) -> Result<Option<Reading>, Diagnostic> {
    // The initial value of each of these variables is the mangled name of an instance.
    let mut probes = String::new();
    for (index, (_, instance)) in job.instances.iter().enumerate() {
        let _ = writeln!(probes, "__device__ auto __ck_instance_{index} = {instance};");
    }
    let output = Job { goal: Goal::DebugInfo, probes: &probes, ..job }.run()?;
    if !output.success {
        return Ok(None);
    }
    let dwarf = Dwarf::read(&output.ptx).map_err(|error| {
        Diagnostic::new(
            Place::Call,
            format!("the debug information of {} cannot be read: {error}", job.compiler.name()),
        )
        .help("use a toolkit of version 12 or 13")
    })?;
    let entries: HashSet<&str> =
        output.ptx.split(".entry ").skip(1).filter_map(first_word).collect();
    let instance =
        |index| first_word(output.ptx.split_once(&format!(" __ck_instance_{index} = "))?.1);
    let instances: Vec<Option<&str>> = (0..job.instances.len()).map(instance).collect();

    let (mut kernels, mut variables, mut unnamed) = (Vec::new(), Vec::new(), Vec::new());
    let mut probes = Probes::new(&dwarf);
    for &id in &dwarf.top {
        let entry = &dwarf[id];
        let mut ask_about_parameters = |kernel: &str| {
            for (index, parameter) in dwarf.children(id, dw::DW_TAG_formal_parameter).enumerate() {
                probes.parameter(parameter.ty, kernel, index);
            }
        };
        if entry.tag() == dw::DW_TAG_subprogram && entries.contains(&*entry.symbol) {
            let item = item_of(job.unit, &dwarf, entry);
            let named =
                (0..instances.len()).filter(|&index| instances[index] == Some(&entry.symbol));
            for index in named.clone() {
                let (name, expression) = &job.instances[index];
                let place =
                    item.as_ref().map_or(Setting::Instance(index).into(), |it| it.place.clone());
                kernels.push((
                    id,
                    Item { scope: Vec::new(), name: name.clone(), place, comment: String::new() },
                ));
                ask_about_parameters(expression);
            }
            match item.filter(|_| named.count() == 0) {
                Some(item) if entry.name.contains('<') => {
                    unnamed.push(Item { name: entry.name.clone(), ..item })
                }
                Some(item) => {
                    ask_about_parameters(&format!("::{}", item.path()));
                    kernels.push((id, item));
                }
                None => {}
            }
        } else if entry.tag() == dw::DW_TAG_variable
            && !entry.symbol.starts_with("_ZZ")
            && !entry.symbol.starts_with("__ck_")
            && let Some(item) = item_of(job.unit, &dwarf, entry)
        {
            probes.variable(entry.ty, &format!("::{}", item.path()));
            variables.push((id, item));
        }
    }
    let answers = probes.ask(job)?;
    let is_kernel =
        |index: &usize| instances[*index].is_some_and(|symbol| entries.contains(symbol));
    let not_kernels = (0..instances.len()).filter(|index| !is_kernel(index)).collect();
    for list in [&mut kernels, &mut variables] {
        list.sort_by_key(|(_, item)| match &item.place {
            Place::Text { file, range } => (*file, range.start),
            _ => (usize::MAX, 0),
        });
    }
    Ok(Some(Reading { dwarf, answers, kernels, variables, unnamed, not_kernels }))
}

fn first_word(text: &str) -> Option<&str> {
    text.split(['(', ';', '\n', ' ']).next()
}

/// Where `entry` is declared, if that is in one of the user's files.
fn place_of(unit: &Unit, dwarf: &Dwarf, entry: &Entry, name: &str) -> Option<Place> {
    let label = dwarf.files.get(&entry.file).filter(|label| !label.starts_with(FOREIGN))?;
    unit.place_on_line(label, entry.line, name)
}

/// The name of a function or a variable, unless it belongs to the toolkit.
fn item_of(unit: &Unit, dwarf: &Dwarf, entry: &Entry) -> Option<Item> {
    let mut scope = mangled::path(&entry.symbol);
    let name = scope.pop().filter(|name| !name.is_empty())?;
    // After a `#line` directive of the user's own, the file is neither theirs nor the toolkit's.
    let in_toolkit = dwarf.files.get(&entry.file).is_none_or(|label| label.starts_with(FOREIGN));
    let place = place_of(unit, dwarf, entry, &name).or((!in_toolkit).then_some(Place::Call))?;
    if name == entry.symbol {
        scope = unit.namespaces_around(&place);
    }
    Some(Item { scope, name, place, comment: String::new() })
}
