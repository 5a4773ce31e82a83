//! Lowers a kernel's PTX instructions to a [`Program`].
//!
//! Decoding is also the check for what the simulator supports. An instruction decodes only if every
//! one of its modifiers and operands is understood, so nothing unknown is run as something similar.
//!
//! From the bottom up:
//!
//! - `inline` prepares code from `-G` for the rest.
//! - `symbols`, `types`, `modifiers` and `special` interpret the names and words of PTX.
//! - `calls` finds the stack and the heap that a program needs, and `link` collects what its functions share.
//! - `registers`, `usage`, `idioms`, `polls`, `unassigned`, `meters` and `layout` each analyse or arrange one
//!   function.
//! - `emitter` walks a function, and resolves operands for `instructions`, which has the meaning of
//!   each opcode.

mod calls;
mod emitter;
mod idioms;
mod inline;
mod instructions;
mod layout;
mod link;
mod meters;
mod modifiers;
mod polls;
mod registers;
mod special;
mod symbols;
mod types;
mod unassigned;
mod usage;

use crate::error::Error;
use crate::program::{Meter, Program, Site};
use emitter::Emitter;
use link::Linker;
pub(crate) use symbols::{ResolvedModule, Symbol, is_allocated};

/// Decodes the kernel with this index in the module, and every function that it can call. If it
/// `is_counted`, the same operations come with meters.
pub(crate) fn kernel(
    module: &ResolvedModule<'_>,
    index: usize,
    is_counted: bool,
) -> Result<Program, Error> {
    let mut linker = Linker::new(module, index, is_counted)?;
    let mut mixes_precisions = false;
    while let Some(syntax) = linker.next_function() {
        let function = Emitter::new(&mut linker, syntax)?.decode(instructions::decode)?;
        linker.program.functions.push(function);
        mixes_precisions |= is_counted && meters::mixes_precisions(syntax);
    }
    if is_counted {
        let Program { ops, meters, .. } = &mut linker.program;
        meters.resize(ops.len(), Meter::default());
        meters
            .iter_mut()
            .for_each(|it| it.has_double_data |= it.computes_doubles && !mixes_precisions);
    }
    // A look can be a first one only in a program with an atomic to follow it.
    let sites = &mut linker.program.sites;
    if !sites.iter().any(Site::makes_up_for_a_look) {
        sites.iter_mut().for_each(|site| site.may_look_first = false);
    }
    linker.finish()
}
