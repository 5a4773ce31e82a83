use cuda_runtime::{Device, cuda_kernel};

cuda_kernel! {
    #![checked]
    #![requires(fill: x.len() >= shape.colums, shape.scale > 0, shape.dims[2] > 0, shape.rows[0] > 0, x[0] > 0)]
    struct Shape { int rows, columns, dims[2]; float scale; };
    __global__ void fill(int *x, Shape shape) {}
}

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    fill(device.launch(1, 1), &mut device.zeros::<i32>(1)?, Shape::default())
}
