//! The meaning of each PTX instruction, as operations of the program.
//!
//! Each function here decodes the emitter's current instruction. It takes the modifiers that it
//! understands, emits operations, and returns `None` for a form that is unsupported. The emitter
//! refuses an instruction that still has a modifier left.
//!
//! Each instruction has an arm in [`decode`]. docs/architecture.md lists the steps for a new one.

mod access;
mod async_copy;
mod atomic;
mod bits;
mod compare;
mod control;
mod convert;
mod float;
mod fragments;
mod integer;
mod matrix_moves;
mod matrix_product;
mod moves;
mod surface;
mod sync;
mod texture;

use super::emitter::Emitter;
use crate::texture::ObjectKind;
use cuda_ptx::__private::{Flag, MatrixFlag, Opcode};

/// Emits the operations of the emitter's current instruction. `None` if it is unsupported.
pub(super) fn decode(e: &mut Emitter<'_, '_>, opcode: Opcode<'_>) -> Option<()> {
    use Opcode::*;
    let is_float = e.modifiers.ends_in_float();
    match opcode {
        Add | Sub | Mul | Mad | Fma if is_float => float::arithmetic(e, opcode),
        Div | Rcp | Sqrt if is_float && !e.modifiers.is_approximate() => {
            float::arithmetic(e, opcode)
        }
        Div | Rcp | Sqrt | Rsqrt | Sin | Cos | Lg2 | Ex2 | Tanh if is_float => {
            float::approximation(e, opcode)
        }
        Abs | Neg | Copysign if is_float => float::sign(e, opcode),
        Min | Max if is_float => float::min_or_max(e, opcode == Max),
        Addc | Subc | Madc => integer::with_carry(e, opcode),
        Add | Sub | Mad if e.modifiers.has(Flag::CarryOut) => integer::with_carry(e, opcode),
        Mul | Mad => integer::multiply(e, opcode == Mad),
        Mul24 | Mad24 => integer::multiply24(e, opcode == Mad24),
        Add | Sub | Div | Rem | Abs | Neg | Min | Max | Sad => integer::arithmetic(e, opcode),
        Dp4a | Dp2a => integer::dot_product(e, opcode == Dp2a),
        Vabsdiff2 => integer::packed_distance(e, 16),
        Vabsdiff4 => integer::packed_distance(e, 8),
        And | Or | Xor | Not | Cnot | Lop3 => bits::logic(e, opcode),
        Shl | Shr | Shf => bits::shift(e, opcode),
        Popc | Clz | Brev | Bfind | Fns => bits::scan(e, opcode),
        Bfe | Bfi | Bmsk | Szext => bits::field(e, opcode),
        Prmt => bits::permute(e),
        Setp | Set => compare::comparison(e, opcode == Setp),
        Selp | Slct => compare::select(e, opcode == Slct),
        Testp => compare::classify(e),
        Cvt => convert::conversion(e),
        Mov => moves::copy(e),
        Cvta => moves::convert_address(e),
        Isspacep => moves::test_space(e),
        Mapa | Getctarank => moves::cluster_address(e, opcode == Mapa),
        Ld | Ldu | St => access::load_or_store(e, opcode == St),
        Cp => async_copy::copy(e),
        Tex | Tld4 => texture::read(e, opcode == Tld4),
        Suld | Sust => surface::load_or_store(e, opcode == Sust),
        Txq => texture::query(e, ObjectKind::Texture),
        Suq => texture::query(e, ObjectKind::Surface),
        Prefetch | Prefetchu => access::prefetch(e),
        Atom | Red => atomic::atomic(e, opcode == Atom),
        Mbarrier => atomic::mbarrier(e),
        Bra | Brx => control::branch(e, opcode == Brx),
        Call => control::call(e),
        Ret | Exit | Trap | Brkpt | Nanosleep => control::stop_or_sleep(e, opcode),
        Bar | Barrier => sync::barrier(e, opcode == Bar),
        Membar | Fence => sync::fence(e),
        Shfl | Vote | Match | Redux | Elect => sync::collective(e, opcode),
        Activemask => sync::active_mask(e),
        Mma => matrix_product::multiply(e, false),
        Wmma if e.modifiers.take(MatrixFlag::Multiply) => matrix_product::multiply(e, true),
        Wmma => matrix_moves::lines(e),
        Ldmatrix | Stmatrix => matrix_moves::rows(e, opcode == Stmatrix),
        Movmatrix => matrix_moves::transpose(e),
        _ => None,
    }
}
