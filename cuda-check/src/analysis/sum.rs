//! Integer expressions as linear sums, and the range of each.
//!
//! A [`Sum`] wraps around at its width, exactly as the instructions do. So two equal sums are the same
//! number at run time, whatever overflows. What is not linear is a [`Node`], which the sum treats as an
//! unknown.

use std::collections::HashMap;

use super::regions::RegionId;
use super::values::Value;
use crate::code::Width::{self, Narrow, Wide};

/// An index into [`Nodes`].
pub(crate) type NodeId = usize;

/// The least and the greatest of some integers.
pub(crate) type Range = (i128, i128);

/// `constant` plus each node times its factor. A narrow sum takes the lower half of a wide node, and a
/// wide sum has only wide nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Sum {
    pub width: Width,
    /// In ascending order of nodes, with no factor of zero.
    pub terms: Vec<(NodeId, i64)>,
    pub constant: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    Value(Value),
    /// The address of a region: in its own space, or else generic.
    Start {
        region: RegionId,
        is_generic: bool,
    },
    /// The number of offsets in a region at which `span` bytes may be accessed, if the launch decides it.
    Limit {
        region: RegionId,
        writes: bool,
        span: u64,
    },
    /// A narrow sum as 64 bits.
    Extended {
        sum: Sum,
        is_signed: bool,
    },
    Product(Sum, Sum),
    /// A wide, signed sum if it is positive, or else zero.
    Positive(Sum),
    /// A wide, unsigned sum divided by a positive number.
    Quotient(Sum, i64),
}

impl Node {
    pub fn inner(&self) -> impl Iterator<Item = &Sum> {
        match self {
            Node::Value(_) | Node::Start { .. } | Node::Limit { .. } => [None, None],
            Node::Extended { sum, .. } | Node::Positive(sum) | Node::Quotient(sum, _) => {
                [Some(sum), None]
            }
            Node::Product(a, b) => [Some(a), Some(b)],
        }
        .into_iter()
        .flatten()
    }
}

fn wrap(width: Width, number: i64) -> i64 {
    width.pick(number as i32 as i64, number)
}

/// All the values of a width.
pub(crate) fn full_range(width: Width, is_signed: bool) -> Range {
    let count: i128 = width.pick(1 << 32, 1 << 64);
    if is_signed { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
}

impl Sum {
    pub fn number(width: Width, constant: i64) -> Sum {
        Sum { width, terms: Vec::new(), constant: wrap(width, constant) }
    }

    pub fn as_number(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// `self + other * factor`, at the width of `self`, which `other` has at least.
    pub fn plus_times(mut self, other: &Sum, factor: i64) -> Sum {
        let width = self.width;
        for &(node, own) in &other.terms {
            let added = own.wrapping_mul(factor);
            match self.terms.binary_search_by_key(&node, |it| it.0) {
                Ok(index) => {
                    self.terms[index].1 = wrap(width, self.terms[index].1.wrapping_add(added))
                }
                Err(index) => self.terms.insert(index, (node, wrap(width, added))),
            }
        }
        self.terms.retain(|it| it.1 != 0);
        self.offset(other.constant.wrapping_mul(factor))
    }

    pub fn offset(mut self, by: i64) -> Sum {
        self.constant = wrap(self.width, self.constant.wrapping_add(by));
        self
    }

    pub fn times(&self, factor: i64) -> Sum {
        Sum::number(self.width, 0).plus_times(self, factor)
    }

    /// The sum at a width that is no greater than its own.
    pub fn cut_to(&self, width: Width) -> Sum {
        Sum::number(width, 0).plus_times(self, 1)
    }
}

struct Entry {
    node: Node,
    width: Width,
    /// The node's bits are those of some integer in this range.
    range: Range,
    /// How many nodes it takes to write it out.
    size: usize,
}

/// Every node, each only once.
#[derive(Default)]
pub(crate) struct Nodes {
    entries: Vec<Entry>,
    ids: HashMap<Node, NodeId>,
}

impl Nodes {
    pub fn get(&self, id: NodeId) -> (&Node, Width) {
        (&self.entries[id].node, self.entries[id].width)
    }

    /// The sum that is just `node`, whose values are within `range`.
    pub fn add(&mut self, node: Node, width: Width, range: Range) -> Sum {
        if range.0 == range.1 {
            return Sum::number(width, range.0 as i64);
        }
        let size = node.inner().fold(1, |size, it| size + self.size(it));
        let id = *self.ids.entry(node).or_insert_with_key(|node| {
            self.entries.push(Entry { node: node.clone(), width, range, size });
            self.entries.len() - 1
        });
        Sum { width, terms: vec![(id, 1)], constant: 0 }
    }

    pub fn size(&self, sum: &Sum) -> usize {
        sum.terms.iter().map(|&(node, _)| self.entries[node].size).sum()
    }

    /// Whether `test` holds for any value that `sum` depends on.
    pub fn any_value(&self, sum: &Sum, test: &impl Fn(Value) -> bool) -> bool {
        sum.terms.iter().any(|&(id, _)| match &self.entries[id].node {
            Node::Value(value) => test(*value),
            node => node.inner().any(|it| self.any_value(it, test)),
        })
    }

    /// The values of `sum`, read as signed or as unsigned.
    pub fn range(&self, sum: &Sum, is_signed: bool) -> Range {
        let add = |(low, high): Range, &(node, factor): &(NodeId, i64)| {
            let (least, greatest) = self.entries[node].range;
            let (a, b) = (least.checked_mul(factor.into())?, greatest.checked_mul(factor.into())?);
            Some((low.checked_add(a.min(b))?, high.checked_add(a.max(b))?))
        };
        let (first, last) = full_range(sum.width, is_signed);
        let exact = sum.terms.iter().try_fold((sum.constant.into(), sum.constant.into()), add);
        // The range holds if all of it wraps around the same number of times.
        let wrapped = exact.and_then(|(low, high)| {
            let start = low.checked_sub(first)?.rem_euclid(last - first + 1) + first;
            Some((start, start.checked_add(high.checked_sub(low)?)?))
        });
        wrapped.filter(|it| it.1 <= last).unwrap_or((first, last))
    }

    /// Whether `a < b` for certain, both unsigned.
    pub fn is_below(&self, a: &Sum, b: &Sum) -> bool {
        self.range(a, false).1 < self.range(b, false).0
    }

    pub fn start(&mut self, region: RegionId, is_generic: bool) -> Sum {
        self.add(Node::Start { region, is_generic }, Wide, full_range(Wide, false))
    }

    pub fn extend(&mut self, sum: Sum, is_signed: bool) -> Sum {
        if sum.width == Wide {
            return sum;
        }
        let range = self.range(&sum, is_signed);
        self.add(Node::Extended { sum, is_signed }, Wide, range)
    }

    /// The product of two sums of one width.
    pub fn product(&mut self, a: Sum, b: Sum) -> Sum {
        match (a.as_number(), b.as_number()) {
            (Some(factor), _) => b.times(factor),
            (_, Some(factor)) => a.times(factor),
            _ => {
                let (width, (a0, a1), (b0, b1)) =
                    (a.width, self.range(&a, true), self.range(&b, true));
                let corners = [a0 * b0, a0 * b1, a1 * b0, a1 * b1].into_iter();
                let range = corners
                    .fold((i128::MAX, i128::MIN), |(low, high), it| (low.min(it), high.max(it)));
                self.add(Node::Product(a, b), width, range)
            }
        }
    }

    pub fn positive(&mut self, sum: Sum) -> Sum {
        match self.range(&sum, true) {
            (0.., _) => sum,
            (_, high) => self.add(Node::Positive(sum), Wide, (0, high.max(0))),
        }
    }

    pub fn quotient(&mut self, sum: Sum, divisor: i64) -> Sum {
        if divisor == 1 {
            return sum;
        }
        let (low, high) = self.range(&sum, false);
        self.add(
            Node::Quotient(sum, divisor),
            Wide,
            (low / i128::from(divisor), high / i128::from(divisor)),
        )
    }

    /// The lower 32 bits of a wide sum.
    pub fn truncate(&self, sum: &Sum) -> Sum {
        let mut narrow = Sum::number(Narrow, sum.constant);
        for &(id, factor) in &sum.terms {
            narrow = match &self.entries[id].node {
                Node::Extended { sum, .. } => narrow.plus_times(sum, factor),
                _ => narrow
                    .plus_times(&Sum { width: Wide, terms: vec![(id, 1)], constant: 0 }, factor),
            };
        }
        narrow
    }
}
