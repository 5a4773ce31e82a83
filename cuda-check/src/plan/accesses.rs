//! Lists a kernel's accesses, with their addresses and the regions that each may be in.

use std::collections::BTreeSet;
use std::rc::Rc;

use cuda_ptx::__private::{Instruction, Modifier, Name, Operand, Space};

use crate::analysis::{Arithmetic, Node, Origins, Region, RegionId, Regions, Sum};
use crate::code::Width::{self, Wide};
use crate::known::{Kind, Reach, Size};

/// All that a check needs to know about an access, besides its address and its size.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Target {
    /// The access must lie within one of these.
    pub regions: Rc<[RegionId]>,
    pub is_generic: bool,
    pub width: Width,
    pub writes: bool,
}

pub(crate) struct Access {
    /// The index of its statement.
    pub at: usize,
    pub register: u32,
    pub offset: i64,
    /// The register plus the offset.
    pub address: Sum,
    pub target: Target,
    pub size: Size,
    /// For a vector load that is cut short to `size`, the number of elements that stay.
    pub kept_elements: Option<usize>,
    /// Whether all threads that come to its statement make the access.
    pub is_certain: bool,
    /// Whether it is a plain store, or a plain load from global memory, which a guard can skip at no cost.
    pub can_be_skipped: bool,
    /// The index of the check that covers it. `None` if it needs none.
    pub check: Option<usize>,
}

impl Target {
    /// For a target of one region: the offset of `address` in it, and the number that the offset must
    /// be below if `span` bytes are accessed.
    pub fn bounds(
        &self,
        arithmetic: &mut Arithmetic<'_, '_>,
        address: &Sum,
        span: u64,
    ) -> Option<(Sum, Sum)> {
        let [region] = *self.regions else { return None };
        let (within, nodes) = (&arithmetic.regions.all[region], &mut arithmetic.nodes);
        let start = nodes.start(region, self.is_generic && within.space != Space::Global);
        let limit = match within.bytes {
            _ if self.writes && !within.may_write => Sum::number(Wide, 0),
            Some(bytes) => Sum::number(Wide, (bytes + 1).saturating_sub(span) as i64),
            None => nodes.add(
                Node::Limit { region, writes: self.writes, span },
                Wide,
                (0, i64::MAX.into()),
            ),
        };
        Some((address.clone().plus_times(&start, -1), limit))
    }
}

/// The regions in which the access could work. Of these, the ones that its address comes from, if any.
fn candidates(
    regions: &Regions<'_>,
    origins: &Origins,
    reach: &Reach,
    register: u32,
) -> Rc<[RegionId]> {
    let suits = |&region: &RegionId| match (regions.all[region].space, reach.space) {
        (own, Some(space)) => own == space,
        (Space::Param, None) if !regions.has_generic_params => false,
        (own, None) => reach.allowed.contains(&own),
    };
    let all = (0..regions.all.len()).filter(suits);
    let guess = origins.regions(register).unwrap_or_default();
    let guessed: Rc<[RegionId]> = all.clone().filter(|&it| guess.contains(it)).collect();
    if guessed.is_empty() { all.collect() } else { guessed }
}

/// The number of a vector load's elements up to the last that is used, unless that is all of them.
fn used_elements(
    load: &Instruction<'_>,
    elements: &[Operand<'_>],
    is_read: &[bool],
) -> Option<usize> {
    let is_used = |it: &Operand<'_>| matches!(*it, Operand::Name(Name::Register(it), _) if is_read[it as usize]);
    let is_its_width =
        |it: &Modifier<'_>| matches!(it, Modifier::VectorWidth(it) if it.count() == elements.len());
    let count = elements.iter().rposition(is_used)? + 1;
    (count < elements.len() && load.modifiers.iter().any(is_its_width)).then_some(count)
}

/// The accesses in the order of their statements. Reads within a parameter, by its name, are left out.
pub(super) fn list(arithmetic: &mut Arithmetic<'_, '_>, origins: &Origins) -> Vec<Access> {
    let (mut accesses, is_read) = (Vec::new(), arithmetic.values.read_registers());
    for index in 0..arithmetic.values.instructions.len() {
        let (at, instruction, effect) = arithmetic.values.instructions[index];
        let [Some(first), second] = effect.reaches else { continue };
        for reach in [first].into_iter().chain(second) {
            let Operand::Address(Some(Name::Register(register)), offset) =
                instruction.operands[reach.operand]
            else {
                continue;
            };
            let value = arithmetic.values.before(register, at);
            let address =
                arithmetic.sum(value).expect("an address has 32 or 64 bits").offset(offset);
            let target = Target {
                regions: candidates(arithmetic.regions, origins, &reach, register),
                is_generic: reach.space.is_none(),
                width: address.width,
                writes: reach.writes,
            };
            let is_certain = instruction.guard.is_none();
            // The assembler joins loads from shared memory into vectors only if they have no guard.
            let can_be_skipped = is_certain
                && matches!(
                    (effect.kind, reach.space),
                    (Kind::Store, _) | (Kind::Load, Some(Space::Global))
                );
            let (mut size, mut kept_elements) = (reach.size, None);
            // The compiler loads a whole aligned vector for three floats, even if only three are there.
            if let (Kind::Load, Size::Bytes(bytes), Operand::Vector(elements)) =
                (effect.kind, size, &instruction.operands[0])
                && !target
                    .regions
                    .iter()
                    .all(|&it| arithmetic.regions.all[it].is_multiple_of(bytes.into()))
                && let Some(count) = used_elements(instruction, elements, &is_read)
            {
                (size, kept_elements) =
                    (Size::Bytes(bytes / elements.len() as u32 * count as u32), Some(count));
            }
            accesses.push(Access {
                at,
                register,
                offset,
                address,
                target,
                size,
                kept_elements,
                is_certain,
                can_be_skipped,
                check: None,
            });
        }
    }
    accesses
}

/// The statements of the accesses to memory that the kernel writes.
pub(super) fn to_written_memory(regions: &Regions<'_>, accesses: &[Access]) -> BTreeSet<usize> {
    // All the arrays of dynamic shared memory are the same bytes.
    let memory = |&region: &RegionId| match regions.all[region] {
        Region { space: Space::Shared, bytes: None, .. } => None,
        _ => Some(region),
    };
    let writes = accesses.iter().filter(|it| it.target.writes);
    let written: BTreeSet<_> = writes.flat_map(|it| it.target.regions.iter().map(memory)).collect();
    let shared = accesses
        .iter()
        .filter(|it| it.target.regions.iter().any(|it| written.contains(&memory(it))));
    shared.map(|it| it.at).collect()
}
