use library::cuda_runtime::{Device, In, InOut, Out, Result};

fn main() -> Result<()> {
    let (device, mut x) = (Device::auto()?, [1, 2, 3]);
    library::twice(device.launch(1, 3), InOut(&mut x))?;
    unsafe { library::add_one(device.launch(1, 3), InOut(&mut x)) }?;
    unsafe { library::add_extra(device.launch(1, 3), InOut(&mut x)) }?;
    println!("{x:?} on {}", device.name());
    let mut sum = [0];
    library::total(device.launch(1, 1), Out(&mut sum), In(&[1, 2]), 2)?;
    let failure = library::total(device.launch(1, 1), Out(&mut sum), In(&[1, 2]), 3).unwrap_err();
    println!("the total is {sum:?}, and then {failure}");
    if std::env::args().any(|word| word == "overrun") {
        unsafe { library::overrun(device.launch(1, 3), InOut(&mut x)) }?;
    }
    Ok(())
}
