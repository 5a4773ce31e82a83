//! The architectures of the build machine's own GPUs, which `native` stands for.

use std::process::{Command, Stdio};
use std::time::{SystemTime, UNIX_EPOCH};

use crate::arch::Arch;
use crate::cache::{Cache, Key};
use crate::environment::Environment;

/// Asks `nvidia-smi`. That can take a second, so the answer is kept for the day.
pub(crate) fn archs(environment: &Environment, cache: &Cache) -> Vec<Arch> {
    let Some(program) = environment.which("nvidia-smi") else { return Vec::new() };
    let day = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |it| it.as_secs() / 86_400);
    // Machines may share a home folder.
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname").ok();
    let key = Key::builder("gpus").file(&program).value(&(day, host)).finish();
    if let Some(known) = cache.value(key) {
        return known;
    }
    let mut command = Command::new(program);
    command.args(["--query-gpu=compute_cap", "--format=csv,noheader"]).stdin(Stdio::null());
    let listing = command.output().map(|output| output.stdout).unwrap_or_default();
    let found: Vec<Arch> = String::from_utf8_lossy(&listing)
        .lines()
        .filter_map(|line| Arch::parse(&format!("sm_{}", line.trim().replace('.', ""))))
        .collect();
    cache.put_value(key, &found);
    found
}
