use cuda_runtime::{Device, Element};

#[derive(Clone, Copy)]
#[repr(u32)]
enum Phase {
    Solid,
    Liquid,
}

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Item {
    mass: f32,
    phase: Phase,
}

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    device.zeros::<[Item; 2]>(1)?.to_vec()?;
    Ok(())
}
