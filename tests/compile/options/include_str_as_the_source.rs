cuda_runtime::cuda_kernel! { include_str!("../../binding/kernels/scale.cu") }

fn main() {
    println!("{}", scale::KERNEL.name());
}
