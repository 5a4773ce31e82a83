//! The `Backend` trait, between the runtime and what runs its work: the NVIDIA driver, or the
//! simulator.
//!
//! A backend only executes. Validation, ordering, staging and the wording of errors all sit above
//! it, so they are the same for both backends, and a machine without a GPU tests them.
//!
//! Each id that is passed to a backend comes from that backend and has not been destroyed. The
//! layers above own the ids, and keep this rule.

pub(crate) mod driver;
#[cfg(feature = "sim")]
pub(crate) mod sim;

use std::any::Any;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crate::code::{Code, Signature};
use crate::descriptor::{ArrayLayout, ArrayRows, RawArgs, Sampling, Shape, TextureLayout};
use crate::element::Rows;
use crate::error::{FaultKind, LaunchSite};

pub(crate) use cudarc::driver::sys::CUdevice_attribute as Attribute;

/// The alignment of every allocation, on the device and on the host.
pub(crate) const ALIGNMENT: usize = 256;

macro_rules! ids {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) struct $name(pub usize);
    )*};
}
ids!(StreamId, EventId, ModuleId, FunctionId, GraphId, ArrayId);

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

/// Why a backend's call failed. `Context::error_from` makes an `Error` of it.
#[derive(Clone, Debug)]
pub(crate) enum Failure {
    OutOfMemory,
    /// The device runs nothing after this.
    Fault {
        kind: FaultKind,
        report: String,
        /// The launch that is at fault, if the backend knows. The driver never does.
        launch: Option<LaunchSite>,
    },
    Unsupported(String),
    Driver {
        call: &'static str,
        code: u32,
        description: String,
    },
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::OutOfMemory => "out of memory",
            Self::Fault { report: text, .. }
            | Self::Unsupported(text)
            | Self::Driver { description: text, .. } => text,
        })
    }
}

/// The facts about a device that never change.
pub(crate) struct Description {
    pub name: String,
    pub total_memory: usize,
    /// `None` for the simulator.
    pub gpu: Option<Gpu>,
    /// Whether compute-sanitizer checks the bounds of allocations, so that a launch's arguments
    /// must not share one.
    pub checks_bounds: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Gpu {
    pub index: usize,
    /// The `CUcontext`.
    pub context: usize,
    /// The newest CUDA that the driver supports.
    pub cuda_version: (u32, u32),
}

/// Pinned host memory.
#[derive(Clone, Copy)]
pub(crate) struct HostBlock {
    pub start: *mut u8,
    pub bytes: usize,
    /// The block's address on the device, if kernels can reach it.
    pub mapped: Option<u64>,
}

// SAFETY: the block is only an address, and its owner controls access to the memory.
unsafe impl Send for HostBlock {}
// SAFETY: as above.
unsafe impl Sync for HostBlock {}

/// Words that kernels and the host can both reach at any time, without a copy.
#[derive(Clone, Copy)]
pub(crate) struct MappedBlock {
    /// The address on the device.
    pub address: u64,
    /// `None` on the simulator, which keeps the words in its own memory.
    host: Option<HostBlock>,
}

impl MappedBlock {
    /// A block that the host reaches only through its backend.
    #[cfg(any(test, feature = "sim"))]
    pub fn on_device(address: u64) -> Self {
        Self { address, host: None }
    }

    /// # Safety
    ///
    /// The block has not been freed, and has a word with this index.
    unsafe fn word(&self, index: usize) -> Option<&AtomicU64> {
        // SAFETY: the block is aligned and initialised, and the host makes only atomic accesses.
        self.host.map(|host| unsafe { AtomicU64::from_ptr(host.start.cast::<u64>().add(index)) })
    }
}

/// What a loaded kernel needs and allows.
#[derive(Clone, Copy, Default)]
pub(crate) struct FunctionInfo {
    pub registers: u32,
    pub static_shared_bytes: usize,
    pub local_bytes: usize,
    pub constant_bytes: usize,
    pub max_threads: u32,
    /// The kernel's `__cluster_dims__`.
    pub cluster: Option<[u32; 3]>,
}

/// What a function may do only after opting in.
#[derive(Clone, Copy, Debug)]
pub(crate) enum OptIn {
    DynamicSharedBytes(usize),
    LargeClusters,
}

/// A size that holds for all the kernels of a device.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Limit {
    /// The stack of each thread.
    Stack,
    /// The heap for `malloc`.
    Heap,
}

/// One side of `Command::CopyRows`. Outside an array, the first row is at the address, and the rows are
/// packed.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    Host(*mut u8),
    Device(u64),
    Array(ArrayId),
}

/// What a `memset` repeats.
#[derive(Clone, Copy)]
pub(crate) enum Word {
    U8(u8),
    U16(u16),
    U32(u32),
}

/// One step of work on a stream.
#[derive(Clone, Copy)]
pub(crate) enum Command<'a> {
    Upload {
        to: u64,
        from: *const u8,
        bytes: usize,
    },
    Download {
        to: *mut u8,
        from: u64,
        bytes: usize,
    },
    Copy {
        to: u64,
        from: u64,
        bytes: usize,
    },
    /// A copy from a GPU that `Backend::enable_peer_access` has accepted.
    CopyFromPeer {
        to: u64,
        from: u64,
        bytes: usize,
        peer: Gpu,
    },
    /// A copy of which at least one side is an array.
    CopyRows {
        to: Place,
        from: Place,
        rows: ArrayRows,
    },
    Zero {
        to: u64,
        bytes: usize,
    },
    /// `to` and `bytes` are multiples of the word's size.
    Fill {
        to: u64,
        word: Word,
        bytes: usize,
    },
    /// Zeroes the rows, whose offset counts from `to`.
    ZeroRows {
        to: u64,
        rows: Rows,
    },
    Free {
        address: u64,
        bytes: usize,
    },
    Launch {
        function: FunctionId,
        shape: &'a Shape,
        #[cfg_attr(not(feature = "sim"), allow(dead_code))]
        signature: &'static Signature,
        #[cfg_attr(not(feature = "sim"), allow(dead_code))]
        site: LaunchSite,
        args: RawArgs<'a>,
    },
    Replay(GraphId),
    Record(EventId),
    /// Makes the stream wait until the event's latest `Record` so far has run.
    Wait(EventId),
}

/// An object to destroy. Work in flight on a stream, an event or a graph still finishes.
pub(crate) enum Object {
    Stream(StreamId),
    Event(EventId),
    Graph(GraphId),
    Texture(u64),
    Surface(u64),
    Array(ArrayId),
    Host(HostBlock),
}

pub(crate) trait Backend: Any + Send + Sync {
    fn description(&self) -> &Description;
    /// The value of a `CUdevice_attribute`.
    fn attribute(&self, number: u32) -> Option<i32>;
    /// Whether this is a simulator in strict mode.
    fn is_strict(&self) -> bool {
        false
    }
    fn limit(&self, limit: Limit) -> Outcome<usize>;
    /// Sets a limit for later launches, or returns `false` if the device does not allow that size now.
    fn set_limit(&self, limit: Limit, bytes: usize) -> Outcome<bool>;

    /// The bytes that are unused or only cached.
    fn free_memory(&self) -> Outcome<usize>;
    /// Allocates at least one byte, for the work that `stream` gets from now on.
    fn allocate(&self, stream: StreamId, bytes: usize) -> Outcome<u64>;
    /// Allocates at least one byte that any stream may use at once. It is slower than `allocate`.
    fn allocate_unordered(&self, bytes: usize) -> Outcome<u64>;
    /// Hands cached device memory back to the system.
    fn release_cache(&self) {}
    /// Allocates at least one byte, with any contents.
    fn allocate_host(&self, bytes: usize) -> Outcome<HostBlock>;
    /// Allocates at least one word, all zeros. By default they are in pinned host memory.
    fn allocate_mapped(&self, words: usize) -> Outcome<MappedBlock> {
        let host = self.allocate_host(words * size_of::<u64>())?;
        let Some(address) = host.mapped else {
            // SAFETY: nothing has used the block.
            unsafe { self.destroy(Object::Host(host)) };
            let reason = "this GPU cannot map host memory, through which checked kernels report\n\
                          help: remove `#![checked]`, or use another GPU";
            return Err(Failure::Unsupported(reason.into()));
        };
        // SAFETY: the block is new, and has that many bytes.
        unsafe { host.start.write_bytes(0, host.bytes) };
        Ok(MappedBlock { address, host: Some(host) })
    }
    /// Reads a word, and with it what a kernel wrote before that word.
    ///
    /// # Safety
    ///
    /// The block has not been freed, and has a word with this index.
    unsafe fn load_mapped(&self, block: MappedBlock, index: usize) -> u64 {
        // SAFETY: the contract is the same.
        unsafe { block.word(index) }.map_or(0, |word| word.load(Ordering::Acquire))
    }
    /// # Safety
    ///
    /// As for `load_mapped`.
    unsafe fn store_mapped(&self, block: MappedBlock, index: usize, value: u64) {
        // SAFETY: the contract is the same.
        if let Some(word) = unsafe { block.word(index) } {
            word.store(value, Ordering::Release);
        }
    }
    /// # Safety
    ///
    /// Nothing uses the block afterwards, on the host or on the device.
    unsafe fn free_mapped(&self, block: MappedBlock) {
        if let Some(host) = block.host {
            // SAFETY: the caller gives the block up.
            unsafe { self.destroy(Object::Host(host)) };
        }
    }
    /// Lets this device and `peer` reach each other's memory, and says whether they now can.
    fn enable_peer_access(&self, _peer: &dyn Backend) -> bool {
        false
    }

    fn create_stream(&self) -> Outcome<StreamId>;
    fn create_event(&self, timed: bool) -> Outcome<EventId>;
    fn create_texture(&self, layout: &TextureLayout) -> Outcome<u64>;
    /// Allocates an array with any contents, which any stream may use at once.
    fn create_array(&self, layout: &ArrayLayout) -> Outcome<ArrayId>;
    fn create_array_texture(
        &self,
        array: ArrayId,
        layout: &ArrayLayout,
        sampling: Sampling,
    ) -> Outcome<u64>;
    fn create_surface(&self, array: ArrayId) -> Outcome<u64>;
    /// Destroys the object. Failure is ignored, because the callers are `Drop` implementations.
    ///
    /// # Safety
    ///
    /// Nothing uses the object afterwards, and no work in flight uses a texture, a surface, an array or
    /// a host block.
    unsafe fn destroy(&self, object: Object);

    /// Puts a command on the stream.
    ///
    /// # Safety
    ///
    /// The memory that the command names stays valid, and free of conflicting accesses, until the
    /// command has run or the device has faulted. A launch must be sound with its arguments.
    unsafe fn submit(&self, stream: StreamId, command: Command<'_>) -> Outcome;
    /// Submits a launch with fewer driver calls than `submit` makes, for the short path. `None`
    /// means that nothing has happened, and that the caller must use `submit`.
    ///
    /// # Safety
    ///
    /// As for `submit`. `params` point to the bytes of the launch's arguments.
    unsafe fn try_launch(
        &self,
        _: StreamId,
        _: FunctionId,
        _: &Shape,
        _params: &[*const u8],
    ) -> Option<Outcome> {
        None
    }
    /// Like the next two, it works whatever other streams are being captured.
    fn synchronize(&self, stream: StreamId) -> Outcome;
    fn synchronize_event(&self, event: EventId) -> Outcome;
    fn is_event_complete(&self, event: EventId) -> Outcome<bool>;
    /// The time between two timed events that have happened, or zero if `end` came first.
    fn elapsed(&self, start: EventId, end: EventId) -> Outcome<Duration>;

    /// Makes the stream collect commands for a graph, instead of running them.
    fn begin_capture(&self, stream: StreamId) -> Outcome;
    fn end_capture(&self, stream: StreamId) -> Outcome<GraphId>;
    /// Whether the stream is being captured, if the backend can tell. Another library may have
    /// begun or ended a capture on it.
    #[cfg(feature = "cudarc-0_19")]
    fn is_capturing(&self, _stream: StreamId) -> Option<bool> {
        None
    }
    /// Keeps all later calls of this thread, which is the runtime's own, from failing in another
    /// library's capture of another stream.
    fn ignore_other_captures(&self) {}

    /// Loads code for the life of the backend. `prints` says whether it calls `printf`.
    fn load(&self, code: Code, prints: bool) -> Outcome<ModuleId>;
    fn function(
        &self,
        module: ModuleId,
        symbol: &str,
    ) -> Outcome<Option<(FunctionId, FunctionInfo)>>;
    /// A variable's address and size.
    fn variable(&self, module: ModuleId, symbol: &str) -> Outcome<Option<(u64, usize)>>;
    fn opt_in(&self, function: FunctionId, opt_in: OptIn) -> Outcome;
    /// How many blocks of this size one multiprocessor runs at once.
    fn occupancy(&self, function: FunctionId, threads: u32, shared_bytes: usize) -> Outcome<u32>;
}
