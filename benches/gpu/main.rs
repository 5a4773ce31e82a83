//! The run-time benchmarks: `cargo bench --bench gpu [-- SECTION...]`.
//!
//! Each figure is compared with a baseline from the same run: hand-written cudarc, bare driver
//! calls, or a kernel without checks. Results are compared with the CPU's, or a checked kernel's
//! with the unchecked kernel's.

mod bare;
mod calls;
mod checks;
mod copies;
mod futures;
mod host_limit;
mod launches;
mod measure;
mod tuning;
mod workload;

use std::process::Command;
use std::sync::Arc;

use cuda_runtime::{Device, cuda_kernel};
use cudarc::driver::{CudaContext, CudaModule, CudaStream};
use cudarc::nvrtc::Ptx;

cuda_kernel! {
    #![file("benches/gpu/kernels.cu")]
}

/// The same `multiply`, with checks.
mod checked {
    cuda_runtime::cuda_kernel! {
        #![file("benches/gpu/kernels.cu")]
        #![checked(multiply)]
    }
}

/// A template of `multiply`, with a plain launcher for one instance, and a generic one for 48.
mod generic {
    cuda_runtime::cuda_kernel! {
        #![instantiate(plain = multiply<float, 1, 4>)]
        #![types(Real: double, int, float)]
        #![generic(multiply<T: Real, STEP: [4, 3, 2, 1], UNUSED: [1, 2, 3, 4]>)]
        template <typename T, int STEP, int UNUSED>
        __global__ void multiply(T *dest, const T *a, const T *b, unsigned n) {
            unsigned i = (blockIdx.x * blockDim.x + threadIdx.x) * STEP;
            if (i < n) dest[i] = a[i] * b[i];
        }
    }
}

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;
type Section = fn(&Bench) -> Outcome;

/// `first-launch` must come first, because it times the loading of the kernels.
const SECTIONS: [(&str, Section); 18] = [
    ("first-launch", launches::first),
    ("launches", launches::overhead),
    ("checked-launches", launches::checked_overhead),
    ("generic-launches", launches::generic_overhead),
    ("multiply", calls::headline),
    ("host-limit", host_limit::run),
    ("sizes", calls::sizes_between),
    ("patterns", calls::hostile_patterns),
    ("idle", calls::after_a_pause),
    ("copies", copies::run),
    ("futures", futures::run),
    ("kernels", launches::against_nvcc),
    ("checked-kernels", checks::against_unchecked),
    ("unchecked-kernels", checks::unchecked),
    ("sanitizer", checks::under_the_sanitizer),
    ("time", tuning::against_a_series),
    ("tune", tuning::against_exhaustive),
    ("two-cores", two_cores),
];

struct Bench {
    device: Device,
    /// The stream on which cudarc is fastest: the default stream of a context with no other stream.
    peer: Arc<CudaStream>,
    module: Arc<CudaModule>,
}

fn main() -> Outcome {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let names = SECTIONS.map(|(name, _)| name);
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        return Err(
            format!("there is no section `{unknown}`: choose from {}", names.join(", ")).into()
        );
    }
    let device = Device::gpu(0)?;
    let context = CudaContext::new(0)?;
    let module = context.load_module(Ptx::from_src(multiply::KERNEL.ptx()))?;
    let cores = std::thread::available_parallelism()?;
    println!("# {}, {cores} cores; medians in µs", device.name());

    let bench = Bench { device, peer: context.default_stream(), module };
    for (name, section) in SECTIONS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            println!("\n## {name}\n");
            section(&bench)?;
        }
    }
    Ok(())
}

/// Runs the sections that depend on the host's cores again, in a process limited to two cores.
fn two_cores(_: &Bench) -> Outcome {
    let status = Command::new("taskset")
        .args(["--cpu-list", "0,1"])
        .arg(std::env::current_exe()?)
        .args(["multiply", "sizes", "patterns", "copies"])
        .status();
    match status {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("the run on two cores ended with {status}").into()),
        Err(error) => Err(format!("the run on two cores needs `taskset`: {error}").into()),
    }
}
