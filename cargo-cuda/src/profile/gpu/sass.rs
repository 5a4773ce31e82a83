//! Turns the metrics of machine instructions into the counters that the simulator has too.

use cuda_runtime::__private::profile::{Counters, Operation, Traffic};

use super::report::{Instruction, Launch, Metrics};
use super::source::Kernel;

/// The counters of each instruction of `launch`. `None` if it never ran, or is part of a checked kernel's checks.
pub(super) fn count(launch: &Launch, kernel: &Kernel) -> Vec<Option<Counters>> {
    let Some(entry) = launch.instructions.first().map(|it| it.metrics) else { return Vec::new() };
    let ran = |it: &&Instruction| it.metrics.warps > 0;
    // A kernel that converts nothing has chosen double precision.
    let converts = launch
        .instructions
        .iter()
        .filter(ran)
        .any(|it| it.opcode().starts_with("F2F") && it.is_double());
    let has_double_data = !(kernel.lacks_double_data && converts);
    let count = |instruction: &Instruction| {
        let Metrics { warps, threads, sectors, wavefronts, local_sectors, .. } =
            instruction.metrics;
        // A block's last warp may have fewer than 32 lanes, which is no divergence.
        let lanes = u128::from(warps) * u128::from(entry.threads) / u128::from(entry.warps.max(1));
        let mut counters = Counters {
            local_sectors,
            instructions: warps,
            active_lanes: threads,
            idle_lanes: u64::try_from(lanes).unwrap_or(u64::MAX).saturating_sub(threads),
            double_instructions: if instruction.is_double() { warps } else { 0 },
            double_data: u64::from(has_double_data),
            ..Counters::default()
        };
        let [global, shared] = instruction.operations();
        counters.global[global as usize] = traffic(warps, sectors);
        let banks = traffic(warps, wavefronts);
        counters.shared[shared as usize] = banks;
        // A stride costs every request the same, and addresses that come from data hardly ever do.
        if banks.actual.checked_rem(banks.ideal) == Some(0) {
            counters.strided_conflicts = banks.actual - banks.ideal;
        }
        counters
    };
    let counts = |it: &&Instruction| ran(it) && !(kernel.is_checked && it.is_for_checks(entry));
    launch.instructions.iter().map(|it| Some(it).filter(counts).map(count)).collect()
}

fn traffic(warps: u64, [actual, ideal]: [u64; 2]) -> Traffic {
    // Nsight Compute's ideal knows no broadcast, and a warp counts even if its predicate holds for no lane.
    let ideal = ideal.min(actual);
    Traffic { requests: warps.min(ideal), actual, ideal }
}

impl Instruction {
    /// With its modifiers, as in `LDG.E.64`.
    fn opcode(&self) -> &str {
        self.text.split_whitespace().find(|it| !it.starts_with('@')).unwrap_or_default()
    }

    /// What it does to global and to shared memory, if it accesses them.
    fn operations(&self) -> [Operation; 2] {
        let starts = |name| self.opcode().starts_with(name);
        if starts("LDGSTS") {
            [Operation::Load, Operation::Store]
        } else if starts("ATOM") || starts("RED") {
            [Operation::Atomic; 2]
        } else if starts("ST") {
            [Operation::Store; 2]
        } else {
            [Operation::Load; 2]
        }
    }

    fn is_double(&self) -> bool {
        self.opcode().split('.').any(|part| {
            matches!(
                part,
                "DADD" | "DMUL" | "DFMA" | "DSETP" | "DMNMX" | "F64" | "RCP64H" | "RSQ64H"
            )
        })
    }

    /// Whether it looks like the zeroing of local memory at a checked kernel's start, or like a failure that did
    /// not come. What is left of the checks runs with all the lanes of the access that it guards.
    fn is_for_checks(&self, entry: Metrics) -> bool {
        let zeroes = self.text.starts_with("STL") && self.text.ends_with("RZ");
        self.metrics.enabled_threads == 0 || (zeroes && self.metrics.warps == entry.warps)
    }
}
