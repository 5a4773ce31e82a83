//! What each known instruction does to registers and to memory.

use cuda_ptx::__private::{
    Flag, Instruction, MatrixFlag, Modifier, Name, Opcode, Operand, Space, SyncStep, Type,
};

use super::image::image_access;
use super::matrix;
use crate::problem::Problem;

/// The video instructions, which only compute. CUDA's `__vadd4` and its relatives use them.
const VIDEO: [&str; 9] =
    ["vadd", "vsub", "vavrg", "vabsdiff", "vmin", "vmax", "vset", "vshl", "vshr"];

/// How an instruction relates to other instructions and to other threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Its result depends only on its operands, and it does nothing else.
    Arithmetic,
    /// A plain load.
    Load,
    /// A plain store.
    Store,
    /// Any other access to memory.
    Memory,
    /// It uses a texture or a surface, as `image_access` says.
    Image,
    /// It waits for other threads, or exchanges values with them.
    Collective,
    /// A branch, a call, an exit, a fence or a pause.
    Control,
}

/// How many bytes an access covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Size {
    Bytes(u32),
    /// The source of a `cp.async` of that many bytes, whose fourth operand may shorten it.
    Shortened(u32),
    /// 16 bytes, in each of this many first lanes of a warp.
    Rows(u32),
    /// `count` lines of `len` elements of `bits` bits each. The third operand is their stride.
    Lines {
        count: u32,
        len: u32,
        bits: u32,
    },
}

/// One address of an instruction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reach {
    /// The index of its operand.
    pub operand: usize,
    /// `None` for a generic address.
    pub space: Option<Space>,
    /// The spaces in which the instruction works.
    pub allowed: &'static [Space],
    pub size: Size,
    pub writes: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Effect {
    pub kind: Kind,
    /// Whether the first operand is its result.
    pub has_result: bool,
    pub reaches: [Option<Reach>; 2],
}

const ANY: &[Space] = &[Space::Global, Space::Shared, Space::Local, Space::Const, Space::Param];
const GLOBAL_OR_SHARED: &[Space] = &[Space::Global, Space::Shared];
const SHARED: &[Space] = &[Space::Shared];

/// The effect of an instruction. Each of its addresses is among the effect's `reaches`.
pub(crate) fn effect(instruction: &Instruction<'_>) -> Result<Effect, Problem> {
    if let Some(access) = image_access(instruction) {
        let has_result = !access?.writes();
        if has_result && !is_result(&instruction.operands[0]) {
            return Err(Problem::UnknownOperand(instruction.full_opcode()));
        }
        return Ok(Effect { kind: Kind::Image, has_result, reaches: [None; 2] });
    }
    let effect = look_up(instruction).ok_or_else(|| match instruction.opcode {
        Opcode::Mapa => Problem::OtherBlocksMemory,
        _ => Problem::UnknownInstruction(instruction.full_opcode()),
    })?;
    let (mut index, mut addresses) = (0, 0);
    while index < instruction.operands.len() {
        addresses += usize::from(matches!(
            instruction.operands[index],
            Operand::Address(..) | Operand::Coordinates(_)
        ));
        index += 1;
    }
    let is_address = |reach: Reach| {
        matches!(instruction.operands.get(reach.operand), Some(Operand::Address(..)))
    };
    let is_complete = match effect.reaches {
        _ if effect.has_result && !instruction.operands.first().is_some_and(is_result) => false,
        [None, _] => addresses == 0,
        [Some(only), None] => addresses == 1 && is_address(only),
        [Some(first), Some(second)] => addresses == 2 && is_address(first) && is_address(second),
    };
    if is_complete { Ok(effect) } else { Err(Problem::UnknownOperand(instruction.full_opcode())) }
}

/// Whether all that `operand` can be assigned is registers.
fn is_result(operand: &Operand<'_>) -> bool {
    match operand {
        Operand::Name(Name::Register(_), _) | Operand::Pair(..) | Operand::Sink => true,
        Operand::Vector(items) | Operand::Arguments(items) => items.iter().all(is_result),
        _ => false,
    }
}

fn look_up(instruction: &Instruction<'_>) -> Option<Effect> {
    use Opcode::*;
    let plain = |kind, has_result| Some(Effect { kind, has_result, reaches: [None; 2] });
    let has = |modifier: Modifier<'_>| instruction.modifiers.contains(&modifier);
    // An access whose result, if it has one, comes before its address.
    let access = |kind, has_result, allowed: &'static [Space], size, writes| {
        let (operand, space) = (usize::from(has_result), instruction.space());
        let reach = Reach { operand, space, allowed, size, writes };
        let is_allowed = space.is_none_or(|it| allowed.contains(&it));
        is_allowed.then_some(Effect { kind, has_result, reaches: [Some(reach), None] })
    };
    let unless_ordered = |kind| {
        let is_ordered =
            instruction.modifiers.iter().any(|it| matches!(it, Modifier::Semantics(_)));
        if is_ordered { Kind::Memory } else { kind }
    };
    match instruction.opcode {
        Mov | Cvt | Cvta | Isspacep | Getctarank | Add | Sub | Mul | Mad | Fma | Div | Rem
        | Abs | Neg | Min | Max | Addc | Subc | Madc | Mul24 | Mad24 | Sad | Dp4a | Dp2a
        | Vabsdiff2 | Vabsdiff4 | Copysign | Rcp | Sqrt | Rsqrt | Sin | Cos | Lg2 | Ex2 | Tanh
        | Setp | Set | Selp | Slct | Testp | And | Or | Xor | Not | Cnot | Lop3 | Shl | Shr
        | Shf | Popc | Clz | Brev | Bfind | Fns | Bfe | Bfi | Bmsk | Szext | Prmt => {
            plain(Kind::Arithmetic, true)
        }
        Other(name)
            if name == "createpolicy" || VIDEO.contains(&name.trim_end_matches(['2', '4'])) =>
        {
            plain(Kind::Arithmetic, true)
        }
        Bra | Brx | Ret | Exit | Trap | Nanosleep | Membar | Fence => plain(Kind::Control, false),
        Call => plain(Kind::Control, true),
        Bar | Barrier => plain(Kind::Collective, has(SyncStep::Reduce.into())),
        Shfl | Vote | Match | Redux | Elect | Activemask | Mma | Movmatrix => {
            plain(Kind::Collective, true)
        }
        Ld => access(unless_ordered(Kind::Load), true, ANY, value_size(instruction)?, false),
        St => access(unless_ordered(Kind::Store), false, ANY, value_size(instruction)?, true),
        Atom | Red => {
            let (has_result, size) = (instruction.opcode == Atom, value_size(instruction)?);
            access(Kind::Memory, has_result, GLOBAL_OR_SHARED, size, true)
        }
        Mbarrier if has(Modifier::Other("pending_count")) => plain(Kind::Arithmetic, true),
        Mbarrier => {
            let has_result = !matches!(instruction.operands.first()?, Operand::Address(..));
            access(Kind::Collective, has_result, SHARED, Size::Bytes(8), true)
        }
        Cp if has(Flag::Bulk.into()) || !has(Flag::Async.into()) => None,
        Cp if has(Flag::Mbarrier.into()) => {
            access(Kind::Collective, false, SHARED, Size::Bytes(8), true)
        }
        Cp if matches!(*instruction.modifiers, [_, Modifier::SyncStep(_)]) => {
            plain(Kind::Control, false)
        }
        Cp => copy(instruction),
        Ldmatrix | Stmatrix => {
            let loads = instruction.opcode == Ldmatrix;
            access(Kind::Collective, loads, SHARED, matrix::rows(instruction)?, !loads)
        }
        Wmma if has(MatrixFlag::Multiply.into()) => plain(Kind::Collective, true),
        Wmma => {
            let (size, writes) = matrix::lines(instruction)?;
            access(Kind::Collective, !writes, GLOBAL_OR_SHARED, size, writes)
        }
        _ => None,
    }
}

/// The size of the value of a load, a store or an atomic, if all its modifiers are ordinary.
fn value_size(instruction: &Instruction<'_>) -> Option<Size> {
    let (mut ty, mut lanes, mut space) = (None, None, None);
    for modifier in instruction.modifiers.iter() {
        let is_repeated = match *modifier {
            Modifier::Type(Type::Texref | Type::Samplerref | Type::Surfref) => return None,
            Modifier::Type(it) => ty.replace(it).is_some(),
            Modifier::VectorWidth(it) => lanes.replace(it.count()).is_some(),
            Modifier::Space(it) => space.replace(it).is_some(),
            Modifier::Operation(_)
            | Modifier::Scope(_)
            | Modifier::Semantics(_)
            | Modifier::CacheOperator(_)
            | Modifier::CacheHint(_)
            | Modifier::Flag(Flag::NoFlushToZero) => false,
            _ => return None,
        };
        if is_repeated {
            return None;
        }
    }
    Some(Size::Bytes(ty?.size() as u32 * lanes.unwrap_or(1) as u32))
}

/// `cp.async.ca.shared.global [to], [from], bytes`, and its relatives.
fn copy(instruction: &Instruction<'_>) -> Option<Effect> {
    let [_, Modifier::CacheOperator(_), Modifier::Space(to), Modifier::Space(from), hints @ ..] =
        &*instruction.modifiers
    else {
        return None;
    };
    let is_known = (to.unqualified(), *from) == (Space::Shared, Space::Global)
        && hints.iter().all(|it| matches!(it, Modifier::CacheHint(_)));
    let (bytes, read) = match *instruction.operands.as_slice() {
        [_, _, Operand::Int(bytes @ 4..=16)] => (bytes as u32, Size::Bytes(bytes as u32)),
        [_, _, Operand::Int(bytes @ 4..=16), _] => (bytes as u32, Size::Shortened(bytes as u32)),
        _ => return None,
    };
    let reach = |operand, space, size, writes| {
        Some(Reach { operand, space: Some(space), allowed: GLOBAL_OR_SHARED, size, writes })
    };
    let reaches =
        [reach(0, Space::Shared, Size::Bytes(bytes), true), reach(1, Space::Global, read, false)];
    is_known.then_some(Effect { kind: Kind::Memory, has_result: false, reaches })
}
