use cuda_runtime::{Device, Out, Result, cuda_kernel};

cuda_kernel! {
    #![file("kernels/squares.cu")]
    #![requires(squares: out.len() >= count)]
    #![unsafe(trust(squares))]
}

fn main() -> Result<()> {
    // These exist only with the features `sim` and `cudarc-0_19`.
    let _ = (Device::simulator, Device::from_cudarc);
    let mut out = [0; 5];
    squares(Device::auto()?.threads(out.len()), Out(&mut out), 5)?;
    println!("squares: {out:?}");
    Ok(())
}
