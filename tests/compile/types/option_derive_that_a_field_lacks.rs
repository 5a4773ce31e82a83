cuda_runtime::cuda_kernel! {
    #![derive(Scale: PartialOrd)]
    struct Grid { int rows, columns; };
    struct Scale { Grid grid; float x; double y; };
    struct Spare { int id; };
    __global__ void step(Scale scale, int2 at) {}
}

fn main() {}
