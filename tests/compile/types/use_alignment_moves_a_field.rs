#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub struct Point {
    x: f32,
    y: f32,
}

unsafe impl cuda_runtime::Element for Point {}

cuda_runtime::cuda_kernel! {
    #![use(Point = Point, float4 = [u8; 16])]
    struct Point { float x, y; };
    struct Mark { int id; Point at; float4 colour; };
    __global__ void step(Mark mark) {}
}

fn main() {}
