use cuda_runtime::{Dims, Element};

#[derive(Clone, Copy)]
struct Cell;

unsafe impl Element for Cell {}

impl Dims for &Cell {}

fn main() {}
