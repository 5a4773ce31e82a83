//! A device's limits and capabilities: one typed field for each of CUDA's device attributes.

use crate::backend::Backend;

trait Value: Sized {
    fn from_driver(value: i32) -> Option<Self>;
}

impl Value for bool {
    fn from_driver(value: i32) -> Option<Self> {
        Some(value != 0)
    }
}

impl Value for u32 {
    /// The driver answers -1 for an id that does not apply.
    fn from_driver(value: i32) -> Option<Self> {
        value.try_into().ok()
    }
}

/// Each entry has the attribute's `CUdevice_attribute` number, its field, and its name in CUDA
/// without the prefix `CU_DEVICE_ATTRIBUTE_`.
macro_rules! attributes {
    ($($(#[$doc:meta])+ $number:literal $name:ident: $type:ty = $cuda:ident,)*) => {
        /// A device's limits and capabilities, from
        /// [`Device::attributes`](crate::Device::attributes).
        ///
        /// A field is `None` if the attribute does not apply to the device, or if the driver is too
        /// old to know it. The simulator reports only some of the attributes.
        ///
        /// # Examples
        ///
        /// ```
        /// # let device = cuda_runtime::Device::auto()?;
        /// let attributes = device.attributes();
        /// assert_eq!(attributes.warp_size, Some(32));
        /// assert!(attributes.max_shared_memory_per_block >= Some(48 * 1024));
        /// # Ok::<(), cuda_runtime::Error>(())
        /// ```
        #[derive(Clone, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct DeviceAttributes {
            /// The compute capability: `(9, 0)` for `sm_90`.
            pub compute_capability: Option<(u32, u32)>,
            /// The newest CUDA version that the driver supports, such as `(13, 0)`, from
            /// `cuDriverGetVersion`.
            pub cuda_version: Option<(u32, u32)>,
            /// The device's total memory in bytes, from `cuDeviceTotalMem`.
            pub total_memory: Option<usize>,
            $(
                $(#[$doc])+
                ///
                #[doc = concat!(" In CUDA: `CU_DEVICE_ATTRIBUTE_", stringify!($cuda), "`.")]
                pub $name: Option<$type>,
            )*
        }

        impl DeviceAttributes {
            pub(super) fn read(backend: &dyn Backend) -> Self {
                let description = backend.description();
                let mut attributes = Self {
                    compute_capability: None,
                    cuda_version: description.gpu.map(|gpu| gpu.cuda_version),
                    total_memory: Some(description.total_memory),
                    $($name: backend.attribute($number).and_then(Value::from_driver),)*
                };
                attributes.compute_capability =
                    attributes.compute_capability_major.zip(attributes.compute_capability_minor);
                attributes
            }

            /// The field name and the value of each `CU_DEVICE_ATTRIBUTE_*`, in the order of their
            /// numbers. A `bool` is 0 or 1.
            ///
            /// # Examples
            ///
            /// ```
            /// # let device = cuda_runtime::Device::auto()?;
            /// let first = device.attributes().iter().next();
            /// assert_eq!(first, Some(("max_threads_per_block", Some(1024))));
            /// # Ok::<(), cuda_runtime::Error>(())
            /// ```
            pub fn iter(&self) -> impl Iterator<Item = (&'static str, Option<u32>)> + use<> {
                [$((stringify!($name), self.$name.map(u32::from)),)*].into_iter()
            }
        }
    };
}

attributes! {
    /// The most threads that a block can have.
    1 max_threads_per_block: u32 = MAX_THREADS_PER_BLOCK,
    /// The most threads along the x axis of a block.
    2 max_block_dim_x: u32 = MAX_BLOCK_DIM_X,
    /// The most threads along the y axis of a block.
    3 max_block_dim_y: u32 = MAX_BLOCK_DIM_Y,
    /// The most threads along the z axis of a block.
    4 max_block_dim_z: u32 = MAX_BLOCK_DIM_Z,
    /// The most blocks along the x axis of a grid.
    5 max_grid_dim_x: u32 = MAX_GRID_DIM_X,
    /// The most blocks along the y axis of a grid.
    6 max_grid_dim_y: u32 = MAX_GRID_DIM_Y,
    /// The most blocks along the z axis of a grid.
    7 max_grid_dim_z: u32 = MAX_GRID_DIM_Z,
    /// The most shared memory that a block can use without an opt-in, in bytes.
    8 max_shared_memory_per_block: u32 = MAX_SHARED_MEMORY_PER_BLOCK,
    /// The memory for `__constant__` variables, in bytes.
    9 total_constant_memory: u32 = TOTAL_CONSTANT_MEMORY,
    /// The number of threads in a warp.
    10 warp_size: u32 = WARP_SIZE,
    /// The largest pitch that a pitched memory copy accepts, in bytes.
    11 max_pitch: u32 = MAX_PITCH,
    /// The most 32-bit registers that the threads of a block can use together.
    12 max_registers_per_block: u32 = MAX_REGISTERS_PER_BLOCK,
    /// The typical clock frequency of the multiprocessors, in kilohertz.
    13 clock_rate: u32 = CLOCK_RATE,
    /// The alignment that a texture's start address needs, in bytes.
    14 texture_alignment: u32 = TEXTURE_ALIGNMENT,
    /// Whether a copy can overlap a kernel. CUDA deprecates this in favour of `async_engine_count`.
    15 gpu_overlap: bool = GPU_OVERLAP,
    /// The number of streaming multiprocessors (SMs).
    16 multiprocessor_count: u32 = MULTIPROCESSOR_COUNT,
    /// Whether a watchdog stops kernels that run too long, as on a GPU that drives a display.
    17 kernel_exec_timeout: bool = KERNEL_EXEC_TIMEOUT,
    /// Whether the GPU shares its physical memory with the host, as on Jetson.
    18 integrated: bool = INTEGRATED,
    /// Whether kernels can access pinned host memory directly (zero-copy).
    19 can_map_host_memory: bool = CAN_MAP_HOST_MEMORY,
    /// Who may use the GPU, as a `CUcomputemode`: 0 for any process, 2 for none, and 3 for one
    /// process at a time.
    20 compute_mode: u32 = COMPUTE_MODE,
    /// The largest width of a 1-D texture, in texels.
    21 maximum_texture1d_width: u32 = MAXIMUM_TEXTURE1D_WIDTH,
    /// The largest width of a 2-D texture, in texels.
    22 maximum_texture2d_width: u32 = MAXIMUM_TEXTURE2D_WIDTH,
    /// The largest height of a 2-D texture, in texels.
    23 maximum_texture2d_height: u32 = MAXIMUM_TEXTURE2D_HEIGHT,
    /// The largest width of a 3-D texture, in texels.
    24 maximum_texture3d_width: u32 = MAXIMUM_TEXTURE3D_WIDTH,
    /// The largest height of a 3-D texture, in texels.
    25 maximum_texture3d_height: u32 = MAXIMUM_TEXTURE3D_HEIGHT,
    /// The largest depth of a 3-D texture, in texels.
    26 maximum_texture3d_depth: u32 = MAXIMUM_TEXTURE3D_DEPTH,
    /// The largest width of a layered 2-D texture, in texels.
    27 maximum_texture2d_layered_width: u32 = MAXIMUM_TEXTURE2D_LAYERED_WIDTH,
    /// The largest height of a layered 2-D texture, in texels.
    28 maximum_texture2d_layered_height: u32 = MAXIMUM_TEXTURE2D_LAYERED_HEIGHT,
    /// The most layers in a layered 2-D texture.
    29 maximum_texture2d_layered_layers: u32 = MAXIMUM_TEXTURE2D_LAYERED_LAYERS,
    /// The alignment that a surface's start address needs, in bytes.
    30 surface_alignment: u32 = SURFACE_ALIGNMENT,
    /// Whether several kernels of one context can run at the same time.
    31 concurrent_kernels: bool = CONCURRENT_KERNELS,
    /// Whether error correction (ECC) is turned on for the device's memory.
    32 ecc_enabled: bool = ECC_ENABLED,
    /// The bus number in the device's PCI address.
    33 pci_bus_id: u32 = PCI_BUS_ID,
    /// The device (slot) number in the device's PCI address.
    34 pci_device_id: u32 = PCI_DEVICE_ID,
    /// Whether the device uses Windows' compute-only TCC driver in place of WDDM.
    35 tcc_driver: bool = TCC_DRIVER,
    /// The peak clock frequency of the memory, in kilohertz.
    36 memory_clock_rate: u32 = MEMORY_CLOCK_RATE,
    /// The width of the bus to global memory, in bits.
    37 global_memory_bus_width: u32 = GLOBAL_MEMORY_BUS_WIDTH,
    /// The size of the L2 cache, in bytes.
    38 l2_cache_size: u32 = L2_CACHE_SIZE,
    /// The most threads that can be resident on one multiprocessor.
    39 max_threads_per_multiprocessor: u32 = MAX_THREADS_PER_MULTIPROCESSOR,
    /// The number of copy engines, which move data while kernels run.
    40 async_engine_count: u32 = ASYNC_ENGINE_COUNT,
    /// Whether the host and the device share one virtual address space (UVA).
    41 unified_addressing: bool = UNIFIED_ADDRESSING,
    /// The largest width of a layered 1-D texture, in texels.
    42 maximum_texture1d_layered_width: u32 = MAXIMUM_TEXTURE1D_LAYERED_WIDTH,
    /// The most layers in a layered 1-D texture.
    43 maximum_texture1d_layered_layers: u32 = MAXIMUM_TEXTURE1D_LAYERED_LAYERS,
    /// Whether texture gather is supported. CUDA deprecates this attribute.
    44 can_tex2d_gather: bool = CAN_TEX2D_GATHER,
    /// The largest width of a 2-D texture for `tex2Dgather`, in texels.
    45 maximum_texture2d_gather_width: u32 = MAXIMUM_TEXTURE2D_GATHER_WIDTH,
    /// The largest height of a 2-D texture for `tex2Dgather`, in texels.
    46 maximum_texture2d_gather_height: u32 = MAXIMUM_TEXTURE2D_GATHER_HEIGHT,
    /// The largest width of a 3-D texture under the device's alternative set of 3-D limits, in
    /// texels.
    47 maximum_texture3d_width_alternate: u32 = MAXIMUM_TEXTURE3D_WIDTH_ALTERNATE,
    /// The largest height of a 3-D texture under the device's alternative set of 3-D limits, in
    /// texels.
    48 maximum_texture3d_height_alternate: u32 = MAXIMUM_TEXTURE3D_HEIGHT_ALTERNATE,
    /// The largest depth of a 3-D texture under the device's alternative set of 3-D limits, in
    /// texels.
    49 maximum_texture3d_depth_alternate: u32 = MAXIMUM_TEXTURE3D_DEPTH_ALTERNATE,
    /// The domain number in the device's PCI address.
    50 pci_domain_id: u32 = PCI_DOMAIN_ID,
    /// The alignment that the row pitch of a 2-D texture needs, in bytes.
    51 texture_pitch_alignment: u32 = TEXTURE_PITCH_ALIGNMENT,
    /// The largest width and height of a cubemap texture, in texels.
    52 maximum_texturecubemap_width: u32 = MAXIMUM_TEXTURECUBEMAP_WIDTH,
    /// The largest width and height of a layered cubemap texture, in texels.
    53 maximum_texturecubemap_layered_width: u32 = MAXIMUM_TEXTURECUBEMAP_LAYERED_WIDTH,
    /// The most layers in a layered cubemap texture.
    54 maximum_texturecubemap_layered_layers: u32 = MAXIMUM_TEXTURECUBEMAP_LAYERED_LAYERS,
    /// The largest width of a 1-D surface, in elements.
    55 maximum_surface1d_width: u32 = MAXIMUM_SURFACE1D_WIDTH,
    /// The largest width of a 2-D surface, in elements.
    56 maximum_surface2d_width: u32 = MAXIMUM_SURFACE2D_WIDTH,
    /// The largest height of a 2-D surface, in elements.
    57 maximum_surface2d_height: u32 = MAXIMUM_SURFACE2D_HEIGHT,
    /// The largest width of a 3-D surface, in elements.
    58 maximum_surface3d_width: u32 = MAXIMUM_SURFACE3D_WIDTH,
    /// The largest height of a 3-D surface, in elements.
    59 maximum_surface3d_height: u32 = MAXIMUM_SURFACE3D_HEIGHT,
    /// The largest depth of a 3-D surface, in elements.
    60 maximum_surface3d_depth: u32 = MAXIMUM_SURFACE3D_DEPTH,
    /// The largest width of a layered 1-D surface, in elements.
    61 maximum_surface1d_layered_width: u32 = MAXIMUM_SURFACE1D_LAYERED_WIDTH,
    /// The most layers in a layered 1-D surface.
    62 maximum_surface1d_layered_layers: u32 = MAXIMUM_SURFACE1D_LAYERED_LAYERS,
    /// The largest width of a layered 2-D surface, in elements.
    63 maximum_surface2d_layered_width: u32 = MAXIMUM_SURFACE2D_LAYERED_WIDTH,
    /// The largest height of a layered 2-D surface, in elements.
    64 maximum_surface2d_layered_height: u32 = MAXIMUM_SURFACE2D_LAYERED_HEIGHT,
    /// The most layers in a layered 2-D surface.
    65 maximum_surface2d_layered_layers: u32 = MAXIMUM_SURFACE2D_LAYERED_LAYERS,
    /// The largest width and height of a cubemap surface, in elements.
    66 maximum_surfacecubemap_width: u32 = MAXIMUM_SURFACECUBEMAP_WIDTH,
    /// The largest width and height of a layered cubemap surface, in elements.
    67 maximum_surfacecubemap_layered_width: u32 = MAXIMUM_SURFACECUBEMAP_LAYERED_WIDTH,
    /// The most layers in a layered cubemap surface.
    68 maximum_surfacecubemap_layered_layers: u32 = MAXIMUM_SURFACECUBEMAP_LAYERED_LAYERS,
    /// The largest width of a 1-D texture over linear memory such as a buffer, in texels. CUDA
    /// deprecates this attribute.
    69 maximum_texture1d_linear_width: u32 = MAXIMUM_TEXTURE1D_LINEAR_WIDTH,
    /// The largest width of a 2-D texture over linear memory such as a buffer, in texels.
    70 maximum_texture2d_linear_width: u32 = MAXIMUM_TEXTURE2D_LINEAR_WIDTH,
    /// The largest height of a 2-D texture over linear memory such as a buffer, in texels.
    71 maximum_texture2d_linear_height: u32 = MAXIMUM_TEXTURE2D_LINEAR_HEIGHT,
    /// The largest row pitch of a 2-D texture over linear memory such as a buffer, in bytes.
    72 maximum_texture2d_linear_pitch: u32 = MAXIMUM_TEXTURE2D_LINEAR_PITCH,
    /// The largest width of a mipmapped 2-D texture, in texels.
    73 maximum_texture2d_mipmapped_width: u32 = MAXIMUM_TEXTURE2D_MIPMAPPED_WIDTH,
    /// The largest height of a mipmapped 2-D texture, in texels.
    74 maximum_texture2d_mipmapped_height: u32 = MAXIMUM_TEXTURE2D_MIPMAPPED_HEIGHT,
    /// The major number of the compute capability: 8 for `sm_86`.
    75 compute_capability_major: u32 = COMPUTE_CAPABILITY_MAJOR,
    /// The minor number of the compute capability: 6 for `sm_86`.
    76 compute_capability_minor: u32 = COMPUTE_CAPABILITY_MINOR,
    /// The largest width of a mipmapped 1-D texture, in texels.
    77 maximum_texture1d_mipmapped_width: u32 = MAXIMUM_TEXTURE1D_MIPMAPPED_WIDTH,
    /// Whether streams can have priorities.
    78 stream_priorities_supported: bool = STREAM_PRIORITIES_SUPPORTED,
    /// Whether the L1 cache can hold global memory.
    79 global_l1_cache_supported: bool = GLOBAL_L1_CACHE_SUPPORTED,
    /// Whether the L1 cache can hold local memory.
    80 local_l1_cache_supported: bool = LOCAL_L1_CACHE_SUPPORTED,
    /// The shared memory that the blocks on one multiprocessor can use together, in bytes.
    81 max_shared_memory_per_multiprocessor: u32 = MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
    /// The 32-bit registers that the blocks on one multiprocessor can use together.
    82 max_registers_per_multiprocessor: u32 = MAX_REGISTERS_PER_MULTIPROCESSOR,
    /// Whether managed (unified) memory can be allocated.
    83 managed_memory: bool = MANAGED_MEMORY,
    /// Whether the GPU is one of several on a board.
    84 multi_gpu_board: bool = MULTI_GPU_BOARD,
    /// An id that the GPUs on one multi-GPU board have in common.
    85 multi_gpu_board_group_id: u32 = MULTI_GPU_BOARD_GROUP_ID,
    /// Whether the link to the host supports every atomic operation natively.
    86 host_native_atomic_supported: bool = HOST_NATIVE_ATOMIC_SUPPORTED,
    /// How many times more `float` than `double` operations the device does in a second.
    87 single_to_double_precision_perf_ratio: u32 = SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO,
    /// Whether kernels can coherently access ordinary host memory that is not pinned.
    88 pageable_memory_access: bool = PAGEABLE_MEMORY_ACCESS,
    /// Whether the host and the device can coherently access managed memory at the same time.
    89 concurrent_managed_access: bool = CONCURRENT_MANAGED_ACCESS,
    /// Whether a running kernel can be preempted.
    90 compute_preemption_supported: bool = COMPUTE_PREEMPTION_SUPPORTED,
    /// Whether kernels can use the host's own pointer to memory from `cuMemHostRegister`.
    91 can_use_host_pointer_for_registered_mem: bool = CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM,
    /// Whether the device supports [cooperative launches](crate::Launch::cooperative).
    95 cooperative_launch: bool = COOPERATIVE_LAUNCH,
    /// Whether one cooperative launch can span several GPUs. CUDA deprecates such launches.
    96 cooperative_multi_device_launch: bool = COOPERATIVE_MULTI_DEVICE_LAUNCH,
    /// The most shared memory that a block can use after an opt-in, in bytes. This crate opts in
    /// when a launch needs it.
    97 max_shared_memory_per_block_optin: u32 = MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
    /// Whether a stream can flush writes from other devices, as with `CU_STREAM_WAIT_VALUE_FLUSH`.
    98 can_flush_remote_writes: bool = CAN_FLUSH_REMOTE_WRITES,
    /// Whether `cuMemHostRegister` can pin host memory that is already allocated.
    99 host_register_supported: bool = HOST_REGISTER_SUPPORTED,
    /// Whether the device reaches pageable host memory through the host's page tables.
    100 pageable_memory_access_uses_host_page_tables: bool =
        PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES,
    /// Whether the host can access managed memory on the device without migrating it.
    101 direct_managed_mem_access_from_host: bool = DIRECT_MANAGED_MEM_ACCESS_FROM_HOST,
    /// Whether the virtual memory management functions, such as `cuMemCreate` and `cuMemMap`, work.
    102 virtual_memory_management_supported: bool = VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED,
    /// Whether memory from `cuMemCreate` can be exported as a POSIX file descriptor.
    103 handle_type_posix_file_descriptor_supported: bool =
        HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED,
    /// Whether memory from `cuMemCreate` can be exported as a Windows NT handle.
    104 handle_type_win32_handle_supported: bool = HANDLE_TYPE_WIN32_HANDLE_SUPPORTED,
    /// Whether memory from `cuMemCreate` can be exported as a Windows KMT handle.
    105 handle_type_win32_kmt_handle_supported: bool = HANDLE_TYPE_WIN32_KMT_HANDLE_SUPPORTED,
    /// The most blocks that can be resident on one multiprocessor.
    106 max_blocks_per_multiprocessor: u32 = MAX_BLOCKS_PER_MULTIPROCESSOR,
    /// Whether `cuMemCreate` can allocate compressible memory.
    107 generic_compression_supported: bool = GENERIC_COMPRESSION_SUPPORTED,
    /// The most L2 cache that can be set aside for persisting accesses, in bytes.
    108 max_persisting_l2_cache_size: u32 = MAX_PERSISTING_L2_CACHE_SIZE,
    /// The largest address range that an L2 access policy window can cover, in bytes.
    109 max_access_policy_window_size: u32 = MAX_ACCESS_POLICY_WINDOW_SIZE,
    /// Whether memory from `cuMemCreate` can be used for GPUDirect RDMA.
    110 gpu_direct_rdma_with_cuda_vmm_supported: bool = GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED,
    /// The shared memory that the driver takes for itself in each block, in bytes.
    111 reserved_shared_memory_per_block: u32 = RESERVED_SHARED_MEMORY_PER_BLOCK,
    /// Whether CUDA arrays, mipmapped or not, can be sparse.
    112 sparse_cuda_array_supported: bool = SPARSE_CUDA_ARRAY_SUPPORTED,
    /// Whether `cuMemHostRegister` can map host memory as read-only for the device.
    113 read_only_host_register_supported: bool = READ_ONLY_HOST_REGISTER_SUPPORTED,
    /// Whether timeline semaphores can be imported from another API, such as Vulkan.
    114 timeline_semaphore_interop_supported: bool = TIMELINE_SEMAPHORE_INTEROP_SUPPORTED,
    /// Whether stream-ordered allocation works: `cuMemAllocAsync` and memory pools.
    115 memory_pools_supported: bool = MEMORY_POOLS_SUPPORTED,
    /// Whether other PCI devices, such as network cards, can access the GPU's memory through
    /// GPUDirect RDMA.
    116 gpu_direct_rdma_supported: bool = GPU_DIRECT_RDMA_SUPPORTED,
    /// The ways to flush GPUDirect RDMA writes, as a bit mask of
    /// `CUflushGPUDirectRDMAWritesOptions`.
    117 gpu_direct_rdma_flush_writes_options: u32 = GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS,
    /// The scope in which GPUDirect RDMA writes are visible without a flush, as a
    /// `CUGPUDirectRDMAWritesOrdering`.
    118 gpu_direct_rdma_writes_ordering: u32 = GPU_DIRECT_RDMA_WRITES_ORDERING,
    /// The kinds of handle that can share a memory pool between processes, as a bit mask of
    /// `CUmemAllocationHandleType`.
    119 mempool_supported_handle_types: u32 = MEMPOOL_SUPPORTED_HANDLE_TYPES,
    /// Whether the device supports [thread block clusters](crate::Launch::cluster).
    120 cluster_launch: bool = CLUSTER_LAUNCH,
    /// Whether a CUDA array, mipmapped or not, can be created first and get its memory later.
    121 deferred_mapping_cuda_array_supported: bool = DEFERRED_MAPPING_CUDA_ARRAY_SUPPORTED,
    /// Whether stream memory operations, such as `cuStreamBatchMemOp`, work on 64-bit values.
    122 can_use_64_bit_stream_mem_ops: bool = CAN_USE_64_BIT_STREAM_MEM_OPS,
    /// Whether a stream can wait on a value with the condition `CU_STREAM_WAIT_VALUE_NOR`.
    123 can_use_stream_wait_value_nor: bool = CAN_USE_STREAM_WAIT_VALUE_NOR,
    /// Whether device memory can be shared through Linux's dma-buf.
    124 dma_buf_supported: bool = DMA_BUF_SUPPORTED,
    /// Whether events can be shared between processes.
    125 ipc_event_supported: bool = IPC_EVENT_SUPPORTED,
    /// The number of memory synchronisation domains.
    126 mem_sync_domain_count: u32 = MEM_SYNC_DOMAIN_COUNT,
    /// Whether kernels can access memory through tensor maps, as the Tensor Memory Accelerator
    /// (TMA) does.
    127 tensor_map_access_supported: bool = TENSOR_MAP_ACCESS_SUPPORTED,
    /// Whether memory from `cuMemCreate` can be exported as a fabric handle.
    128 handle_type_fabric_supported: bool = HANDLE_TYPE_FABRIC_SUPPORTED,
    /// Whether the device supports unified function pointers, which are the same in host and device
    /// code.
    129 unified_function_pointers: bool = UNIFIED_FUNCTION_POINTERS,
    /// Whether the GPU's memory is a NUMA node, as a `CUdeviceNumaConfig`: 0 for no, and 1 for yes.
    130 numa_config: u32 = NUMA_CONFIG,
    /// The id of the NUMA node that is the GPU's memory.
    131 numa_id: u32 = NUMA_ID,
    /// Whether the device supports multicast and reduction through an NVLink switch.
    132 multicast_supported: bool = MULTICAST_SUPPORTED,
    /// Whether contexts on this device are shared through the Multi-Process Service (MPS).
    133 mps_enabled: bool = MPS_ENABLED,
    /// The id of the host's NUMA node that is nearest to the device. `None` on a system without
    /// NUMA.
    134 host_numa_id: u32 = HOST_NUMA_ID,
    /// Whether CUDA in Graphics (CIG) works with Direct3D 12.
    135 d3d12_cig_supported: bool = D3D12_CIG_SUPPORTED,
    /// The algorithms that the hardware can decompress, as a bit mask of
    /// `CUmemDecompressAlgorithm`.
    136 mem_decompress_algorithm_mask: u32 = MEM_DECOMPRESS_ALGORITHM_MASK,
    /// The largest length of one hardware decompression, in bytes.
    137 mem_decompress_maximum_length: u32 = MEM_DECOMPRESS_MAXIMUM_LENGTH,
    /// Whether CUDA in Graphics (CIG) works with Vulkan.
    138 vulkan_cig_supported: bool = VULKAN_CIG_SUPPORTED,
    /// The 16-bit PCI device id and the 16-bit vendor id, in one number.
    139 gpu_pci_device_id: u32 = GPU_PCI_DEVICE_ID,
    /// The 16-bit PCI subsystem id and the 16-bit subsystem vendor id, in one number.
    140 gpu_pci_subsystem_id: u32 = GPU_PCI_SUBSYSTEM_ID,
    /// Whether `cuMemCreate` can allocate on a chosen NUMA node of the host.
    141 host_numa_virtual_memory_management_supported: bool =
        HOST_NUMA_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED,
    /// Whether a memory pool can be on a chosen NUMA node of the host.
    142 host_numa_memory_pools_supported: bool = HOST_NUMA_MEMORY_POOLS_SUPPORTED,
    /// Whether memory on a NUMA node of the host can be shared between the machines of a multi-node
    /// system.
    143 host_numa_multinode_ipc_supported: bool = HOST_NUMA_MULTINODE_IPC_SUPPORTED,
    /// Whether a memory pool can be in host memory.
    144 host_memory_pools_supported: bool = HOST_MEMORY_POOLS_SUPPORTED,
    /// Whether `cuMemCreate` can allocate host memory.
    145 host_virtual_memory_management_supported: bool = HOST_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED,
    /// Whether pinned host memory can be shared through Linux's dma-buf.
    146 host_alloc_dma_buf_supported: bool = HOST_ALLOC_DMA_BUF_SUPPORTED,
    /// Whether the link to the host supports some atomic operations natively, but not all.
    147 only_partial_host_native_atomic_supported: bool = ONLY_PARTIAL_HOST_NATIVE_ATOMIC_SUPPORTED,
}
