use cuda_runtime::{CopyTarget, Pinned, Element};

#[derive(Clone, Copy)]
struct Cell;

unsafe impl Element for Cell {}

impl CopyTarget<Cell> for &Pinned<Cell> {}

fn main() {}
