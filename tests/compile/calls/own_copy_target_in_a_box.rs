use cuda_runtime::{CopyTarget, Element};

#[derive(Clone, Copy)]
struct Cell;

unsafe impl Element for Cell {}

impl CopyTarget<u8> for Box<Cell> {}

fn main() {}
