//! Assembles checked PTX so that its kernels need few more registers than they do unchecked.
//!
//! A multiprocessor's registers decide how many threads it runs at once, in steps. One register too many can
//! cost a kernel half its speed, or make its block too large to launch. ptxas does not know that the code
//! around a check is cold, so it may go up a step for that. Such a kernel is assembled again with a limit.

use std::collections::HashSet;

use cuda_check::__private::Checked;
use cuda_ptx::__private::text::limit_registers;

use crate::arch::Arch;
use crate::compiler::{Job, Output};
use crate::diagnostic::Diagnostic;
use crate::module::Interface;

/// For each number of threads that fit on a multiprocessor, the most registers that each can have.
const STEPS: [u64; 11] = [32, 40, 48, 56, 64, 72, 80, 96, 128, 168, 255];
/// Up to here, a block can have 1,024 threads.
const FULL_BLOCK: u64 = 64;
/// ptxas can do without this many registers at little cost. For more, it spills inside loops.
const SPARE: u64 = 8;

/// Up to here, something else than registers limits the threads of a multiprocessor.
fn free_registers(arch: Arch) -> u64 {
    match arch.number {
        75 => 64,
        86..=89 | 110.. => 40,
        _ => 32,
    }
}

/// The limit for a kernel that takes these registers without and with checks, if it needs one.
fn limit(arch: Arch, unchecked: u64, checked: u64) -> Option<u64> {
    let step = STEPS.into_iter().find(|&it| it >= unchecked.max(free_registers(arch)))?;
    let limit = if checked <= step + SPARE { step } else { step.max(FULL_BLOCK) };
    (checked > limit).then_some(limit)
}

/// Assembles `checked`, which the pass has made of `unchecked`. An operation gets no limit: its blocks are small
/// and their loads are in flight together, so a spill costs it more than a step does.
pub(super) fn assemble(
    job: Job<'_>,
    interface: &Interface,
    unchecked: &str,
    checked: &Checked,
) -> Result<Output, Diagnostic> {
    let first = job.assemble(&checked.ptx)?;
    let operations = interface.kernels.iter().filter(|it| it.operation.is_some());
    let operations: HashSet<&String> = operations.map(|it| &it.symbol).collect();
    let mut with = first.usage();
    with.retain(|symbol, usage| {
        usage.registers > free_registers(job.arch)
            && checked.summaries.iter().any(|it| it.symbol == *symbol)
            && !operations.contains(symbol)
    });
    if !first.success || with.is_empty() {
        return Ok(first);
    }
    let without = job.assemble(unchecked)?.usage();
    let limit =
        |symbol: &str| limit(job.arch, without.get(symbol)?.registers, with.get(symbol)?.registers);
    if with.keys().all(|it| limit(it).is_none()) {
        return Ok(first);
    }
    let second = job.assemble(&limit_registers(&checked.ptx, limit))?;
    // An instruction on large matrices may need more registers than the limit leaves.
    Ok(if second.success { second } else { first })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_keeps_its_step_if_that_is_cheap_and_its_largest_block_in_any_case() {
        let cases = [
            (20, 32, None),
            (32, 38, Some(32)),
            (32, 56, None),
            (48, 104, Some(64)),
            (107, 119, None),
            (120, 160, Some(128)),
        ];
        for (unchecked, checked, expected) in cases {
            assert_eq!(
                limit(Arch::plain(90), unchecked, checked),
                expected,
                "{unchecked} to {checked}"
            );
        }
        assert_eq!(limit(Arch::plain(86), 32, 38), None);
    }
}
