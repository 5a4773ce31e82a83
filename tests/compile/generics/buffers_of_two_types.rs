use cuda_runtime::{Device, cuda_kernel};

cuda_kernel! {
    #![checked]
    #![types(Real: float, double, half)]
    #![generic(copy<T: Real>)]
    template <typename T> __global__ void copy(T *to, const T *from) { *to = *from; }
}

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    let (mut to, from) = (device.zeros::<f32>(1)?, device.zeros::<f64>(1)?);
    copy(device.launch(1, 1), &mut to, &from)
}
