//! The rows that come from the options `map`, `reduce`, `scan` and `filter`.

use cuda_runtime::{Device, cuda_kernel};

use crate::Outcome;
use crate::measure::{checked, median, random};

cuda_kernel! {
    #![types(Mapped: float, half, uint8_t)]
    #![map(multiply_add<T: Mapped>)]
    #![reduce(total = add<unsigned>, dot_product = add<float>(multiply))]
    #![scan(running = add<unsigned>)]
    #![filter(odd = is_odd)]
    template <typename T> __device__ T multiply_add(T a, T b, T c) { return a * b + c; }
    template <typename T> __device__ T add(T a, T b) { return a + b; }
    __device__ float multiply(float a, float b) { return a * b; }
    __device__ bool is_odd(unsigned x) { return x % 2; }
}

pub fn sum(device: &Device, len: usize) -> Outcome<f64> {
    let (x, mut out) = (random::<u32>(device, len, 1)?, device.zeros(1)?);
    let time = median(device, || total::to(device, &mut out, 0, &x))?;
    checked("sum", out.to_vec()? == [x.to_vec()?.into_iter().fold(0, u32::wrapping_add)], time)
}

pub fn scan(device: &Device, len: usize) -> Outcome<f64> {
    let (x, mut out) = (random::<u32>(device, len, 1)?, device.zeros(len)?);
    let time = median(device, || running(device, &mut out, &x))?;
    let expected = x.to_vec()?.into_iter().scan(0, |sum, it| {
        *sum = it.wrapping_add(*sum);
        Some(*sum)
    });
    checked("scan", expected.eq(out.to_vec()?), time)
}

pub fn filter(device: &Device, len: usize) -> Outcome<f64> {
    let (x, mut out) = (random::<u32>(device, len, 1)?, device.zeros(len)?);
    let mut count = device.zeros(1)?;
    let time = median(device, || odd::to(device, &mut count, &mut out, &x))?;
    let expected = x.to_vec()?.into_iter().filter(|it| it % 2 == 1);
    checked("filter", expected.eq(out.try_slice(..count.to_vec()?[0])?.to_vec()?), time)
}

pub fn map<T: Mapped + From<u8> + PartialEq>(device: &Device, len: usize) -> Outcome<f64> {
    // Every type holds the results of these exactly.
    let mut rng = fastrand::Rng::with_seed(1);
    let host = [(); 3].map(|()| Vec::from_iter((0..len).map(|_| rng.u8(..15))));
    let upload = |bytes: &[u8]| device.upload(&Vec::from_iter(bytes.iter().map(|&it| T::from(it))));
    let (a, b, c) = (upload(&host[0])?, upload(&host[1])?, upload(&host[2])?);
    let mut out = device.zeros::<T>(len)?;
    let time = median(device, || multiply_add::<T>(device, &mut out, &a, &b, &c))?;
    let expected = (0..len).map(|at| T::from(host[0][at] * host[1][at] + host[2][at]));
    checked("map", expected.eq(out.to_vec()?), time)
}

pub fn dot(device: &Device, len: usize) -> Outcome<f64> {
    let (a, b) = (random::<f32>(device, len, 1)?, random::<f32>(device, len, 2)?);
    let mut out = device.zeros(1)?;
    let time = median(device, || dot_product::to(device, &mut out, 0.0, &a, &b))?;
    let products = a.to_vec()?.into_iter().zip(b.to_vec()?).map(|(a, b)| f64::from(a * b));
    checked("dot", (f64::from(out.to_vec()?[0]) / products.sum::<f64>() - 1.0).abs() < 1e-5, time)
}
