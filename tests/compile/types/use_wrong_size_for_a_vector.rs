cuda_runtime::cuda_kernel! {
    #![use(float3 = [f32; 4])]
    struct Particle { float3 position; float mass; int id; };
    struct Cell { Particle first; int count; };
    __global__ void step(Particle *all, Particle one, Cell cell) {}
}

fn main() {}
