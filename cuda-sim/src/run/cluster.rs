//! The blocks that start and run together. Without clusters, that is one block.

use super::block::{Block, SharedMemory};
use super::fault::{self, Fault, Outcome};
use super::grid::{Grid, coordinates};
use super::turn::{Rest, Turn};
use super::warp::{Group, Warp};
use crate::FaultKind;
use crate::lanes::first;
use crate::launch::volume;
use crate::program::Kind;
use crate::race::Knowledge;
use std::hash::Hasher;

/// After this many rounds in which warps spin and nothing changes, other clusters get a turn.
const IDLE_ROUNDS: u32 = 4;

pub(super) struct Cluster {
    blocks: Vec<(Block, Vec<Warp>)>,
    shared: Vec<SharedMemory>,
    /// The past of the threads that have arrived at the cluster's barrier.
    arrived: Knowledge,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pause {
    Finished,
    /// It waits for another cluster.
    Spinning,
    /// It has had a long turn, and may or may not be waiting.
    Tired,
}

impl Cluster {
    pub fn new(grid: &Grid<'_>) -> Cluster {
        let (ranks, threads) =
            (0..volume(grid.cluster) as usize, volume(grid.launch.block) as usize);
        let warps = || {
            (0..grid.warps_per_block).map(|index| Warp::new(grid.program, index, threads)).collect()
        };
        Cluster {
            blocks: ranks
                .clone()
                .map(|rank| (Block { rank, ..Block::default() }, warps()))
                .collect(),
            shared: ranks.map(|_| SharedMemory::new(grid)).collect(),
            arrived: Knowledge::default(),
        }
    }

    pub fn start(&mut self, grid: &Grid<'_>, number: u64) {
        let position = coordinates(number, grid.cluster_counts());
        for (block, warps) in &mut self.blocks {
            let within = coordinates(block.rank as u64, grid.cluster);
            block.index = [0, 1, 2].map(|axis| position[axis] * grid.cluster[axis] + within[axis]);
            let ([x, y, z], [width, height, _]) =
                (block.index.map(u64::from), grid.launch.grid.map(u64::from));
            block
                .order
                .reset(((z * height + y) * width + x) * 32 * warps.len() as u64, warps.len());
            block.barriers.reset();
            warps.iter_mut().for_each(|warp| warp.start(grid.program));
        }
        self.shared.iter_mut().for_each(SharedMemory::start);
        self.arrived = Knowledge::default();
    }

    pub fn run(&mut self, grid: &mut Grid<'_>) -> Outcome<Pause> {
        let (start, mut idle_rounds) = (grid.steps, 0);
        loop {
            let (steps, changes) = (grid.steps, grid.changes);
            let rest = self.round(grid)?;
            if self.shared.iter().all(|shared| !shared.is_live) {
                return Ok(Pause::Finished);
            }
            if !self.complete_cluster_barrier(grid) && grid.steps == steps {
                return Err(self.stuck(grid));
            }
            idle_rounds = if grid.changes == changes {
                idle_rounds + u32::from(rest == Rest::Spinning)
            } else {
                0
            };
            if idle_rounds == IDLE_ROUNDS {
                return Ok(Pause::Spinning);
            }
            if rest != Rest::None && grid.steps - start > grid.launch.settings.step_limit / 8 {
                return Ok(Pause::Tired);
            }
        }
    }

    /// Gives each warp that can run a turn.
    fn round(&mut self, grid: &mut Grid<'_>) -> Outcome<Rest> {
        let mut rest = Rest::None;
        for (block, warps) in &mut self.blocks {
            for index in 0..warps.len() {
                let warp = &mut warps[index];
                if warp.wake() {
                    let (shared, at_cluster_barrier) = (&mut self.shared, &mut self.arrived);
                    let turn = Turn {
                        program: grid.program,
                        grid,
                        block,
                        shared,
                        at_cluster_barrier,
                        warp,
                        at: Group::default(),
                    };
                    rest = rest.max(turn.run()?);
                    block.settle_barriers(warps, index, grid)?;
                }
            }
            let is_live = &mut self.shared[block.rank].is_live;
            if *is_live && warps.iter().all(|warp| warp.live == 0) {
                block.unwritten_read.take().map_or(Ok(()), Err)?;
                (*is_live, grid.steps_at_progress) = (false, grid.steps);
            }
        }
        Ok(rest)
    }

    fn warps(&self) -> impl Iterator<Item = (&Block, &Warp)> {
        self.blocks.iter().flat_map(|(block, warps)| warps.iter().map(move |warp| (block, warp)))
    }

    fn complete_cluster_barrier(&mut self, grid: &Grid<'_>) -> bool {
        if self.warps().any(|(_, warp)| warp.live & !warp.at_cluster_barrier != 0) {
            return false;
        }
        let arrived = std::mem::take(&mut self.arrived);
        for (block, warps) in &mut self.blocks {
            for warp in warps {
                let waits = |group: &&Group| {
                    matches!(grid.program.ops[group.pc as usize].kind, Kind::ClusterWait)
                };
                warp.unpark(warp.parked.iter().filter(waits).map(|group| group.lanes).sum());
                warp.at_cluster_barrier = 0;
                block.order.acquire(warp.index, &arrived);
            }
        }
        true
    }

    /// The first thread of each of the chosen groups, and its operation.
    fn places(&self, groups: fn(&Warp) -> &Vec<Group>) -> impl Iterator<Item = (u64, usize)> {
        self.warps().flat_map(move |(block, warp)| {
            let place = |group: &Group| {
                (block.order.thread(warp.index, first(group.lanes)), group.pc as usize)
            };
            groups(warp).iter().map(place)
        })
    }

    /// Every live thread is parked, and none can go on.
    fn stuck(&self, grid: &Grid<'_>) -> Box<Fault> {
        let ops = &grid.program.ops;
        let (thread, pc) = self.places(|warp| &warp.parked).next().unwrap_or_default();
        let name = |pc: usize| match ops[pc].kind {
            Kind::Collective(_) => "a warp operation",
            _ => "a barrier",
        };
        let message = format!("deadlock at {} that not all of its threads can reach", name(pc));
        let mut fault = fault::new(FaultKind::Barrier, thread, ops[pc].line, message);
        if let Some((other, other_pc)) =
            self.places(|warp| &warp.parked).find(|place| place.1 != pc)
        {
            fault = fault.with(
                format!("another thread waits for {}", name(other_pc)),
                other,
                ops[other_pc].line,
            );
        }
        fault.note("help: make every thread that its mask or its count names arrive there")
    }

    /// Threads spin on memory that nothing will change.
    pub fn deadlock(&self, grid: &Grid<'_>, unstarted: u64) -> Box<Fault> {
        let ops = &grid.program.ops;
        let mut spinning = self.places(|warp| &warp.resting).chain(self.places(|warp| &warp.ready));
        let (thread, pc) = spinning.next().unwrap_or_default();
        let message =
            "deadlock: a loop waits for memory that no running thread will change".to_owned();
        let mut fault = fault::new(FaultKind::Deadlock, thread, ops[pc].line, message);
        if let Some((other, pc)) = self.places(|warp| &warp.parked).next() {
            fault = fault.with("meanwhile another thread waits", other, ops[pc].line);
        }
        fault.note(match unstarted * self.blocks.len() as u64 {
            0 => "help: check that each lock is released and each flag is set, on every path"
                .to_owned(),
            blocks => {
                format!("help: {blocks} more blocks start only when others finish; launch fewer")
            }
        })
    }

    pub fn take_unwritten_read(&mut self) -> Option<Box<Fault>> {
        self.blocks.iter_mut().find_map(|(block, _)| block.unwritten_read.take())
    }

    pub fn hash_state(&self, hasher: &mut impl Hasher) {
        self.warps().for_each(|(_, warp)| warp.hash_state(hasher));
    }
}
