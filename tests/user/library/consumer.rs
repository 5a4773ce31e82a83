use library::cuda_runtime::{Device, InOut, Result};

fn main() -> Result<()> {
    let (device, mut x) = (Device::auto()?, [1, 2, 3]);
    library::twice(device.launch(1, 3), InOut(&mut x))?;
    unsafe { library::add_one(device.launch(1, 3), InOut(&mut x)) }?;
    unsafe { library::add_extra(device.launch(1, 3), InOut(&mut x)) }?;
    println!("{x:?} on {}", device.name());
    if std::env::args().any(|word| word == "overrun") {
        unsafe { library::overrun(device.launch(1, 3), InOut(&mut x)) }?;
    }
    Ok(())
}
