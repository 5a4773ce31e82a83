use cuda_runtime::{Device, Element};

#[derive(Clone, Copy, Element)]
#[repr(u32)]
enum Item {
    Solid,
    Liquid,
}

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    device.zeros::<[Item; 2]>(1)?.to_vec()?;
    Ok(())
}
