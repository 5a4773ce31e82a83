//! Describes a texture or a surface to the driver.

use cudarc::driver::sys::CUaddress_mode::*;
use cudarc::driver::sys::CUarray_format::*;
use cudarc::driver::sys::*;

use super::api::{Api, output, raw};
use crate::backend::{ArrayId, Outcome};
use crate::descriptor::{AddressMode, Channel, Sampling, TextureLayout};

pub(super) fn format(channel: Channel) -> CUarray_format {
    match channel {
        Channel::U8 => CU_AD_FORMAT_UNSIGNED_INT8,
        Channel::U16 => CU_AD_FORMAT_UNSIGNED_INT16,
        Channel::U32 => CU_AD_FORMAT_UNSIGNED_INT32,
        Channel::I8 => CU_AD_FORMAT_SIGNED_INT8,
        Channel::I16 => CU_AD_FORMAT_SIGNED_INT16,
        Channel::I32 => CU_AD_FORMAT_SIGNED_INT32,
        Channel::F16 => CU_AD_FORMAT_HALF,
        Channel::F32 => CU_AD_FORMAT_FLOAT,
    }
}

fn resource(kind: CUresourcetype) -> CUDA_RESOURCE_DESC {
    // SAFETY: zero is valid for each field; the formats are inside a union.
    CUDA_RESOURCE_DESC { resType: kind, ..unsafe { std::mem::zeroed() } }
}

pub(super) fn buffer_resource(layout: &TextureLayout) -> CUDA_RESOURCE_DESC {
    let Some(rows) = layout.rows else {
        let mut resource = resource(CUresourcetype::CU_RESOURCE_TYPE_LINEAR);
        resource.res.linear.devPtr = layout.address;
        resource.res.linear.format = format(layout.channel);
        resource.res.linear.numChannels = layout.channels;
        resource.res.linear.sizeInBytes = layout.bytes;
        return resource;
    };
    let mut resource = resource(CUresourcetype::CU_RESOURCE_TYPE_PITCH2D);
    resource.res.pitch2D.devPtr = layout.address;
    resource.res.pitch2D.format = format(layout.channel);
    resource.res.pitch2D.numChannels = layout.channels;
    resource.res.pitch2D.width = rows.width;
    resource.res.pitch2D.height = rows.height;
    resource.res.pitch2D.pitchInBytes = rows.pitch_bytes;
    resource
}

pub(super) fn array_resource(array: ArrayId) -> CUDA_RESOURCE_DESC {
    let mut resource = resource(CUresourcetype::CU_RESOURCE_TYPE_ARRAY);
    resource.res.array.hArray = raw(array.0);
    resource
}

pub(super) fn create(
    api: &Api,
    resource: &CUDA_RESOURCE_DESC,
    rank: usize,
    channel: Channel,
    sampling: Sampling,
) -> Outcome<u64> {
    // SAFETY: zero is valid for each field.
    let mut reading: CUDA_TEXTURE_DESC = unsafe { std::mem::zeroed() };
    reading.addressMode = [match sampling.address_mode {
        AddressMode::Clamp => CU_TR_ADDRESS_MODE_CLAMP,
        AddressMode::Border => CU_TR_ADDRESS_MODE_BORDER,
        AddressMode::Wrap => CU_TR_ADDRESS_MODE_WRAP,
        AddressMode::Mirror => CU_TR_ADDRESS_MODE_MIRROR,
    }; 3];
    // `tex1D` reads at y = 0, where a linear filter would blend half of a border in.
    reading.addressMode[rank..].fill(CU_TR_ADDRESS_MODE_CLAMP);
    if sampling.linear {
        reading.filterMode = CUfilter_mode::CU_TR_FILTER_MODE_LINEAR;
    }
    if sampling.normalized_coordinates {
        reading.flags |= CU_TRSF_NORMALIZED_COORDINATES;
    }
    if !sampling.normalized_values && !channel.is_float() {
        reading.flags |= CU_TRSF_READ_AS_INTEGER;
    }
    // SAFETY: the pointers are to live values, and the view may be null.
    output(|texture| unsafe {
        api.cuTexObjectCreate(texture, resource, &reading, std::ptr::null())
    })
}

pub(super) fn create_surface(api: &Api, array: ArrayId) -> Outcome<u64> {
    // SAFETY: the array is live, and the pointers are to locals.
    output(|surface| unsafe { api.cuSurfObjectCreate(surface, &array_resource(array)) })
}
