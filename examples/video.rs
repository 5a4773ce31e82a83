//! Filters a sequence of frames through one texture and one surface. It writes the filtered frames,
//! one below the other, into `video.png` or the file that you name.

#![forbid(unsafe_code)]

use std::error::Error;
use std::fs::File;
use std::path::Path;

use cuda_runtime::{AddressMode, Device, Sampling, Uchar4, cuda_kernel};

const FRAMES: usize = 6;
/// The width and the height of a frame from the camera, and of a filtered one.
const INPUT: (usize, usize) = (128, 48);
const OUTPUT: (usize, usize) = (320, 120);

cuda_kernel! {
    #![checked]
    // Without fused multiply-adds, every GPU and the simulator round alike.
    #![flags("--fmad=false")]

    __device__ unsigned char glow(float now, unsigned char before) {
        return max(__float2int_rn(now * 255), before * 5 / 8);
    }

    /// Shows `frame` on a curved `screen`, on which the earlier frames fade away.
    __global__ void show(cudaSurfaceObject_t screen, cudaTextureObject_t frame, int width, int height) {
        const int x = blockIdx.x * blockDim.x + threadIdx.x;
        const int y = blockIdx.y * blockDim.y + threadIdx.y;
        if (x >= width || y >= height) return;

        // The texture interpolates between texels, and is black outside the frame.
        const float u = (x + 0.5f) / width - 0.5f, v = (y + 0.5f) / height - 0.5f;
        const float bend = 1 + (u * u + v * v) / 2;
        const float4 now = tex2D<float4>(frame, 0.5f + u * bend, 0.5f + v * bend);

        // A surface takes x in bytes.
        const uchar4 before = surf2Dread<uchar4>(screen, x * sizeof(uchar4), y);
        const uchar4 after = {glow(now.x, before.x), glow(now.y, before.y), glow(now.z, before.z), 255};
        surf2Dwrite(after, screen, x * sizeof(uchar4), y);
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).unwrap_or("video.png".into());
    draw(path.as_ref())
}

fn filter(device: &Device) -> cuda_runtime::Result<Vec<Uchar4>> {
    let (mut frame, screen) = (device.image::<Uchar4>(INPUT)?, device.image::<Uchar4>(OUTPUT)?);
    let sampling = Sampling::default().normalized_coordinates().normalized_values().linear();
    let texture = frame.texture(sampling.address_mode(AddressMode::Border))?;
    let surface = screen.surface()?;

    // The host films into one of these while the other is on its way to the device.
    let mut cameras = [device.pinned(frame.len())?, device.pinned(frame.len())?];
    let (upload, mut strip) = (device.new_stream()?, device.zeros(FRAMES * screen.len())?);
    for time in 0..FRAMES {
        let camera = &mut cameras[time % 2];
        film(camera, time);
        // None of these calls blocks. The runtime orders them, also between the two streams.
        upload.copy(&*camera, &mut frame)?;
        show(device.threads(OUTPUT), surface, texture, OUTPUT.0 as i32, OUTPUT.1 as i32)?;
        device.copy(&screen, strip.slice_mut(time * screen.len()..(time + 1) * screen.len()))?;
    }
    strip.to_vec()
}

/// A ball that bounces in front of a grid.
fn film(pixels: &mut [Uchar4], time: usize) {
    let ball = (19 + 18 * time, 12 + 12 * (2 - (time % 4).abs_diff(2)));
    for (index, pixel) in pixels.iter_mut().enumerate() {
        let (x, y) = (index % INPUT.0, index / INPUT.0);
        let is_ball = x.abs_diff(ball.0).pow(2) + y.abs_diff(ball.1).pow(2) < 64;
        *pixel = Uchar4::from(match (is_ball, x % 8 == 4 || y % 8 == 4) {
            (true, _) => [255, 170, 40, 255],
            (false, true) => [30, 90, 140, 255],
            (false, false) => [10, 25, 60, 255],
        });
    }
}

fn draw(path: &Path) -> Result<(), Box<dyn Error>> {
    let device = Device::auto()?;
    let pixels = filter(&device)?;
    if !device.is_simulator() {
        assert!(pixels == filter(&Device::simulator())?, "the simulator gives another picture");
    }

    let file =
        File::create(path).map_err(|error| format!("cannot create {}: {error}", path.display()))?;
    let mut encoder = png::Encoder::new(file, OUTPUT.0 as u32, (FRAMES * OUTPUT.1) as u32);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(bytemuck::cast_slice(&pixels))?;
    writer.finish()?;
    println!("filtered {FRAMES} frames into {} on {}", path.display(), device.name());
    Ok(())
}

#[test]
fn writes_the_picture_that_a_gpu_gives() -> Result<(), Box<dyn Error>> {
    let file = tempfile::NamedTempFile::new()?;
    draw(file.path())?;
    let mut reader = png::Decoder::new(std::io::BufReader::new(file)).read_info()?;
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut bytes)?;

    // The second frame has the ball here, and it fades in the next two.
    let red = |time: usize| bytes[((time * OUTPUT.1 + 60) * OUTPUT.0 + 94) * 4];
    assert!(red(0) <= 30);
    assert_eq!([red(1), red(2), red(3)], [255, 159, 99]);
    let checksum =
        bytes.iter().fold(0u64, |sum, &it| sum.wrapping_mul(257).wrapping_add(it.into()));
    assert_eq!(checksum, 5_980_198_028_382_373_479, "this is not the picture from a GPU");
    Ok(())
}
