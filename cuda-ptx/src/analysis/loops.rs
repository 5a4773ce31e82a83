//! Finds the loops of a control-flow graph, and orders its blocks by them.
//!
//! The order is Bourdoncle's weak topological order: sort the strongly connected components, then
//! do the same inside each component with its header taken out. It needs no dominators, so it also
//! works for irreducible loops.

use super::flow::{Block, ControlFlow};

/// Loops nested deeper than this keep the order in which they were found, which bounds the work.
const MAX_NESTING: usize = 32;

/// One step of [`loop_order`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visit {
    /// The block with this index.
    Block(usize),
    /// The end of the loop whose header is the block with this index.
    LoopEnd(usize),
}

/// The reachable blocks, ordered so that each loop is contiguous and starts with its header, and
/// so that only the edges back to a loop's header go backwards.
pub fn loop_order(flow: &ControlFlow) -> Vec<Visit> {
    enum Task {
        Component { members: Vec<usize>, depth: usize },
        LoopEnd(usize),
    }
    let blocks = &flow.blocks;
    let mut search = Search { blocks, marks: vec![Mark::Unseen; blocks.len()] };
    let outermost = search.components(0..blocks.len().min(1)).into_iter();
    let mut tasks: Vec<_> =
        outermost.map(|members| Task::Component { members, depth: 0 }).collect();
    let mut order = Vec::new();
    while let Some(task) = tasks.pop() {
        match task {
            Task::LoopEnd(header) => order.push(Visit::LoopEnd(header)),
            Task::Component { members, depth: MAX_NESTING } => {
                order.extend(members.into_iter().map(Visit::Block))
            }
            Task::Component { members, depth } => {
                let header = members[0];
                order.push(Visit::Block(header));
                if members.len() > 1 || blocks[header].targets.contains(&header) {
                    tasks.push(Task::LoopEnd(header));
                    members[1..].iter().for_each(|&member| search.marks[member] = Mark::Unseen);
                    let inner = search.components(blocks[header].successors()).into_iter();
                    tasks
                        .extend(inner.map(|members| Task::Component { members, depth: depth + 1 }));
                }
            }
        }
    }
    order
}

#[derive(Clone, Copy)]
enum Mark {
    Unseen,
    /// At this position on the stack of blocks that have no component yet.
    Open(usize),
    Done,
}

/// Gabow's path-based search for strongly connected components, with a stack in place of recursion.
struct Search<'a> {
    blocks: &'a [Block],
    marks: Vec<Mark>,
}

impl Search<'_> {
    /// The components among the unseen blocks that `roots` lead to, in reverse topological order.
    /// Each starts with its header, the block by which the search entered it.
    fn components(&mut self, roots: impl DoubleEndedIterator<Item = usize>) -> Vec<Vec<usize>> {
        enum Step {
            Enter(usize),
            Leave(usize),
        }
        let (mut found, mut open, mut boundaries) = (Vec::new(), Vec::new(), Vec::new());
        let mut steps: Vec<_> = roots.rev().map(Step::Enter).collect();
        while let Some(step) = steps.pop() {
            match step {
                Step::Enter(block) => match self.marks[block] {
                    Mark::Unseen => {
                        self.marks[block] = Mark::Open(open.len());
                        boundaries.push(open.len());
                        steps.push(Step::Leave(open.len()));
                        open.push(block);
                        steps.extend(self.blocks[block].successors().rev().map(Step::Enter));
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
