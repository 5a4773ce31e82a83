//! The options `map`, `reduce`, `scan` and `filter`.

use cuda_runtime::*;
cuda_kernel! {
    #![map(lerp)]
    #![reduce(dot = add(multiply), total = add)]
    #![scan(running = add)]
    #![filter(positives = is_positive)]
    __device__ float lerp(float a, float b, float t) { return a + t * (b - a); }
    __device__ float multiply(float a, float b) { return a * b; }
    __device__ float add(float a, float b) { return a + b; }
    __device__ bool is_positive(float x) { return x > 0; }
}
#[test]
fn design() -> Result<()> {
    let device = Device::auto()?;
    for n in [0, 1, 5, 1024, 5000, 200_000] {
        let b: Vec<f32> = (0..n).map(|i| (i % 7) as f32 - 3.0).collect();
        let a = device.upload(&b)?;
        let (mut y, mut one) = (device.zeros(n)?, device.zeros(1)?);
        lerp(&device, &mut y, &a, In(&b), 0.25)?;
        assert_eq!(y.to_vec()?, b);
        let product: f32 = dot(&device, 0.0, &a, &y)?;
        assert_eq!(product, b.iter().map(|x| x * x).sum::<f32>());
        dot::to(&device, &mut one, 0.0, &a, &y)?;
        assert_eq!(one.to_vec()?, [product]);
        running(&device, &mut y, &a)?;
        assert_eq!(
            y.to_vec()?,
            Vec::from_iter(b.iter().scan(0.0, |s, x| {
                *s += x;
                Some(*s)
            }))
        );
        let kept: usize = positives(&device, &mut y, &a)?;
        assert_eq!(y.to_vec()?[..kept], Vec::from_iter(b.iter().copied().filter(|x| *x > 0.0)));
    }
    Ok(())
}
