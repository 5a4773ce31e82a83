//! A program that chooses a device and describes it.

use cuda_runtime::{Device, DeviceAttributes, Error, MemoryInfo, Result, Stream};

#[test]
fn a_device_describes_itself() -> Result<()> {
    let device: Device = Device::auto()?;
    assert_eq!(device.clone(), Device::auto()?);
    let (name, index): (&str, Option<usize>) = (device.name(), device.index());
    assert!(!name.is_empty());
    assert_eq!(index.is_none(), device.is_simulator());
    let MemoryInfo { free, total, .. } = device.memory()?;
    assert!(0usize < total && free <= total);
    assert_eq!(device.raw_attribute(10), Some(32i32));
    let default_stream: &Stream = &device;
    default_stream.synchronize()
}

#[test]
fn gpus_are_never_the_simulator() {
    let gpus: Vec<Device> = Device::all().unwrap_or_default();
    for (index, gpu) in gpus.iter().enumerate() {
        assert_eq!((gpu.index(), gpu.is_simulator()), (Some(index), false));
        assert_eq!(Device::gpu(index).as_ref(), Ok(gpu));
    }
    assert!(matches!(
        Device::gpu(gpus.len()),
        Err(Error::NoDriver { .. } | Error::NoDevice { .. })
    ));
}

#[test]
fn the_simulator_has_the_limits_of_an_h100() {
    let attributes: DeviceAttributes = Device::simulator().attributes();
    assert_eq!(attributes.compute_capability, Some((9u32, 0u32)));
    assert_eq!(attributes.total_memory, Some(8usize << 30));
    assert_eq!(attributes.max_threads_per_block, Some(1024));
    let _: Option<(u32, u32)> = attributes.cuda_version;
}

#[test]
fn each_attribute_is_a_field_and_an_entry() -> Result<()> {
    let attributes = Device::auto()?.attributes();
    let entries: Vec<(&'static str, Option<u32>)> = attributes.iter().collect();
    macro_rules! check {
        ($type:ty: $($field:ident)*) => {$(
            let value: Option<$type> = attributes.$field;
            let entry = (stringify!($field), value.map(u32::from));
            assert!(entries.contains(&entry), "{entry:?}");
        )*};
    }
    check! { u32:
        max_threads_per_block max_block_dim_x max_block_dim_y max_block_dim_z max_grid_dim_x
        max_grid_dim_y max_grid_dim_z max_shared_memory_per_block total_constant_memory warp_size
        max_pitch max_registers_per_block clock_rate texture_alignment multiprocessor_count
        compute_mode maximum_texture1d_width maximum_texture2d_width maximum_texture2d_height
        maximum_texture3d_width maximum_texture3d_height maximum_texture3d_depth
        maximum_texture2d_layered_width maximum_texture2d_layered_height
        maximum_texture2d_layered_layers surface_alignment pci_bus_id pci_device_id
        memory_clock_rate global_memory_bus_width l2_cache_size max_threads_per_multiprocessor
        async_engine_count maximum_texture1d_layered_width maximum_texture1d_layered_layers
        maximum_texture2d_gather_width maximum_texture2d_gather_height
        maximum_texture3d_width_alternate maximum_texture3d_height_alternate
        maximum_texture3d_depth_alternate pci_domain_id texture_pitch_alignment
        maximum_texturecubemap_width maximum_texturecubemap_layered_width
        maximum_texturecubemap_layered_layers maximum_surface1d_width maximum_surface2d_width
        maximum_surface2d_height maximum_surface3d_width maximum_surface3d_height
        maximum_surface3d_depth maximum_surface1d_layered_width maximum_surface1d_layered_layers
        maximum_surface2d_layered_width maximum_surface2d_layered_height
        maximum_surface2d_layered_layers maximum_surfacecubemap_width
        maximum_surfacecubemap_layered_width maximum_surfacecubemap_layered_layers
        maximum_texture1d_linear_width maximum_texture2d_linear_width
        maximum_texture2d_linear_height maximum_texture2d_linear_pitch
        maximum_texture2d_mipmapped_width maximum_texture2d_mipmapped_height
        compute_capability_major compute_capability_minor maximum_texture1d_mipmapped_width
        max_shared_memory_per_multiprocessor max_registers_per_multiprocessor
        multi_gpu_board_group_id single_to_double_precision_perf_ratio
        max_shared_memory_per_block_optin max_blocks_per_multiprocessor max_persisting_l2_cache_size
        max_access_policy_window_size reserved_shared_memory_per_block
        gpu_direct_rdma_flush_writes_options gpu_direct_rdma_writes_ordering
        mempool_supported_handle_types mem_sync_domain_count numa_config numa_id host_numa_id
        mem_decompress_algorithm_mask mem_decompress_maximum_length gpu_pci_device_id
        gpu_pci_subsystem_id
    }
    check! { bool:
        gpu_overlap kernel_exec_timeout integrated can_map_host_memory concurrent_kernels
        ecc_enabled tcc_driver unified_addressing can_tex2d_gather stream_priorities_supported
        global_l1_cache_supported local_l1_cache_supported managed_memory multi_gpu_board
        host_native_atomic_supported pageable_memory_access concurrent_managed_access
        compute_preemption_supported can_use_host_pointer_for_registered_mem cooperative_launch
        cooperative_multi_device_launch can_flush_remote_writes host_register_supported
        pageable_memory_access_uses_host_page_tables direct_managed_mem_access_from_host
        virtual_memory_management_supported handle_type_posix_file_descriptor_supported
        handle_type_win32_handle_supported handle_type_win32_kmt_handle_supported
        generic_compression_supported gpu_direct_rdma_with_cuda_vmm_supported
        sparse_cuda_array_supported read_only_host_register_supported
        timeline_semaphore_interop_supported memory_pools_supported gpu_direct_rdma_supported
        cluster_launch deferred_mapping_cuda_array_supported can_use_64_bit_stream_mem_ops
        can_use_stream_wait_value_nor dma_buf_supported ipc_event_supported
        tensor_map_access_supported handle_type_fabric_supported unified_function_pointers
        multicast_supported mps_enabled d3d12_cig_supported vulkan_cig_supported
        host_numa_virtual_memory_management_supported host_numa_memory_pools_supported
        host_numa_multinode_ipc_supported host_memory_pools_supported
        host_virtual_memory_management_supported host_alloc_dma_buf_supported
        only_partial_host_native_atomic_supported
    }
    Ok(())
}
