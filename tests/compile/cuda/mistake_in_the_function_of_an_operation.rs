use cuda_runtime::{Device, In, Indices, Result, cuda_kernel};

cuda_kernel! {
    #![types(Number: int, float)]
    #![map(ns::odd<T: Number>)]
    #![reduce(count = add<T: Number>(ns::odd<T>), total = add<int>)]
    template <class T> __device__ T add(T a, T b) { return a + b; }
    namespace ns {
        template <class T> __device__ T odd(T x) { return x % 2; }
    }
}

fn main() -> Result<()> {
    let device = Device::auto()?;
    let (x, mut y) = (device.upload(&[1, 2])?, device.zeros::<i32>(1)?);
    ns::odd::<i32>(&device, &mut y, Indices)?;
    let odd: i32 = count(&device, 0, &x)?;
    count::to::<i32>(&device, &mut y, odd, In(&[3]))?;
    total::to(&device, &mut y, 0, &x)?;
    let total = total(&device, 0, &x)?;
    println!("{}", total + 1);
    Ok(())
}
