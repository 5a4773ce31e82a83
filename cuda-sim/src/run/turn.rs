//! One warp's turn: the interpreter's loop.

use super::block::{Block, SharedMemory};
use super::fault::{self, Fault, Outcome};
use super::grid::Grid;
use super::warp::{Group, Warp};
use crate::FaultKind;
use crate::lanes::{Lanes, assign, first, where_true};
use crate::memory::load;
use crate::program::{Kind, Op, Program, Special};
use crate::race::Knowledge;

/// A loop with strong accesses rests after this many iterations, even if it seems to be working.
const QUANTUM: u32 = 1024;

pub(super) struct Turn<'t, 'a> {
    pub program: &'a Program,
    pub grid: &'t mut Grid<'a>,
    pub block: &'t mut Block,
    /// Of each block in the cluster.
    pub shared: &'t mut [SharedMemory],
    pub at_cluster_barrier: &'t mut Knowledge,
    pub warp: &'t mut Warp,
    /// The group that is running.
    pub at: Group,
}

/// Why lanes gave up their turn though they could run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rest {
    None,
    /// An iteration of their loop saw just what the one before saw, and changed nothing.
    Spinning,
    Tired,
}

impl Turn<'_, '_> {
    /// Runs until every lane has exited, is parked or rests.
    pub fn run(mut self) -> Outcome<Rest> {
        let mut rest = Rest::None;
        while let Some(group) = self.warp.ready.pop() {
            self.at = group;
            rest = rest.max(self.run_group()?);
        }
        Ok(rest)
    }

    /// Runs the current group until it meets another, or leaves straight-line code in some way.
    fn run_group(&mut self) -> Outcome<Rest> {
        let program = self.program;
        let last_step =
            self.grid.steps_at_progress.saturating_add(self.grid.launch.settings.step_limit);
        let mut meeting = self.warp.next_meeting(self.at.depth);
        let mut values = [0; 32];
        while self.at.pc < meeting {
            self.grid.steps += 1;
            if self.grid.steps > last_step {
                return Err(self.out_of_steps());
            }
            let op = &program.ops[self.at.pc as usize];
            let lanes = self.enabled(op);
            if !self.warp.taints.is_empty() {
                self.follow_taints(op, lanes)?;
            }
            if op.guard.is_some() && self.at.depth == 0 {
                self.warp.note_work(self.at.pc, self.at.lanes);
            }
            match op.kind {
                _ if lanes == 0 => {}
                Kind::Compute { result, sources: [a, b, c, d], ref apply, .. } => {
                    let row = |source| self.warp.row(program, source);
                    apply([row(a), row(b), row(c), row(d)], lanes, &mut values);
                    assign(&mut self.warp.registers[result as usize], lanes, |lane| values[lane]);
                }
                Kind::Special { result, which } => self.read_special(result, which),
                Kind::Param { result, offset, scalar } => {
                    let value =
                        scalar.extend(load(&self.grid.params[offset..offset + scalar.bytes]));
                    assign(&mut self.warp.registers[result as usize], lanes, |_| value);
                }
                Kind::Access(ref access) => self.access(access, lanes)?,
                Kind::Branch { target } if lanes != self.at.lanes => {
                    self.warp.make_ready(Group { pc: target, lanes, ..self.at });
                    self.at.lanes &= !lanes;
                    meeting = self.warp.next_meeting(self.at.depth);
                }
                Kind::Branch { target } => {
                    let is_backward = std::mem::replace(&mut self.at.pc, target) >= target;
                    if is_backward
                        && let rest @ (Rest::Spinning | Rest::Tired) = self.end_iteration()
                    {
                        self.warp.resting.push(self.at);
                        return Ok(rest);
                    }
                    continue;
                }
                Kind::Sleep => self.warp.polling.note(0),
                Kind::Fence(scope) => {
                    self.warp.polling.note(0);
                    if self.grid.launch.settings.check_races {
                        self.block.order.fence(self.warp.index, lanes, self.warp.live, scope);
                    }
                }
                Kind::ClusterArrive => {
                    self.at_cluster_barrier.learn(&self.block.order.past(
                        self.warp.index,
                        lanes,
                        self.warp.live,
                    ));
                    self.warp.at_cluster_barrier |= lanes;
                }
                _ => return self.leave(&op.kind).map(|()| Rest::None),
            }
            self.at.pc += 1;
        }
        self.warp.make_ready(self.at);
        Ok(Rest::None)
    }

    #[inline]
    fn enabled(&self, op: &Op) -> Lanes {
        op.guard.map_or(self.at.lanes, |guard| {
            let holds = where_true(&self.warp.registers[guard.register as usize]);
            self.at.lanes & if guard.negated { !holds } else { holds }
        })
    }

    /// The operations after which the group does not simply go on.
    fn leave(&mut self, kind: &Kind) -> Outcome {
        match kind {
            Kind::Call(call) => self.call(call),
            Kind::Return => {
                self.return_from_call();
                Ok(())
            }
            Kind::Trap => Err(self.trap()),
            Kind::Exit => {
                self.warp.live &= !self.at.lanes;
                self.complete_collectives()
            }
            Kind::Collective(_) => {
                self.warp.parked.push(self.at);
                self.complete_collectives()
            }
            _ => {
                self.warp.parked.push(self.at);
                if let Kind::ClusterWait = kind {
                    self.warp.unpark(self.at.lanes & !self.warp.at_cluster_barrier);
                }
                Ok(())
            }
        }
    }

    fn end_iteration(&mut self) -> Rest {
        let polling = &mut self.warp.polling;
        if polling.digest == 0 && polling.iterations == 0 {
            return Rest::None;
        }
        let seen = (std::mem::take(&mut polling.digest), self.grid.changes);
        let is_repeat = seen.0 != 0 && std::mem::replace(&mut polling.previous, seen) == seen;
        polling.iterations += 1;
        if !is_repeat && polling.iterations < QUANTUM {
            return Rest::None;
        }
        polling.iterations = 0;
        if is_repeat { Rest::Spinning } else { Rest::Tired }
    }

    /// A fault of one lane of the running group. In code that is not the user's, the line is that
    /// of the nearest call that is.
    #[cold]
    pub fn fault(&self, lane: usize, kind: FaultKind, message: String) -> Box<Fault> {
        let frames =
            self.warp.stacks.get(lane).into_iter().flat_map(|stack| stack.frames[1..].iter().rev());
        let mut places = std::iter::once(self.at.pc).chain(frames.map(|frame| frame.call));
        let line = places.find_map(|pc| self.program.ops[pc as usize].line);
        fault::new(kind, self.block.order.thread(self.warp.index, lane), line, message)
    }

    #[cold]
    fn out_of_steps(&self) -> Box<Fault> {
        let limit = self.grid.launch.settings.step_limit;
        let message = format!("the step limit of {limit} ran out before a block finished");
        self.fault(first(self.at.lanes), FaultKind::StepLimit, message)
            .note("help: if this is no endless loop, raise the limit with CUDA_KERNEL_SIM_STEPS")
    }

    fn trap(&self) -> Box<Fault> {
        let fault =
            self.fault(first(self.at.lanes), FaultKind::Trap, "the kernel trapped".to_owned());
        let uses_grid =
            |op: &Op| matches!(op.kind, Kind::Special { which: Special::GridBarrier, .. });
        if !self.grid.launch.cooperative && self.program.ops.iter().any(uses_grid) {
            return fault.note("help: a grid-wide sync needs a launch with `.cooperative()`");
        }
        fault
    }
}
