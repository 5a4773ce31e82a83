//! Describes textures and arrays to the simulator.

use cuda_sim::__private as sim;

use super::work::Work;
use crate::backend::Place;
use crate::descriptor::{AddressMode, ArrayLayout, ArrayRows, Channel, Sampling, TextureLayout};

fn channel(channel: Channel) -> sim::Channel {
    match channel {
        Channel::U8 => sim::Channel::U8,
        Channel::U16 => sim::Channel::U16,
        Channel::U32 => sim::Channel::U32,
        Channel::I8 => sim::Channel::I8,
        Channel::I16 => sim::Channel::I16,
        Channel::I32 => sim::Channel::I32,
        Channel::F16 => sim::Channel::F16,
        Channel::F32 => sim::Channel::F32,
    }
}

pub(super) fn sampling(sampling: Sampling) -> sim::Sampling {
    sim::Sampling {
        address_mode: match sampling.address_mode {
            AddressMode::Clamp => sim::AddressMode::Clamp,
            AddressMode::Border => sim::AddressMode::Border,
            AddressMode::Wrap => sim::AddressMode::Wrap,
            AddressMode::Mirror => sim::AddressMode::Mirror,
        },
        is_linear: sampling.linear,
        normalizes_coordinates: sampling.normalized_coordinates,
        normalizes_values: sampling.normalized_values,
    }
}

pub(super) fn describe(layout: &TextureLayout) -> sim::Texture {
    let (channel, channels) = (channel(layout.channel), layout.channels as usize);
    // The layout is within the device's limits, so each size fits in 32 bits.
    let shape = match layout.rows {
        None => sim::Shape::Linear { len: (layout.bytes / (channel.bytes() * channels)) as u32 },
        Some(rows) => sim::Shape::Pitched {
            width: rows.width as u32,
            height: rows.height as u32,
            pitch_bytes: rows.pitch_bytes as u32,
        },
    };
    let sampling = sampling(layout.sampling);
    sim::Texture { address: layout.address, shape, channel, channels, sampling }
}

pub(super) fn describe_array(layout: &ArrayLayout) -> sim::Array {
    let extent = layout.extent().map(|size| size as u32);
    sim::Array { extent, channel: channel(layout.channel), channels: layout.channels as usize }
}

/// An array's id is its address, and its rows are packed, so this is a copy like any other. `None`
/// if both sides are on the host.
pub(super) fn copy_rows(to: Place, from: Place, rows: ArrayRows) -> Option<Work> {
    let address = |place| match place {
        Place::Host(start) => Err(start),
        Place::Device(address) => Ok(address),
        Place::Array(array) => Ok((array.0 + rows.first * rows.row_bytes) as u64),
    };
    let bytes = rows.bytes();
    match (address(to), address(from)) {
        (Ok(to), Ok(from)) => Some(Work::Copy { to, from, bytes }),
        (Ok(to), Err(from)) => Some(Work::Upload { to, from, bytes }),
        (Err(to), Ok(from)) => Some(Work::Download { to, from, bytes }),
        (Err(_), Err(_)) => None,
    }
}
