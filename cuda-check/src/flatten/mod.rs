//! Turns a kernel and the functions that it calls into one function of a simple form.
//!
//! In a [`Flat`] kernel:
//!
//! - every instruction is a known one, and names only what the pass has resolved;
//! - there are no scopes, and no two variables have the same name;
//! - the only call is `call (result), vprintf, (format, arguments)`, on registers;
//! - every way of failing is a `trap`, which [`Stop`] reads, and control cannot run off the end;
//! - only a `mov` of its own takes the address of a symbol, and adds nothing to it;
//! - an address is a register and an offset, unless it is within one of the kernel's parameters;
//! - no branch leads to the first block.

mod calls;
mod inline;
mod operands;
mod params;

use cuda_ptx::__private::{Function, Instruction, LineTable, Name, Operand, Space, Type};

use crate::problem::{LineId, Problems};
use crate::symbols::{Symbols, require_to_fit};

/// The most bytes of a kernel's variables, and its module's, in the spaces that have addresses of 32 bits.
const LIMITS: [(Space, u64, &str); 4] = [
    (Space::Local, 512 << 10, "more local memory than a thread can have"),
    (Space::Shared, 1 << 30, "more shared memory than a block can have"),
    (Space::Const, 1 << 30, "more constant memory than a device has"),
    (Space::Param, 1 << 30, "larger parameters than a launch can have"),
];

pub(crate) struct Flat<'a> {
    /// Its `registers` are empty, and its body has no declarations.
    pub function: Function<'a>,
    /// The type of each register.
    pub registers: Vec<Type>,
    /// The line of each statement.
    pub lines: Vec<LineId>,
}

/// What a `trap` of a flat kernel stands for.
pub(crate) enum Stop {
    Trap,
    /// Code that the compiler took to be unreachable.
    Unreachable,
    /// A failed `assert`, with the register that points to its text.
    Assert(u32),
}

impl Stop {
    pub fn of(trap: &Instruction<'_>) -> Stop {
        match trap.operands[..] {
            [] => Stop::Trap,
            [Operand::Name(Name::Register(text), _)] => Stop::Assert(text),
            _ => Stop::Unreachable,
        }
    }

    fn operands<'a>(self) -> Vec<Operand<'a>> {
        match self {
            Stop::Trap => Vec::new(),
            Stop::Unreachable => vec![Operand::Sink],
            Stop::Assert(text) => vec![Operand::Name(Name::Register(text), 0)],
        }
    }
}

/// Flattens the function with this index.
pub(crate) fn flatten<'m, 'a>(
    symbols: &Symbols<'m, 'a>,
    lines: &mut LineTable<'m>,
    kernel: usize,
) -> Result<Flat<'a>, Problems> {
    let flat = params::lower(inline::Inliner::run(symbols, lines, kernel)?, symbols)?;
    for (space, limit, what) in LIMITS {
        let variables = flat.function.variables.iter().chain(&symbols.module.variables);
        require_to_fit(variables, space, limit, what).map_err(|problem| vec![(None, problem)])?;
    }
    Ok(flat)
}
