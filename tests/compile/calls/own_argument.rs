use cuda_runtime::{__private::Argument, In, Element};

#[derive(Clone, Copy)]
struct Cell;

unsafe impl Element for Cell {}

impl Argument<Cell> for In<'_, u8> {}

fn main() {}
