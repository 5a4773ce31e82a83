//! The interpreter's main loop.
//!
//! It takes the warp's ready lane groups in order of priority, and runs each one operation at a
//! time. `state/warp.rs` explains how groups split and merge.

use super::context::Interpreter;
use crate::error::FaultKind;
use crate::fault::{Fault, Outcome};
use crate::lanes::{Lanes, assign, first, where_true};
use crate::memory::load;
use crate::program::{Kind, Op, Scope, Special};
use crate::state::{LaneGroup, Yield};
use crate::undefined::Flow;

impl Interpreter<'_, '_> {
    /// Runs until every lane has exited, parked or yielded, and returns the greatest reason for
    /// yielding.
    pub fn run(mut self) -> Outcome<Yield> {
        let mut reason = Yield::None;
        while let Some(group) = self.warp.ready.pop() {
            self.group = group;
            let outcome = self.run_group();
            reason = reason.max(outcome.or_else(|fault| self.blame_choice().and(Err(fault)))?);
        }
        Ok(reason)
    }

    /// Runs the current group until it reaches another ready group, yields, calls, returns, parks
    /// or exits.
    fn run_group(&mut self) -> Outcome<Yield> {
        let program = self.program;
        let last_step =
            self.grid.steps_at_progress.saturating_add(self.grid.launch.settings.step_limit);
        // Counting shares the test of the step limit, so that it costs nothing in other launches.
        let last_plain_step = if program.is_counted() { 0 } else { last_step };
        let mut reconvergence_pc = self.warp.reconvergence_pc(self.group.depth);
        let mut values = [0; 32];
        // A checked kernel's guards may be its checks, which also lie on the way of an early return.
        let guards_show_work = self.group.depth == 0 && !self.grid.launch.is_checked;
        while self.group.pc < reconvergence_pc {
            self.grid.steps += 1;
            if self.grid.steps > last_plain_step {
                self.stop_or_count(last_step)?;
            }
            let op = &program.ops[self.group.pc as usize];
            let lanes = self.enabled_lanes(op);
            if !self.warp.undefined.is_empty() {
                self.follow_undefined(op, lanes)?;
            }
            if op.guard.is_some() && guards_show_work {
                self.warp.note_work(self.group.pc, self.group.lanes);
            }
            match op.kind {
                _ if lanes == 0 => {}
                Kind::Compute { result, sources: [a, b, c, d], ref apply, flow } => {
                    let row = |source| self.warp.row(program, source);
                    apply([row(a), row(b), row(c), row(d)], lanes, &mut values);
                    if let Flow::Quotient { bits } = flow {
                        self.check_divisor(result, b, bits, lanes);
                    }
                    assign(&mut self.warp.registers[result as usize], lanes, |lane| values[lane]);
                }
                Kind::Special { result, which } => self.read_special(result, which),
                Kind::Param { result, offset, scalar } => {
                    let value =
                        scalar.extend(load(&self.grid.params[offset..offset + scalar.bytes]));
                    assign(&mut self.warp.registers[result as usize], lanes, |_| value);
                }
                Kind::Access(ref access) => self.access(access, lanes)?,
                Kind::TextureRead(ref read) => self.read_texture(read, lanes)?,
                Kind::SurfaceAccess(ref op) => self.access_surface(op, lanes)?,
                Kind::ObjectSize { result, kind, handle, axis } => {
                    self.read_size(result, (kind, handle), axis, lanes)?;
                }
                Kind::AsyncCopy(step) => self.async_step(step, lanes)?,
                // The branch diverges: the lanes that take it become a group of their own.
                Kind::Branch { target } if lanes != self.group.lanes => {
                    self.warp.make_ready(LaneGroup { pc: target, lanes, ..self.group });
                    self.group.lanes &= !lanes;
                    reconvergence_pc = self.warp.reconvergence_pc(self.group.depth);
                }
                Kind::Branch { target } => {
                    let is_backward = std::mem::replace(&mut self.group.pc, target) >= target;
                    if is_backward
                        && let reason @ (Yield::Spinning | Yield::Preempted) =
                            self.warp.spin_detector.end_iteration(self.grid.memory_version)
                    {
                        self.warp.yielded.push(self.group);
                        return Ok(reason);
                    }
                    continue;
                }
                Kind::Matrix(ref op) => self.matrix(op)?,
                Kind::Sleep => self.warp.spin_detector.note(0),
                Kind::Fence(order) => {
                    self.warp.spin_detector.note(0);
                    if self.grid.launch.settings.check_races {
                        self.fence(lanes, order);
                    }
                }
                Kind::ClusterArrive { releases } => {
                    self.cluster_barrier_clock.join(&match releases {
                        true => self.block.clocks.snapshot(self.participants(lanes)),
                        false => self.block.clocks.released(self.warp.index, Scope::Cluster),
                    });
                    self.warp.at_cluster_barrier |= lanes;
                }
                Kind::Call(_)
                | Kind::Return
                | Kind::Trap
                | Kind::Exit
                | Kind::Collective(_)
                | Kind::Barrier(_)
                | Kind::ClusterWait => {
                    return self.transfer_control(&op.kind).map(|()| Yield::None);
                }
            }
            self.group.pc += 1;
        }
        self.warp.make_ready(self.group);
        Ok(Yield::None)
    }

    /// The lanes of the group for which the operation's guard predicate holds.
    #[inline(always)]
    fn enabled_lanes(&self, op: &Op) -> Lanes {
        let Some(guard) = op.guard else { return self.group.lanes };
        let holds = where_true(&self.warp.registers[guard.register as usize]);
        self.group.lanes & if guard.negated { !holds } else { holds }
    }

    /// Runs an operation that ends the current group. Its lanes exit, park, or become ready
    /// elsewhere.
    fn transfer_control(&mut self, kind: &Kind) -> Outcome {
        match kind {
            Kind::Call(call) => self.call(call),
            Kind::Return => {
                self.return_from_call();
                Ok(())
            }
            Kind::Trap => Err(self.trap()),
            Kind::Exit => {
                self.warp.live &= !self.group.lanes;
                self.complete_collectives()
            }
            Kind::Collective(_) => {
                self.warp.parked.push(self.group);
                self.complete_collectives()
            }
            // A barrier of the block or the cluster.
            _ => {
                self.warp.parked.push(self.group);
                if let Kind::ClusterWait = kind {
                    // Lanes go on at once if the phase that they arrived in has completed.
                    let lanes = self.group.lanes & !self.warp.at_cluster_barrier;
                    self.warp.leave_cluster_barrier(lanes, &mut self.block.clocks);
                }
                Ok(())
            }
        }
    }

    #[cold]
    #[inline(never)]
    fn stop_or_count(&mut self, last_step: u64) -> Outcome {
        if self.grid.steps > last_step {
            return Err(self.out_of_steps());
        }
        let op = &self.program.ops[self.group.pc as usize];
        self.count(op, self.enabled_lanes(op));
        Ok(())
    }

    #[cold]
    fn out_of_steps(&self) -> Box<Fault> {
        let limit = self.grid.launch.settings.step_limit;
        let message = format!("the step limit of {limit} ran out before a block finished");
        self.fault(first(self.group.lanes), FaultKind::StepLimit, message)
            .note("help: if this is no endless loop, raise the limit with CUDA_KERNEL_SIM_STEPS")
    }

    fn trap(&self) -> Box<Fault> {
        let fault =
            self.fault(first(self.group.lanes), FaultKind::Trap, "the kernel trapped".to_owned());
        let uses_grid =
            |op: &Op| matches!(op.kind, Kind::Special { which: Special::GridBarrier, .. });
        if !self.grid.launch.cooperative && self.program.ops.iter().any(uses_grid) {
            return fault.note("help: a grid-wide sync needs a launch with `.cooperative()`");
        }
        fault
    }
}
