use cuda_runtime::{Device, Element};

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Item<T>(T);

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    device.zeros::<Item<char>>(1)?;
    Ok(())
}
