//! Loads and stores, and what all instructions that access memory have in common.

use crate::decode::emitter::{Emitter, Storage};
use crate::decode::symbols::Symbol;
use crate::decode::types::Type;
use crate::program::{
    Access, Action, Atomic, Element, Kind, Order, Register, SINK, Scalar, Scope, Site, Source,
    Space, Strength, Usage, ZERO,
};
use cuda_ptx::__private::{self as ptx, CacheOperator, Flag, Modifier, Name, Operand, Semantics};

/// The memory that an instruction touches, and how.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub space: Space,
    pub address: (Source, i64),
    pub scalar: Scalar,
    pub strength: Strength,
}

impl Target {
    /// Emits the access, and registers its site for the race check.
    pub fn emit(self, e: &mut Emitter<'_, '_>, action: Action, elements: Vec<Element>) {
        let Target { space, address: (base, offset), scalar, strength } = self;
        let writes = !matches!(action, Action::Load);
        let result = e.operands.first().filter(|_| elements.iter().any(|it| it.result != SINK));
        let usage = result.map_or(Usage::Unused, |result| e.idioms.usages.get(result));
        let may_look_first =
            strength.is_cached() && space != Space::Local && usage >= Usage::TestedData;
        let (ptx::Source { line, is_in_groups }, bytes) =
            (e.place, (scalar.bytes * elements.len()) as u8);
        let sites = &mut e.linker.program.sites;
        sites.push(Site { line, strength, writes, bytes, usage, may_look_first, is_in_groups });
        let site = sites.len() - 1;
        let origin = e.idioms.origin(e.index);
        let shows_work = e.syntax.is_kernel
            && (space == Space::Shared
                || (writes && space != Space::Local && !e.idioms.may_be_merged(e.operands)));
        let access = Access {
            space,
            base,
            offset,
            scalar,
            action,
            elements,
            site,
            origin,
            shows_work,
            is_async: false,
            copies_from: None,
            is_exchange: false,
            is_surface: false,
        };
        e.push(Kind::Access(Box::new(access)));
    }

    /// As [`Target::emit`], for an access that is part of another operation, which supplies its addresses.
    pub fn detached(
        self,
        e: &mut Emitter<'_, '_>,
        action: Action,
        elements: Vec<Element>,
    ) -> Option<Access> {
        self.emit(e, action, elements);
        let Kind::Access(access) = e.ops.pop()?.kind else { return None };
        Some(Access { origin: None, ..*access })
    }
}

pub(super) fn element(result: Register, value: Source) -> Element {
    Element { result, value }
}

/// The operands in `{ }`, or a lone one, if they are as many as `.v2` or `.v4` says.
pub(super) fn vector<'m>(operand: &'m Operand<'m>, count: usize) -> Option<&'m [Operand<'m>]> {
    let items = match operand {
        Operand::Vector(items) => items.as_slice(),
        single => std::slice::from_ref(single),
    };
    (items.len() == count).then_some(items)
}

/// The length of a vector, which has at most 16 bytes.
pub(super) fn take_count(e: &mut Emitter<'_, '_>, scalar: Scalar) -> usize {
    let widest = 16 / scalar.bytes;
    let count = |modifier| match modifier {
        Modifier::VectorWidth(width) if width.count() <= widest => Some(width.count()),
        _ => None,
    };
    e.modifiers.take_with(count).unwrap_or(1)
}

fn take_scope(e: &mut Emitter<'_, '_>) -> Option<Scope> {
    e.modifiers.take_with(|modifier| match modifier {
        Modifier::Scope(ptx::Scope::Block) => Some(Scope::Block),
        Modifier::Scope(ptx::Scope::Cluster) => Some(Scope::Cluster),
        Modifier::Scope(_) => Some(Scope::Device),
        _ => None,
    })
}

/// Takes the scope and the memory order, and fills in from `default` whichever is not given.
pub(super) fn take_order(e: &mut Emitter<'_, '_>, default: Order) -> Order {
    use Semantics::{Acquire, AcquireRelease, Relaxed, Release, SequentiallyConsistent};
    let (acquires, releases) = (e.modifiers)
        .choose(&[
            (Relaxed, (false, false)),
            (Acquire, (true, false)),
            (Release, (false, true)),
            (AcquireRelease, (true, true)),
            (SequentiallyConsistent, (true, true)),
        ])
        .unwrap_or((default.acquires, default.releases));
    Order { scope: take_scope(e).unwrap_or(default.scope), acquires, releases }
}

/// Takes the cache hints, and returns the operands without the one that belongs to them.
pub(super) fn without_hints<'m>(e: &mut Emitter<'_, 'm>) -> Option<&'m [Operand<'m>]> {
    let extra = usize::from(e.modifiers.take_cache_hints());
    Some(&e.operands[..e.operands.len().checked_sub(extra)?])
}

fn take_strength(e: &mut Emitter<'_, '_>, stores: bool) -> Strength {
    use CacheOperator::*;
    while e.modifiers.take_any(&[Semantics::Weak, Semantics::Mmio]).is_some() {}
    while e.modifiers.take_any(&[AllLevels, Streaming, LastUse, WriteBack]).is_some() {}
    let is_uncached = e.modifiers.take_any(&[Global, Volatile, WriteThrough]).is_some();
    if e.modifiers.take(Semantics::Volatile) {
        Strength::Volatile
    } else if !stores && e.modifiers.take(NonCoherent) {
        Strength::NonCoherent
    } else if e.modifiers.has_scope() {
        Strength::Atomic(Atomic { order: take_order(e, Order::RELAXED), counts: false })
    } else if is_uncached {
        Strength::Uncached
    } else {
        Strength::Plain
    }
}

/// `ld`, or `st` if it `stores`.
pub(super) fn load_or_store(e: &mut Emitter<'_, '_>, stores: bool) -> Option<()> {
    let (address, data) = match without_hints(e)? {
        [address, data] if stores => (address, data),
        [data, address] => (address, data),
        _ => return None,
    };
    let ty = e.modifiers.take_type()?;
    let (scalar, data) = (ty.scalar()?, vector(data, take_count(e, ty.scalar()?))?);
    let is_param = e
        .modifiers
        .take_any(&[ptx::Space::Param, ptx::Space::ParamEntry, ptx::Space::ParamFunc])
        .is_some();
    let storage = match *address {
        Operand::Address(Some(Name::Variable(index)), offset) => {
            Some((e.storage[index as usize].clone(), offset))
        }
        _ => None,
    };
    let space = match storage {
        Some((Storage::KernelParam(range), offset @ 0..))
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
        Some((Storage::FrameParam(_) | Storage::Local(_), _)) => {
            e.modifiers.take(ptx::Space::Local);
            Space::Local
        }
        _ if is_param && e.syntax.is_kernel => Space::Global,
        _ if is_param => Space::Local,
        _ => space_of(e, address),
    };
    let target =
        Target { space, strength: take_strength(e, stores), address: e.address(address)?, scalar };
    let (action, elements) = moved_elements(e, data, ty, stores)?;
    target.emit(e, action, elements);
    Some(())
}

/// The action and the elements of a load into `data`, or of a store from it.
pub(super) fn moved_elements<'m>(
    e: &mut Emitter<'_, 'm>,
    data: &[Operand<'m>],
    ty: Type,
    stores: bool,
) -> Option<(Action, Vec<Element>)> {
    let mut elements = Vec::new();
    for operand in data {
        elements.push(if stores {
            element(SINK, e.source(operand, ty)?)
        } else {
            element(e.result(operand)?, ZERO)
        });
    }
    Some((if stores { Action::Store } else { Action::Load }, elements))
}

/// The instruction's state space. With none, a shared variable's name still means shared memory.
pub(super) fn space_of(e: &mut Emitter<'_, '_>, address: &Operand<'_>) -> Space {
    let names_shared = match *address {
        Operand::Address(Some(Name::Variable(index)), _) => {
            matches!(e.storage[index as usize], Storage::Shared)
        }
        Operand::Address(Some(Name::Outer(name)), _) => {
            matches!(e.linker.module.symbols.get(name), Some(Symbol::Shared(_)))
        }
        _ => false,
    };
    match e.modifiers.take_space() {
        Space::Generic if names_shared => Space::Shared,
        space => space,
    }
}

/// `prefetch`, which changes nothing that a program can see.
pub(super) fn prefetch(e: &mut Emitter<'_, '_>) -> Option<()> {
    e.modifiers.take_space();
    e.modifiers.take_cache_hints();
    e.modifiers.take_any(&[Flag::L1, Flag::L2]);
    Some(())
}
