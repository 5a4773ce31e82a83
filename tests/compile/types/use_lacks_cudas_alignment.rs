#[derive(Clone, Copy)]
#[repr(C)]
pub struct Point {
    x: f32,
    y: f32,
    z: f32,
}

unsafe impl cuda_runtime::Element for Point {}

cuda_runtime::cuda_kernel! {
    #![use(Point = Point)]
    struct alignas(16) Point { float x, y, z; };
    __global__ void step(Point point) {}
}

fn main() {}
