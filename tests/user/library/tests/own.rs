cuda_runtime::cuda_kernel! {
    __global__ void only_in_a_test() {}
}
