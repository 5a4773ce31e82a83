//! Draws the Mandelbrot set with a 2-D launch, into `mandelbrot.png` or the file that you name.

#![forbid(unsafe_code)]

use std::error::Error;
use std::fs::File;
use std::path::Path;

use cuda_runtime::{Device, Out, cuda_kernel};

cuda_kernel! {
    #![checked]
    // Without fused multiply-adds the GPU rounds as the CPU does, so the check can be exact.
    #![flags("--fmad=false")]

    /// For each pixel, the number of iterations until its point escapes, or 255 if it does not.
    __global__ void escape_times(unsigned char *steps, unsigned width, unsigned height, float scale) {
        const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
        const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
        if (x >= width || y >= height) return;

        const float2 c = {x * scale - 2.2f, y * scale - 1.2f};
        float2 z = c;
        int step = 0;
        for (; step < 255 && z.x * z.x + z.y * z.y <= 4; step++)
            z = {z.x * z.x - z.y * z.y + c.x, 2 * z.x * z.y + c.y};
        steps[y * width + x] = step;
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).unwrap_or("mandelbrot.png".into());
    draw(path.as_ref())
}

fn draw(path: &Path) -> Result<(), Box<dyn Error>> {
    let device = Device::auto()?;
    let (width, height) = if device.is_simulator() { (480, 360) } else { (1600, 1200) };
    let scale = 3.2 / width as f32;

    let mut steps = vec![0; (width * height) as usize];
    escape_times(device.threads((width, height)), Out(&mut steps), width, height, scale)?;

    for (pixel, &found) in (0..).zip(&steps).step_by(7) {
        let (x, y) = ((pixel % width) as f32, (pixel / width) as f32);
        assert_eq!(found, escape_time(x * scale - 2.2, y * scale - 1.2));
    }

    let file =
        File::create(path).map_err(|error| format!("cannot create {}: {error}", path.display()))?;
    let mut encoder = png::Encoder::new(file, width, height);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette((0..=255).flat_map(colour).collect::<Vec<u8>>());
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&steps)?;
    writer.finish()?;
    println!("drew {} on {}", path.display(), device.name());
    Ok(())
}

fn escape_time(re: f32, im: f32) -> u8 {
    let (mut x, mut y, mut step) = (re, im, 0);
    while step < 255 && x * x + y * y <= 4.0 {
        (x, y, step) = (x * x - y * y + re, 2.0 * x * y + im, step + 1);
    }
    step
}

/// From dark blue through orange to white, and black inside the set.
fn colour(steps: u8) -> [u8; 3] {
    let t = f32::from(steps % 255) / 64.0;
    [t * 2.0, t * 1.2, t.sqrt() * 0.7].map(|channel| (channel * 255.0) as u8)
}

#[test]
fn writes_a_picture_of_the_set() -> Result<(), Box<dyn Error>> {
    let file = tempfile::NamedTempFile::new()?;
    draw(file.path())?;
    let mut reader = png::Decoder::new(std::io::BufReader::new(file)).read_info()?;
    let mut steps = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut steps)?;
    let centre = (frame.height + 1) * frame.width / 2;
    assert_eq!((steps[0], steps[centre as usize]), (0, 255));
    Ok(())
}
