#[derive(Clone, Copy)]
#[repr(C)]
pub struct Particle {
    position: [f32; 3],
    mass: f32,
    id: i32,
}

cuda_runtime::cuda_kernel! {
    #![use(Particle = Particle)]
    struct Particle { float3 position; float mass; int id; };
    struct Cell { Particle first; int count; };
    __global__ void step(Particle *all, Particle one, Cell cell) {}
}

pub fn run(device: &cuda_runtime::Device, all: &mut [Particle], cell: Cell) {
    let one = all[0];
    unsafe { step(device.launch(1, 1), cuda_runtime::InOut(all), one, cell) }.unwrap();
}

fn main() {}
