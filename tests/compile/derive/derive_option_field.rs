use cuda_runtime::{Device, Element};

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Item<T> {
    limit: Option<T>,
}

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    device.zeros::<Item<f32>>(1)?.to_vec()?;
    Ok(())
}
