//! A backend that runs nothing, has random limits, and logs the commands that it gets.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use fastrand::Rng;

use crate::backend::Attribute::*;
use crate::backend::{
    ALIGNMENT, ArrayId, Attribute, Backend, Command, Description, EventId, Failure, FunctionId,
    FunctionInfo, Gpu, GraphId, HostBlock, Limit, MappedBlock, ModuleId, Object, OptIn, Outcome,
    StreamId,
};
use crate::check::HEADER_WORDS;
use crate::code::Code;
use crate::descriptor::{ArrayLayout, Sampling, Shape, TextureLayout};
use crate::lock::lock;

pub(super) struct LoggingBackend {
    description: Description,
    attributes: Vec<(Attribute, i32)>,
    info: FunctionInfo,
    is_strict: bool,
    last_id: AtomicUsize,
    pub log: Mutex<Vec<String>>,
    /// What launches end with, until it is changed.
    pub launch_outcome: Mutex<Outcome>,
    /// How many launches have come through `try_launch`.
    pub short_launches: AtomicUsize,
}

impl LoggingBackend {
    /// The limits are small, so that random launches often lie just within or just over one.
    pub fn new(rng: &mut Rng, index: usize) -> Self {
        let attributes = vec![
            (CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 9),
            (CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, rng.i32(4..24)),
            (CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, rng.i32(3..8)),
            (CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, rng.i32(2..8)),
            (CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, rng.i32(1..8)),
            (CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, if rng.bool() { i32::MAX } else { rng.i32(3..8) }),
            (CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, rng.i32(2..8)),
            (CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, rng.i32(1..8)),
            (CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, rng.i32(2..6)),
            (CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, rng.i32(0..10)),
            (CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, rng.i32(1..4)),
            (CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH, rng.i32(0..4)),
            (CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, rng.i32(0..4)),
        ];
        let info = FunctionInfo {
            registers: rng.u32(..256),
            static_shared_bytes: rng.usize(..4),
            local_bytes: rng.usize(..1 << 20),
            constant_bytes: rng.usize(..1 << 16),
            max_threads: rng.u32(4..24),
            cluster: (rng.u8(..8) == 0).then_some([2, 1, 1]),
        };
        let description = Description {
            name: "test".into(),
            total_memory: 1 << 30,
            gpu: Some(Gpu { index, context: index + 1, cuda_version: (12, 0) }),
            checks_bounds: false,
        };
        Self {
            description,
            attributes,
            info,
            is_strict: rng.bool(),
            last_id: AtomicUsize::new(0),
            log: Mutex::default(),
            launch_outcome: Mutex::new(Ok(())),
            short_launches: AtomicUsize::new(0),
        }
    }

    fn new_id(&self) -> usize {
        self.last_id.fetch_add(1, Relaxed) + 1
    }

    fn note(&self, line: String) -> Outcome {
        lock(&self.log).push(line);
        Ok(())
    }

    /// # Safety
    ///
    /// Each of `params` points to 8 initialised bytes, or is the hidden parameter of a test's kernel.
    unsafe fn launch(
        &self,
        to: (StreamId, FunctionId),
        shape: &Shape,
        params: &[*const u8],
    ) -> Outcome {
        // SAFETY: the caller vouches for the bytes.
        let read = |param: &*const u8| unsafe { param.cast::<u64>().read_unaligned() };
        if let Some(hidden) = params.get(4) {
            // SAFETY: it has the header, and room for the lengths of two pointers and a handle.
            let words = unsafe { hidden.cast::<[u64; HEADER_WORDS + 6]>().read() };
            self.note(format!("hidden {words:?}"))?;
        }
        self.note(format!(
            "launch {to:?} {shape:?} {:?}",
            Vec::from_iter(params.iter().map(read))
        ))?;
        lock(&self.launch_outcome).clone()
    }
}

impl Backend for LoggingBackend {
    fn description(&self) -> &Description {
        &self.description
    }

    fn attribute(&self, number: u32) -> Option<i32> {
        let known = self.attributes.iter().find(|(attribute, _)| *attribute as u32 == number);
        known.map(|&(_, value)| value)
    }

    fn is_strict(&self) -> bool {
        self.is_strict
    }

    fn limit(&self, _: Limit) -> Outcome<usize> {
        Ok(0)
    }

    fn set_limit(&self, _: Limit, _: usize) -> Outcome<bool> {
        Ok(false)
    }

    fn free_memory(&self) -> Outcome<usize> {
        Ok(self.description.total_memory)
    }

    fn allocate(&self, _: StreamId, bytes: usize) -> Outcome<u64> {
        self.allocate_unordered(bytes)
    }

    fn allocate_unordered(&self, _: usize) -> Outcome<u64> {
        Ok((self.new_id() * ALIGNMENT) as u64)
    }

    fn allocate_host(&self, _: usize) -> Outcome<HostBlock> {
        Err(Failure::OutOfMemory)
    }

    fn allocate_mapped(&self, _: usize) -> Outcome<MappedBlock> {
        Ok(MappedBlock::on_device((self.new_id() * ALIGNMENT) as u64))
    }

    fn create_stream(&self) -> Outcome<StreamId> {
        Ok(StreamId(self.new_id()))
    }

    fn create_event(&self, _: bool) -> Outcome<EventId> {
        Ok(EventId(self.new_id()))
    }

    fn create_texture(&self, _: &TextureLayout) -> Outcome<u64> {
        Err(Failure::Unsupported("no textures".into()))
    }

    fn create_array(&self, _: &ArrayLayout) -> Outcome<ArrayId> {
        Ok(ArrayId(self.new_id()))
    }

    fn create_array_texture(&self, _: ArrayId, _: &ArrayLayout, _: Sampling) -> Outcome<u64> {
        Ok(self.new_id() as u64)
    }

    fn create_surface(&self, _: ArrayId) -> Outcome<u64> {
        Ok(self.new_id() as u64)
    }

    unsafe fn destroy(&self, _: Object) {}

    unsafe fn submit(&self, stream: StreamId, command: Command<'_>) -> Outcome {
        match command {
            // SAFETY: each argument of the test has 8 bytes.
            Command::Launch { function, shape, args, .. } => unsafe {
                self.launch((stream, function), shape, args.params)
            },
            Command::Record(event) => self.note(format!("record {stream:?} {event:?}")),
            Command::Wait(event) => self.note(format!("wait {stream:?} {event:?}")),
            other => self.note(format!("{:?} {stream:?}", std::mem::discriminant(&other))),
        }
    }

    /// Declines as the driver backend does: a launch with attributes, and one that is refused.
    unsafe fn try_launch(
        &self,
        stream: StreamId,
        function: FunctionId,
        shape: &Shape,
        params: &[*const u8],
    ) -> Option<Outcome> {
        let is_refused = matches!(*lock(&self.launch_outcome), Err(Failure::Driver { .. }));
        if shape.needs_attributes() || is_refused {
            return None;
        }
        self.short_launches.fetch_add(1, Relaxed);
        // SAFETY: each argument of the test has 8 bytes.
        Some(unsafe { self.launch((stream, function), shape, params) })
    }

    fn synchronize(&self, stream: StreamId) -> Outcome {
        self.note(format!("synchronize {stream:?}"))
    }

    fn synchronize_event(&self, event: EventId) -> Outcome {
        self.note(format!("synchronize {event:?}"))
    }

    fn is_event_complete(&self, _: EventId) -> Outcome<bool> {
        Ok(false)
    }

    fn elapsed(&self, _: EventId, _: EventId) -> Outcome<Duration> {
        Ok(Duration::ZERO)
    }

    fn begin_capture(&self, stream: StreamId) -> Outcome {
        self.note(format!("begin capture {stream:?}"))
    }

    fn end_capture(&self, _: StreamId) -> Outcome<GraphId> {
        Ok(GraphId(self.new_id()))
    }

    fn load(&self, _: Code, _: bool) -> Outcome<ModuleId> {
        Ok(ModuleId(self.new_id()))
    }

    fn function(&self, _: ModuleId, _: &str) -> Outcome<Option<(FunctionId, FunctionInfo)>> {
        Ok(Some((FunctionId(self.new_id()), self.info)))
    }

    fn variable(&self, _: ModuleId, _: &str) -> Outcome<Option<(u64, usize)>> {
        Ok(None)
    }

    fn opt_in(&self, function: FunctionId, opt_in: OptIn) -> Outcome {
        self.note(format!("opt in {function:?} {opt_in:?}"))
    }

    fn occupancy(&self, _: FunctionId, _: u32, _: usize) -> Outcome<u32> {
        Ok(2)
    }
}
