//! Orders a function's operations so that divergent lanes meet again.
//!
//! A warp always runs the lanes with the lowest program counter. That reconverges them if each
//! block comes after all that lead to it, each loop is in one piece, and all of a loop's back edges
//! go through one latch at its end. Compilers promise none of this, so it is arranged here: sort the
//! strongly connected components, then do the same inside each with its header taken out.

use crate::program::{Kind, Op};
use std::ops::Range;

/// Loops nested deeper keep the order in which they were found, which bounds the work.
const MAX_NESTING: usize = 32;

struct Block {
    ops: Range<usize>,
    next: Option<usize>,
    target: Option<usize>,
}

#[derive(Clone, Copy)]
enum Item {
    Block(usize),
    /// A branch back to this header.
    Latch(usize),
}

/// Appends the reachable ones of `ops`, whose branches name indices in `ops`, to the program's.
pub(super) fn append(ops: Vec<Op>, program: &mut Vec<Op>) {
    let blocks = split(&ops);
    let items = order(&blocks);
    let (mut position, mut latch) = (vec![0; blocks.len()], vec![None; blocks.len()]);
    for (index, item) in items.iter().enumerate() {
        match *item {
            Item::Block(block) => position[block] = index,
            Item::Latch(header) => latch[header] = Some(index),
        }
    }
    let destination = |from: usize, block: usize| match latch[block] {
        Some(latch) if position[block] <= from && from < latch => latch,
        _ => position[block],
    };

    let mut ops: Vec<_> = ops.into_iter().map(Some).collect();
    let (first, mut starts) = (program.len(), Vec::new());
    for (index, item) in items.iter().enumerate() {
        starts.push(program.len() as u32);
        let next = match *item {
            Item::Latch(header) => Some(position[header]),
            Item::Block(block) => {
                let block = &blocks[block];
                program.extend(ops[block.ops.clone()].iter_mut().filter_map(Option::take));
                if let (Some(to), Some(Op { kind: Kind::Branch { target }, .. })) =
                    (block.target, program.last_mut())
                {
                    *target = destination(index, to) as u32;
                }
                block.next.map(|next| destination(index, next)).filter(|&next| next != index + 1)
            }
        };
        let line = program.last().and_then(|op| op.line);
        program.extend(next.map(|next| Op {
            guard: None,
            line,
            kind: Kind::Branch { target: next as u32 },
        }));
    }
    for op in &mut program[first..] {
        if let Kind::Branch { target } = &mut op.kind {
            *target = starts[*target as usize];
        }
    }
}

/// The last operation never falls through.
fn split(ops: &[Op]) -> Vec<Block> {
    let mut starts = vec![0, ops.len()];
    for (index, op) in ops.iter().enumerate() {
        let (target, continues) = op.successors();
        starts.extend(target);
        starts.extend((target.is_some() || !continues).then_some(index + 1));
    }
    starts.sort_unstable();
    starts.dedup();
    let block = |(index, bounds): (usize, &[usize])| {
        let (target, continues) = ops[bounds[1] - 1].successors();
        let target = target.and_then(|target| starts.binary_search(&target).ok());
        Block { ops: bounds[0]..bounds[1], next: continues.then_some(index + 1), target }
    };
    starts.windows(2).enumerate().map(block).collect()
}

fn order(blocks: &[Block]) -> Vec<Item> {
    enum Task {
        Component(Vec<usize>, usize),
        Latch(usize),
    }
    let mut search = Search { blocks, marks: vec![Mark::Unseen; blocks.len()] };
    let components = search.components([Some(0), None]);
    let mut tasks: Vec<_> = components.into_iter().map(|found| Task::Component(found, 0)).collect();
    let mut items = Vec::new();
    while let Some(task) = tasks.pop() {
        match task {
            Task::Latch(header) => items.push(Item::Latch(header)),
            Task::Component(members, MAX_NESTING) => {
                items.extend(members.into_iter().map(Item::Block))
            }
            Task::Component(members, depth) => {
                let header = members[0];
                let edges = [blocks[header].target, blocks[header].next];
                items.push(Item::Block(header));
                if members.len() > 1 || edges.contains(&Some(header)) {
                    tasks.push(Task::Latch(header));
                    members[1..].iter().for_each(|&member| search.marks[member] = Mark::Unseen);
                    let inner = search.components(edges).into_iter();
                    tasks.extend(inner.map(|found| Task::Component(found, depth + 1)));
                }
            }
        }
    }
    items
}

#[derive(Clone, Copy)]
enum Mark {
    Unseen,
    /// At this position on the stack of blocks that have no component yet.
    Open(usize),
    Done,
}

/// The path-based search for strongly connected components.
struct Search<'a> {
    blocks: &'a [Block],
    marks: Vec<Mark>,
}

impl Search<'_> {
    /// The components among the unseen blocks, last to run first. Each starts with its header.
    fn components(&mut self, roots: [Option<usize>; 2]) -> Vec<Vec<usize>> {
        enum Step {
            Enter(usize),
            Leave(usize),
        }
        let (mut found, mut open, mut boundaries) = (Vec::new(), Vec::new(), Vec::new());
        let enter = |edges: [Option<usize>; 2]| edges.into_iter().rev().flatten().map(Step::Enter);
        let mut steps: Vec<_> = enter(roots).collect();
        while let Some(step) = steps.pop() {
            match step {
                Step::Enter(block) => match self.marks[block] {
                    Mark::Unseen => {
                        self.marks[block] = Mark::Open(open.len());
                        boundaries.push(open.len());
                        steps.push(Step::Leave(open.len()));
                        open.push(block);
                        steps.extend(enter([self.blocks[block].target, self.blocks[block].next]));
                    }
                    Mark::Open(position) => {
                        while boundaries.pop_if(|last| *last > position).is_some() {}
                    }
                    Mark::Done => {}
                },
                Step::Leave(position) => {
                    if boundaries.pop_if(|last| *last == position).is_some() {
                        let members = open.split_off(position);
                        members.iter().for_each(|&member| self.marks[member] = Mark::Done);
                        found.push(members);
                    }
                }
            }
        }
        found
    }
}
