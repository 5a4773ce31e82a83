//! A whole call made of bare driver calls on pinned memory, which no host thread touches.

use cuda_runtime::Pinned;
use cudarc::driver::result::{memcpy_dtoh_async, memcpy_htod_async, stream};

use crate::launches::Raw;
use crate::measure::check;
use crate::workload::Workload;
use crate::{Bench, Outcome};

pub fn pinned(bench: &Bench, values: &[f32]) -> Outcome<Pinned<f32>> {
    let mut pinned = bench.device.pinned(values.len())?;
    pinned.copy_from_slice(values);
    Ok(pinned)
}

pub struct Bare<'a> {
    work: &'a Workload,
    raw: Raw<'a>,
    inputs: [Pinned<f32>; 2],
    output: Pinned<f32>,
}

impl<'a> Bare<'a> {
    pub fn new(bench: &Bench, work: &'a Workload) -> Outcome<Self> {
        let raw = Raw::new(bench, work, work.kernel().ptx().as_bytes())?;
        // The device fills the inputs, since it reads slowly what a core's cache holds.
        let input = |address| -> Outcome<_> {
            let mut input = bench.device.pinned::<f32>(work.a.len())?;
            // SAFETY: the device's input is as long, and the copy is waited for.
            unsafe {
                memcpy_dtoh_async(&mut input, address, raw.stream)
                    .and(stream::synchronize(raw.stream))
            }?;
            Ok(input)
        };
        let inputs = [input(raw.addresses[1])?, input(raw.addresses[2])?];
        Ok(Self { work, raw, inputs, output: pinned(bench, &work.poison())? })
    }

    /// Two uploads, a launch and a download.
    pub fn call(&mut self) -> Outcome {
        self.enqueue_uploads()?;
        self.raw.launch()?;
        self.download(|| ())
    }

    /// The uploads and the launch, with `meanwhile` on the host.
    pub fn upload(&self, meanwhile: impl FnOnce()) -> Outcome {
        self.enqueue_uploads()?;
        meanwhile();
        self.raw.launch()?;
        self.wait()
    }

    pub fn download(&mut self, meanwhile: impl FnOnce()) -> Outcome {
        // SAFETY: both sides are as long as the workload's output, and the copy is waited for.
        unsafe { memcpy_dtoh_async(&mut self.output, self.raw.addresses[0], self.raw.stream) }?;
        meanwhile();
        self.wait()
    }

    pub fn check(&self) -> Outcome {
        check("the driver", &self.output, &self.work.expected)
    }

    fn enqueue_uploads(&self) -> Outcome {
        for (input, &address) in self.inputs.iter().zip(&self.raw.addresses[1..]) {
            // SAFETY: both sides are as long as the workload's input, which nothing changes.
            unsafe { memcpy_htod_async(address, input, self.raw.stream) }?;
        }
        Ok(())
    }

    fn wait(&self) -> Outcome {
        // SAFETY: the stream is the device's own.
        Ok(unsafe { stream::synchronize(self.raw.stream) }?)
    }
}
