use cuda_runtime::{__private::RawInput, Out, Element};

#[derive(Clone, Copy)]
struct Cell;

unsafe impl Element for Cell {}

impl RawInput<Cell> for Out<'_, Cell> {}

fn main() {}
