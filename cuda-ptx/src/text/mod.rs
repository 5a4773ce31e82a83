//! Reads and edits a compiler's PTX without parsing it. Nothing outside this crate looks at PTX as text.
//!
//! There are three reasons not to parse. Messages of ptxas name lines of the text, which printing would
//! move. The PTX that ptxas rejects may not parse. And the unoptimised PTX that carries the debug
//! information runs to megabytes, of which only a few directives are needed. So these functions rely
//! on how NVRTC and nvcc lay their output out. `print.rs` does the same where that matters to them.

mod debug;
mod lines;
mod symbols;

pub use debug::debug_sections;
pub use lines::{
    Renumbering, files, instruction_on_line, positions_before, rename_files, renumber,
};
pub use symbols::{
    SharedArray, global_arrays, global_symbols, initial_bytes, kernel_symbols, limit_registers,
    pointer_initializers, shared_arrays,
};
