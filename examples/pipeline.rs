//! Streams a signal through the device in batches. Three batches are in flight, each on its own
//! stream, so the copies of one batch overlap the kernels of another. A graph enqueues a batch's
//! two kernels with one call.

#![forbid(unsafe_code)]

use cuda_runtime::{Buffer, Device, Graph, Pinned, Result, Stream, cuda_kernel};

cuda_kernel! {
    #![checked]

    __global__ void rectify(float *samples, size_t n, float gain) {
        const size_t i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) samples[i] = fabsf(gain * samples[i]);
    }

    __global__ void peaks_of_four(const float *samples, float *peaks, size_t n) {
        const size_t i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i >= n) return;
        const float *four = samples + 4 * i;
        peaks[i] = fmaxf(fmaxf(four[0], four[1]), fmaxf(four[2], four[3]));
    }
}

const GAIN: f32 = 1.5;
const BATCHES: usize = 10;

/// The stream and the memory for one batch in flight.
struct Lane {
    stream: Stream,
    graph: Graph,
    // Copies are asynchronous only if the host memory is pinned.
    input: Pinned<f32>,
    output: Pinned<f32>,
    samples: Buffer<f32>,
    peaks: Buffer<f32>,
}

impl Lane {
    fn new(device: &Device, batch: usize) -> Result<Lane> {
        let stream = device.new_stream()?;
        let (input, output) = (stream.pinned(batch)?, stream.pinned(batch / 4)?);
        let (mut samples, mut peaks) = (stream.zeros(batch)?, stream.zeros(batch / 4)?);
        // The copies stay outside the graph: only the `unsafe` `replay` takes one with pinned memory.
        let graph = stream.capture(|stream| {
            rectify(stream.threads(batch), &mut samples, batch, GAIN)?;
            peaks_of_four(stream.threads(batch / 4), &samples, &mut peaks, batch / 4)
        })?;
        Ok(Lane { stream, graph, input, output, samples, peaks })
    }

    fn start(&mut self, batch: &[f32]) -> Result<()> {
        self.input.copy_from_slice(batch);
        self.stream.copy(&self.input, &mut self.samples)?;
        self.stream.run(&self.graph)?;
        self.stream.copy(&self.peaks, &mut self.output)
    }
}

fn main() -> Result<()> {
    let device = Device::auto()?;
    let batch = if device.is_simulator() { 1 << 12 } else { 1 << 18 };
    let signal: Vec<f32> = (0..BATCHES * batch).map(|i| (i as f32 * 0.37).sin()).collect();
    let mut lanes = (0..3).map(|_| Lane::new(&device, batch)).collect::<Result<Vec<_>>>()?;

    let mut batches = signal.chunks(batch);
    for (lane, batch) in lanes.iter_mut().zip(&mut batches) {
        lane.start(batch)?;
    }
    let mut peaks = Vec::new();
    for turn in (0..lanes.len()).cycle().take(BATCHES) {
        let lane = &mut lanes[turn];
        // This waits for one lane, and returns any failed check. The other lanes keep working.
        lane.stream.synchronize()?;
        peaks.extend_from_slice(&lane.output);
        if let Some(batch) = batches.next() {
            lane.start(batch)?;
        }
    }

    let peak = |four: &[f32]| four.iter().map(|x| (GAIN * x).abs()).fold(0.0, f32::max);
    assert!(peaks.into_iter().eq(signal.chunks(4).map(peak)));
    println!("{BATCHES} exact batches of {batch} samples on {}", device.name());
    Ok(())
}

#[test]
fn checks_its_result() -> Result<()> {
    main()
}
