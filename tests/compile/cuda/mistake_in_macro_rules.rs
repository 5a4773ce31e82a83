macro_rules! fill {
    ($name:ident, $value:expr) => {
        cuda_runtime::cuda_kernel! {
            __global__ void $name(int *x) { x[0] = $value; }
        }
    };
}

fill!(fine, 1 + 2);
fill!(broken, 1 + two);

fn main() {
    println!("{} {}", fine::KERNEL.name(), broken::KERNEL.name());
}
