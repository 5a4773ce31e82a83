#[derive(Clone, Copy)]
#[repr(C)]
pub struct Inner {
    a: f64,
}

unsafe impl cuda_runtime::Element for Inner {}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Outer {
    inner: Inner,
    b: i32,
}

unsafe impl cuda_runtime::Element for Outer {}

cuda_runtime::cuda_kernel! {
    #![use(Outer = Outer, Inner = Inner)]
    struct Inner { float a; };
    struct Outer { Inner inner; int b; };
    __global__ void step(Outer outer) {}
}

fn main() {}
