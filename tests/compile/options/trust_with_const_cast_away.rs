use cuda_runtime::cuda_kernel;

cuda_kernel! {
    #![unsafe(trust(sneak))]
    __global__ void sneak(const int *x) { const_cast<int *>(x)[0] = 1; }
}

fn main() {}
