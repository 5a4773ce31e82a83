use cuda_runtime::{Device, Out};

cuda_runtime::cuda_kernel! { #![file("nowhere.cu")] }

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    unsafe { fill(device.launch(1, 1), Out(&mut [0])) }
}
