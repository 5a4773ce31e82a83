//! Emits the comparison of a check: `0 <= address - start <= length - size`.

use cuda_ptx::__private::{Guard, Instruction, Operand, Space, Type};

use super::writer::Writer;
use crate::analysis::{Node, NodeId, RegionId};
use crate::code::Width::{Narrow, Wide};
use crate::code::{each_register, int, register, unless};
use crate::known::Size;
use crate::plan::{Access, Check, Target};

/// An address, as a register and a constant to add to it.
pub(super) type Address<'a> = (Operand<'a>, i64);

/// A matrix may span this many bytes, since the hardware computes its offsets in 32 bits.
const MAX_MATRIX_BYTES: i64 = i32::MAX as i64;

impl<'a> Writer<'_, '_, 'a> {
    /// The number of offsets in a region at which `span` bytes fit, as 64 bits. It is negative if the
    /// region is much too short.
    pub(super) fn room(
        &mut self,
        region: RegionId,
        writes: bool,
        span: Operand<'a>,
    ) -> Operand<'a> {
        match (self.length(region, writes), span) {
            (Operand::Int(length), Operand::Int(span)) => int(length as i64 + 1 - span as i64),
            (length, Operand::Int(span)) => self.code.add(Wide, length, int(1 - span as i64)),
            (length, span) => {
                let rest = self.code.subtract(Wide, length, span);
                self.code.add(Wide, rest, int(1))
            }
        }
    }

    /// The offset of `address` in a region.
    pub(super) fn offset_in(
        &mut self,
        region: RegionId,
        target: &Target,
        address: Operand<'a>,
    ) -> Operand<'a> {
        let is_generic =
            target.is_generic && self.arithmetic.regions.all[region].space != Space::Global;
        let start = self.start(region, is_generic, target.width);
        self.code.subtract(target.width, address, start)
    }

    /// A predicate that says whether `span` bytes at `address + added` are within one of the target's regions.
    pub(super) fn is_within(
        &mut self,
        target: &Target,
        (address, added): &Address<'a>,
        span: Operand<'a>,
    ) -> u32 {
        let mut any = None;
        for &region in target.regions.iter() {
            // In this order, the assembler can cancel the start against the one in the address.
            let distance = self.offset_in(region, target, address.clone());
            let offset = self.code.add(target.width, distance, int(*added));
            let within = match (target.width, self.room(region, target.writes, span.clone())) {
                (width, Operand::Int(room)) => {
                    self.code.below(width, offset, int((room as i64).max(0)))
                }
                // Testing the sign of the offset is cheaper than clamping the room.
                (Wide, room) => {
                    let is_past_start = self.code.test("setp.ge.s64", &[offset.clone(), int(0)]);
                    let is_before_end = self.code.test("setp.lt.s64", &[offset, room]);
                    self.code.both(Some(is_past_start), is_before_end)
                }
                (Narrow, room) => {
                    let limit = self.code.wide("max.s64", &[room, int(0)]);
                    let limit = self.code.narrow("cvt.u32.u64", &[limit]);
                    self.code.below(Narrow, offset, limit)
                }
            };
            any = Some(self.code.either(any, within));
        }
        any.unwrap_or_else(|| self.code.test("mov.pred", &[int(0)]))
    }

    /// Whether the accesses of `check` are in bounds, if the first is at `address`.
    pub(super) fn holds(&mut self, check: &Check, (base, added): &Address<'a>) -> u32 {
        let target = &self.plan.accesses[check.members[0]].target;
        self.is_within(target, &(base.clone(), added + check.start), Operand::Int(check.span()))
    }

    /// Whether an access that is not plain is in bounds, or is not made at all. It may change
    /// `instruction` so that it keeps to what was checked.
    pub(super) fn holds_alone(
        &mut self,
        access: &Access,
        instruction: &mut Instruction<'a>,
        address: Operand<'a>,
    ) -> u32 {
        let mut exempt = instruction.guard.map(|it| self.fails(it));
        let span = match access.size {
            Size::Bytes(bytes) => int(bytes.into()),
            Size::Rows(lanes) => {
                // Before sm_80, every lane needs a valid address.
                if lanes < 32 && self.architecture >= 80 {
                    let lane = self.special("%laneid");
                    let is_unused = self.code.test("setp.ge.u32", &[lane, int(lanes.into())]);
                    exempt = Some(self.code.either(exempt, is_unused));
                }
                int(16)
            }
            Size::Lines { count, len, bits } => {
                let stride = instruction.operands.get(2).cloned().unwrap_or(int(len.into()));
                let stride = self.code.copy(Narrow, stride);
                let (step, rest) = (i64::from((count - 1) * bits), i64::from(len * bits + 7));
                let all_bits = self.code.wide("mad.wide.u32", &[stride, int(step), int(rest)]);
                let bytes = self.code.wide("shr.u64", &[all_bits, int(3)]);
                let is_small =
                    register(self.code.below(Wide, bytes.clone(), int(MAX_MATRIX_BYTES)));
                self.code.wide("selp.b64", &[bytes, int(1 << 62), is_small])
            }
            Size::Shortened(bytes) => {
                let (span, reads_nothing) = self.shortened(&mut instruction.operands[3], bytes);
                let is_exempt = self.code.either(exempt, reads_nothing);
                exempt = Some(is_exempt);
                // The hardware keeps the number of bytes to read in the lowest bits of the address.
                let low = self.code.wide("and.b64", &[address.clone(), int(i64::from(bytes) - 1)]);
                let is_aligned = self.code.test("setp.eq.u64", &[low, int(0)]);
                let is_sound = self.code.either(exempt, is_aligned);
                self.stop(unless(is_sound), access.at, "misaligned source of an asynchronous copy");
                span
            }
        };
        let within = self.is_within(&access.target, &(address, 0), span);
        self.code.either(exempt, within)
    }

    /// A predicate that is true if `guard` is not.
    pub(super) fn fails(&mut self, guard: Guard) -> u32 {
        self.code
            .test(if guard.negated { "mov.pred" } else { "not.pred" }, &[register(guard.register)])
    }

    /// The bytes that a copy of `bytes` bytes reads with this last operand, and whether that is none.
    fn shortened(&mut self, operand: &mut Operand<'a>, bytes: u32) -> (Operand<'a>, u32) {
        let mut is_predicate = false;
        each_register(operand, &mut |it| {
            is_predicate = self.code.registers[it as usize] == Type::Pred
        });
        if is_predicate {
            return (int(bytes.into()), self.code.test("mov.pred", std::slice::from_ref(operand)));
        }
        *operand = self.code.narrow("min.u32", &[operand.clone(), int(bytes.into())]);
        let span = self.code.wide("cvt.u64.u32", std::slice::from_ref(operand));
        (span, self.code.test("setp.eq.u32", &[operand.clone(), int(0)]))
    }

    /// The low bits that must be tested in the address of an access that may be misaligned, and may be to local
    /// memory, a constant or a parameter. Where the assembler makes a register or an operand of those, a
    /// misaligned access does not fault, and its effect is undefined.
    pub(super) fn alignment_mask(&self, access: &Access) -> Option<i64> {
        let Size::Bytes(bytes @ 2..) = access.size else { return None };
        let regions = &self.arithmetic.regions.all;
        let may_not_fault =
            |&it: &RegionId| !matches!(regions[it].space, Space::Global | Space::Shared);
        let mask = i64::from(bytes.next_power_of_two() - 1);
        let is_aligned = |&(node, factor): &(NodeId, i64)| match self.arithmetic.nodes.get(node).0 {
            &Node::Start { region, .. } if regions[region].align > mask as u64 => true,
            _ => factor & mask == 0,
        };
        let is_proved =
            access.address.constant & mask == 0 && access.address.terms.iter().all(is_aligned);
        (!is_proved && access.target.regions.iter().any(may_not_fault)).then_some(mask)
    }

    /// Fails for a misaligned access that might not fault.
    pub(super) fn require_alignment(&mut self, access: &Access, guard: Option<Guard>) {
        let Some(mask) = self.alignment_mask(access) else { return };
        let width = access.target.width;
        let address = self.code.add(width, register(access.register), int(access.offset));
        let low = self.code.sized(width, ["and.b32", "and.b64"], &[address, int(mask)]);
        let (exempt, is_aligned) =
            (guard.map(|it| self.fails(it)), self.code.below(width, low, int(1)));
        let holds = self.code.either(exempt, is_aligned);
        let what = if access.target.writes {
            "a write at an address that is not a multiple of its size"
        } else {
            "a read at an address that is not a multiple of its size"
        };
        self.stop(unless(holds), access.at, what);
    }

    /// Waits for the lanes in `mask` where `guard` holds, and says whether none of them has exited.
    pub(super) fn has_all_lanes(&mut self, guard: Option<Guard>, mask: Operand<'a>) -> u32 {
        let lanes = self.code.copy(Narrow, mask.clone());
        let yes = self.code.test("setp.eq.u32", &[int(0), int(0)]);
        self.code.emit_if(
            guard,
            "vote.sync.ballot.b32",
            &[lanes.clone(), register(yes), mask.clone()],
        );
        self.code.test("setp.eq.u32", &[lanes, mask])
    }

    /// Fails unless all the lanes of the warp are there. The hardware would take an address even from a
    /// lane that has exited, and so has not checked it.
    pub(super) fn require_whole_warp(&mut self, guard: Option<Guard>, at: usize) {
        let is_whole = self.has_all_lanes(guard, int(-1));
        self.stop(
            unless(is_whole),
            at,
            "a load or a store of a matrix needs all 32 threads of its warp",
        );
    }
}
