//! PTX instructions to a [`Program`].
//!
//! This is also the support check. An instruction decodes only if every one of its modifiers and
//! operands is understood, so nothing unknown is ever run as something similar.

mod access;
mod atomic;
mod bits;
mod compare;
mod control;
mod convert;
mod emitter;
mod float;
mod idioms;
mod integer;
mod layout;
mod lines;
mod link;
mod modifiers;
mod moves;
mod registers;
mod special;
mod sync;

use crate::program::Program;
use crate::{Error, Module};
use emitter::Emitter;

/// Decodes the kernel with this index, and all that it can call.
pub(crate) fn kernel(module: &Module<'_>, index: usize) -> Result<Program, Error> {
    link::Linker::new(module).link(index)
}

/// Emits the operations of the emitter's current instruction. `None` if it is unsupported.
fn instruction(e: &mut Emitter<'_, '_>, mnemonic: &str) -> Option<()> {
    let is_float = e.modifiers.ends_in_float();
    match mnemonic {
        "add" | "sub" | "mul" | "mad" | "fma" if is_float => float::arithmetic(e, mnemonic),
        "div" | "rcp" | "sqrt" if is_float && !e.modifiers.is_approximate() => {
            float::arithmetic(e, mnemonic)
        }
        "div" | "rcp" | "sqrt" | "rsqrt" | "sin" | "cos" | "lg2" | "ex2" | "tanh" if is_float => {
            float::approximation(e, mnemonic)
        }
        "abs" | "neg" | "copysign" if is_float => float::sign(e, mnemonic),
        "min" | "max" if is_float => float::extreme(e, mnemonic == "max"),
        "addc" | "subc" | "madc" => integer::carrying(e, &mnemonic[..3], true),
        "add" | "sub" | "mad" if e.modifiers.has("cc") => integer::carrying(e, mnemonic, false),
        "mul" | "mad" => integer::multiply(e, mnemonic == "mad"),
        "mul24" | "mad24" => integer::multiply24(e, mnemonic == "mad24"),
        "add" | "sub" | "div" | "rem" | "abs" | "neg" | "min" | "max" | "sad" => {
            integer::arithmetic(e, mnemonic)
        }
        "dp4a" | "dp2a" => integer::dot_product(e, mnemonic == "dp2a"),
        "vabsdiff2" => integer::packed_distance(e, 16),
        "vabsdiff4" => integer::packed_distance(e, 8),
        "and" | "or" | "xor" | "not" | "cnot" | "lop3" => bits::logic(e, mnemonic),
        "shl" | "shr" | "shf" => bits::shift(e, mnemonic),
        "popc" | "clz" | "brev" | "bfind" | "fns" => bits::scan(e, mnemonic),
        "bfe" | "bfi" | "bmsk" | "szext" => bits::field(e, mnemonic),
        "prmt" => bits::permute(e),
        "setp" | "set" => compare::comparison(e, mnemonic == "setp"),
        "selp" | "slct" => compare::select(e, mnemonic == "slct"),
        "testp" => compare::classify(e),
        "cvt" => convert::conversion(e),
        "mov" => moves::copy(e),
        "cvta" => moves::convert_address(e),
        "isspacep" => moves::test_space(e),
        "mapa" | "getctarank" => moves::cluster_address(e, mnemonic == "mapa"),
        "ld" | "ldu" | "st" => access::transfer(e, mnemonic == "st"),
        "cp" => access::asynchronous_copy(e),
        "prefetch" | "prefetchu" => access::hint(e),
        "atom" | "red" => atomic::atomic(e, mnemonic == "atom"),
        "mbarrier" => atomic::memory_barrier(e),
        "bra" | "brx" => control::branch(e, mnemonic == "brx"),
        "call" => control::call(e),
        "ret" | "exit" | "trap" | "brkpt" | "nanosleep" => control::simple(e, mnemonic),
        "bar" | "barrier" => sync::barrier(e, mnemonic == "bar"),
        "membar" | "fence" => sync::fence(e),
        "shfl" | "vote" | "match" | "redux" | "elect" => sync::collective(e, mnemonic),
        "activemask" => sync::active_mask(e),
        _ => None,
    }
}
