//! Code that is right, but for a newer GPU.

use std::collections::BTreeMap;

use super::log::{self, Message};
use super::{Scene, is_syntax_error, missing_header};
use crate::arch::Arch;
use crate::compiler::{Goal, Job};
use crate::diagnostic::{Diagnostic, Place};

pub(super) fn needs_arch(place: Place, what: &str, needed: Arch, current: Arch) -> Diagnostic {
    let range = if needed.suffix.is_some() { "" } else { ".." };
    Diagnostic::new(place, format!("`{what}` needs {needed}, and this source is compiled for {current}"))
        .help(format!("raise it with `#![arch({needed}{range})]`, or guard this code with `#if __CUDA_ARCH__ >= {}0`", needed.number))
}

/// The errors of one text on other architectures, so that each is compiled once. `None` where the
/// compile says nothing about the source.
pub(super) type Trials = BTreeMap<Arch, Option<Vec<Message>>>;

/// If the scene's first error goes away on a newer architecture, the oldest such one.
pub(super) fn newer_arch(scene: &Scene<'_>, trials: &mut Trials) -> Option<(Diagnostic, Arch)> {
    let (job, (spot, message)) = (scene.job, scene.errors[0]);
    let name = message
        .subject()
        .filter(|_| !is_syntax_error(message))
        .unwrap_or_else(|| scene.file().spelling(spot.token));
    // Each try is a compile, so an ordinary typo is not put through this.
    let of_toolkit = name.starts_with("__") && !name.ends_with("__") || name.starts_with("atomic");
    let of_header =
        ["has no member", "incomplete type", "no instance of", "name followed by", "#error"]
            .iter()
            .any(|it| message.text.contains(it));
    let suspect = of_toolkit
        || of_header
        || scene.unit().mentions("__CUDA_ARCH__")
        || name == "__cluster_dims__";
    if !suspect || (is_syntax_error(message) && !of_toolkit) {
        return None;
    }
    let mut cured = |arch: &Arch| {
        let errors = trials.entry(*arch).or_insert_with(|| {
            let output = (Job { arch: *arch, goal: Goal::Ptx, ..job }).run().ok()?;
            let errors = log::errors(&output.log);
            let stopped = errors.is_empty() || errors.iter().any(|it| missing_header(it).is_some());
            (output.success || !stopped).then_some(errors)
        });
        // The texts may differ: the namespaces of CUB and Thrust hold the architecture.
        let same = |it: &Message| {
            (&it.file, it.line, without_digits(&it.text))
                == (&message.file, message.line, without_digits(&message.text))
        };
        errors.as_ref().is_some_and(|errors| !errors.iter().any(same))
    };
    let newer = job
        .compiler
        .facts
        .archs
        .iter()
        .filter(|&&it| it > job.arch.number)
        .map(|&it| Arch::plain(it));
    let newer: Vec<Arch> = newer.collect();
    newer.last().filter(|newest| cured(newest))?;
    let arch = newer[newer[..newer.len() - 1].partition_point(|arch| !cured(arch))];
    let what = if message.text.contains("has no member") {
        message.text.rsplit('"').nth(1).unwrap_or(name)
    } else {
        name
    };
    Some((needs_arch(scene.unit().place(spot.file, spot.token), what, arch, job.arch), arch))
}

fn without_digits(text: &str) -> String {
    text.replace(|c: char| c.is_ascii_digit(), "")
}
