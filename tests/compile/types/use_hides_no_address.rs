cuda_runtime::cuda_kernel! {
    #![use(Link = u64)]
    #![unsafe(trust(follow))]
    union Link { int *next; };
    __global__ void follow(Link link) { *link.next = 0; }
}

fn main() {}
