//! The backend that runs PTX on the CPU.

mod counting;
mod schedule;
mod texture;
mod warnings;
mod work;

use std::alloc::Layout;
use std::collections::HashMap;
use std::io::Write;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use cuda_sim::__private::{LIMITS, Settings};

use super::{
    ALIGNMENT, ArrayId, Attribute, Backend, Command, Description, EventId, Failure, FunctionId,
    FunctionInfo, GraphId, HostBlock, Limit, MappedBlock, ModuleId, Object, OptIn, Outcome,
    StreamId,
};
use crate::code::Code;
use crate::descriptor::{ArrayLayout, Sampling, TextureLayout};
use crate::lock::lock;
use crate::profile::{Author, Tally};
use counting::{Counting, Session};
use schedule::{EventRecord, Schedule, Step};
use work::{Call, Work, failure};

pub(crate) struct SimBackend {
    machine: cuda_sim::__private::Device,
    description: Description,
    lazy: bool,
    pub settings: Mutex<Settings>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    last_id: usize,
    schedule: Schedule,
    /// The latest recording of each event that has one.
    events: HashMap<EventId, Arc<EventRecord>>,
    captures: HashMap<StreamId, Vec<Step>>,
    graphs: HashMap<GraphId, Vec<Step>>,
    modules: Vec<cuda_sim::__private::Module<'static>>,
    kernels: Vec<cuda_sim::__private::Kernel>,
    /// The module and the symbol of each kernel.
    symbols: Vec<(ModuleId, String)>,
    /// The profiles in progress.
    sessions: Vec<Arc<Session>>,
    /// Whether a kernel that uses the heap has been launched.
    is_heap_fixed: bool,
}

impl State {
    fn new_id(&mut self) -> usize {
        self.last_id += 1;
        self.last_id
    }

    /// Has `step` counted, if it is a launch and a profile wants it.
    fn count_if_profiled(&self, step: &mut Step, stream: StreamId) -> Outcome {
        if let Step::Work(work, counting) = step
            && let Work::Launch(call) = &**work
            && let Some(sessions) = counting::interested(&self.sessions, stream)
        {
            let (module, symbol) = &self.symbols[call.function.0];
            let module = &self.modules[module.0];
            let kernel = module.counted_kernel(symbol).map_err(failure)?;
            let author = Author::of(symbol, module.files());
            *counting = Some(Box::new(Counting::new(kernel, author, sessions)));
        }
        Ok(())
    }
}

/// A profile in progress. It counts no launch that is submitted after it is dropped.
pub(crate) struct Profiling<'a> {
    backend: &'a SimBackend,
    session: Arc<Session>,
}

impl Profiling<'_> {
    /// Waits for the launches, and returns their counts.
    pub fn finish(self) -> Outcome<Tally> {
        let streams = std::mem::take(&mut *lock(&self.session.streams));
        streams.into_iter().try_for_each(|stream| self.backend.synchronize(stream))?;
        Ok(std::mem::take(&mut lock(&self.session.tally)))
    }
}

impl Drop for Profiling<'_> {
    fn drop(&mut self) {
        lock(&self.backend.state).sessions.retain(|it| !Arc::ptr_eq(it, &self.session));
    }
}

fn unsupported<T>(what: &str) -> Outcome<T> {
    Err(Failure::Unsupported(format!("the simulator has no {what}\nhelp: run this on a GPU")))
}

impl SimBackend {
    pub fn new(settings: Settings, lazy: bool) -> Self {
        let description = Description {
            name: LIMITS.name.into(),
            total_memory: LIMITS.memory_bytes as usize,
            gpu: None,
            checks_bounds: false,
        };
        Self {
            machine: cuda_sim::__private::Device::new(),
            description,
            lazy,
            settings: Mutex::new(settings),
            state: Mutex::default(),
        }
    }

    /// Starts to count the launches of this thread, and those on `stream`.
    pub fn begin_profile(&self, stream: StreamId) -> Profiling<'_> {
        let session = Arc::new(Session::new(stream));
        lock(&self.state).sessions.push(session.clone());
        Profiling { backend: self, session }
    }

    /// Runs steps, and then writes their output and their warnings. The writing waits until the
    /// state is unlocked, because a thread that holds stdout may be waiting for the state.
    fn advance(&self, run: impl FnOnce(&mut State) -> Outcome) -> Outcome {
        let (outcome, printed, warnings) = {
            let state = &mut *lock(&self.state);
            (run(state), std::mem::take(&mut state.schedule.printed), self.machine.take_warnings())
        };
        warnings::print(warnings);
        if !printed.is_empty() {
            let mut stdout = std::io::stdout().lock();
            let _ = stdout.write_all(&printed).and_then(|()| stdout.flush());
        }
        outcome
    }

    /// # Safety
    ///
    /// As for `Backend::submit`.
    unsafe fn accept(&self, state: &mut State, stream: StreamId, command: Command<'_>) -> Outcome {
        let work = |work| vec![Step::Work(Arc::new(work), None)];
        let steps = match command {
            Command::Upload { to, from, bytes } => work(Work::Upload { to, from, bytes }),
            Command::Download { to, from, bytes } => work(Work::Download { to, from, bytes }),
            Command::Copy { to, from, bytes } => work(Work::Copy { to, from, bytes }),
            Command::CopyFromPeer { .. } => return unsupported("peer access"),
            Command::CopyRows { to, from, rows } => match texture::copy_rows(to, from, rows) {
                Some(copy) => work(copy),
                None => return unsupported("copies within the host"),
            },
            Command::Zero { to, bytes } => work(Work::Zero { to, bytes }),
            Command::Fill { to, word, bytes } => work(Work::Fill { to, word, bytes }),
            Command::ZeroRows { to, rows } => work(Work::ZeroRows { to, rows }),
            Command::Free { address, .. } => work(Work::Free(address)),
            Command::Launch { function, shape, signature, site, args } => {
                let kernel = state.kernels[function.0].clone();
                // As with the driver, these effects last, and a captured launch has them too.
                state.is_heap_fixed |= kernel.attributes().uses_heap;
                let settings = {
                    let settings = &mut *lock(&self.settings);
                    settings.stack_bytes =
                        settings.stack_bytes.max(kernel.attributes().stack_bytes);
                    *settings
                };
                // SAFETY: a launch's arguments are readable until `submit` returns.
                let call = unsafe {
                    Call::new((function, kernel), signature, site, *shape, args, settings)
                };
                work(Work::Launch(call))
            }
            Command::Replay(graph) => state.graphs[&graph].clone(),
            Command::Record(event) => {
                let record = Arc::new(EventRecord { stream, at: OnceLock::new() });
                state.events.insert(event, record.clone());
                vec![Step::Record(record)]
            }
            Command::Wait(event) => {
                state.events.get(&event).cloned().map(Step::Wait).into_iter().collect()
            }
        };
        if let Some(capture) = state.captures.get_mut(&stream) {
            capture.extend(steps);
            return Ok(());
        }
        steps.into_iter().try_for_each(|mut step| {
            state.count_if_profiled(&mut step, stream)?;
            state.schedule.push(stream, step);
            if self.lazy { Ok(()) } else { state.schedule.run(&self.machine, stream, None) }
        })
    }
}

impl Backend for SimBackend {
    fn description(&self) -> &Description {
        &self.description
    }

    fn attribute(&self, number: u32) -> Option<i32> {
        use Attribute::*;
        let known = [
            (CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, LIMITS.compute_capability.0),
            (CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, LIMITS.compute_capability.1),
            (CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, LIMITS.multiprocessors),
            (CU_DEVICE_ATTRIBUTE_WARP_SIZE, LIMITS.warp_size),
            (CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, LIMITS.threads_per_block),
            (CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, LIMITS.threads_per_multiprocessor),
            (CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, LIMITS.blocks_per_multiprocessor),
            (CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, LIMITS.block[0]),
            (CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, LIMITS.block[1]),
            (CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, LIMITS.block[2]),
            (CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, LIMITS.grid[0]),
            (CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, LIMITS.grid[1]),
            (CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, LIMITS.grid[2]),
            (CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, LIMITS.registers_per_block),
            (CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, LIMITS.shared_bytes_per_block),
            (
                CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
                LIMITS.shared_bytes_per_block_optin,
            ),
            (
                CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
                LIMITS.shared_bytes_per_multiprocessor,
            ),
            (CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY, LIMITS.constant_bytes),
            (CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT, LIMITS.texture_alignment),
            (CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT, LIMITS.texture_pitch_alignment),
            (CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH, LIMITS.linear_texture_len),
            (CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH, LIMITS.pitched_texture[0]),
            (CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT, LIMITS.pitched_texture[1]),
            (CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH, LIMITS.pitched_texture[2]),
            (CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH, LIMITS.array_texture.line),
            (CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH, LIMITS.array_texture.plane[0]),
            (CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT, LIMITS.array_texture.plane[1]),
            (CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH, LIMITS.array_texture.volume[0]),
            (CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT, LIMITS.array_texture.volume[1]),
            (CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH, LIMITS.array_texture.volume[2]),
            (CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH, LIMITS.surface.line),
            (CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_WIDTH, LIMITS.surface.plane[0]),
            (CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_HEIGHT, LIMITS.surface.plane[1]),
            (CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_WIDTH, LIMITS.surface.volume[0]),
            (CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_HEIGHT, LIMITS.surface.volume[1]),
            (CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_DEPTH, LIMITS.surface.volume[2]),
            (CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH, 1),
            (CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, 1),
        ];
        known
            .iter()
            .find(|(attribute, _)| *attribute as u32 == number)
            .map(|&(_, value)| value as i32)
    }

    fn is_strict(&self) -> bool {
        lock(&self.settings).is_strict
    }

    fn limit(&self, limit: Limit) -> Outcome<usize> {
        Ok(match limit {
            Limit::Stack => lock(&self.settings).stack_bytes as usize,
            Limit::Heap => self.machine.heap_bytes() as usize,
        })
    }

    fn set_limit(&self, limit: Limit, bytes: usize) -> Outcome<bool> {
        let state = lock(&self.state);
        match (limit, u32::try_from(bytes)) {
            (Limit::Stack, Ok(bytes)) => lock(&self.settings).stack_bytes = bytes,
            (Limit::Heap, _) if !state.is_heap_fixed => self.machine.set_heap_bytes(bytes as u64),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn free_memory(&self) -> Outcome<usize> {
        Ok(self.machine.free_bytes() as usize)
    }

    fn allocate(&self, _stream: StreamId, bytes: usize) -> Outcome<u64> {
        self.allocate_unordered(bytes)
    }

    fn allocate_unordered(&self, bytes: usize) -> Outcome<u64> {
        self.machine.alloc_unwritten(bytes as u64).map_err(failure)
    }

    fn allocate_host(&self, bytes: usize) -> Outcome<HostBlock> {
        let layout = Layout::from_size_align(bytes, ALIGNMENT)
            .ok()
            .filter(|_| bytes <= self.description.total_memory);
        // SAFETY: `Backend::allocate_host` is asked for at least one byte.
        let start = unsafe { std::alloc::alloc(layout.ok_or(Failure::OutOfMemory)?) };
        if start.is_null() {
            Err(Failure::OutOfMemory)
        } else {
            Ok(HostBlock { start, bytes, mapped: None })
        }
    }

    fn allocate_mapped(&self, words: usize) -> Outcome<MappedBlock> {
        let address = self.machine.alloc(8 * words as u64).map_err(failure)?;
        Ok(MappedBlock::on_device(address))
    }

    unsafe fn load_mapped(&self, block: MappedBlock, index: usize) -> u64 {
        let mut word = [0; 8];
        // By the contract the word exists, so this and the next two calls cannot fail.
        let _ = self.machine.read(block.address + 8 * index as u64, &mut word);
        u64::from_le_bytes(word)
    }

    unsafe fn store_mapped(&self, block: MappedBlock, index: usize, value: u64) {
        let _ = self.machine.write(block.address + 8 * index as u64, &value.to_le_bytes());
    }

    unsafe fn free_mapped(&self, block: MappedBlock) {
        let _ = self.machine.free(block.address);
    }

    fn create_stream(&self) -> Outcome<StreamId> {
        Ok(StreamId(lock(&self.state).new_id()))
    }

    fn create_event(&self, _timed: bool) -> Outcome<EventId> {
        Ok(EventId(lock(&self.state).new_id()))
    }

    fn create_texture(&self, layout: &TextureLayout) -> Outcome<u64> {
        Ok(self.machine.create_texture(texture::describe(layout)))
    }

    fn create_array(&self, layout: &ArrayLayout) -> Outcome<ArrayId> {
        let address = self.machine.alloc_array(texture::describe_array(layout)).map_err(failure)?;
        Ok(ArrayId(address as usize))
    }

    fn create_array_texture(
        &self,
        array: ArrayId,
        _: &ArrayLayout,
        sampling: Sampling,
    ) -> Outcome<u64> {
        self.machine
            .create_array_texture(array.0 as u64, texture::sampling(sampling))
            .map_err(failure)
    }

    fn create_surface(&self, array: ArrayId) -> Outcome<u64> {
        self.machine.create_surface(array.0 as u64).map_err(failure)
    }

    unsafe fn destroy(&self, object: Object) {
        match object {
            Object::Event(event) => drop(lock(&self.state).events.remove(&event)),
            Object::Graph(graph) => drop(lock(&self.state).graphs.remove(&graph)),
            // SAFETY: `allocate_host` made it with this layout.
            Object::Host(block) => unsafe {
                std::alloc::dealloc(
                    block.start,
                    Layout::from_size_align_unchecked(block.bytes, ALIGNMENT),
                );
            },
            Object::Texture(handle) | Object::Surface(handle) => {
                self.machine.destroy_texture(handle)
            }
            Object::Array(array) => drop(self.machine.free(array.0 as u64)),
            Object::Stream(_) => {}
        }
    }

    unsafe fn submit(&self, stream: StreamId, command: Command<'_>) -> Outcome {
        // SAFETY: the contract is the same.
        self.advance(|state| unsafe { self.accept(state, stream, command) })
    }

    fn synchronize(&self, stream: StreamId) -> Outcome {
        self.advance(|state| state.schedule.run(&self.machine, stream, None))
    }

    fn synchronize_event(&self, event: EventId) -> Outcome {
        self.advance(|State { events, schedule, .. }| {
            events
                .get(&event)
                .map_or(Ok(()), |record| schedule.run(&self.machine, record.stream, Some(record)))
        })
    }

    fn is_event_complete(&self, event: EventId) -> Outcome<bool> {
        Ok(lock(&self.state).events.get(&event).is_none_or(|record| record.at.get().is_some()))
    }

    fn elapsed(&self, start: EventId, end: EventId) -> Outcome<Duration> {
        warnings::explain_times();
        let state = lock(&self.state);
        let time = |event| state.events.get(&event)?.at.get().copied();
        Ok(time(start)
            .zip(time(end))
            .map_or(Duration::ZERO, |(start, end)| end.saturating_duration_since(start)))
    }

    fn begin_capture(&self, stream: StreamId) -> Outcome {
        lock(&self.state).captures.insert(stream, Vec::new());
        Ok(())
    }

    fn end_capture(&self, stream: StreamId) -> Outcome<GraphId> {
        let state = &mut *lock(&self.state);
        let graph = GraphId(state.new_id());
        state.graphs.insert(graph, state.captures.remove(&stream).unwrap_or_default());
        Ok(graph)
    }

    fn load(&self, code: Code, _prints: bool) -> Outcome<ModuleId> {
        let Code::Ptx(text) = code else {
            return unsupported("use for machine code");
        };
        let module = self.machine.load_static(text).map_err(failure)?;
        let modules = &mut lock(&self.state).modules;
        modules.push(module);
        Ok(ModuleId(modules.len() - 1))
    }

    fn function(
        &self,
        module: ModuleId,
        symbol: &str,
    ) -> Outcome<Option<(FunctionId, FunctionInfo)>> {
        let state = &mut *lock(&self.state);
        let kernel = match state.modules[module.0].kernel(symbol) {
            Err(cuda_sim::__private::Error::NoSuchKernel(_)) => return Ok(None),
            kernel => kernel.map_err(failure)?,
        };
        let attributes = kernel.attributes();
        let info = FunctionInfo {
            static_shared_bytes: attributes.shared_bytes as usize,
            local_bytes: attributes.local_bytes as usize,
            max_threads: attributes.max_threads.unwrap_or(u32::MAX).min(LIMITS.threads_per_block),
            cluster: attributes.required_cluster,
            ..FunctionInfo::default()
        };
        state.kernels.push(kernel);
        state.symbols.push((module, symbol.to_owned()));
        Ok(Some((FunctionId(state.kernels.len() - 1), info)))
    }

    fn variable(&self, module: ModuleId, symbol: &str) -> Outcome<Option<(u64, usize)>> {
        Ok(lock(&self.state).modules[module.0]
            .global(symbol)
            .map(|(address, bytes)| (address, bytes as usize)))
    }

    fn opt_in(&self, _function: FunctionId, _permit: OptIn) -> Outcome {
        Ok(())
    }

    fn occupancy(&self, function: FunctionId, threads: u32, shared_bytes: usize) -> Outcome<u32> {
        Ok(lock(&self.state).kernels[function.0]
            .blocks_per_multiprocessor(threads, shared_bytes as u32))
    }
}
