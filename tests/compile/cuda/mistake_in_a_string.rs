use cuda_runtime::cuda_kernel;

cuda_kernel! {
    r#"
    __global__ void clear(int *x) {
        /* Größe */ x[threadIdx.x] = zero;
    }
    "#
}

fn main() {}
