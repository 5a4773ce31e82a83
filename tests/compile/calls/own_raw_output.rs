use cuda_runtime::{__private::RawOutput, In, Element};

#[derive(Clone, Copy)]
struct Cell;

unsafe impl Element for Cell {}

impl RawOutput<Cell> for Option<In<'_, Cell>> {}

fn main() {}
