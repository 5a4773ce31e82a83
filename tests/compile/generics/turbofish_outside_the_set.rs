use cuda_runtime::{Device, cuda_kernel};

cuda_kernel! {
    #![checked]
    #![types(Real: float, double, half)]
    #![generic(sum<T: Real>)]
    template <typename T> struct Acc { typedef double type; };
    template <> struct Acc<half> { typedef float type; };
    template <typename T> __global__ void sum(typename Acc<T>::type *total, const T *x) { *total = *x; }
}

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    let (mut total, x) = (device.zeros::<f64>(1)?, device.zeros::<i32>(1)?);
    sum::<i32>(device.launch(1, 1), &mut total, &x)
}
