use cuda_runtime::{CopySource, Pinned, Element};

#[derive(Clone, Copy)]
struct Cell;

unsafe impl Element for Cell {}

impl CopySource<Cell> for &mut Pinned<Cell> {}

fn main() {}
