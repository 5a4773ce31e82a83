//! Names the values that registers hold, as static single assignment (SSA) form does.
//!
//! PTX may assign a register many times. A [`Value`] names one assignment, or the choice between several
//! where paths meet. Wherever a value's definition dominates, the name means its latest execution.

use std::collections::{BTreeSet, HashMap};

use cuda_ptx::__private::{Instruction, Operand, Statement};

use super::graph::Graph;
use crate::code::each_register;
use crate::flatten::Flat;
use crate::known::{self, Effect};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Value {
    /// What the register holds after the statement `at`.
    Assigned { at: usize, register: u32 },
    /// What the register holds at the start of a block where several assignments meet: a phi.
    Merged { block: usize, register: u32 },
    /// What the register holds when the kernel starts, which is zero.
    Initial { register: u32 },
}

impl Value {
    pub fn register(self) -> u32 {
        let (Value::Assigned { register, .. }
        | Value::Merged { register, .. }
        | Value::Initial { register }) = self;
        register
    }

    /// The block that defines it.
    pub fn block(self, graph: &Graph) -> usize {
        match self {
            Value::Assigned { at, .. } => graph.block_of[at],
            Value::Merged { block, .. } => block,
            Value::Initial { .. } => 0,
        }
    }
}

/// The operands that an instruction assigns.
pub(crate) fn results<'i, 'a>(
    instruction: &'i Instruction<'a>,
    effect: &Effect,
) -> &'i [Operand<'a>] {
    &instruction.operands[..usize::from(effect.has_result)]
}

/// Calls `visit` with each register that an instruction reads.
pub(crate) fn sources(instruction: &Instruction<'_>, effect: &Effect, visit: &mut impl FnMut(u32)) {
    if let Some(guard) = instruction.guard {
        visit(guard.register);
    }
    for operand in &instruction.operands[results(instruction, effect).len()..] {
        each_register(operand, visit);
    }
}

pub(crate) struct Values<'k, 'a> {
    pub flat: &'k Flat<'a>,
    pub graph: &'k Graph,
    /// The reachable instructions, each with its index in the body.
    pub instructions: Vec<(usize, &'k Instruction<'a>, Effect)>,
    /// For each register, the statements that assign it, in ascending order.
    pub assignments: Vec<Vec<usize>>,
    /// For each register that has been asked about, the blocks where its assignments meet.
    merges: HashMap<u32, BTreeSet<usize>>,
}

impl<'k, 'a> Values<'k, 'a> {
    pub fn of(flat: &'k Flat<'a>, graph: &'k Graph) -> Self {
        let (mut instructions, mut assignments) =
            (Vec::new(), vec![Vec::new(); flat.registers.len()]);
        for (at, instruction) in flat.function.instructions() {
            if graph.is_reachable(graph.block_of[at]) {
                let effect =
                    known::effect(instruction).expect("a flat kernel's instructions are known");
                for result in results(instruction, &effect) {
                    each_register(result, &mut |it| assignments[it as usize].push(at));
                }
                instructions.push((at, instruction, effect));
            }
        }
        Values { flat, graph, instructions, assignments, merges: HashMap::new() }
    }

    pub fn instruction(&self, at: usize) -> Option<&'k Instruction<'a>> {
        match &self.flat.function.body[at] {
            Statement::Instruction(instruction) => Some(instruction),
            _ => None,
        }
    }

    /// The instructions of a reachable block.
    pub fn in_block(&self, block: usize) -> &[(usize, &'k Instruction<'a>, Effect)] {
        let code = &self.graph.blocks[block].code;
        let position = |at| self.instructions.partition_point(|it| it.0 < at);
        &self.instructions[position(code.start)..position(code.end)]
    }

    /// What `register` holds just before the statement `at`.
    pub fn before(&mut self, register: u32, at: usize) -> Value {
        self.latest(register, self.graph.block_of[at], at)
    }

    /// What `register` holds at the end of `block`.
    pub fn after(&mut self, register: u32, block: usize) -> Value {
        self.latest(register, block, self.graph.blocks[block].code.end)
    }

    fn latest(&mut self, register: u32, mut block: usize, mut end: usize) -> Value {
        let (graph, all) = (self.graph, &self.assignments[register as usize]);
        if let [at] = all[..]
            && if graph.block_of[at] == block {
                at < end
            } else {
                graph.dominates(graph.block_of[at], block)
            }
        {
            return Value::Assigned { at, register };
        }
        let merges = self.merges.entry(register).or_insert_with(|| {
            let (mut merges, mut pending) =
                (BTreeSet::new(), Vec::from_iter(all.iter().map(|&at| graph.block_of[at])));
            while let Some(block) = pending.pop() {
                pending.extend(graph.frontier[block].iter().filter(|&&it| merges.insert(it)));
            }
            merges
        });
        loop {
            match all[..all.partition_point(|&at| at < end)].last() {
                Some(&at) if graph.block_of[at] == block => {
                    return Value::Assigned { at, register };
                }
                _ if merges.contains(&block) => return Value::Merged { block, register },
                _ if block == 0 => return Value::Initial { register },
                _ => block = graph.parent[block],
            }
            end = graph.blocks[block].code.end;
        }
    }

    /// Whether each register is read anywhere.
    pub fn read_registers(&self) -> Vec<bool> {
        let mut is_read = vec![false; self.assignments.len()];
        for (_, instruction, effect) in &self.instructions {
            sources(instruction, effect, &mut |it| is_read[it as usize] = true);
        }
        is_read
    }

    /// The registers that may be read before they are assigned.
    pub fn uninitialized(&self) -> BTreeSet<u32> {
        let mut found = BTreeSet::new();
        let is_certain = |at: usize| self.instruction(at).is_some_and(|it| it.guard.is_none());
        for (at, instruction, effect) in &self.instructions {
            sources(instruction, effect, &mut |register| {
                let is_assigned = match self.assignments[register as usize][..] {
                    [only] => self.graph.comes_before(only, *at) && is_certain(only),
                    // Zeroing one of these is quicker than finding out, and the assembler removes it.
                    _ => false,
                };
                if !is_assigned {
                    found.insert(register);
                }
            });
        }
        found
    }
}
