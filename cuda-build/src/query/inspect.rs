//! The answer for `cargo cuda inspect`: the PTX of a call, and the resources and checks of its kernels.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::arch::{Arch, NewerArchs};
use crate::compiler::flags::Flags;
use crate::compiler::program::Repairs;
use crate::compiler::{Allowances, Compiler, Dialect, Goal, Job, Usage};
use crate::context::Context;
use crate::diagnostic::Setting;
use crate::module::{CheckSummary, Checks, Image, Module};
use crate::parallel::in_parallel;
use crate::plan::checked::{self, Outcome};
use crate::request::{Demands, Request};
use crate::source::Unit;
use crate::toolkit::gpus;

/// A call's code for one architecture.
#[derive(Debug, Serialize, Deserialize)]
pub struct Code {
    /// For example `sm_90`.
    pub arch: String,
    /// The PTX for that architecture.
    pub ptx: String,
    /// By the symbol of each kernel. Empty without a compiler.
    pub usage: BTreeMap<String, Usage>,
    /// By the symbol of each checked kernel.
    #[serde(default)]
    pub checks: BTreeMap<String, CheckCount>,
}

/// The checks that remain in a kernel.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckCount {
    /// The accesses in its code.
    pub accesses: usize,
    /// The checks. One may cover several accesses.
    pub checks: usize,
    /// How many of those run inside a loop.
    pub checks_in_loops: usize,
    /// The file and the line of each of those.
    pub lines_in_loops: BTreeSet<(String, u32)>,
}

impl Code {
    pub(super) fn new(arch: Arch, ptx: &str) -> Code {
        let (usage, checks) = Default::default();
        Code { arch: arch.to_string(), ptx: ptx.to_owned(), usage, checks }
    }
}

fn count(tables: &Checks) -> BTreeMap<String, CheckCount> {
    let count = |summary: &CheckSummary| CheckCount {
        accesses: summary.accesses,
        checks: summary.checks,
        checks_in_loops: summary.checks_in_loops,
        lines_in_loops: (summary.lines_in_loops.iter())
            .filter_map(|&index| tables.lines.get(index).cloned())
            .collect(),
    };
    tables.summaries.iter().map(|(symbol, summary)| (symbol.clone(), count(summary))).collect()
}

/// Compiles `module` again as a release build would, with `ptxas -v` to report the resources.
pub(super) fn measure(
    context: &Context,
    request: &Request,
    unit: &Unit,
    module: &Module,
    newer: &str,
) -> Result<Vec<Code>, String> {
    let named = module.images.iter().filter(|image| !image.ptx.is_empty());
    let kind = module.compiler.kind;
    let toolkit = context.search.toolkit.as_ref();
    let Some(Ok(compiler)) = toolkit.and_then(|it| Compiler::find(context, it, kind)) else {
        let stored = |image: &Image| Code {
            checks: image.checks.as_ref().map(count).unwrap_or_default(),
            ..Code::new(image.arch, &image.ptx)
        };
        return Ok(named.map(stored).collect());
    };
    let mut archs: Vec<Arch> = named.map(|image| image.arch).collect();
    let native = || gpus::archs(&context.environment, &context.cache);
    let newer =
        NewerArchs::parse(if request.closed { "" } else { newer }, context.profile.aarch64, native)
            .map_err(|name| {
                format!("`{name}` is not an architecture\nhelp: write it like `sm_86`")
            })?;
    archs.extend(newer.after(&archs, &compiler.archs));

    let mut flags = Flags::from_request(request).unwrap_or_default();
    flags.passed.retain(|(word, _)| word != "-Xptxas=-v");
    flags.passed.push(("-Xptxas=-v".to_owned(), Setting::Compiler));
    // The module does not say which of these it needed.
    let dialects = Dialect::for_flags(&flags).iter().map(|&it| compiler.in_dialect(it));
    let ways: Vec<_> =
        dialects.flat_map(|it| Allowances::all().map(|allows| it.allowing(allows))).collect();
    let (flags, repairs, demands) = (&flags, &Repairs::default(), &Demands::of(request));
    let is_checked = request.has_checks();
    let goal = if is_checked { Goal::Ptx } else { Goal::MachineCode };
    let codes = in_parallel(&archs, context.jobs.count, |&arch| {
        let job = |compiler| Job {
            compiler,
            unit,
            flags,
            demands,
            arch,
            first_arch: archs[0],
            goal,
            line_info: is_checked,
            repairs,
            probes: "",
            diagnosing: false,
        };
        let mut outputs = ways.iter().filter_map(|it| job(it).run().ok());
        let mut output = outputs.find(|output| output.success).unwrap_or_default();
        if !is_checked || !output.success {
            return Code { usage: output.usage(), ..Code::new(arch, &output.ptx) };
        }
        cuda_ptx::__private::record_long(&mut output.ptx);
        let job = Job { line_info: false, ..job(&compiler) };
        match checked::check_and_assemble(job, &module.interface, &output.ptx) {
            Ok(Outcome::Assembled(checked, output)) => Code {
                usage: output.usage(),
                checks: count(&checked::tables(checked, None)),
                ..Code::new(arch, &output.ptx)
            },
            // A build has no code for this architecture either.
            Ok(Outcome::Refused(_) | Outcome::Rejected(_)) | Err(_) => Code::new(arch, ""),
        }
    });
    Ok(codes)
}
