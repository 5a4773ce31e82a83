//! What computations do with undefined values, and which operands of other operations are used.

use super::report::Use;
use crate::fault::Outcome;
use crate::interpret::context::Interpreter;
use crate::lanes::{Apply, Lanes, lanes_where, members};
use crate::program::{Callee, Guard, Kind, Op, Register, Source};
use crate::texture::ObjectKind;
use crate::undefined::{Cause, Flow, Nature, Origin, Undefined, low_bits, mix};

impl Interpreter<'_, '_> {
    /// Called before `op` runs, while the warp has an undefined register. Reports the operands that
    /// it uses, and sets the shadows of its results, unless the operation does that as it runs.
    #[inline(never)]
    pub(in crate::interpret) fn follow_undefined(&mut self, op: &Op, lanes: Lanes) -> Outcome {
        if self.warp.undefined.choosing() != 0 {
            self.end_choices();
        }
        match (op.guard.map(|guard| Source::Register(guard.register)), &op.kind) {
            (None, _) | (_, Kind::Compute { .. }) => {}
            (Some(guard), &Kind::Branch { target }) => self.follow_branch(guard, target)?,
            (Some(guard), _) => self.require_defined(guard, self.group.lanes, Use::Branch)?,
        }
        match &op.kind {
            &Kind::Compute { result, sources, ref apply, flow } => {
                self.follow_computation(op.guard, result, sources, apply, flow, lanes);
            }
            Kind::Special { result, .. } | Kind::Param { result, .. } => {
                self.warp.undefined.define(*result, lanes);
            }
            Kind::Access(access) => self.require_defined(access.base, lanes, Use::Address)?,
            Kind::TextureRead(read) => {
                for source in read.coordinates.into_iter().chain([read.handle]) {
                    self.require_defined(source, lanes, Use::Operand(ObjectKind::Texture))?;
                }
            }
            Kind::SurfaceAccess(op) => {
                for source in op.coordinates.into_iter().chain([op.handle]) {
                    self.require_defined(source, lanes, Use::Operand(ObjectKind::Surface))?;
                }
            }
            &Kind::ObjectSize { result, kind, handle, .. } => {
                self.require_defined(handle, lanes, Use::Operand(kind))?;
                self.warp.undefined.define(result, lanes);
            }
            Kind::Collective(collective) => {
                self.require_defined(collective.mask, lanes, Use::Mask)?;
            }
            Kind::Matrix(op) => self.follow_matrix(&op.step, lanes)?,
            Kind::Barrier(barrier) => {
                let predicate = barrier.reduction.map(|(_, predicate, _)| predicate);
                for source in [Some(barrier.id), barrier.threads, predicate].into_iter().flatten() {
                    self.require_defined(source, lanes, Use::BarrierOperand)?;
                }
                if let Some((.., result)) = barrier.reduction {
                    self.warp.undefined.define(result, lanes);
                }
            }
            Kind::Call(call) => {
                if let Callee::Pointer(pointer) = call.callee {
                    self.require_defined(pointer, lanes, Use::CallTarget)?;
                }
            }
            Kind::Branch { .. }
            | Kind::AsyncCopy(_)
            | Kind::Return
            | Kind::Exit
            | Kind::Trap
            | Kind::Sleep
            | Kind::Fence(_)
            | Kind::ClusterArrive { .. }
            | Kind::ClusterWait => {}
        }
        Ok(())
    }

    #[inline]
    fn follow_computation(
        &mut self,
        guard: Option<Guard>,
        result: Register,
        sources: [Source; 4],
        apply: &Apply,
        flow: Flow,
        lanes: Lanes,
    ) {
        let undefined = &self.warp.undefined;
        let affected = sources.iter().fold(0, |all, &it| all | undefined.lanes(it)) & lanes;
        // A guard chooses between the old value and the new one, as a select does.
        let guard = guard.map(|guard| Source::Register(guard.register));
        let undecided = guard.map_or(0, |guard| undefined.lanes(guard)) & self.group.lanes;
        if affected | undecided != 0 {
            let values = sources.map(|source| self.warp.row(self.program, source));
            let mut shadows = flow.follow(
                apply,
                values,
                sources.map(|it| undefined.row(it)),
                affected,
                self.grid.steps,
            );
            for lane in members(undecided) {
                shadows[lane] =
                    guard.and_then(|it| undefined.get(it, lane)).map(Undefined::computed);
            }
            for lane in members(affected | undecided) {
                // The PTX does not name a variable, so the first computation on it stands for it.
                if let Some(Undefined { origin, .. }) = &mut shadows[lane]
                    && (origin.cause, origin.line, origin.nature)
                        == (Cause::Unassigned, None, Nature::Data)
                {
                    origin.thread = self.block.clocks.thread(self.warp.index, lane);
                    origin.line = self.line(lane);
                }
                self.warp.undefined.set(result, lane, shadows[lane]);
            }
        }
        self.warp.undefined.define(result, lanes & !(affected | undecided));
    }

    /// Makes the result of a division undefined in the lanes where the divisor is 0.
    pub(in crate::interpret) fn check_divisor(
        &mut self,
        result: Register,
        divisor: Source,
        bits: u8,
        lanes: Lanes,
    ) {
        let (divisors, mask) = (self.warp.row(self.program, divisor), low_bits(bits.into()));
        let zeros = lanes_where(lanes, |lane| divisors[lane] & mask == 0);
        // An undefined source has already given the result a better origin.
        let explained = self.warp.undefined.lanes(Source::Register(result));
        for lane in members(zeros & !explained) {
            let origin = self.origin(lane, self.group.pc, Cause::DivisionByZero, Nature::Data);
            self.warp.undefined.set(result, lane, Some(Undefined { bits: u64::MAX, origin }));
        }
    }

    /// The origin of a value that the operation at `pc` makes.
    pub(super) fn origin(&self, lane: usize, pc: u32, cause: Cause, nature: Nature) -> Origin {
        let thread = self.block.clocks.thread(self.warp.index, lane);
        let line = self.program.ops[pc as usize].line.or_else(|| self.line(lane));
        let place = if let Cause::Unwritten { address } = cause { address } else { 0 };
        let identity = mix(mix(self.grid.steps, thread), place);
        Origin { cause, thread, line, nature, identity }
    }
}
