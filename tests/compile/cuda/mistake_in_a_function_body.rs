fn main() -> cuda_runtime::Result<()> {
    cuda_runtime::cuda_kernel! {
        struct Point { float x; };
        __constant__ Point origin;
        namespace geometry { __global__ void shift(Point *p) { p->x += orgin.x; } }
    }
    let device = cuda_runtime::Device::auto()?;
    origin::GLOBAL.write(&device, &Point { x: 1.0 })?;
    let mut p = device.zeros::<Point>(1)?;
    unsafe { geometry::shift(device.launch(1, 1), &mut p) }
}
