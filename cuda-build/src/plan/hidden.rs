//! Notices kernels that `__CUDA_ARCH__` hides from the default architecture.

use std::collections::{BTreeMap, HashSet};

use crate::arch::Arch;
use crate::diagnostic::Diagnostic;
use crate::module::Item;
use crate::reflect::Reading;
use crate::source::Unit;

/// Where to look: the `supported` architectures that the source names in a directive, and the newest.
pub(super) fn thresholds(unit: &Unit, base: Arch, supported: &[u32]) -> Vec<Arch> {
    let named = |number: &u32| {
        let text = format!("{number}0");
        unit.occurrences(&text).any(|(file, at)| unit.files[file].tokens()[at].in_directive)
    };
    let newer = supported.iter().filter(|&&number| number > base.number);
    newer
        .filter(|number| named(number) || Some(*number) == supported.last())
        .map(|&it| Arch::plain(it))
        .collect()
}

/// A warning for each of the `peeks` that has kernels which no older architecture has.
pub(super) fn kernels(
    base: Arch,
    peeks: &[Arch],
    readings: &BTreeMap<Arch, Reading>,
) -> Vec<Diagnostic> {
    let items = |arch: Arch| readings.get(&arch).into_iter().flat_map(Reading::kernel_items);
    let mut seen: HashSet<String> = items(base).map(Item::path).collect();
    let warn = |&arch: &Arch| {
        let hidden: Vec<_> = items(arch).filter(|item| seen.insert(item.path())).collect();
        let first = hidden.first()?;
        let message = format!(
            "`{}` gets no launcher, because `__CUDA_ARCH__` hides it on {base}",
            first.path()
        );
        let mut warning = Diagnostic::new(first.place.clone(), message);
        if hidden.len() > 1 {
            warning =
                warning.note(format!("it is one of {} such kernels that {arch} has", hidden.len()));
        }
        Some(warning.help(format!(
            "add `#![arch({base}, {arch}..)]`, or `#![arch({base}..)]` to go without it"
        )))
    };
    peeks.iter().filter_map(warn).collect()
}
