//! The interpreter: runs one warp until all its lanes have exited, parked or yielded.
//!
//! [`Interpreter`] borrows the state that a warp can reach, and each file adds the methods for one
//! kind of operation. A file calls only into the rows above its own.
//!
//! | Files | Job |
//! |---|---|
//! | `context`, `batch`, `printf` | The borrowed state; lanes that access one region; C's format strings. |
//! | `heap` | `malloc`, and the faults that follow from its null. |
//! | `resolve`, `objects` | From an address to its bytes, with the bounds check; from a handle to its texture or surface. |
//! | `undefined`, `race_report`, `race_check` | The other two checks of an access. |
//! | `access`, `async_copy`, `collective`, `special`, `system` | Memory; copies in flight; shuffles and votes; special registers; `printf`, `assert` and the heap. |
//! | `matrix`, `texture`, `surface` | Tensor cores; reads of textures; loads and stores through surfaces. |
//! | `stack_check`, `count` | Whether a call fits on the stack; the counts of a profile. |
//! | `call` | Calls and returns. |
//! | `dispatch` | The main loop. |
//!
//! Arithmetic is not here: the decoder turns it into closures, which `Kind::Compute` applies. A new
//! kind of operation needs an arm in `dispatch`, and one in `undefined` if it reads or writes
//! registers. Barriers involve other warps, so the interpreter only parks the lanes, and `run`
//! releases them.

mod access;
mod async_copy;
mod batch;
mod call;
mod collective;
mod context;
mod count;
mod dispatch;
mod heap;
mod matrix;
mod objects;
mod printf;
mod race_check;
mod race_report;
mod resolve;
mod special;
mod stack_check;
mod surface;
mod system;
mod texture;
mod undefined;

pub(crate) use context::Interpreter;
