//! Gives a device textures and surfaces of every kind, so that a small number is the handle of one.

use cuda_sim::__private::{AddressMode, Array, Channel, Device, Sampling, Shape, Texture};

/// Creates textures over one new buffer of `bytes` bytes, and returns its address. Its last quarter is
/// unwritten. Textures and surfaces over arrays follow, with copies of parts of that buffer.
pub fn create_textures(device: &Device, bytes: u64, variant: usize) -> u64 {
    let address = device.alloc_unwritten(bytes).unwrap();
    // Every other word is a float at an edge, of 32 or of 16 bits.
    let edges = [
        0,
        1,
        0x8000_0000,
        0x7f7f_ffff,
        0x7f80_0000,
        0xff80_0000,
        0x7fc0_7c01,
        0x7c00_8000,
        0x7bff_fbff,
    ];
    let word = |i: u32| {
        if i.is_multiple_of(2) { edges[i as usize % 9] } else { i.wrapping_mul(0x9e37_79b9) }
    };
    let data: Vec<_> = (0..bytes as u32 / 16 * 3).flat_map(|i| word(i).to_le_bytes()).collect();
    device.write(address, &data).unwrap();
    // A handle's shape and type of result do not depend on the variant, so that a seed can suit them.
    let shapes = [
        Shape::Linear { len: 200 },
        Shape::Pitched {
            width: 1 + variant as u32 % 16,
            height: 1 + variant as u32 % 7,
            pitch_bytes: 256,
        },
    ];
    for shape in shapes {
        for (channel, channels, sampling) in formats(variant) {
            device.create_texture(Texture { address, shape, channel, channels, sampling });
        }
    }
    let (width, height) = (1 + variant as u32 % 13, 1 + variant as u32 % 3);
    let mut arrays = Vec::new();
    for extent in [[width, 0, 0], [width, height, 0], [width, height, 1 + variant as u32 % 4]] {
        for (channel, channels, sampling) in formats(variant) {
            let array = device.alloc_array(Array { extent, channel, channels }).unwrap();
            let texels: u64 = extent.iter().map(|&side| u64::from(side.max(1))).product();
            let len = texels * (channel.bytes() * channels) as u64;
            let start = if variant.is_multiple_of(8) { bytes - len } else { 0 };
            device.copy(array, address + start, len).unwrap();
            device.create_array_texture(array, sampling).unwrap();
            arrays.push(array);
        }
    }
    for array in arrays {
        device.create_surface(array).unwrap();
    }
    address
}

/// Eight kinds of texture that return floats, and then eight that return integers.
fn formats(variant: usize) -> impl Iterator<Item = (Channel, usize, Sampling)> {
    use AddressMode::{Border, Clamp, Mirror, Wrap};
    use Channel::{F16, F32, I8, I16, I32, U8, U16, U32};
    let floats = [F32, F16, U8, I8, U16, I16, F32, F16].map(|channel| (channel, true));
    let integers = [U8, I8, U16, I16, U32, I32, U32, I32].map(|channel| (channel, false));
    floats.into_iter().chain(integers).zip(variant..).map(|((channel, returns_floats), choice)| {
        let sampling = Sampling {
            address_mode: [Clamp, Border, Clamp, Border, Wrap, Mirror][choice % 6],
            is_linear: returns_floats && !choice.is_multiple_of(5),
            normalizes_coordinates: choice % 6 >= 2,
            normalizes_values: returns_floats && !matches!(channel, F16 | F32),
        };
        (channel, [1, 2, 4][choice / 6 % 3], sampling)
    })
}
