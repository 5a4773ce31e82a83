//! Loads, stores and copies.

use super::emitter::{Emitter, Home};
use super::modifiers::U32;
use crate::lanes::each;
use crate::program::{
    Access, Action, Element, Kind, Register, SINK, Scalar, Scope, Site, Source, Space, Strength,
    ZERO,
};
use cuda_ptx::__private::{Name, Operand};

/// The memory that an instruction touches, and how.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub space: Space,
    pub address: (Source, i64),
    pub scalar: Scalar,
    pub strength: Strength,
}

impl Target {
    pub fn emit(self, e: &mut Emitter<'_, '_>, action: Action, elements: Vec<Element>) {
        let Target { space, address: (base, offset), scalar, strength } = self;
        let writes = !matches!(action, Action::Load);
        let uses_result = elements.iter().any(|element| element.result != SINK)
            && e.operands.first().is_some_and(|result| e.idioms.is_read(result));
        let observes = strength != Strength::Plain && uses_result;
        let sites = &mut e.linker.program.sites;
        sites.push(Site { line: e.place.line, strength, writes, observes });
        let site = sites.len() - 1;
        let origin = e.idioms.origin(e.index);
        let shows_work = e.syntax.is_kernel
            && (space == Space::Shared
                || (writes && space != Space::Local && !e.idioms.may_be_merged(e.operands)));
        let access =
            Access { space, base, offset, scalar, action, elements, site, origin, shows_work };
        e.push(Kind::Access(Box::new(access)));
    }
}

pub(super) fn element(result: Register, value: Source) -> Element {
    Element { result, value, must_be_written: false }
}

/// The operands in `{ }`, or a lone one, if they are as many as `.v2` or `.v4` says.
pub(super) fn vector<'m>(operand: &'m Operand<'m>, count: usize) -> Option<&'m [Operand<'m>]> {
    let items = match operand {
        Operand::List(items) => items.as_slice(),
        single => std::slice::from_ref(single),
    };
    (items.len() == count).then_some(items)
}

/// The length of a vector, which has at most 16 bytes.
pub(super) fn take_count(e: &mut Emitter<'_, '_>, scalar: Scalar) -> usize {
    let widest = 16 / scalar.bytes;
    let count = |word: &str| {
        word.strip_prefix('v')?
            .parse()
            .ok()
            .filter(|&count: &usize| count.is_power_of_two() && count <= widest)
    };
    e.modifiers.take_with(count).unwrap_or(1)
}

pub(super) fn take_scope(e: &mut Emitter<'_, '_>) -> Option<Scope> {
    let word = e.modifiers.take_any(&["cta", "cluster", "gpu", "gl", "sys"])?;
    Some(if word == "cta" { Scope::Block } else { Scope::Device })
}

/// Takes the memory order, and says whether there was one. A release becomes a fence in front, and
/// an acquire needs nothing, because the race check treats every strong read as one.
pub(super) fn take_order(e: &mut Emitter<'_, '_>) -> bool {
    let scope = take_scope(e).unwrap_or(Scope::Device);
    let order = e.modifiers.take_any(&["relaxed", "acquire", "release", "acq_rel"]);
    if let Some("release" | "acq_rel") = order {
        e.push(Kind::Fence(scope));
    }
    order.is_some()
}

/// Takes the cache hints, and returns the operands without the one that belongs to them.
pub(super) fn without_hints<'m>(e: &mut Emitter<'_, 'm>) -> Option<&'m [Operand<'m>]> {
    let extra = usize::from(e.modifiers.take_cache_hints());
    Some(&e.operands[..e.operands.len().checked_sub(extra)?])
}

fn take_strength(e: &mut Emitter<'_, '_>) -> Strength {
    while e.modifiers.take_any(&["weak", "nc", "ca", "cs", "lu", "wb", "mmio"]).is_some() {}
    // Older lock-free code goes around the first-level cache in place of `volatile`.
    let is_volatile = e.modifiers.take_any(&["volatile", "cg", "cv", "wt"]).is_some();
    match take_order(e) || e.idioms.is_guess(e.index) {
        true => Strength::Atomic,
        false if is_volatile => Strength::Volatile,
        false => Strength::Plain,
    }
}

/// `ld`, or `st` if it `stores`.
pub(super) fn transfer(e: &mut Emitter<'_, '_>, stores: bool) -> Option<()> {
    let (address, data) = match without_hints(e)? {
        [address, data] if stores => (address, data),
        [data, address] => (address, data),
        _ => return None,
    };
    let ty = e.modifiers.take_type()?;
    let (scalar, data) = (ty.scalar()?, vector(data, take_count(e, ty.scalar()?))?);
    let is_param = e.modifiers.take_any(&["param", "param::entry", "param::func"]).is_some();
    let home = match *address {
        Operand::Address(Some(Name::Variable(index)), offset) => {
            Some((e.homes[index as usize].clone(), offset))
        }
        _ => None,
    };
    let space = match home {
        Some((Home::KernelParam(range), offset @ 0..))
            if is_param
                && !stores
                && offset as usize + scalar.bytes * data.len() <= range.len() =>
        {
            for (result, index) in data.iter().zip(0..) {
                let (result, offset) =
                    (e.result(result)?, range.start + offset as usize + index * scalar.bytes);
                e.push(Kind::Param { result, offset, scalar });
            }
            return Some(());
        }
        Some((Home::FrameParam(_) | Home::Local(_), _)) => {
            e.modifiers.take("local");
            Space::Local
        }
        _ if is_param && e.syntax.is_kernel => Space::Global,
        _ if is_param => Space::Local,
        _ => space_of(e, address),
    };
    let target = Target { space, strength: take_strength(e), address: e.address(address)?, scalar };
    let mut elements = Vec::new();
    for operand in data {
        elements.push(if stores {
            element(SINK, e.source(operand, ty)?)
        } else {
            // CUB passes the padding of partial tiles around on purpose.
            let must_be_written = !e.place.is_cub;
            Element { must_be_written, ..element(e.result(operand)?, ZERO) }
        });
    }
    target.emit(e, if stores { Action::Store } else { Action::Load }, elements);
    Some(())
}

/// The instruction's state space. With none, a shared variable's name still means shared memory.
pub(super) fn space_of(e: &mut Emitter<'_, '_>, address: &Operand<'_>) -> Space {
    let names_shared = match *address {
        Operand::Address(Some(Name::Variable(index)), _) => {
            matches!(e.homes[index as usize], Home::Shared)
        }
        Operand::Address(Some(Name::Outer(name)), _) => {
            matches!(e.linker.module.symbols.get(name), Some(crate::module::Symbol::Shared(_)))
        }
        _ => false,
    };
    match e.modifiers.take_space() {
        Space::Generic if names_shared => Space::Shared,
        space => space,
    }
}

/// `cp.async`, which here completes at once.
pub(super) fn asynchronous_copy(e: &mut Emitter<'_, '_>) -> Option<()> {
    e.modifiers.require("async")?;
    if e.modifiers.take_any(&["commit_group", "wait_group", "wait_all"]).is_some() {
        return Some(());
    }
    if e.modifiers.take("mbarrier") {
        return super::atomic::arrive_after_copies(e);
    }
    e.modifiers.take_any(&["ca", "cg"])?;
    e.modifiers.take_any(&["shared", "shared::cta"])?;
    e.modifiers.require("global")?;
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
            let is_read = each(move |[a, ..]| (U32.extend(a) > index as u64).into());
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

/// `prefetch`, which changes nothing that a program can see.
pub(super) fn hint(e: &mut Emitter<'_, '_>) -> Option<()> {
    e.modifiers.take_space();
    e.modifiers.take_cache_hints();
    e.modifiers.take_any(&["L1", "L2"]);
    Some(())
}
