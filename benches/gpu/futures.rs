//! Times a wait in a tokio task, compared with the blocking call.

use std::time::Duration;

use cuda_runtime::cuda_kernel;

use crate::measure::{check, count, medians, table};
use crate::{Bench, Outcome};

cuda_kernel! {
    #![checked]
    __global__ void last(unsigned long long nanoseconds) {
        unsigned long long start, now;
        asm volatile("mov.u64 %0, %globaltimer;" : "=l"(start));
        do asm volatile("mov.u64 %0, %globaltimer;" : "=l"(now));
        while (now - start < nanoseconds);
    }
}

pub fn run(Bench { device, .. }: &Bench) -> Outcome {
    // Its one thread sleeps whenever the task waits, as an idle worker does.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let stream = &device.new_stream()?;
    table(&["A kernel of", "`synchronize`", "`record()?.await`", "Difference"]);
    for microseconds in [0, 10, 50, 100, 1000, 10_000] {
        let launch = || last(stream.launch(1, 1), 1000 * microseconds);
        let [blocking, awaited] = medians(
            Duration::ZERO,
            [&mut || Ok(launch().and_then(|()| stream.synchronize())?), &mut || {
                Ok(runtime.block_on(async { launch().and_then(|()| stream.record())?.await })?)
            }],
        )?;
        println!(
            "| {microseconds} µs | {blocking:.1} | {awaited:.1} | {:.1} |",
            awaited - blocking
        );
    }

    println!();
    table(&["`f32` elements", "`to_vec`", "`to_vec_async().await`", "Of that, the call"]);
    for len in [400, 16 << 10, 256 << 10, 1 << 20, 16 << 20] {
        let values: Vec<f32> = (0..len).map(|i| (i % 9973) as f32).collect();
        let buffer = stream.upload(&values)?;
        let mut calls = Vec::new();
        let [blocking, awaited] = medians(
            Duration::ZERO,
            [&mut || Ok(buffer.to_vec().map(drop)?), &mut || {
                let start = std::time::Instant::now();
                let download = buffer.to_vec_async();
                calls.push(start.elapsed());
                Ok(runtime.block_on(download).map(drop)?)
            }],
        )?;
        check("`to_vec_async`", &runtime.block_on(buffer.to_vec_async())?, &values)?;
        let call = crate::measure::median(calls);
        println!("| {} | {blocking:.1} | {awaited:.1} | {call:.1} |", count(len));
    }
    Ok(())
}
