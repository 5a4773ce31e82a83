use crate::program::Program;

/// The local memory of one thread.
#[derive(Default, Hash)]
pub(crate) struct Stack {
    pub bytes: Vec<u8>,
    /// The kernel's frame is the first.
    pub frames: Vec<Frame>,
    /// The registers of functions that have been entered again.
    pub saved: Vec<u64>,
}

#[derive(Clone, Copy, Default, Hash)]
pub(crate) struct Frame {
    pub function: usize,
    /// Where its bytes start.
    pub base: usize,
    /// The operation that called it.
    pub call: u32,
    pub has_saved_registers: bool,
}

impl Frame {
    /// Where its `.param` bytes start on the stack.
    pub fn params(&self, program: &Program) -> usize {
        self.base + program.functions[self.function].local_bytes
    }
}
