//! Creates CUDA arrays, and copies to and from them.

use std::ptr::null_mut;

use cudarc::driver::sys::CUmemorytype::*;
use cudarc::driver::sys::*;

use super::api::{Api, output, raw};
use super::texture::format;
use crate::backend::{ArrayId, Outcome, Place};
use crate::descriptor::{ArrayLayout, ArrayRows};

pub(super) fn create(api: &Api, layout: &ArrayLayout) -> Outcome<ArrayId> {
    let [width, height, depth] = layout.extent();
    let flag = |is_set, flag| if is_set { flag } else { 0 };
    let descriptor = CUDA_ARRAY3D_DESCRIPTOR {
        Width: width,
        Height: height,
        Depth: depth,
        Format: format(layout.channel),
        NumChannels: layout.channels,
        Flags: flag(layout.allows_surface, CUDA_ARRAY3D_SURFACE_LDST)
            | flag(layout.allows_gather, CUDA_ARRAY3D_TEXTURE_GATHER),
    };
    // SAFETY: the pointers are to locals.
    let array = output(|array| unsafe { api.cuArray3DCreate_v2(array, &descriptor) })?;
    Ok(ArrayId(array.expose_provenance()))
}

/// One side of a `CUDA_MEMCPY3D`.
struct Side {
    kind: CUmemorytype,
    host: *mut u8,
    device: u64,
    array: CUarray,
    y: usize,
    z: usize,
}

impl Side {
    fn new(place: Place, ArrayRows { first, height, .. }: ArrayRows) -> Self {
        let (host, array) = (null_mut(), null_mut());
        let unset = Self { kind: CU_MEMORYTYPE_HOST, host, device: 0, array, y: 0, z: 0 };
        match place {
            Place::Host(host) => Self { host, ..unset },
            Place::Device(device) => Self { kind: CU_MEMORYTYPE_DEVICE, device, ..unset },
            Place::Array(id) => {
                let (y, z) = (first % height, first / height);
                Self { kind: CU_MEMORYTYPE_ARRAY, array: raw(id.0), y, z, ..unset }
            }
        }
    }
}

/// # Safety
///
/// As for `Backend::submit`.
pub(super) unsafe fn copy(
    api: &Api,
    stream: CUstream,
    to: Place,
    from: Place,
    rows: ArrayRows,
) -> Outcome {
    let (to, from) = (Side::new(to, rows), Side::new(from, rows));
    let (pitch, height) = (rows.row_bytes, rows.count.min(rows.height));
    let copy = CUDA_MEMCPY3D {
        srcXInBytes: 0,
        srcY: from.y,
        srcZ: from.z,
        srcLOD: 0,
        srcMemoryType: from.kind,
        srcHost: from.host.cast(),
        srcDevice: from.device,
        srcArray: from.array,
        reserved0: null_mut(),
        srcPitch: pitch,
        srcHeight: height,
        dstXInBytes: 0,
        dstY: to.y,
        dstZ: to.z,
        dstLOD: 0,
        dstMemoryType: to.kind,
        dstHost: to.host.cast(),
        dstDevice: to.device,
        dstArray: to.array,
        reserved1: null_mut(),
        dstPitch: pitch,
        dstHeight: height,
        WidthInBytes: pitch,
        Height: height,
        Depth: rows.count / height,
    };
    // SAFETY: the caller vouches for both sides, and the driver has read `copy` when it returns.
    unsafe { api.cuMemcpy3DAsync_v2(&copy, stream) }
}
