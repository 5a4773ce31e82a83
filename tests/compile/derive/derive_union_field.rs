use cuda_runtime::{Device, Element};

#[derive(Clone, Copy)]
#[repr(C)]
union Word {
    float: f32,
    byte: u8,
}

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Item<T>(T, [Word; 2]);

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    device.zeros::<Item<f32>>(1)?.to_vec()?;
    Ok(())
}
