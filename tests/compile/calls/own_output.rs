use cuda_runtime::{Buffer, Output, Element};

#[derive(Clone, Copy)]
struct Cell;

unsafe impl Element for Cell {}

impl Output<Cell> for &Buffer<Cell> {}

fn main() {}
