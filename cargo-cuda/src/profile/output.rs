//! The result of a run, as text and as JSON.

use std::fmt::Write;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Duration;

use cuda_runtime::__private::profile::{Finding, FindingKind, findings};
use cuda_runtime::{Profile, ProfileLine};
use serde_json::{Value, json};

pub(super) struct Run {
    /// How the program ended.
    pub(super) status: ExitStatus,
    /// False if an error has said why there is no profile, or only part of one.
    pub(super) is_whole: bool,
    pub(super) profile: Profile,
    pub(super) gpu: Option<Measurements>,
}

/// What only Nsight Compute knows.
pub(super) struct Measurements {
    /// The kernel that took longest in all comes first.
    pub(super) kernels: Vec<KernelTime>,
    /// Set if some kernel has reached this limit of measured launches.
    pub(super) limit: Option<usize>,
    pub(super) reports: Vec<PathBuf>,
}

pub(super) struct KernelTime {
    pub(super) name: String,
    pub(super) launches: usize,
    pub(super) median: Duration,
}

pub(super) fn text(run: &Run) -> String {
    let mut text = format!("{}\n", run.profile);
    let Some(Measurements { kernels, limit, reports }) = &run.gpu else { return text };
    text += "\n    median  launches  kernel\n";
    for KernelTime { name, launches, median } in kernels {
        let _ = writeln!(text, "{:>10}  {launches:>8}  {name}", format!("{median:.1?}"));
    }
    text.push('\n');
    if let Some(limit) = limit {
        let _ = writeln!(text, "note: only the first {limit} launches of a kernel are measured");
    }
    for report in reports {
        let _ = writeln!(text, "note: `ncu-ui` opens the whole report, {}", report.display());
    }
    text
}

/// The fields are documented, and so permanent.
pub(super) fn json(Run { profile, gpu, .. }: &Run) -> Value {
    let mut object = json!({
        "launches": profile.launches,
        "findings": Vec::from_iter(findings(profile).iter().map(finding)),
        "lines": Vec::from_iter(profile.lines.iter().map(line)),
    });
    if let Some(Measurements { kernels, reports, .. }) = gpu {
        let kernel = |it: &KernelTime| json!({ "kernel": it.name, "launches": it.launches, "median_seconds": it.median.as_secs_f64() });
        object["times"] = kernels.iter().map(kernel).collect();
        object["reports"] = reports.iter().map(|it| it.to_string_lossy()).collect();
    }
    object
}

fn finding(finding: &Finding) -> Value {
    let kind = match finding.kind {
        FindingKind::Uncoalesced(_) => "uncoalesced",
        FindingKind::BankConflicts(_) => "bank-conflicts",
        FindingKind::Divergence => "divergence",
        FindingKind::LocalMemory => "local-memory",
        FindingKind::DoublePrecision => "double-precision",
    };
    let (file, line) = finding.place.source.clone().unzip();
    json!({
        "kind": kind,
        "kernel": finding.place.kernel,
        "file": file,
        "line": line,
        "message": finding.message(),
        "help": finding.help(),
    })
}

fn line(ProfileLine { kernel, file, line, counts, .. }: &ProfileLine) -> Value {
    json!({
        "kernel": kernel,
        "file": file,
        "line": line,
        "counts": {
            "sectors": counts.sectors,
            "excessive_sectors": counts.excessive_sectors,
            "wavefronts": counts.wavefronts,
            "bank_conflicts": counts.bank_conflicts,
            "instructions": counts.instructions,
            "idle_lanes": counts.idle_lanes,
            "local_sectors": counts.local_sectors,
            "double_instructions": counts.double_instructions,
        },
    })
}
