//! `ldmatrix`, `stmatrix`, `movmatrix`, `wmma.load` and `wmma.store`.
//!
//! A load becomes ordinary accesses, in which each lane reads [`Chunks`] of the matrix as they lie in
//! memory, and then a move from those into the fragment. A store is the same in reverse.

use super::access::{Target, element, space_of};
use super::fragments::{
    Layout, Matrix, begin, converge, push, take_element, take_layout, take_shape,
};
use crate::decode::emitter::Emitter;
use crate::decode::types::{Type, U32};
use crate::lanes::per_lane;
use crate::matrix::Fragment;
use crate::program::{
    Action, MatrixMemory, MatrixStep, SINK, Scalar, Source, Space, Special, Strength, Stride, ZERO,
};
use cuda_ptx::__private::{self as ptx, Flag, MatrixFlag, MatrixLayout, MatrixRole, Operand};

/// The bytes in a row of the 8 by 8 matrices of `ldmatrix`.
const ROW_BYTES: usize = 16;

/// `count` matrices of 8 by 8 halves, each in one register.
fn eight_by_eight(count: usize, transposes: bool) -> Layout<impl Fn(usize, usize) -> usize> {
    let element = move |lane: usize, i: usize| {
        let (line, position) = (lane / 4, lane % 4 * 2 + i % 2);
        i / 2 * 64 + if transposes { position * 8 + line } else { line * 8 + position }
    };
    Layout { ty: Type { bits: 16, ..U32 }, per_lane: 2 * count, element }
}

fn begin_eight_by_eight(e: &mut Emitter<'_, '_>) -> Option<()> {
    e.modifiers.require(MatrixFlag::EightByEight)?;
    e.modifiers.require(ptx::Type::B16)?;
    begin(e)
}

/// `movmatrix`.
pub(super) fn transpose(e: &mut Emitter<'_, '_>) -> Option<()> {
    begin_eight_by_eight(e)?;
    e.modifiers.require(MatrixFlag::Transpose)?;
    let [result, source] = e.operands else { return None };
    let from = eight_by_eight(1, false).source(e, source)?;
    let to = eight_by_eight(1, true).result(e, result)?;
    push(e, "movmatrix", MatrixStep::Move { from, to });
    Some(())
}

/// `ldmatrix`, or `stmatrix` if it `stores`.
pub(super) fn rows(e: &mut Emitter<'_, '_>, stores: bool) -> Option<()> {
    begin_eight_by_eight(e)?;
    let count =
        e.modifiers.choose(&[(MatrixFlag::One, 1), (MatrixFlag::Two, 2), (MatrixFlag::Four, 4)])?;
    let layout = eight_by_eight(count, e.modifiers.take(MatrixFlag::Transpose));
    let (address, data, []) = address_and_data(e, stores)? else { return None };
    let memory = MatrixMemory {
        space: Some(space_of(e, address))
            .filter(|it| matches!(it, Space::Shared | Space::Generic))?,
        address: e.address(address)?,
        lanes: 8 * count,
        alignment: ROW_BYTES,
        stride: None,
    };
    let instruction = if stores { "stmatrix" } else { "ldmatrix" };
    let chunks = Chunks { instruction, stores, memory, addresses: vec![memory.address] };
    chunks.transfer(e, layout, data, |index| index)
}

/// `wmma.load` or `wmma.store`.
pub(super) fn lines(e: &mut Emitter<'_, '_>) -> Option<()> {
    use MatrixRole::{A, B, C, D};
    begin(e)?;
    let role = e.modifiers.take_any(&[A, B, C, D])?;
    let stores = role == D;
    e.modifiers.require(if stores {
        ptx::Modifier::from(Flag::Store)
    } else {
        MatrixFlag::Load.into()
    })?;
    let (matrix, order) =
        (Matrix { role, shape: take_shape(e)?, ty: take_element(e)? }, take_layout(e)?);
    let (address, data, rest) = address_and_data(e, stores)?;
    let space = space_of(e, address);
    let is_crosswise = order != matrix.tiles().1;
    if !matrix.is_in_wmma() || space == Space::Local || (is_crosswise && matrix.ty.bits < 8) {
        return None;
    }
    let (bits, (rows, columns)) = (matrix.ty.bits as usize, matrix.size());
    let len = if order == MatrixLayout::RowMajor { columns } else { rows };
    let elements = match rest {
        [] => e.linker.constant(len as u64),
        [stride] => e.source(stride, U32)?,
        _ => return None,
    };
    let bytes = access_bytes(matrix, is_crosswise, space);
    let (count, per_line) = (rows * columns * bits / 8 / bytes, len * bits / 8 / bytes);
    // A GPU takes eight lines at a time: a chunk of each for `ldmatrix`, and else four.
    let across = if is_crosswise && bytes != ROW_BYTES {
        per_line
    } else if bytes == ROW_BYTES {
        1
    } else {
        4
    };
    let across = if per_line.is_multiple_of(across) && count.is_multiple_of(8 * per_line) {
        across
    } else {
        per_line
    };
    let in_memory = move |chunk: usize| {
        let (band, within) = (chunk / (8 * per_line), chunk % (8 * per_line));
        let (tile, line, column) = (within / (8 * across), within / across % 8, within % across);
        (8 * band + line) * per_line + tile * across + column
    };
    let (base, offset) = e.address(address)?;
    let lane = e.special(Special::Lane);
    let addresses = (0..count).step_by(32).map(|first| {
        let address = per_lane(move |[base, stride, lane, _]| {
            let chunk = in_memory(first + lane as usize % 32);
            let line = (chunk / per_line) as u64 * U32.extend(stride) * bits as u64 / 8;
            base.wrapping_add(line + (chunk % per_line * bytes) as u64)
        });
        (e.temporary(&[base, elements, lane], address), offset)
    });
    let chunks = Chunks {
        instruction: if stores { "wmma.store" } else { "wmma.load" },
        stores,
        addresses: addresses.collect(),
        memory: MatrixMemory {
            space,
            address: (base, offset),
            lanes: count.min(32),
            alignment: bytes,
            stride: Some(Stride { elements, bits, len }),
        },
    };
    let per_chunk = 8 * bytes / bits;
    chunks.transfer(e, matrix.layout(true), data, |index| {
        let index = in_memory(index / per_chunk) * per_chunk + index % per_chunk;
        match order {
            MatrixLayout::RowMajor => matrix.index(index / len, index % len),
            MatrixLayout::ColumnMajor => matrix.index(index % len, index / len),
        }
    })
}

/// The width of the accesses that an H100 makes for `wmma`, and so the alignment that it needs.
/// Memory `is_crosswise` if its lines run across those of the fragment.
fn access_bytes(matrix: Matrix, is_crosswise: bool, space: Space) -> usize {
    let bits = matrix.ty.bits as usize;
    let can_use_ldmatrix = matrix.is_factor() && space == Space::Shared;
    match (bits, is_crosswise) {
        (16, _) | (..16, false) if can_use_ldmatrix => ROW_BYTES,
        (16, _) | (_, false) => matrix.tiles().0.run * bits / 8,
        (_, true) => bits / 8,
    }
}

/// The address, the fragment, and any further operands.
fn address_and_data<'m>(
    e: &Emitter<'_, 'm>,
    stores: bool,
) -> Option<(&'m Operand<'m>, &'m Operand<'m>, &'m [Operand<'m>])> {
    let [first, second, rest @ ..] = e.operands else { return None };
    Some(if stores { (first, second, rest) } else { (second, first, rest) })
}

/// A matrix in memory, cut into pieces of `memory.alignment` bytes. Each access takes the next
/// `memory.lanes` of them.
struct Chunks {
    instruction: &'static str,
    stores: bool,
    memory: MatrixMemory,
    /// One for each access.
    addresses: Vec<(Source, i64)>,
}

impl Chunks {
    /// Emits the load or the store of the fragment `data`. `index` takes an element's number in the
    /// order of the chunks to its index in the matrix.
    fn transfer<'m>(
        self,
        e: &mut Emitter<'_, 'm>,
        layout: Layout<impl Fn(usize, usize) -> usize>,
        data: &Operand<'m>,
        index: impl Fn(usize) -> usize,
    ) -> Option<()> {
        let Chunks { instruction, stores, memory, addresses } = self;
        let (bits, MatrixMemory { space, lanes, alignment: bytes, .. }) =
            (layout.ty.bits as usize, memory);
        let scalar = Scalar { bytes: bytes.min(4).max(bits / 8), is_signed: false };
        let (width, per_chunk) = (bytes / scalar.bytes, 8 * bytes / bits);
        let registers: Vec<_> = (0..addresses.len() * width).map(|_| e.scratch()).collect();
        let packing = (bits, per_chunk / width);
        let place = |lane, i| index((i / per_chunk * 32 + lane) * per_chunk + i % per_chunk);

        push(e, instruction, MatrixStep::Check(memory));
        if stores {
            let to = Fragment::new(registers.clone(), packing, lanes, place);
            let from = layout.source(e, data)?;
            push(e, instruction, MatrixStep::Move { from, to });
        }
        let takes_part = (lanes < 32).then(|| {
            let lane = e.special(Special::Lane);
            e.temporary(&[lane], per_lane(move |[lane, ..]| (lane < lanes as u64).into()))
        });
        for (address, chunk) in addresses.into_iter().zip(registers.chunks(width)) {
            let part = |&register| match stores {
                true => element(SINK, Source::Register(register)),
                false => element(register, ZERO),
            };
            let action = if stores { Action::Store } else { Action::Load };
            let target = Target { space, address, scalar, strength: Strength::Plain };
            target.emit(e, action, chunk.iter().map(part).collect());
            takes_part.into_iter().for_each(|predicate| e.guard_latest(predicate));
        }
        if !stores {
            let sources = registers.into_iter().map(Source::Register).collect();
            let (from, to) =
                (Fragment::new(sources, packing, lanes, place), layout.result(e, data)?);
            push(e, instruction, MatrixStep::Move { from, to });
        }
        // No lane goes on before the others have made their accesses.
        converge(e);
        Some(())
    }
}
