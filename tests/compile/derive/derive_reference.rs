use cuda_runtime::{Device, Element};

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Item<'a> {
    weights: &'a [f32; 4],
}

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    let weights = [0.0; 4];
    device.upload(&[Item { weights: &weights }])?.to_vec()?;
    Ok(())
}
