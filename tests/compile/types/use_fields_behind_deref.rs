#[derive(Clone, Copy)]
pub struct Wide([f32; 2]);

pub struct Lanes {
    pub x: f32,
    pub y: f32,
}

impl std::ops::Deref for Wide {
    type Target = Lanes;

    fn deref(&self) -> &Lanes {
        &Lanes { x: 0.0, y: 0.0 }
    }
}

unsafe impl cuda_runtime::Element for Wide {}

cuda_runtime::cuda_kernel! {
    #![use(Point = Wide)]
    struct Point { float x, y; };
    __global__ void step(Point point) {}
}

fn main() {}
