//! Emits the code that computes a sum.

use std::collections::HashMap;

use cuda_ptx::__private::{Operand, Type};

use super::writer::Writer;
use crate::analysis::{Node, NodeId, Sum, Value};
use crate::code::Width::{self, Narrow, Wide};
use crate::code::{int, register};

/// What has been computed by code that runs before the current position.
#[derive(Default)]
pub(super) struct Computed<'a> {
    pub nodes: HashMap<NodeId, Operand<'a>>,
    /// Sums, by their width and their terms.
    terms: HashMap<(Width, Vec<(NodeId, i64)>), Operand<'a>>,
}

impl<'a> Writer<'_, '_, 'a> {
    pub(super) fn sum(&mut self, sum: &Sum, computed: &mut Computed<'a>) -> Operand<'a> {
        let (width, mut total) = (sum.width, int(0));
        for (index, &(node, factor)) in sum.terms.iter().enumerate() {
            let so_far = (width, sum.terms[..=index].to_vec());
            if let Some(known) = computed.terms.get(&so_far) {
                total = known.clone();
                continue;
            }
            let mut value = self.node(node, computed);
            if (width, self.arithmetic.nodes.get(node).1) == (Narrow, Wide) {
                value = self.code.narrow("cvt.u32.u64", &[value]);
            }
            total = match factor {
                1 => self.code.add(width, total, value),
                -1 => self.code.subtract(width, total, value),
                _ => {
                    let scaled =
                        self.code.sized(width, ["mul.lo.s32", "mul.lo.s64"], &[value, int(factor)]);
                    self.code.add(width, total, scaled)
                }
            };
            computed.terms.insert(so_far, total.clone());
        }
        self.code.add(width, total, int(sum.constant))
    }

    fn node(&mut self, id: NodeId, computed: &mut Computed<'a>) -> Operand<'a> {
        if let Some(known) = computed.nodes.get(&id) {
            return known.clone();
        }
        let (node, width) = self.arithmetic.nodes.get(id);
        let inner: Vec<_> = node.inner().map(|it| self.sum(it, computed)).collect();
        let value = match *node {
            Node::Value(Value::Initial { .. }) => self.code.copy(width, int(0)),
            Node::Value(value) => {
                let ty = width.pick(Type::B32, Type::B64);
                register(*self.kept.entry(value).or_insert_with(|| self.code.new_register(ty)))
            }
            Node::Start { region, is_generic } => self.start(region, is_generic, Wide),
            Node::Limit { region, writes, span } => {
                let room = self.room(region, writes, Operand::Int(span));
                self.code.wide("max.s64", &[room, int(0)])
            }
            Node::Extended { is_signed: true, .. } => self.code.wide("cvt.s64.s32", &inner),
            Node::Extended { is_signed: false, .. } => self.code.wide("cvt.u64.u32", &inner),
            Node::Product(..) => self.code.sized(width, ["mul.lo.s32", "mul.lo.s64"], &inner),
            Node::Positive(_) => self.code.wide("max.s64", &[inner[0].clone(), int(0)]),
            Node::Quotient(_, divisor) if divisor.count_ones() == 1 => {
                self.code.wide("shr.u64", &[inner[0].clone(), int(divisor.ilog2().into())])
            }
            Node::Quotient(_, divisor) => {
                self.code.wide("div.u64", &[inner[0].clone(), int(divisor)])
            }
        };
        computed.nodes.insert(id, value.clone());
        value
    }
}
