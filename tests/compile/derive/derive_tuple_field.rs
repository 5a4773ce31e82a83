use cuda_runtime::{Device, Element};

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Item {
    range: (u32, u32),
}

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    device.zeros::<[Item; 2]>(1)?.to_vec()?;
    Ok(())
}
