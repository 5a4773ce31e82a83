//! Works out how often a loop runs, and how a sum changes from one iteration to the next.
//!
//! Iterations are numbered from 0. A [`Line`] says that a sum is `start + k * slope` in iteration `k`.
//! That is true as long as no narrow part of it wraps around before it is extended, so a line comes with
//! conditions, to be tested in front of the loop.

use cuda_ptx::__private::{Comparison, Instruction, Modifier, Opcode};

use crate::analysis::{Arithmetic, Graph, Loop, Node, NodeId, Sum, Value, full_range, integer};
use crate::code::Width::{Narrow, Wide};

/// `.0 < .1`, for wide and unsigned sums.
pub(crate) type Condition = (Sum, Sum);

pub(super) struct Line {
    pub start: Sum,
    pub slope: Sum,
}

/// A register that changes by the same amount in each iteration.
#[derive(Clone)]
pub(crate) struct Induction {
    pub register: u32,
    /// The node of its value at the loop's header.
    pub node: NodeId,
    pub step: Sum,
}

/// The test that ends a loop.
#[derive(Clone)]
pub(crate) struct Count {
    /// The loop goes on while `counter` compares with `bound` like this.
    pub comparison: Comparison,
    pub is_signed: bool,
    pub counter: Sum,
    pub bound: Sum,
    /// The number of the last iteration, if the conditions hold.
    pub last: Sum,
    /// Whether the loop runs so few times that a test in front of it would not pay.
    pub is_short: bool,
}

/// What has been found out about one loop.
pub(super) struct Counting<'c, 'k, 'a> {
    pub arithmetic: &'c mut Arithmetic<'k, 'a>,
    pub of: &'c Loop,
    /// The one block from which the loop is entered.
    pub entry: usize,
    /// The blocks in which a thread can leave the loop, or the kernel.
    pub exits: Vec<usize>,
    pub inductions: Vec<Induction>,
    /// The wide lines that stand for an extended narrow sum, and whether it is signed.
    pub extensions: Vec<(Line, bool)>,
    pub conditions: Vec<Condition>,
}

/// The edge into a loop, on which checks can stand.
pub(super) struct Front {
    /// The block that it comes from.
    pub entry: usize,
    /// The blocks in which an iteration can end.
    ends: Vec<usize>,
}

impl Front {
    /// Whether every iteration comes to `block`.
    pub fn always_reaches(&self, graph: &Graph, block: usize) -> bool {
        self.ends.iter().all(|&it| graph.dominates(block, it))
    }
}

fn number(constant: i64) -> Sum {
    Sum::number(Wide, constant)
}

impl<'c, 'k, 'a> Counting<'c, 'k, 'a> {
    /// `None` unless there is exactly one edge into the loop.
    pub fn new(arithmetic: &'c mut Arithmetic<'k, 'a>, of: &'c Loop) -> Option<Self> {
        let (values, graph) = (&arithmetic.values, arithmetic.values.graph);
        let mut entries = graph.predecessors[of.header].iter().filter(|it| !of.blocks.contains(it));
        let (&entry, None) = (entries.next()?, entries.next()) else { return None };
        let leaves = |&block: &usize| {
            let last = values.in_block(block).last().map(|it| it.1.opcode);
            matches!(last, Some(Opcode::Ret | Opcode::Exit | Opcode::Trap))
                || graph.blocks[block].successors().any(|it| !of.blocks.contains(&it))
        };
        let exits = of.blocks.iter().copied().filter(leaves).collect();
        let (inductions, extensions, conditions) = Default::default();
        Some(Counting { arithmetic, of, entry, exits, inductions, extensions, conditions })
    }

    /// `None` if no check can go in front of the loop.
    pub fn front(&self) -> Option<Front> {
        let (values, entry) = (&self.arithmetic.values, self.entry);
        let has =
            |block: usize, opcode| values.in_block(block).iter().any(|it| it.1.opcode == opcode);
        // What a kernel prints before it fails is not lost.
        if has(entry, Opcode::Brx) || self.of.blocks.iter().any(|&it| has(it, Opcode::Call)) {
            return None;
        }
        Some(Front { entry, ends: [&*self.exits, &self.of.latches].concat() })
    }

    pub fn is_invariant(&self, sum: &Sum) -> bool {
        let graph = self.arithmetic.values.graph;
        !self.arithmetic.nodes.any_value(sum, &|it| self.of.blocks.contains(&it.block(graph)))
    }

    /// `None` if `sum` does not change evenly.
    pub fn line(&mut self, sum: &Sum) -> Option<Line> {
        let mut all =
            Line { start: Sum::number(sum.width, sum.constant), slope: Sum::number(sum.width, 0) };
        for &(node, factor) in &sum.terms {
            let Line { start, slope } = self.node_line(node)?;
            all = Line {
                start: all.start.plus_times(&start, factor),
                slope: all.slope.plus_times(&slope, factor),
            };
        }
        Some(all)
    }

    fn node_line(&mut self, id: NodeId) -> Option<Line> {
        let (node, width) = self.arithmetic.nodes.get(id);
        let own = Sum { width, terms: vec![(id, 1)], constant: 0 };
        if self.is_invariant(&own) {
            return Some(Line { start: own, slope: Sum::number(width, 0) });
        }
        match node.clone() {
            Node::Value(Value::Merged { block, register }) if block == self.of.header => {
                let [latch] = self.of.latches[..] else { return None };
                let [start, next] =
                    [self.entry, latch].map(|it| self.arithmetic.values.after(register, it));
                let (start, step) =
                    (self.arithmetic.sum(start)?, self.arithmetic.sum(next)?.plus_times(&own, -1));
                if !self.is_invariant(&step) {
                    return None;
                }
                if self.inductions.iter().all(|it| it.node != id) {
                    self.inductions.push(Induction { register, node: id, step: step.clone() });
                }
                Some(Line { start, slope: step })
            }
            Node::Extended { sum, is_signed } => {
                let (narrow, nodes) = (self.line(&sum)?, &mut self.arithmetic.nodes);
                let (start, slope) =
                    (nodes.extend(narrow.start, is_signed), nodes.extend(narrow.slope, true));
                self.extensions
                    .push((Line { start: start.clone(), slope: slope.clone() }, is_signed));
                Some(Line { start, slope })
            }
            Node::Product(a, b) => {
                let (fixed, other) = if self.is_invariant(&a) { (a, b) } else { (b, a) };
                let Line { start, slope } =
                    self.is_invariant(&fixed).then(|| self.line(&other))??;
                let nodes = &mut self.arithmetic.nodes;
                Some(Line {
                    start: nodes.product(fixed.clone(), start),
                    slope: nodes.product(fixed, slope),
                })
            }
            _ => None,
        }
    }

    /// Requires a wide line to stay below `limit` up to the iteration `last`, which is below 2^31.
    pub fn require_below(&mut self, line: Line, last: &Sum, limit: &Sum) {
        // With so small a slope nothing overflows, so the line lies between its two ends.
        self.conditions.push((line.slope.clone().offset(1 << 31), number(1 << 32)));
        let end =
            self.arithmetic.nodes.product(line.slope, last.clone()).plus_times(&line.start, 1);
        self.conditions.extend([(line.start, limit.clone()), (end, limit.clone())]);
    }

    /// Requires the narrow sums of the lines so far not to wrap around up to the iteration `last`.
    pub fn require_no_wrapping(&mut self, last: &Sum) {
        for (Line { start, slope }, is_signed) in std::mem::take(&mut self.extensions) {
            let start = start.offset(-full_range(Narrow, is_signed).0 as i64);
            self.require_below(Line { start, slope }, last, &number(1 << 32));
        }
    }

    /// The comparison of two integers that ends the loop, and whether the loop goes on if it holds.
    fn exit_test(&mut self) -> Option<(usize, &'k Instruction<'a>, bool)> {
        let (&[exit], &[latch]) = (&*self.exits, &*self.of.latches) else { return None };
        let graph = self.arithmetic.values.graph;
        let &(at, branch, _) = self.arithmetic.values.in_block(exit).last()?;
        let (guard, block) = (branch.guard?, &graph.blocks[exit]);
        let is_once_each_time =
            graph.dominates(exit, latch) && graph.nest[exit] == graph.nest[self.of.header];
        let (Opcode::Bra, [target], true) = (branch.opcode, &*block.targets, is_once_each_time)
        else {
            return None;
        };
        let predicate = self.arithmetic.values.before(guard.register, at);
        let (at, test) = self.arithmetic.definition(predicate)?;
        Some((at, test, self.of.blocks.contains(target) != guard.negated))
    }

    /// `None` unless the loop's one exit compares a counter that has a constant step with a fixed bound.
    pub fn count(&mut self) -> Option<Count> {
        use Comparison::{Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
        let (at, test, goes_on_if) = self.exit_test()?;
        let (Opcode::Setp, &[Modifier::Comparison(comparison), Modifier::Type(ty)], [_, a, b]) =
            (test.opcode, &*test.modifiers, &*test.operands)
        else {
            return None;
        };
        let (width, is_signed) = integer(ty)?;
        let (a, b) =
            (self.arithmetic.operand(at, a, width)?, self.arithmetic.operand(at, b, width)?);
        let is_swapped = self.is_invariant(&a);
        let (counter, bound) = if is_swapped { (b, a) } else { (a, b) };
        let comparison =
            normalize(comparison, !goes_on_if, is_swapped).filter(|_| self.is_invariant(&bound))?;

        let is_ordered = comparison != NotEqual;
        let mut lift = |sum: &Sum| {
            if is_ordered {
                self.arithmetic.nodes.extend(sum.clone(), is_signed)
            } else {
                sum.clone()
            }
        };
        let (lifted, end) = (lift(&counter), lift(&bound));
        let line = self.line(&lifted)?;
        let step = line.slope.as_number().filter(|it| (1..1 << 30).contains(&it.unsigned_abs()))?;
        let gap = end.clone().plus_times(&line.start, -1).times(step.signum());
        let (nodes, stride) = (&mut self.arithmetic.nodes, step.abs());
        let (low, high) = nodes.range(&gap, true);
        let is_short = high - low < 8 * i128::from(stride) && high < 8 * i128::from(stride);
        let last = match (comparison, step > 0) {
            (NotEqual, _) => {
                let gap = nodes.extend(gap, false);
                let last = nodes.quotient(gap.clone(), stride);
                self.conditions.push((gap.plus_times(&last, -stride), number(1)));
                last
            }
            (Less | LessOrEqual, true) | (Greater | GreaterOrEqual, false) => {
                let is_inclusive = matches!(comparison, LessOrEqual | GreaterOrEqual);
                let rounded = nodes.positive(gap.offset(stride - 1 + i64::from(is_inclusive)));
                let last = nodes.quotient(rounded, stride);
                if width == Wide {
                    // Within these limits, the gap and the comparison are those of whole numbers.
                    let (shift, limit) = (i64::from(is_signed) << 60, number(1 << 61));
                    self.require_below(
                        Line { start: line.start.offset(shift), ..line },
                        &last,
                        &limit,
                    );
                    self.conditions.push((end.offset(shift), limit));
                }
                last
            }
            _ => return None,
        };
        self.conditions.push((last.clone(), number(1 << 31)));
        self.require_no_wrapping(&last);
        Some(Count { comparison, is_signed, counter, bound, last, is_short })
    }
}

/// The comparison of integers that holds when `comparison` does, or with `is_negated` when it does not.
fn normalize(comparison: Comparison, is_negated: bool, is_swapped: bool) -> Option<Comparison> {
    use Comparison::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
    let (holds, opposite) = match (comparison, is_swapped) {
        (Equal, _) => (None, Some(NotEqual)),
        (NotEqual, _) => (Some(NotEqual), None),
        (Less, false) | (Greater, true) => (Some(Less), Some(GreaterOrEqual)),
        (Greater, false) | (Less, true) => (Some(Greater), Some(LessOrEqual)),
        (LessOrEqual, false) | (GreaterOrEqual, true) => (Some(LessOrEqual), Some(Greater)),
        (GreaterOrEqual, false) | (LessOrEqual, true) => (Some(GreaterOrEqual), Some(Less)),
        _ => (None, None),
    };
    if is_negated { opposite } else { holds }
}
