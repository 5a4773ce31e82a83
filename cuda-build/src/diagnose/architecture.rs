//! Code that is right, but for a newer GPU.

use super::log::{self, Message};
use super::{Scene, is_syntax_error};
use crate::arch::Arch;
use crate::compiler::{Goal, Job};
use crate::diagnostic::{Diagnostic, Place};

pub(super) fn needs_arch(place: Place, what: &str, needed: Arch, current: Arch) -> Diagnostic {
    let range = if needed.suffix.is_some() { "" } else { ".." };
    Diagnostic::new(place, format!("`{what}` needs {needed}, and this source is compiled for {current}"))
        .help(format!("raise it with `#![arch({needed}{range})]`, or guard this code with `#if __CUDA_ARCH__ >= {}0`", needed.number))
}

/// If the scene's first error goes away on a newer architecture, the oldest such one.
pub(super) fn newer_arch(scene: &Scene<'_>) -> Option<(Diagnostic, Arch)> {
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
    let cured = |arch: &Arch| {
        let Ok(output) = (Job { arch: *arch, goal: Goal::Ptx, ..job }).run() else { return false };
        let same = |it: &Message| {
            (&it.file, it.line, &it.text) == (&message.file, message.line, &message.text)
        };
        let errors = log::errors(&output.log);
        output.success || !(errors.is_empty() || errors.iter().any(same))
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
