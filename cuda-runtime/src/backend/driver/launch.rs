//! Launches a function, with `cuLaunchKernel` or, for launch attributes, `cuLaunchKernelEx`.

use std::ptr::null_mut;

use cudarc::driver::sys::*;

use super::api::Api;
use crate::backend::Outcome;
use crate::descriptor::Shape;

/// # Safety
///
/// The handles are live, and `params` points to the bytes of each argument, which the driver copies
/// before it returns. The function is sound with this shape and these arguments.
pub(super) unsafe fn launch(
    api: &Api,
    stream: CUstream,
    function: CUfunction,
    shape: &Shape,
    params: &[*const u8],
) -> Outcome {
    if !shape.needs_attributes() {
        // SAFETY: `params` has an entry for each parameter, and the caller vouches for the rest.
        return unsafe { launch_without_attributes(api, stream, function, shape, params) };
    }
    let Shape { grid: [gx, gy, gz], block: [bx, by, bz], shared_bytes, cooperative, cluster } =
        *shape;

    // SAFETY: zero is the attribute that the driver ignores.
    let mut attributes: [CUlaunchAttribute; 2] = unsafe { std::mem::zeroed() };
    let mut count = 0;
    if cooperative {
        attributes[count].id = CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
        attributes[count].value.cooperative = 1;
        count += 1;
    }
    if let Some([x, y, z]) = cluster {
        attributes[count].id = CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
        attributes[count].value.clusterDim.x = x;
        attributes[count].value.clusterDim.y = y;
        attributes[count].value.clusterDim.z = z;
        count += 1;
    }
    let config = CUlaunchConfig {
        gridDimX: gx,
        gridDimY: gy,
        gridDimZ: gz,
        blockDimX: bx,
        blockDimY: by,
        blockDimZ: bz,
        sharedMemBytes: shared_bytes,
        hStream: stream,
        attrs: attributes.as_mut_ptr(),
        numAttrs: count as u32,
    };
    // SAFETY: as above, and the first `count` attributes are filled in.
    unsafe {
        api.cuLaunchKernelEx(&config, function, params.as_ptr().cast_mut().cast(), null_mut())
    }
}

/// # Safety
///
/// As for `launch`, and the shape needs no attributes.
#[inline(always)]
pub(super) unsafe fn launch_without_attributes(
    api: &Api,
    stream: CUstream,
    function: CUfunction,
    &Shape { grid: [gx, gy, gz], block: [bx, by, bz], shared_bytes, .. }: &Shape,
    params: &[*const u8],
) -> Outcome {
    // SAFETY: the caller vouches for the launch.
    unsafe {
        api.cuLaunchKernel(
            function,
            gx,
            gy,
            gz,
            bx,
            by,
            bz,
            shared_bytes,
            stream,
            params.as_ptr().cast_mut().cast(),
            null_mut(),
        )
    }
}
