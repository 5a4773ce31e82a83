//! The message of each error: what failed, the values involved, and on a `help:` line what to do
//! next.

use std::fmt::{self, Debug, Display, Formatter};

use super::{Error, FaultKind, LaunchSite, Telling};

const USE_SIMULATOR: &str = if cfg!(feature = "sim") {
    "run kernels on the CPU, with `Device::auto()` and CUDA_KERNEL_DEVICE unset"
} else {
    "turn on cuda-runtime's feature `sim` and use `Device::auto()` to run kernels on the CPU"
};

/// Introduces a failed check at the end of a fault's report.
pub(crate) const FAILED_CHECK_NOTE: &str = "\nnote: before that, a check failed: ";

impl Debug for Error {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoDriver { reason } => write!(
                f,
                "no usable NVIDIA driver: {reason}\n\
                 help: install a driver for CUDA 12 or later (version 525 or later), or {USE_SIMULATOR}"
            ),
            Self::NoDevice { count: 0, .. } => write!(
                f,
                "the NVIDIA driver finds no GPU\n\
                 help: check `nvidia-smi` and CUDA_VISIBLE_DEVICES, or {USE_SIMULATOR}"
            ),
            Self::NoDevice { index, count } => write!(
                f,
                "there is no GPU {index}: the driver finds {count}\n\
                 help: choose an index below {count}, or check CUDA_VISIBLE_DEVICES"
            ),
            Self::Load { name, report } => write!(f, "cannot load `{name}` {report}"),
            Self::BlockTooLarge { kernel, threads, limit } => write!(
                f,
                "cannot launch `{kernel}`: a block of {threads} threads is over the device's limit of {limit}\n\
                 help: use more and smaller blocks; `threads(count)` picks them for you"
            ),
            Self::BlockAxisTooLarge { kernel, axis, size, limit } => write!(
                f,
                "cannot launch `{kernel}`: block.{axis} is {size}, over the device's limit of {limit}\n\
                 help: move some of those threads to the grid"
            ),
            Self::GridTooLarge { kernel, axis, size, limit } => write!(
                f,
                "cannot launch `{kernel}`: grid.{axis} is {size}, over the device's limit of {limit}\n\
                 help: use larger blocks, or let each thread loop over several elements"
            ),
            Self::TooManyRegisters { kernel, registers, threads, limit } => write!(
                f,
                "cannot launch `{kernel}`: at {registers} registers a thread, a block holds {limit} threads, not {threads}\n\
                 help: use a smaller block, or give the kernel `__launch_bounds__({threads})`"
            ),
            Self::LaunchBounds { kernel, threads, limit } => write!(
                f,
                "cannot launch `{kernel}`: a block of {threads} threads is over its `__launch_bounds__` of {limit}\n\
                 help: use a smaller block, or raise the bound"
            ),
            Self::TooMuchSharedMemory { kernel, static_bytes, dynamic_bytes, limit } => write!(
                f,
                "cannot launch `{kernel}`: {dynamic_bytes} bytes of dynamic and {static_bytes} of static shared memory \
                 are over the device's limit of {limit} for a block\n\
                 help: pass at most {} to `shared_bytes`",
                limit.saturating_sub(*static_bytes)
            ),
            Self::CooperativeGridTooLarge { kernel, blocks, limit } => write!(
                f,
                "cannot launch `{kernel}`: a cooperative grid must fit on the device at once, \
                 which {limit} such blocks do and {blocks} do not\n\
                 help: use fewer blocks, and let each thread loop over several elements"
            ),
            Self::InvalidLaunch { kernel, reason } => {
                write!(f, "cannot launch `{kernel}`: {reason}")
            }
            Self::ConditionFailed { kernel, condition, values } => {
                write!(f, "cannot launch `{kernel}`: it requires `{condition}`, but {values}")
            }
            Self::OutOfMemory { requested: 0, free, total } => write!(
                f,
                "out of device memory: the driver needs more for itself than the {} free of {}\n\
                 help: drop buffers that are no longer needed; `nvidia-smi` lists other users of the GPU",
                Bytes(*free as u128),
                Bytes(*total as u128)
            ),
            Self::OutOfMemory { requested, free, total } => write!(
                f,
                "out of device memory: cannot allocate {}, with {} free of {}\n\
                 help: drop buffers that are no longer needed, or work in pieces",
                Bytes(*requested),
                Bytes(*free as u128),
                Bytes(*total as u128)
            ),
            Self::OutOfHostMemory { requested } => write!(
                f,
                "out of host memory: cannot allocate {}\nhelp: work in pieces",
                Bytes(*requested)
            ),
            Self::LengthMismatch { reason: Some(reason), .. } => f.write_str(reason),
            Self::LengthMismatch { source, target, reason: None } => write!(
                f,
                "cannot copy {source} elements into {target}\nhelp: slice the longer side"
            ),
            Self::WrongDevice { what, owner, used_on } => write!(
                f,
                "{what} belongs to {owner}, but is used on {used_on}\n\
                 help: make one on that device; `Stream::copy` moves a buffer's contents between devices"
            ),
            Self::Capture { reason, .. }
            | Self::InvalidValue { reason }
            | Self::Unsupported { reason } => f.write_str(reason),
            &Self::CheckFailed {
                kernel,
                file,
                line,
                block: [bx, by, bz],
                thread: [x, y, z],
                location,
                further_failures,
                ref message,
                ..
            } => {
                write!(f, "{message}\n  in kernel `{kernel}`")?;
                if line > 0 {
                    write!(f, " at {file}:{line}")?;
                }
                write!(f, ", block ({bx}, {by}, {bz}), thread ({x}, {y}, {z})")?;
                write!(f, "\nnote: {}", LaunchSite { kernel, location })?;
                match further_failures {
                    0 => Ok(()),
                    1 => f.write_str("\nnote: 1 later launch failed a check too"),
                    count => write!(f, "\nnote: {count} later launches failed a check too"),
                }
            }
            Self::Fault { kind, launches, report, simulated, telling } => {
                if let Telling::Repeat { .. } = telling {
                    f.write_str(
                        "this call did nothing, because an earlier fault has stopped the device:\n",
                    )?;
                }
                if !simulated {
                    return gpu_fault(f, *kind, launches, report);
                }
                write!(f, "{report}")?;
                launches.iter().try_for_each(|site| write!(f, "\nnote: {site}"))?;
                if let Telling::Repeat { is_shared_simulator: true } = telling {
                    f.write_str(
                        "\nhelp: `Device::auto()` is one simulator for the whole process; \
                         in tests use `Device::for_test()`, which gives each its own",
                    )?;
                }
                Ok(())
            }
            Self::Driver { call, code, description } => write!(
                f,
                "the driver's {call} failed with {description} (code {code})\n\
                 help: `cargo cuda doctor` checks the driver and the GPU"
            ),
        }
    }
}

fn gpu_fault(
    f: &mut Formatter<'_>,
    kind: FaultKind,
    launches: &[LaunchSite],
    report: &str,
) -> fmt::Result {
    let what_happened = match kind {
        FaultKind::IllegalAddress => "made an illegal memory access",
        FaultKind::MisalignedAddress => "made a misaligned memory access",
        FaultKind::Assert => "failed an assertion",
        FaultKind::Trap => "trapped",
        FaultKind::Timeout => "ran for too long",
        _ => "stopped the GPU",
    };
    match launches {
        [] => write!(f, "work from outside cuda-runtime {what_happened}")?,
        [LaunchSite { kernel, location }] => {
            write!(f, "kernel `{kernel}`, launched at {location}, {what_happened}")?
        }
        _ => {
            write!(f, "one of the kernels in flight {what_happened}:")?;
            launches.iter().try_for_each(|site| write!(f, "\n  {site}"))?;
        }
    }
    let (report, checks) = report.split_at(report.find(FAILED_CHECK_NOTE).unwrap_or(report.len()));
    write!(
        f,
        "\nnote: the driver says {report}, and takes no more work from this process{checks}\nhelp: "
    )?;
    if kind == FaultKind::Assert {
        f.write_str("the driver has printed the assertion and its line to stderr")
    } else {
        f.write_str(
            "to find the line, run a debug build under `cargo cuda sanitize` (compute-sanitizer), \
             or with the feature `sim` and CUDA_KERNEL_DEVICE=sim",
        )
    }
}

impl Display for LaunchSite {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` was launched at {}", self.kernel, self.location)
    }
}

/// An exact size, with a rounded one beside it where that helps.
struct Bytes(u128);

impl Display for Bytes {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.0)?;
        match [(40, "TiB"), (30, "GiB"), (20, "MiB")].iter().find(|(shift, _)| self.0 >> shift > 0)
        {
            Some((shift, unit)) => {
                write!(f, " ({:.1} {unit})", self.0 as f64 / (1u64 << shift) as f64)
            }
            None => Ok(()),
        }
    }
}
