//! What a device can do, by the driver's numbers.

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

macro_rules! attributes {
    ($($number:literal $name:ident: $type:ty,)*) => {
        /// Everything that the driver says about a device. What it does not know is `None`.
        ///
        /// The fields are named after the driver's `CU_DEVICE_ATTRIBUTE_*`, and have its units:
        /// bytes, and kilohertz.
        #[derive(Clone, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct DeviceAttributes {
            /// The compute capability: `(9, 0)` for `sm_90`.
            pub compute_capability: Option<(u32, u32)>,
            /// The newest CUDA that the driver supports, such as `(13, 0)`.
            pub cuda_version: Option<(u32, u32)>,
            /// The device's memory in bytes.
            pub total_memory: Option<usize>,
            $(
                #[doc = concat!("The driver's attribute ", $number, ".")]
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

            /// The name and the value of each of the driver's attributes, in the driver's order.
            pub fn iter(&self) -> impl Iterator<Item = (&'static str, Option<u32>)> + use<> {
                [$((stringify!($name), self.$name.map(u32::from)),)*].into_iter()
            }
        }
    };
}

attributes! {
    1 max_threads_per_block: u32,
    2 max_block_dim_x: u32,
    3 max_block_dim_y: u32,
    4 max_block_dim_z: u32,
    5 max_grid_dim_x: u32,
    6 max_grid_dim_y: u32,
    7 max_grid_dim_z: u32,
    8 max_shared_memory_per_block: u32,
    9 total_constant_memory: u32,
    10 warp_size: u32,
    11 max_pitch: u32,
    12 max_registers_per_block: u32,
    13 clock_rate: u32,
    14 texture_alignment: u32,
    15 gpu_overlap: bool,
    16 multiprocessor_count: u32,
    17 kernel_exec_timeout: bool,
    18 integrated: bool,
    19 can_map_host_memory: bool,
    20 compute_mode: u32,
    21 maximum_texture1d_width: u32,
    22 maximum_texture2d_width: u32,
    23 maximum_texture2d_height: u32,
    24 maximum_texture3d_width: u32,
    25 maximum_texture3d_height: u32,
    26 maximum_texture3d_depth: u32,
    27 maximum_texture2d_layered_width: u32,
    28 maximum_texture2d_layered_height: u32,
    29 maximum_texture2d_layered_layers: u32,
    30 surface_alignment: u32,
    31 concurrent_kernels: bool,
    32 ecc_enabled: bool,
    33 pci_bus_id: u32,
    34 pci_device_id: u32,
    35 tcc_driver: bool,
    36 memory_clock_rate: u32,
    37 global_memory_bus_width: u32,
    38 l2_cache_size: u32,
    39 max_threads_per_multiprocessor: u32,
    40 async_engine_count: u32,
    41 unified_addressing: bool,
    42 maximum_texture1d_layered_width: u32,
    43 maximum_texture1d_layered_layers: u32,
    44 can_tex2d_gather: bool,
    45 maximum_texture2d_gather_width: u32,
    46 maximum_texture2d_gather_height: u32,
    47 maximum_texture3d_width_alternate: u32,
    48 maximum_texture3d_height_alternate: u32,
    49 maximum_texture3d_depth_alternate: u32,
    50 pci_domain_id: u32,
    51 texture_pitch_alignment: u32,
    52 maximum_texturecubemap_width: u32,
    53 maximum_texturecubemap_layered_width: u32,
    54 maximum_texturecubemap_layered_layers: u32,
    55 maximum_surface1d_width: u32,
    56 maximum_surface2d_width: u32,
    57 maximum_surface2d_height: u32,
    58 maximum_surface3d_width: u32,
    59 maximum_surface3d_height: u32,
    60 maximum_surface3d_depth: u32,
    61 maximum_surface1d_layered_width: u32,
    62 maximum_surface1d_layered_layers: u32,
    63 maximum_surface2d_layered_width: u32,
    64 maximum_surface2d_layered_height: u32,
    65 maximum_surface2d_layered_layers: u32,
    66 maximum_surfacecubemap_width: u32,
    67 maximum_surfacecubemap_layered_width: u32,
    68 maximum_surfacecubemap_layered_layers: u32,
    69 maximum_texture1d_linear_width: u32,
    70 maximum_texture2d_linear_width: u32,
    71 maximum_texture2d_linear_height: u32,
    72 maximum_texture2d_linear_pitch: u32,
    73 maximum_texture2d_mipmapped_width: u32,
    74 maximum_texture2d_mipmapped_height: u32,
    75 compute_capability_major: u32,
    76 compute_capability_minor: u32,
    77 maximum_texture1d_mipmapped_width: u32,
    78 stream_priorities_supported: bool,
    79 global_l1_cache_supported: bool,
    80 local_l1_cache_supported: bool,
    81 max_shared_memory_per_multiprocessor: u32,
    82 max_registers_per_multiprocessor: u32,
    83 managed_memory: bool,
    84 multi_gpu_board: bool,
    85 multi_gpu_board_group_id: u32,
    86 host_native_atomic_supported: bool,
    87 single_to_double_precision_perf_ratio: u32,
    88 pageable_memory_access: bool,
    89 concurrent_managed_access: bool,
    90 compute_preemption_supported: bool,
    91 can_use_host_pointer_for_registered_mem: bool,
    95 cooperative_launch: bool,
    96 cooperative_multi_device_launch: bool,
    97 max_shared_memory_per_block_optin: u32,
    98 can_flush_remote_writes: bool,
    99 host_register_supported: bool,
    100 pageable_memory_access_uses_host_page_tables: bool,
    101 direct_managed_mem_access_from_host: bool,
    102 virtual_memory_management_supported: bool,
    103 handle_type_posix_file_descriptor_supported: bool,
    104 handle_type_win32_handle_supported: bool,
    105 handle_type_win32_kmt_handle_supported: bool,
    106 max_blocks_per_multiprocessor: u32,
    107 generic_compression_supported: bool,
    108 max_persisting_l2_cache_size: u32,
    109 max_access_policy_window_size: u32,
    110 gpu_direct_rdma_with_cuda_vmm_supported: bool,
    111 reserved_shared_memory_per_block: u32,
    112 sparse_cuda_array_supported: bool,
    113 read_only_host_register_supported: bool,
    114 timeline_semaphore_interop_supported: bool,
    115 memory_pools_supported: bool,
    116 gpu_direct_rdma_supported: bool,
    117 gpu_direct_rdma_flush_writes_options: u32,
    118 gpu_direct_rdma_writes_ordering: u32,
    119 mempool_supported_handle_types: u32,
    120 cluster_launch: bool,
    121 deferred_mapping_cuda_array_supported: bool,
    122 can_use_64_bit_stream_mem_ops: bool,
    123 can_use_stream_wait_value_nor: bool,
    124 dma_buf_supported: bool,
    125 ipc_event_supported: bool,
    126 mem_sync_domain_count: u32,
    127 tensor_map_access_supported: bool,
    128 handle_type_fabric_supported: bool,
    129 unified_function_pointers: bool,
    130 numa_config: u32,
    131 numa_id: u32,
    132 multicast_supported: bool,
    133 mps_enabled: bool,
    134 host_numa_id: u32,
    135 d3d12_cig_supported: bool,
    136 mem_decompress_algorithm_mask: u32,
    137 mem_decompress_maximum_length: u32,
    138 vulkan_cig_supported: bool,
    139 gpu_pci_device_id: u32,
    140 gpu_pci_subsystem_id: u32,
    141 host_numa_virtual_memory_management_supported: bool,
    142 host_numa_memory_pools_supported: bool,
    143 host_numa_multinode_ipc_supported: bool,
    144 host_memory_pools_supported: bool,
    145 host_virtual_memory_management_supported: bool,
    146 host_alloc_dma_buf_supported: bool,
    147 only_partial_host_native_atomic_supported: bool,
}
