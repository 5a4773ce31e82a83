use cuda_runtime::{Texel, Element};

#[derive(Clone, Copy)]
struct Cell;

unsafe impl Element for Cell {}

impl Texel for Cell {}

fn main() {}
