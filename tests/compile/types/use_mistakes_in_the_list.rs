cuda_runtime::cuda_kernel! {
    #![use(crate::Point)]
    #![use(Point = crate::)]
    #![use(Point = Self)]
    #![use(Point = u64)]
    #![use(Vec = u64)]
    #![use(real = f32)]
    #![use(Id = i32)]
    #![use(float2 = u64, cuComplex = u64)]
    #![use(point = u64)]
    namespace ns { struct Point { float x, y; }; }
    template <typename T, int N> struct Vec { T lanes[N]; };
    typedef float real;
    enum class Id : int {};
    __global__ void step(ns::Point point, Vec<float, 2> v, real r, Id id, float2 z) {}
}

fn main() {}
