use cuda_runtime::cuda_kernel;

cuda_kernel! {
    #![unsafe(trust(follow, gather))]
    struct Link { int *to; };
    __global__ void follow(Link link) { *link.to = 1; }
    __global__ void gather(int *const *rows) { rows[0][0] = 1; }
}

fn main() {}
