cuda_runtime::cuda_kernel! {
    #![use(Grid = u64)]
    #![derive(Eq, Hash)]
    #![derive(Scale:)]
    #![derive(Scael: Eq, Hash)]
    #![derive(Grid: Eq, Hash)]
    #![derive(Spare: Eq)]
    #![derive(int2: Eq)]
    struct Grid { int rows, columns; };
    struct Scale { Grid grid; float x; double y; };
    struct Spare { int id; };
    __global__ void step(Scale scale, int2 at) {}
}

fn main() {}
