use cuda_runtime::{Device, Element};

#[derive(Clone, Element)]
#[repr(C)]
struct Item {
    mass: f32,
}

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    device.zeros::<[Item; 2]>(1)?.to_vec()?;
    Ok(())
}
