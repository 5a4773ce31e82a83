//! Puts findings into words.

use std::fmt;

use super::counters::{Operation, Traffic};
use super::findings::{Finding, FindingKind, has_strided_conflicts};

impl Finding {
    /// What the line does, with its figure.
    pub fn message(&self) -> String {
        let line = &self.counters;
        let noun = |operation| match operation {
            Operation::Load => "loads",
            Operation::Store => "stores",
            Operation::Atomic => "atomics",
        };
        let per_request = |traffic: Traffic, unit: &str| {
            let [actual, ideal] =
                [traffic.actual, traffic.ideal].map(|it| mean(it, traffic.requests));
            let excessive = number(traffic.excessive(), &format!("excessive {unit}"));
            format!("{actual} {unit}s per request where {ideal} would do ({excessive})")
        };
        match self.kind {
            FindingKind::Uncoalesced(operation) => {
                let figure = per_request(line.global[operation as usize], "sector");
                format!("uncoalesced global {}: {figure}", noun(operation))
            }
            FindingKind::BankConflicts(operation) => {
                let figure = per_request(line.shared[operation as usize], "wavefront");
                format!("bank conflicts in shared {}: {figure}", noun(operation))
            }
            FindingKind::Divergence => format!(
                "divergence: {} of 32 threads active per warp ({} executed)",
                mean(line.active_lanes, line.instructions),
                number(line.instructions, "instruction")
            ),
            FindingKind::LocalMemory => {
                format!(
                    "local memory: {} of loads and stores",
                    number(line.local_sectors, "sector")
                )
            }
            FindingKind::DoublePrecision => format!(
                "double precision in a kernel with no `double` data: {} executed",
                number(line.double_instructions, "FP64 instruction")
            ),
        }
    }

    /// The usual fix.
    pub fn help(&self) -> &'static str {
        let is_far_apart = |it: Traffic| it.actual / 6 >= it.ideal;
        match self.kind {
            FindingKind::Uncoalesced(Operation::Atomic) => {
                "collect each block's updates in shared memory, and then add them with consecutive threads"
            }
            FindingKind::Uncoalesced(operation)
                if is_far_apart(self.counters.global[operation as usize]) =>
            {
                "let consecutive `threadIdx.x` use consecutive elements, if need be through a tile in shared memory"
            }
            FindingKind::Uncoalesced(_) => {
                "let consecutive `threadIdx.x` use consecutive elements: split a struct into arrays, \
                 move adjacent elements as one `float4`, or go through a tile in shared memory"
            }
            FindingKind::BankConflicts(Operation::Atomic) => {
                "combine a warp's values before the atomic, or spread the counters over the 32 banks"
            }
            FindingKind::BankConflicts(operation)
                if !has_strided_conflicts(&self.counters, operation) =>
            {
                "let each warp use 32 consecutive elements: if it spans two rows of a tile, make the block 32 threads wide"
            }
            FindingKind::BankConflicts(_) => {
                "pad each row, as in `tile[32][33]`, or let consecutive `threadIdx.x` use consecutive elements"
            }
            FindingKind::Divergence => {
                "give the threads of a warp the same branch, and loops of about the same length"
            }
            FindingKind::LocalMemory => {
                "index a thread's own arrays only by constants, as `#pragma unroll` does, so that they stay in registers"
            }
            FindingKind::DoublePrecision => {
                "write constants as `0.1f`, and call `float` functions such as `powf`"
            }
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n  in kernel `{}`", self.message(), self.place.kernel)?;
        if let Some((file, line)) = &self.place.source {
            write!(f, " at {file}:{line}")?;
        }
        write!(f, "\n  help: {}", self.help())
    }
}

/// Writes the findings and a summary, which is all of the text if there is no finding.
pub(super) fn write(
    f: &mut fmt::Formatter<'_>,
    findings: &[Finding],
    launches: u64,
) -> fmt::Result {
    findings.iter().try_for_each(|finding| write!(f, "{finding}\n\n"))?;
    let launches = match launches {
        0 => return f.write_str("no findings, because no kernel was launched"),
        1 => "1 launch".to_owned(),
        count => format!("{count} launches"),
    };
    match findings.len() {
        0 => write!(f, "no findings in {launches}"),
        1 => write!(f, "1 finding in {launches}"),
        count => write!(f, "{count} findings in {launches}, worst first"),
    }
}

/// With one decimal, unless that is 0.
fn mean(sum: u64, count: u64) -> f64 {
    (10.0 * sum as f64 / count.max(1) as f64).round() / 10.0
}

fn number(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
