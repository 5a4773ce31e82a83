//! `cp.async`, which copies from global to shared memory. In the simulator it completes at once.

use super::access::{Target, element, without_hints};
use super::atomic::arrive_after_copies;
use crate::decode::emitter::Emitter;
use crate::decode::types::U32;
use crate::lanes::per_lane;
use crate::program::{Action, SINK, Scalar, Source, Space, Strength, ZERO};
use cuda_ptx::__private::{self as ptx, CacheOperator, Flag, Operand, SyncStep};

pub(super) fn copy(e: &mut Emitter<'_, '_>) -> Option<()> {
    e.modifiers.require(Flag::Async)?;
    if e.modifiers
        .take_any(&[SyncStep::CommitGroup, SyncStep::WaitGroup, SyncStep::WaitAll])
        .is_some()
    {
        return Some(());
    }
    if e.modifiers.take(Flag::Mbarrier) {
        return arrive_after_copies(e);
    }
    e.modifiers.take_any(&[CacheOperator::AllLevels, CacheOperator::Global])?;
    e.modifiers.take_any(&[ptx::Space::Shared, ptx::Space::SharedCta])?;
    e.modifiers.require(ptx::Space::Global)?;
    let [to, from, Operand::Int(bytes @ (4 | 8 | 16)), rest @ ..] = without_hints(e)? else {
        return None;
    };
    let available = match rest {
        [] => None,
        [Operand::Int(available)] if available == bytes => None,
        [available] if !e.idioms.is_predicate(available) => Some(e.source(available, U32)?),
        _ => return None,
    };
    let (to, from, bytes) = (e.address(to)?, e.address(from)?, *bytes as usize);
    let target = |space, (base, offset): (Source, i64), skipped: usize, bytes| Target {
        space,
        address: (base, offset.wrapping_add(skipped as i64)),
        scalar: Scalar { bytes, is_signed: false },
        strength: Strength::Plain,
    };
    let step = if available.is_some() { 1 } else { 4 };
    let parts: Vec<_> = (0..bytes / step).map(|_| e.scratch()).collect();
    if let Some(available) = available {
        // Bytes past the available ones are not read, and arrive as zeros.
        for (index, &byte) in parts.iter().enumerate() {
            e.copy(byte, ZERO);
            let is_read = per_lane(move |[a, ..]| (U32.extend(a) > index as u64).into());
            let is_read = e.temporary(&[available], is_read);
            target(Space::Global, from, index, 1).emit(e, Action::Load, vec![element(byte, ZERO)]);
            e.guard_latest(is_read);
        }
    } else {
        let elements = parts.iter().map(|&part| element(part, ZERO)).collect();
        target(Space::Global, from, 0, step).emit(e, Action::Load, elements);
    }
    let elements = parts.iter().map(|&part| element(SINK, Source::Register(part))).collect();
    target(Space::Shared, to, 0, step).emit(e, Action::Store, elements);
    Some(())
}
