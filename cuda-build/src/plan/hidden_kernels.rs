//! Warns of kernels that `#if __CUDA_ARCH__` hides from the default architecture.
//!
//! Such a kernel gets no launcher, and nothing else would tell the user why. So for a call with no
//! `arch` option, the kernels are also listed on each architecture at which they may change.

use std::collections::{BTreeMap, HashSet};

use crate::arch::Arch;
use crate::diagnostic::Diagnostic;
use crate::module::Item;
use crate::reflect::DebugInfo;
use crate::source::Unit;

/// The architectures after `base` at which a kernel may appear: those of the `supported` ones whose
/// value of `__CUDA_ARCH__` stands in a directive, and the newest.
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

/// A warning for each of the `thresholds` that has kernels which no older architecture has.
pub(super) fn warnings(
    base: Arch,
    thresholds: &[Arch],
    debug_infos: &BTreeMap<Arch, DebugInfo>,
) -> Vec<Diagnostic> {
    let items = |arch: Arch| debug_infos.get(&arch).into_iter().flat_map(DebugInfo::kernel_items);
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
    thresholds.iter().filter_map(warn).collect()
}
