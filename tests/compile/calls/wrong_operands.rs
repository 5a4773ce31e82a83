use cuda_runtime::{Buffer, DevicePtr, In, Indices, Stream, cuda_kernel};

cuda_kernel! {
    #![types(Real: float, double)]
    #![map(step, weigh, relu<T: Real>)]
    struct Body { float mass; };
    __device__ void step(float &x, float by) { x += by; }
    __device__ float weigh(Body body, const float *table) { return body.mass * *table; }
    template <class T> __device__ T relu(T x) { return x > 0 ? x : 0; }
}

fn wrong(stream: &Stream, x: &mut Buffer<f32>, doubles: &Buffer<f64>, pointer: DevicePtr<f32>) {
    let (body, table) = (Body { mass: 1.0 }, [1.0_f32]);
    let _ = step(stream, &mut *x, doubles);
    let _ = step(stream, In(&table), 1.0);
    let _ = step(stream, &mut *x, pointer);
    let _ = weigh(stream, In(&table), body, In(&table));
    let _ = weigh(stream, &mut *x, Indices, In(&table));
    let _ = relu(stream, &mut *x, doubles);
}

fn main() {}
