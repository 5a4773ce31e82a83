//! What the doctor found. The names of the fields are those of the JSON.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;

/// The attributes that a short report shows.
const MAIN_ATTRIBUTES: [&str; 6] = [
    "multiprocessor_count",
    "max_threads_per_block",
    "max_shared_memory_per_block_optin",
    "l2_cache_size",
    "cooperative_launch",
    "cluster_launch",
];

#[derive(Serialize)]
pub(super) struct Report {
    pub(super) verdict: Verdict,
    pub(super) toolkits: Vec<Installation>,
    pub(super) host_compiler: Option<HostCompiler>,
    /// The newest CUDA that the driver supports. It is known only where there is a GPU.
    pub(super) driver_cuda: Option<String>,
    pub(super) gpus: Vec<Gpu>,
    pub(super) checks: Vec<Check>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Verdict {
    Ready,
    NoGpu,
    Broken,
}

#[derive(Serialize)]
pub(super) struct Installation {
    pub(super) root: String,
    pub(super) found_through: &'static str,
    pub(super) chosen: bool,
    pub(super) nvrtc: Option<String>,
    pub(super) nvcc: Option<String>,
    /// The version of the assembler that its checked kernels get.
    pub(super) ptxas: Option<String>,
    pub(super) headers: bool,
}

#[derive(Serialize)]
pub(super) struct HostCompiler {
    pub(super) path: String,
    pub(super) version: String,
}

#[derive(Default, Serialize)]
pub(super) struct Gpu {
    pub(super) index: usize,
    pub(super) name: String,
    pub(super) sm: u32,
    pub(super) memory_bytes: usize,
    /// The other GPUs whose memory it reaches directly.
    pub(super) peers: Vec<usize>,
    pub(super) attributes: BTreeMap<&'static str, Option<u32>>,
}

#[derive(Serialize)]
pub(super) struct Check {
    pub(super) name: &'static str,
    pub(super) status: Status,
    pub(super) detail: String,
    pub(super) fixes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Status {
    Ok,
    Warning,
    Problem,
}

impl Verdict {
    pub(super) fn of(checks: &[Check], gpus: &[Gpu]) -> Verdict {
        match (checks.iter().any(|it| it.status == Status::Problem), gpus) {
            (true, _) => Verdict::Broken,
            (false, []) => Verdict::NoGpu,
            (false, _) => Verdict::Ready,
        }
    }
}

impl Check {
    /// The lines of `text` that start with `help:` become fixes.
    fn new(name: &'static str, status: Status, text: &str) -> Check {
        let fixes = text.lines().filter_map(|line| line.strip_prefix("help: ")).map(str::to_owned);
        let rest: Vec<&str> = text.lines().filter(|line| !line.starts_with("help: ")).collect();
        Check { name, status, detail: rest.join("\n"), fixes: fixes.collect() }
    }

    pub(super) fn ok(name: &'static str, text: impl AsRef<str>) -> Check {
        Check::new(name, Status::Ok, text.as_ref())
    }

    pub(super) fn warning(name: &'static str, text: impl AsRef<str>) -> Check {
        Check::new(name, Status::Warning, text.as_ref())
    }

    pub(super) fn problem(name: &'static str, text: impl AsRef<str>) -> Check {
        Check::new(name, Status::Problem, text.as_ref())
    }

    pub(super) fn fix(mut self, text: impl Into<String>) -> Check {
        self.fixes.push(text.into());
        self
    }
}

impl Report {
    pub(super) fn write(&self, out: &mut impl Write, verbose: bool) -> io::Result<()> {
        let none_if = |empty: bool| if empty { " none" } else { "" };
        writeln!(out, "toolkits:{}", none_if(self.toolkits.is_empty()))?;
        for Installation { root, found_through, chosen, nvrtc, nvcc, ptxas, .. } in &self.toolkits {
            let compilers = [("NVRTC", nvrtc), ("nvcc", nvcc), ("ptxas", ptxas)];
            let compilers: Vec<String> = compilers
                .iter()
                .filter_map(|(name, it)| Some(format!("{name} {}", it.as_ref()?)))
                .collect();
            let mark = if *chosen { "chosen" } else { "unused" };
            writeln!(
                out,
                "  {mark}  {root}\n          {}, from {found_through}",
                compilers.join(", ")
            )?;
        }
        match &self.host_compiler {
            Some(HostCompiler { path, version }) => {
                writeln!(out, "host compiler: {path}, {version}")?
            }
            None => writeln!(out, "host compiler: none (only nvcc needs one)")?,
        }
        if let Some(version) = &self.driver_cuda {
            writeln!(out, "driver: for CUDA {version}")?;
        }
        writeln!(out, "GPUs:{}", none_if(self.gpus.is_empty()))?;
        for gpu in &self.gpus {
            let gibibytes = gpu.memory_bytes as f64 / f64::from(1 << 30);
            writeln!(out, "  {}: {}, sm_{}, {gibibytes:.1} GiB", gpu.index, gpu.name, gpu.sm)?;
            let peers: Vec<String> =
                gpu.peers.iter().map(|index| format!(" GPU {index}")).collect();
            writeln!(out, "     peer access:{}{}", none_if(peers.is_empty()), peers.join(","))?;
            for (name, value) in
                gpu.attributes.iter().filter(|(name, _)| verbose || MAIN_ATTRIBUTES.contains(name))
            {
                writeln!(
                    out,
                    "     {name}: {}",
                    value.map_or("unknown".to_owned(), |it| it.to_string())
                )?;
            }
        }
        writeln!(out)?;
        for check in &self.checks {
            let status = format!("{:?}", check.status).to_lowercase();
            writeln!(out, "{status:<8} {}", check.detail.replace('\n', "\n         "))?;
            check.fixes.iter().try_for_each(|fix| writeln!(out, "         help: {fix}"))?;
        }
        let verdict = match self.verdict {
            Verdict::Ready => "kernels compile and run",
            Verdict::NoGpu => "kernels compile, and can run here only on the simulator",
            Verdict::Broken => "this machine needs the fixes above",
        };
        writeln!(out, "\n{verdict}")
    }
}
