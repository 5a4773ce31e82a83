use cuda_runtime::{__private::Tracked, DevicePtr, Element};

#[derive(Clone, Copy)]
struct Cell;

unsafe impl Element for Cell {}

impl Tracked<Cell> for DevicePtr<Cell> {}

fn main() {}
