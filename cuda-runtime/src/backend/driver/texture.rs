//! Describes a texture to the driver.

use cudarc::driver::sys::CUaddress_mode::*;
use cudarc::driver::sys::CUarray_format::*;
use cudarc::driver::sys::*;

use super::api::{Api, output};
use crate::backend::Outcome;
use crate::descriptor::{AddressMode, Channel, TextureLayout};

pub(super) fn create(api: &Api, layout: &TextureLayout) -> Outcome<u64> {
    let format = match layout.channel {
        Channel::U8 => CU_AD_FORMAT_UNSIGNED_INT8,
        Channel::U16 => CU_AD_FORMAT_UNSIGNED_INT16,
        Channel::U32 => CU_AD_FORMAT_UNSIGNED_INT32,
        Channel::I8 => CU_AD_FORMAT_SIGNED_INT8,
        Channel::I16 => CU_AD_FORMAT_SIGNED_INT16,
        Channel::I32 => CU_AD_FORMAT_SIGNED_INT32,
        Channel::F16 => CU_AD_FORMAT_HALF,
        Channel::F32 => CU_AD_FORMAT_FLOAT,
    };
    // SAFETY: zero is valid for each field of both; the formats are inside a union.
    let (mut resource, mut reading): (CUDA_RESOURCE_DESC, CUDA_TEXTURE_DESC) =
        unsafe { std::mem::zeroed() };
    if let Some(rows) = layout.rows {
        resource.resType = CUresourcetype::CU_RESOURCE_TYPE_PITCH2D;
        resource.res.pitch2D.devPtr = layout.address;
        resource.res.pitch2D.format = format;
        resource.res.pitch2D.numChannels = layout.channels;
        resource.res.pitch2D.width = rows.width;
        resource.res.pitch2D.height = rows.height;
        resource.res.pitch2D.pitchInBytes = rows.pitch_bytes;
    } else {
        resource.resType = CUresourcetype::CU_RESOURCE_TYPE_LINEAR;
        resource.res.linear.devPtr = layout.address;
        resource.res.linear.format = format;
        resource.res.linear.numChannels = layout.channels;
        resource.res.linear.sizeInBytes = layout.bytes;
    }
    let sampling = layout.sampling;
    reading.addressMode = [match sampling.address_mode {
        AddressMode::Clamp => CU_TR_ADDRESS_MODE_CLAMP,
        AddressMode::Border => CU_TR_ADDRESS_MODE_BORDER,
        AddressMode::Wrap => CU_TR_ADDRESS_MODE_WRAP,
        AddressMode::Mirror => CU_TR_ADDRESS_MODE_MIRROR,
    }; 3];
    if sampling.linear {
        reading.filterMode = CUfilter_mode::CU_TR_FILTER_MODE_LINEAR;
    }
    if sampling.normalized_coordinates {
        reading.flags |= CU_TRSF_NORMALIZED_COORDINATES;
    }
    if !sampling.normalized_values && !layout.channel.is_float() {
        reading.flags |= CU_TRSF_READ_AS_INTEGER;
    }
    // SAFETY: the pointers are to locals, and the view may be null.
    output(|texture| unsafe {
        api.cuTexObjectCreate(texture, &resource, &reading, std::ptr::null())
    })
}
