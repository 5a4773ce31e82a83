//! The 16 barriers of a block. As in hardware, they count warps.

use super::block::Block;
use super::fault::{self, Outcome};
use super::grid::Grid;
use super::warp::{Group, Warp};
use crate::FaultKind;
use crate::lanes::{assign, first, members, where_true};
use crate::program::{Barrier, Kind, Program, Tally};
use crate::race::Knowledge;
use std::collections::HashMap;

#[derive(Default)]
pub(super) struct Barriers {
    /// Those at which some warp has arrived.
    open: Vec<Gathering>,
    /// Whether one operation can lead to another. It holds for every block.
    leads_to: HashMap<(usize, usize), bool>,
}

impl Barriers {
    pub fn reset(&mut self) {
        self.open.clear();
    }

    fn leads_to(&mut self, program: &Program, from: usize, to: usize) -> bool {
        *self.leads_to.entry((from, to)).or_insert_with(|| {
            let (mut seen, mut next) = (vec![false; program.ops.len()], vec![from]);
            while let Some(pc) = next.pop() {
                if !std::mem::replace(&mut seen[pc], true) {
                    let (target, continues) = program.ops[pc].successors();
                    next.extend(target.into_iter().chain(continues.then_some(pc + 1)));
                }
            }
            seen[to]
        })
    }
}

#[derive(Default)]
struct Gathering {
    id: u32,
    /// How many warps it takes, if not all that are live.
    needed: Option<u32>,
    arrivals: u32,
    /// The warps that wait.
    waiting: u32,
    /// The first thread to arrive, and where.
    thread: u64,
    at: Group,
    /// The threads that brought a predicate, and those whose predicate held.
    votes: u32,
    ayes: u32,
    /// Only for a barrier of part of the block: the past of those who arrived.
    past: Knowledge,
}

fn barrier_at(program: &Program, group: Group) -> Option<&Barrier> {
    match &program.ops[group.pc as usize].kind {
        Kind::Barrier(barrier) => Some(barrier),
        _ => None,
    }
}

const HELP: &str =
    "help: move the barrier to where every thread of the block passes it equally often";

impl Block {
    /// Counts the warp that has just had a turn, and opens any barrier that is now complete.
    pub fn settle_barriers(&mut self, warps: &mut [Warp], turn: usize, grid: &Grid<'_>) -> Outcome {
        self.arrive(&mut warps[turn], grid)?;
        let mut index = 0;
        while let Some(gathering) = self.barriers.open.get(index) {
            let is_awaited =
                |warp: &Warp| warp.live != 0 && gathering.waiting & (1 << warp.index) == 0;
            let is_complete = match gathering.needed {
                Some(needed) if gathering.arrivals >= needed => true,
                Some(needed) if needed as usize != warps.len() => false,
                _ => !warps.iter().rev().any(is_awaited),
            };
            if is_complete {
                let gathering = self.barriers.open.remove(index);
                self.release(&gathering, warps, grid)?;
            } else {
                index += 1;
            }
        }
        Ok(())
    }

    /// A warp arrives once all its live lanes are parked at one barrier.
    fn arrive(&mut self, warp: &mut Warp, grid: &Grid<'_>) -> Outcome {
        let program = grid.program;
        let Some((at, barrier)) =
            warp.parked.first().and_then(|&at| Some((at, barrier_at(program, at)?)))
        else {
            return Ok(());
        };
        let value = |source, group: Group| warp.row(program, source)[first(group.lanes)] as u32;
        let id = value(barrier.id, at) % 16;
        let is_here = |group: &&Group| {
            barrier_at(program, **group).is_some_and(|b| value(b.id, **group) % 16 == id)
        };
        if warp.has_arrived
            || warp.parked.iter().filter(is_here).map(|group| group.lanes).sum::<u32>() != warp.live
        {
            return Ok(());
        }
        let (open, order) = (&mut self.barriers.open, &mut self.order);
        let index = open.iter().position(|gathering| gathering.id == id).unwrap_or_else(|| {
            let needed = barrier.threads.map(|threads| value(threads, at).div_ceil(32));
            let thread = order.thread(warp.index, first(at.lanes));
            open.push(Gathering { id, needed, thread, at, ..Gathering::default() });
            open.len() - 1
        });
        let gathering = &mut open[index];
        for (group, barrier) in
            warp.parked.iter().filter_map(|&group| Some((group, barrier_at(program, group)?)))
        {
            if barrier.is_aligned && gathering.needed.is_none() && group.pc != gathering.at.pc {
                let line = |group: Group| program.ops[group.pc as usize].line;
                let message = "not all threads of the block reach this barrier".to_owned();
                let other = order.thread(warp.index, first(group.lanes));
                let fault =
                    fault::new(FaultKind::Barrier, gathering.thread, line(gathering.at), message);
                return Err(fault
                    .with("another thread waits at a different one", other, line(group))
                    .note(HELP));
            }
            if let Some((_, predicate, _)) = barrier.tally {
                gathering.votes += group.lanes.count_ones();
                gathering.ayes +=
                    (where_true(warp.row(program, predicate)) & group.lanes).count_ones();
            }
        }
        gathering.arrivals += 1;
        if gathering.needed.is_some() && grid.launch.settings.check_races {
            gathering.past.learn(&order.past(warp.index, warp.live, warp.live));
        }
        if barrier.waits {
            gathering.waiting |= 1 << warp.index;
            warp.has_arrived = true;
        } else {
            warp.unpark(warp.live);
        }
        Ok(())
    }

    fn release(&mut self, gathering: &Gathering, warps: &mut [Warp], grid: &Grid<'_>) -> Outcome {
        if gathering.needed.is_none() {
            self.check_exited(gathering, warps, grid.program)?;
            self.unwritten_read.take().map_or(Ok(()), Err)?;
            self.order.sync_block();
            warps.iter_mut().for_each(|warp| warp.last_work = [0; 32]);
        }
        for index in members(gathering.waiting) {
            let warp = &mut warps[index];
            for &group in &warp.parked {
                if let Some((tally, _, result)) =
                    barrier_at(grid.program, group).and_then(|b| b.tally)
                {
                    let value = match tally {
                        Tally::Count => gathering.ayes.into(),
                        Tally::All => (gathering.ayes == gathering.votes).into(),
                        Tally::Any => (gathering.ayes > 0).into(),
                    };
                    assign(&mut warp.registers[result as usize], group.lanes, |_| value);
                }
            }
            self.order.acquire(index, &gathering.past);
            warp.has_arrived = false;
            warp.unpark(warp.live);
        }
        Ok(())
    }

    /// A barrier does not wait for threads that have returned, and programs rely on that. But a
    /// thread that did work which comes only after the barrier has gone around it.
    fn check_exited(
        &mut self,
        gathering: &Gathering,
        warps: &[Warp],
        program: &Program,
    ) -> Outcome {
        let barrier = gathering.at.pc as usize;
        for warp in warps {
            for lane in members(warp.lanes & !warp.live) {
                if let Some(work) = (warp.last_work[lane] as usize).checked_sub(1)
                    && work > barrier
                    && self.barriers.leads_to(program, barrier, work)
                    && !self.barriers.leads_to(program, work, barrier)
                {
                    let message = "not all threads of the block reach this barrier".to_owned();
                    let fault = fault::new(
                        FaultKind::Barrier,
                        gathering.thread,
                        program.ops[barrier].line,
                        message,
                    );
                    let other = self.order.thread(warp.index, lane);
                    return Err(fault
                        .with(
                            "another thread skipped it and went on",
                            other,
                            program.ops[work].line,
                        )
                        .note(HELP));
                }
            }
        }
        Ok(())
    }
}
