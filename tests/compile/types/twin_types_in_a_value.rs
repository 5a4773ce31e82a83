mod first {
    cuda_runtime::cuda_kernel! {
        #![checked]
        struct Particle { float mass; };
        __global__ void make(Particle *all) {}
    }
}

mod second {
    cuda_runtime::cuda_kernel! {
        #![checked]
        struct Particle { float mass; };
        __global__ void weigh(Particle one) {}
    }
}

pub fn run(device: &cuda_runtime::Device, particle: first::Particle) {
    second::weigh(device.launch(1, 1), particle).unwrap();
}

fn main() {}
