cuda_runtime::cuda_kernel! {
    #![export(TILE)]
    #![instantiate(wide = fill<64>)]
    #![requires(wide: x.len() >= TILE, x.len() >= shape.n)]
    constexpr int TILE = 4;
    struct Base { int n; };
    struct Shape : Base { int n; };
    template <int TILE> __global__ void fill(int *x, Shape shape) { x[TILE - 1] = x[shape.n - 1]; }
}

fn main() {}
