//! Checks the size of an image against the device's limits.

use crate::backend::Attribute::{self, *};
use crate::context::Context;
use crate::descriptor::ArrayLayout;
use crate::dims::Dims;
use crate::error::{Error, Result};
use crate::memory::Texel;

const AXES: [&str; 3] = ["width", "height", "depth"];

/// For each rank, the attribute with the limit of each axis.
type Limits = [&'static [Attribute]; 3];

const TEXTURE: Limits = [
    &[CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH],
    &[CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT],
    &[
        CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH,
        CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT,
        CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH,
    ],
];
const SURFACE: Limits = [
    &[CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH],
    &[CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_WIDTH, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_HEIGHT],
    &[
        CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_WIDTH,
        CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_HEIGHT,
        CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_DEPTH,
    ],
];
const GATHER: &[Attribute] = &[
    CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_WIDTH,
    CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_HEIGHT,
];

/// Stands in for a limit that the driver does not know. It keeps a row's bytes within 32 bits, and an
/// image's within 64.
const UNKNOWN_LIMIT: usize = 1 << 17;

fn limit(context: &Context, attribute: Attribute) -> usize {
    context.backend.attribute(attribute as u32).map_or(UNKNOWN_LIMIT, |limit| limit as usize)
}

/// The first axis that is over its limit, and that limit.
fn excess(context: &Context, size: [usize; 3], limits: &[Attribute]) -> Option<(usize, usize)> {
    let limits = limits.iter().map(|&attribute| limit(context, attribute));
    limits.enumerate().find(|&(axis, limit)| size[axis] > limit)
}

pub(super) fn layout<T: Texel>(context: &Context, size: impl Dims) -> Result<ArrayLayout> {
    let (rank, asked) = (size.axis_count(), size.axes());
    for axis in 0..rank {
        let [most, with_surface] = [TEXTURE, SURFACE].map(|it| limit(context, it[rank - 1][axis]));
        let (name, size) = (AXES[axis], asked[axis]);
        if (1..=most as i128).contains(&size) {
            continue;
        }
        let help = if size < 1 {
            "give each axis at least one texel".to_owned()
        } else if with_surface < most {
            format!(
                "split the image, or use more axes; with a surface, the limit is {with_surface}"
            )
        } else {
            "split the image, or use a `Buffer`".to_owned()
        };
        let reason = format!(
            "cannot make the {rank}-D image: its {name} is {size}, which is not within 1 to {most}\n\
             help: {help}"
        );
        return Err(Error::InvalidValue { reason });
    }
    let size = asked.map(|size| size as usize);
    Ok(ArrayLayout {
        size,
        rank,
        channel: T::CHANNEL,
        channels: T::CHANNELS,
        allows_surface: excess(context, size, SURFACE[rank - 1]).is_none(),
        allows_gather: rank == 2 && excess(context, size, GATHER).is_none(),
    })
}

pub(super) fn require_surface(context: &Context, layout: &ArrayLayout) -> Result<()> {
    let &ArrayLayout { size, rank, allows_surface, .. } = layout;
    // Only the error needs the driver's limits again.
    let too_large = if allows_surface { None } else { excess(context, size, SURFACE[rank - 1]) };
    let Some((axis, limit)) = too_large else { return Ok(()) };
    let reason = format!(
        "cannot make the surface: the image's {} is {}, and that of a {rank}-D surface is at most {limit}\n\
         help: write a `Buffer` and `copy` it to the image, or make the image smaller",
        AXES[axis], size[axis]
    );
    Err(Error::InvalidValue { reason })
}

/// The size in words, such as `640 x 480`.
pub(super) fn describe(layout: &ArrayLayout) -> String {
    Vec::from_iter(layout.size[..layout.rank].iter().map(usize::to_string)).join(" x ")
}
