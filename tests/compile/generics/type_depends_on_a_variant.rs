use cuda_runtime::{Device, cuda_kernel};

cuda_kernel! {
    #![checked]
    #![generic(fill<N: [2, 4]>)]
    template <int N> struct Row { float at[N]; };
    template <int N> __global__ void fill(Row<N> *rows) {}
}

fn main() -> cuda_runtime::Result<()> {
    let device = Device::auto()?;
    fill(device.launch(1, 1), fill::VARIANTS[0], cuda_runtime::Null)
}
