//! Times launches with device buffers, compared with bare driver calls, cudarc and nvcc's code.

use std::ffi::{CString, c_void};
use std::hint::black_box;
use std::process::Command;
use std::time::{Duration, Instant};

use cuda_runtime::{Buffer, Stream};
use cudarc::driver::{CudaContext, CudaStream, result, sys};

use crate::measure::{check, median, medians, table};
use crate::workload::{BLOCK, Kind, Workload};
use crate::{Bench, Outcome, checked, generic};

/// A workload's zeroed output and its inputs on the device.
struct Resident<'a> {
    work: &'a Workload,
    buffers: [Buffer<f32>; 3],
}

impl<'a> Resident<'a> {
    fn new(stream: &Stream, work: &'a Workload) -> Outcome<Self> {
        Ok(Self {
            work,
            buffers: [
                stream.zeros(work.expected.len())?,
                stream.upload(&work.a)?,
                stream.upload(&work.b)?,
            ],
        })
    }

    fn launch(&mut self, stream: &Stream) -> Outcome {
        let [dest, a, b] = &mut self.buffers;
        // SAFETY: the buffers are the workload's own.
        unsafe { self.work.launch(stream, dest, &*a, &*b) }
    }

    /// Launches the checked `multiply`, in place of the workload's own kernel.
    fn launch_checked(&mut self, stream: &Stream) -> Outcome {
        let ([dest, a, b], work) = (&mut self.buffers, self.work);
        Ok(checked::multiply(stream.launch(work.blocks(), BLOCK), dest, &*a, &*b, work.size)?)
    }

    fn check(&self, who: &str) -> Outcome {
        check(who, &self.buffers[0].to_vec()?, &self.work.expected)
    }
}

/// A workload that is launched with nothing but `cuLaunchKernel`, on the default stream.
pub struct Raw<'a> {
    resident: Resident<'a>,
    function: sys::CUfunction,
    pub stream: sys::CUstream,
    pub addresses: [u64; 3],
}

impl<'a> Raw<'a> {
    /// `image` is PTX or machine code.
    pub fn new(bench: &Bench, work: &'a Workload, image: &[u8]) -> Outcome<Self> {
        let resident = Resident::new(&bench.device, work)?;
        let (image, name) = ([image, &[0]].concat(), CString::new(work.kernel().name())?);
        // SAFETY: a CUDA compiler produced the image, and cudarc has made the context current.
        let function = unsafe {
            result::module::get_function(result::module::load_data(image.as_ptr().cast())?, name)
        }?;
        let addresses = resident.buffers.each_ref().map(|buffer| buffer.as_ptr().address());
        Ok(Self {
            resident,
            function,
            stream: bench.device.as_raw().ok_or("no GPU")?.cast(),
            addresses,
        })
    }

    pub fn launch(&self) -> Outcome {
        let (work, [dest, a, b]) = (self.resident.work, &self.addresses);
        let mut params: [*const c_void; 4] = [
            (&raw const *dest).cast(),
            (&raw const *a).cast(),
            (&raw const *b).cast(),
            (&raw const work.size).cast(),
        ];
        let (params, extra) = (params.as_mut_ptr().cast(), std::ptr::null_mut());
        // SAFETY: the buffers are the workload's own, and are read back only on this stream.
        Ok(unsafe {
            sys::cuLaunchKernel(
                self.function,
                work.blocks(),
                1,
                1,
                BLOCK,
                1,
                1,
                0,
                self.stream,
                params,
                extra,
            )
        }
        .result()?)
    }
}

pub fn first(Bench { device, .. }: &Bench) -> Outcome {
    let work = Workload::new(Kind::Multiply, 400);
    let mut resident = Resident::new(device, &work)?;
    let start = Instant::now();
    resident.launch(device)?;
    device.synchronize()?;
    let time = start.elapsed().as_secs_f64() * 1e6;
    let code = if work.kernel().attributes(device)?.from_ptx { "PTX" } else { "machine code" };
    println!("Loading embedded {code}, launching and waiting, once: {time:.0}");
    resident.check("the first launch")
}

/// Launches in one timing. They all fit in the driver's queue, so only the host's work is timed.
const BATCH: usize = 200;

pub fn overhead(bench: &Bench) -> Outcome {
    table(&["Stream", "Launcher", "`cuLaunchKernel`", "Ratio", "cudarc", "Its ratio"]);
    let work = Workload::new(Kind::Multiply, 400);
    let function = bench.module.load_function(work.kernel().name())?;
    // cudarc's second stream gets a separate `CudaContext`, because a context stays slower once it
    // has had two streams.
    let own: (Stream, std::sync::Arc<CudaStream>) =
        (bench.device.new_stream()?, CudaContext::new(0)?.new_stream()?);
    for (name, stream, peer) in
        [("default", &*bench.device, &bench.peer), ("its own", &own.0, &own.1)]
    {
        // The buffers come from the default stream in both cases.
        let mut resident = Resident::new(&bench.device, &work)?;
        let raw = Raw {
            stream: stream.as_raw().ok_or("no GPU")?.cast(),
            ..Raw::new(bench, &work, work.kernel().ptx().as_bytes())?
        };
        let mut slices = work.upload_with_cudarc(peer)?;
        let mut times = [const { Vec::new() }; 3];
        for _ in 0..300 {
            // SAFETY: the slices are the workload's own.
            let mut theirs = || unsafe { work.launch_with_cudarc(peer, &function, &mut slices) };
            let contenders: [&mut dyn FnMut() -> Outcome; 3] =
                [&mut || resident.launch(stream), &mut || raw.launch(), &mut theirs];
            for (launch, times) in contenders.into_iter().zip(&mut times) {
                let start = Instant::now();
                (0..BATCH).try_for_each(|_| launch())?;
                times.push(start.elapsed());
                stream.synchronize()?;
                peer.synchronize()?;
            }
        }
        let [ours, bare, theirs] = times.map(|times| median(times) / BATCH as f64);
        println!(
            "| {name} | {ours:.2} | {bare:.2} | {:.3} | {theirs:.2} | {:.3} |",
            ours / bare,
            theirs / bare
        );
        resident.check("the launcher")?;
        raw.resident.check("the driver")?;
        check("cudarc", &peer.clone_dtoh(&slices[0])?, &work.expected)?;
    }
    Ok(())
}

/// The time that each of two contenders takes to enqueue one launch on `stream`.
fn enqueue_times(
    stream: &Stream,
    mut contenders: [&mut dyn FnMut() -> Outcome; 2],
) -> Outcome<[f64; 2]> {
    let mut times = [const { Vec::new() }; 2];
    for _ in 0..300 {
        for (launch, times) in contenders.iter_mut().zip(&mut times) {
            let start = Instant::now();
            (0..BATCH).try_for_each(|_| launch())?;
            times.push(start.elapsed());
            stream.synchronize()?;
        }
    }
    Ok(times.map(|times| median(times) / BATCH as f64))
}

/// Compares a generic launcher with a plain one for the same instance.
pub fn generic_overhead(Bench { device, .. }: &Bench) -> Outcome {
    table(&["Generic launcher", "Plain launcher", "Ratio"]);
    let work = Workload::new(Kind::Multiply, 400);
    let (mut first, mut second) = (Resident::new(device, &work)?, Resident::new(device, &work)?);
    let launch = || device.launch(work.blocks(), BLOCK);
    let mut of_generic = || {
        let (variant, [dest, a, b]) =
            (black_box(generic::multiply::VARIANTS[15]), &mut first.buffers);
        // SAFETY: the buffers are the workload's own.
        Ok(unsafe { generic::multiply(launch(), variant, dest, &*a, &*b, work.size) }?)
    };
    let mut of_plain = || {
        let [dest, a, b] = &mut second.buffers;
        // SAFETY: as above.
        Ok(unsafe { generic::plain(launch(), dest, &*a, &*b, work.size) }?)
    };
    let [generic, plain] = enqueue_times(device, [&mut of_generic, &mut of_plain])?;
    println!("| {generic:.2} | {plain:.2} | {:.3} |", generic / plain);
    first.check("the generic launcher")?;
    second.check("the plain launcher")
}

/// The most that enqueueing a checked launch may cost, as a multiple of a raw launch.
const CHECKED_LIMIT: f64 = 1.10;

/// Compares a checked launch with a raw launch of the same kernel without checks.
pub fn checked_overhead(bench: &Bench) -> Outcome {
    table(&["Checked launcher", "`cuLaunchKernel`, unchecked", "Ratio", "Limit"]);
    // A stream of its own, so that the other sections time streams without checked work.
    let (work, stream) = (Workload::new(Kind::Multiply, 400), &bench.device.new_stream()?);
    let mut resident = Resident::new(&bench.device, &work)?;
    let raw = Raw {
        stream: stream.as_raw().ok_or("no GPU")?.cast(),
        ..Raw::new(bench, &work, work.kernel().ptx().as_bytes())?
    };
    bench.device.synchronize()?;
    let [ours, bare] =
        enqueue_times(stream, [&mut || resident.launch_checked(stream), &mut || raw.launch()])?;
    let verdict = if ours / bare <= CHECKED_LIMIT { "met" } else { "missed" };
    println!("| {ours:.2} | {bare:.2} | {:.3} | {CHECKED_LIMIT:.2}, {verdict} |", ours / bare);
    resident.check("the checked launcher")?;
    raw.resident.check("the driver")
}

fn build_with_nvcc(bench: &Bench) -> Outcome<Vec<u8>> {
    let (major, minor) =
        bench.device.attributes().compute_capability.ok_or("no compute capability")?;
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("kernels.cu"), include_str!("kernels.cu"))?;
    let built = Command::new("nvcc")
        .current_dir(&folder)
        .args(["-O3", "-cubin", &format!("-arch=sm_{major}{minor}"), "kernels.cu"])
        .status()
        .map_err(|error| format!("this section needs `nvcc` on PATH: {error}"))?;
    if built.success() {
        Ok(std::fs::read(folder.path().join("kernels.cubin"))?)
    } else {
        Err("nvcc failed".into())
    }
}

pub fn against_nvcc(bench: &Bench) -> Outcome {
    let (device, image) = (&bench.device, build_with_nvcc(bench)?);
    table(&["Kernel", "`cuda_kernel!`", "`nvcc -O3`", "Ratio"]);
    for (kind, size) in
        [(Kind::Multiply, 64 << 20), (Kind::MatrixProduct, 1024), (Kind::TransposedSum, 4096)]
    {
        let work = Workload::new(kind, size);
        let mut raw = Raw::new(bench, &work, &image)?;
        // Both builds use the same buffers, because the addresses alone can affect the time.
        let mut resident = Resident::new(device, &work)?;
        raw.launch()?;
        raw.resident.check("nvcc's build")?;
        resident.launch(device)?;
        resident.check("the embedded build")?;
        raw.addresses = resident.buffers.each_ref().map(|buffer| buffer.as_ptr().address());
        let [ours, theirs] = medians(
            Duration::ZERO,
            [
                &mut || {
                    (0..10)
                        .try_for_each(|_| resident.launch(device))
                        .and_then(|()| Ok(device.synchronize()?))
                },
                &mut || {
                    (0..10).try_for_each(|_| raw.launch()).and_then(|()| Ok(device.synchronize()?))
                },
            ],
        )?;
        println!(
            "| `{}` | {:.1} | {:.1} | {:.3} |",
            work.kernel().name(),
            ours / 10.0,
            theirs / 10.0,
            ours / theirs
        );
    }
    Ok(())
}
