//! Times kernels with `#![checked]`, and under compute-sanitizer, against the same kernels without.

mod cases;

use std::process::{Command, Stdio};
use std::time::Duration;

use cuda_runtime::{Error, Stream};

use self::cases::{Build, Case, Inputs, Sizes};
use crate::measure::{median, table};
use crate::{Bench, Outcome};

const FULL: Sizes = Sizes {
    side: 8192,
    looping_blocks: 1056,
    sparse_rows: 1 << 21,
    bodies: 264 * 256,
    product_side: 4096,
};
/// At full size, the matrix products would take minutes under compute-sanitizer.
const SANITIZED: Sizes = Sizes { product_side: 2048, ..FULL };

const ROUNDS: usize = 9;
const LAUNCHES_PER_ROUND: u32 = 3;

/// The most time that a checked kernel may take, as a multiple of the unchecked kernel's.
const LIMIT: f64 = 1.30;
const MEAN_LIMIT: f64 = 1.08;
const MEMORY_BOUND_LIMIT: f64 = 1.05;
const MEMORY_BOUND: [&str; 5] = ["saxpy", "sum", "transpose", "stencil", "histogram"];

/// The GPU's time for one launch. An untimed launch comes first, as a warm-up, and keeps the GPU
/// busy while the host enqueues the others.
fn time(stream: &Stream, case: &mut dyn Case, build: Build, launches: u32) -> Outcome<Duration> {
    case.launch(build)?;
    let start = stream.record()?;
    (0..launches).try_for_each(|_| case.launch(build))?;
    Ok(stream.record()?.elapsed_since(&start)? / launches)
}

/// Fails unless the builds give the same result, and the checked one notices a short buffer.
fn verify(stream: &Stream, case: &mut dyn Case) -> Outcome {
    let name = case.name();
    case.launch_short()?;
    match stream.synchronize() {
        Err(Error::CheckFailed { .. }) => {}
        Err(other) => return Err(other.into()),
        Ok(()) => return Err(format!("`{name}` failed no check with half its output").into()),
    }
    // `sum` adds floats with atomics, in an order that differs from one launch to the next.
    let tolerance = if name == "sum" { 1e-3 } else { 0.0 };
    let (expected, got) = (case.result(Build::Unchecked)?, case.result(Build::Checked)?);
    if expected.iter().all(|&number| number == 0.0) {
        return Err(format!("`{name}` wrote nothing").into());
    }
    let close = |(a, b): (&f32, &f32)| (a - b).abs() <= tolerance * a.abs();
    match expected.iter().zip(&got).position(|pair| !close(pair)) {
        None => Ok(()),
        Some(i) => Err(format!(
            "number {i} of the result of `{name}` is {} with checks, and {} without",
            got[i], expected[i]
        )
        .into()),
    }
}

fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

fn verdict(ratio: f64, limit: f64) -> String {
    format!("{ratio:.3} | {limit:.2}, {}", if ratio <= limit { "met" } else { "missed" })
}

pub fn against_unchecked(bench: &Bench) -> Outcome {
    // A stream of its own, so that the other sections time streams without checked work.
    let stream = &bench.device.new_stream()?;
    let inputs = Inputs::new(stream, FULL)?;
    let (mut cases, mut ratios) = (inputs.cases()?, Vec::new());
    table(&["Kernel", "Unchecked", "Checked", "Ratio", "Limit"]);
    for case in &mut cases {
        let mut times = [const { Vec::new() }; 2];
        for _ in 0..ROUNDS {
            for (build, times) in [Build::Unchecked, Build::Checked].into_iter().zip(&mut times) {
                times.push(time(stream, &mut **case, build, LAUNCHES_PER_ROUND)?);
            }
        }
        let (name, [unchecked, checked]) = (case.name(), times.map(median));
        let limit = if MEMORY_BOUND.contains(&name) { MEMORY_BOUND_LIMIT } else { LIMIT };
        let ratio = checked / unchecked;
        println!("| `{name}` | {unchecked:.1} | {checked:.1} | {} |", verdict(ratio, limit));
        ratios.push(ratio);
    }
    println!("| Geometric mean | | | {} |", verdict(geometric_mean(&ratios), MEAN_LIMIT));
    cases.iter_mut().try_for_each(|case| verify(stream, &mut **case))?;
    println!("\nThe results agree, and each kernel failed a check with half its output.");
    Ok(())
}

/// The name of each unchecked kernel, and its median time in µs.
fn unchecked_times(stream: &Stream) -> Outcome<Vec<(&'static str, f64)>> {
    /// A kernel whose timed launches have taken this long gets no further round.
    const ENOUGH: Duration = Duration::from_millis(200);

    let inputs = Inputs::new(stream, SANITIZED)?;
    let mut medians = Vec::new();
    for mut case in inputs.cases()? {
        let mut times = Vec::new();
        while times.len() < ROUNDS && times.iter().sum::<Duration>() < ENOUGH {
            times.push(time(stream, &mut *case, Build::Unchecked, 1)?);
        }
        medians.push((case.name(), median(times)));
    }
    Ok(medians)
}

/// The section that [`under_the_sanitizer`] runs in another process.
pub fn unchecked(bench: &Bench) -> Outcome {
    table(&["Kernel", "Unchecked"]);
    for (name, time) in unchecked_times(&bench.device)? {
        println!("| `{name}` | {time:.1} |");
    }
    Ok(())
}

pub fn under_the_sanitizer(bench: &Bench) -> Outcome {
    let alone = unchecked_times(&bench.device)?;
    // Refusals by the driver that the runtime handles are not findings.
    let run = Command::new("compute-sanitizer")
        .args(["--tool", "memcheck", "--error-exitcode", "1", "--report-api-errors", "no"])
        .arg(std::env::current_exe()?)
        .arg("unchecked-kernels")
        .stderr(Stdio::inherit())
        .output()
        .map_err(|error| format!("this section needs `compute-sanitizer` on PATH: {error}"))?;
    let printed = String::from_utf8_lossy(&run.stdout);
    if !run.status.success() {
        return Err(format!("compute-sanitizer ended with {}:\n{printed}", run.status).into());
    }
    table(&["Kernel", "Unchecked", "Under compute-sanitizer", "Ratio"]);
    let mut ratios = Vec::new();
    for (name, alone) in alone {
        let start = format!("| `{name}` | ");
        let cell = printed.lines().find_map(|line| line.strip_prefix(&start)?.strip_suffix(" |"));
        let sanitized: f64 = cell.ok_or(format!("no time for `{name}` in:\n{printed}"))?.parse()?;
        println!("| `{name}` | {alone:.1} | {sanitized:.0} | {:.1} |", sanitized / alone);
        ratios.push(sanitized / alone);
    }
    println!("| Geometric mean | | | {:.1} |", geometric_mean(&ratios));
    Ok(())
}
