//! The dominators and the loops of a control-flow graph.
//!
//! Dominators come from the iteration of Cooper, Harvey and Kennedy ("A Simple, Fast Dominance
//! Algorithm", 2001).

use std::collections::BTreeSet;

use cuda_ptx::__private::{Block, ControlFlow, Function};

const UNREACHABLE: usize = usize::MAX;

pub(crate) struct Graph {
    pub blocks: Vec<Block>,
    /// The block of each statement.
    pub block_of: Vec<usize>,
    /// For each block, a reachable block for each edge that leads to it.
    pub predecessors: Vec<Vec<usize>>,
    /// The reachable blocks in reverse postorder, which puts a block after its dominators.
    pub order: Vec<usize>,
    /// Each block's position in `order`.
    rank: Vec<usize>,
    /// Each block's immediate dominator.
    pub parent: Vec<usize>,
    /// The numbers that a preorder of the dominator tree gives to each block and those it dominates.
    subtree: Vec<(usize, usize)>,
    /// Each block's dominance frontier.
    pub frontier: Vec<Vec<usize>>,
    /// Outer loops come before those inside them.
    pub loops: Vec<Loop>,
    /// For each block, the loops around it, outermost first.
    pub nest: Vec<Vec<usize>>,
}

/// A natural loop: it is entered only through its header.
pub(crate) struct Loop {
    pub header: usize,
    /// The blocks that branch back to the header.
    pub latches: Vec<usize>,
    pub blocks: BTreeSet<usize>,
}

impl Graph {
    pub fn of(function: &Function<'_>) -> Graph {
        let blocks = ControlFlow::of(function).blocks;
        let (count, order) = (blocks.len(), reverse_postorder(&blocks));
        let mut block_of = Vec::with_capacity(function.body.len());
        for (index, block) in blocks.iter().enumerate() {
            block_of.resize(block.code.end, index);
        }
        let (mut rank, mut predecessors) = (vec![UNREACHABLE; count], vec![Vec::new(); count]);
        for (position, &block) in order.iter().enumerate() {
            rank[block] = position;
            blocks[block].successors().for_each(|next| predecessors[next].push(block));
        }
        let mut graph = Graph {
            blocks,
            block_of,
            predecessors,
            order,
            rank,
            parent: vec![UNREACHABLE; count],
            subtree: vec![(0, 1); count],
            frontier: vec![Vec::new(); count],
            loops: Vec::new(),
            nest: vec![Vec::new(); count],
        };
        graph.find_dominators();
        graph.number_subtrees();
        graph.find_frontiers();
        graph.find_loops();
        graph
    }

    pub fn is_reachable(&self, block: usize) -> bool {
        self.rank[block] != UNREACHABLE
    }

    /// Whether every path to the reachable block `b` passes `a`.
    pub fn dominates(&self, a: usize, b: usize) -> bool {
        let ((first, size), (number, _)) = (self.subtree[a], self.subtree[b]);
        self.is_reachable(a) && first <= number && number < first + size
    }

    /// Whether the statement `a` has run whenever the statement `b` is reached.
    pub fn comes_before(&self, a: usize, b: usize) -> bool {
        let (of_a, of_b) = (self.block_of[a], self.block_of[b]);
        if of_a == of_b { a < b } else { self.dominates(of_a, of_b) }
    }

    /// Whether a cycle that is no natural loop closes at `block`.
    pub fn closes_irreducible_loop(&self, block: usize) -> bool {
        let mut earlier = self.predecessors[block].iter();
        earlier.any(|&it| self.rank[it] >= self.rank[block] && !self.dominates(block, it))
    }

    fn find_dominators(&mut self) {
        self.parent[0] = 0;
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &block in &self.order[1..] {
                let known =
                    self.predecessors[block].iter().filter(|&&it| self.parent[it] != UNREACHABLE);
                let common = known.copied().reduce(|mut a, mut b| {
                    while a != b {
                        let later = if self.rank[a] > self.rank[b] { &mut a } else { &mut b };
                        *later = self.parent[*later];
                    }
                    a
                });
                let common = common.unwrap_or(0);
                has_changed |= std::mem::replace(&mut self.parent[block], common) != common;
            }
        }
    }

    fn number_subtrees(&mut self) {
        for &block in self.order[1..].iter().rev() {
            self.subtree[self.parent[block]].1 += self.subtree[block].1;
        }
        // The next free number below each block.
        let mut free = vec![1; self.blocks.len()];
        for &block in &self.order[1..] {
            let (parent, size) = (self.parent[block], self.subtree[block].1);
            self.subtree[block].0 = free[parent];
            free[block] = free[parent] + 1;
            free[parent] += size;
        }
    }

    fn find_frontiers(&mut self) {
        for &block in &self.order {
            for &(mut runner) in &self.predecessors[block] {
                while runner != self.parent[block] && self.frontier[runner].last() != Some(&block) {
                    self.frontier[runner].push(block);
                    runner = self.parent[runner];
                }
            }
        }
    }

    fn find_loops(&mut self) {
        for &header in &self.order {
            let back = self.predecessors[header].iter().filter(|&&it| self.dominates(header, it));
            let latches: Vec<usize> = back.copied().collect();
            if latches.is_empty() {
                continue;
            }
            let (mut blocks, mut pending) = (BTreeSet::from([header]), latches.clone());
            while let Some(block) = pending.pop() {
                if blocks.insert(block) {
                    pending.extend(&self.predecessors[block]);
                }
            }
            blocks.iter().for_each(|&block| self.nest[block].push(self.loops.len()));
            self.loops.push(Loop { header, latches, blocks });
        }
    }
}

fn reverse_postorder(blocks: &[Block]) -> Vec<usize> {
    let (mut order, mut is_seen) = (Vec::new(), vec![false; blocks.len()]);
    is_seen[0] = true;
    let mut path = vec![(0, blocks[0].successors())];
    while let Some((block, rest)) = path.last_mut() {
        match rest.find(|&next| !is_seen[next]) {
            Some(next) => {
                is_seen[next] = true;
                path.push((next, blocks[next].successors()));
            }
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}
