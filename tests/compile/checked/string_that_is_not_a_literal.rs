use cuda_runtime::cuda_kernel;

cuda_kernel! {
    #![checked]
    __global__ void greet(const char *name) {
        printf("%s, ", "hello");
        printf("%s\n", name);
    }
}

fn main() {}
