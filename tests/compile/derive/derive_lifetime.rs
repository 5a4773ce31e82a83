use cuda_runtime::{Device, Element};

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Item<'a>(u32, std::marker::PhantomData<&'a f32>);

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    device.zeros::<[Item; 2]>(1)?.to_vec()?;
    Ok(())
}
