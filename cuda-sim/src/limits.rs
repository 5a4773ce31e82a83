//! The limits of the simulated GPU, and the architectures whose PTX it accepts.

/// What a device can hold and launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The device's name.
    pub name: &'static str,
    /// The major and minor compute capability.
    pub compute_capability: (u32, u32),
    /// The size of global memory.
    pub memory_bytes: u64,
    /// The number of streaming multiprocessors.
    pub multiprocessors: u32,
    /// The threads in a warp.
    pub warp_size: u32,
    /// The most threads in a block.
    pub threads_per_block: u32,
    /// The most threads that one multiprocessor holds at once.
    pub threads_per_multiprocessor: u32,
    /// The most blocks that one multiprocessor holds at once.
    pub blocks_per_multiprocessor: u32,
    /// The largest block on each axis.
    pub block: [u32; 3],
    /// The largest grid on each axis.
    pub grid: [u32; 3],
    /// The registers of a block. PTX has no register count, so this limit is not enforced.
    pub registers_per_block: u32,
    /// The most static shared memory in a block.
    pub shared_bytes_per_block: u32,
    /// The most static and dynamic shared memory in a block.
    pub shared_bytes_per_block_optin: u32,
    /// The shared memory of one multiprocessor.
    pub shared_bytes_per_multiprocessor: u32,
    /// The most constant memory in a module.
    pub constant_bytes: u32,
    /// The most local memory in a thread.
    pub local_bytes_per_thread: u32,
    /// The most bytes of parameters in a launch.
    pub parameter_bytes: u32,
    /// The most blocks in a cluster.
    pub blocks_per_cluster: u32,
    /// The alignment of a texture's address, in bytes.
    pub texture_alignment: u32,
    /// The alignment of a 2-D texture's pitch, in bytes.
    pub texture_pitch_alignment: u32,
    /// The most texels in a 1-D texture over a buffer.
    pub linear_texture_len: u32,
    /// The greatest width and height of a 2-D texture over a buffer, and its greatest pitch in bytes.
    pub pitched_texture: [u32; 3],
    /// The largest CUDA arrays that can have a texture.
    pub array_texture: ArrayLimits,
    /// The largest CUDA arrays that can have a surface.
    pub surface: ArrayLimits,
}

/// The most texels on each axis of a CUDA array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArrayLimits {
    /// The width of a 1-D array.
    pub line: u32,
    /// The width and the height of a 2-D array.
    pub plane: [u32; 2],
    /// The width, the height and the depth of a 3-D array.
    pub volume: [u32; 3],
}

/// An H100's limits, with less memory.
pub const LIMITS: Limits = Limits {
    name: "CPU simulator",
    compute_capability: (9, 0),
    memory_bytes: 8 << 30,
    multiprocessors: 132,
    warp_size: 32,
    threads_per_block: 1024,
    threads_per_multiprocessor: 2048,
    blocks_per_multiprocessor: 32,
    block: [1024, 1024, 64],
    grid: [i32::MAX as u32, 65535, 65535],
    registers_per_block: 65536,
    shared_bytes_per_block: 48 << 10,
    shared_bytes_per_block_optin: 227 << 10,
    shared_bytes_per_multiprocessor: 228 << 10,
    constant_bytes: 64 << 10,
    local_bytes_per_thread: 512 << 10,
    parameter_bytes: 32764,
    blocks_per_cluster: 8,
    texture_alignment: 512,
    texture_pitch_alignment: 32,
    linear_texture_len: 1 << 28,
    pitched_texture: [131_072, 65_000, 2_097_120],
    array_texture: ArrayLimits { line: 131_072, plane: [131_072, 65_536], volume: [16_384; 3] },
    surface: ArrayLimits { line: 32_768, plane: [131_072, 65_536], volume: [16_384; 3] },
};

/// A GPU's stack has a multiple of this many bytes.
pub(crate) const STACK_GRANULE: usize = 16;
/// The heap for `malloc`, until the host sets another size.
pub(crate) const DEFAULT_HEAP_BYTES: u64 = 8 << 20;

/// The shared memory that CUDA reserves in each block. Cooperative groups keep scratch data there.
pub(crate) const RESERVED_SHARED_BYTES: u32 = 1024;

/// Whether the simulator takes PTX for `arch`, such as `sm_75`.
pub fn accepts(arch: &str) -> bool {
    let number = arch.strip_prefix("sm_").and_then(|digits| digits.parse::<u32>().ok());
    arch == "sm_90a" || number.is_some_and(|number| number <= 90)
}
