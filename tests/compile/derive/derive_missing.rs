use cuda_runtime::Device;

#[derive(Clone, Copy)]
struct Item(f32);

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    device.upload(&[Item(1.0)])?;
    Ok(())
}
