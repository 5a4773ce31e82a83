//! Finds what a function does with each value that it loads, to tell a flag from data.
//!
//! Each use of a register is a fact, and facts spread backwards to the registers that it is computed
//! from. A value that leaves the function's sight, in a call or in local memory, counts as a flag:
//! that can hide a warning, but cannot cause one.

use super::registers::{registers_in, results_and_inputs};
use crate::program::Usage;
use cuda_ptx::__private::{
    CacheOperator, Function, Instruction, Modifier, Name, Opcode, Operand, Operation, Semantics,
    Space, Statement,
};
use std::collections::HashMap;

type Facts = u8;
const READ: Facts = 1;
const STORED: Facts = 2;
/// The value decides a branch, or whether an instruction runs.
const DECIDES: Facts = 4;
/// The value decides whether a loop goes on that polls memory, or is the guess of a compare-and-swap.
const WAITS: Facts = 8;

/// The facts about each register.
pub(super) struct Usages(Vec<Facts>);

/// Registers, and after them the shared variables that are accessed by name. Those count as
/// registers, because one thread often reads a flag for its whole block.
struct Graph<'a> {
    facts: Vec<Facts>,
    /// For each node, those that its value comes from.
    sources: Vec<Vec<usize>>,
    variables: HashMap<(Name<'a>, i64), usize>,
    /// The variable whose address each register was last set to. Code built with `-G` has those.
    addresses: Vec<Option<Name<'a>>>,
}

impl Usages {
    pub fn of(function: &Function<'_>) -> Usages {
        let count = function.register_count() as usize;
        let mut graph = Graph {
            facts: vec![0; count],
            sources: vec![Vec::new(); count],
            variables: HashMap::new(),
            addresses: vec![None; count],
        };
        let waiting = waiting_statements(function);
        for (index, instruction) in function.instructions() {
            if let Some(guard) = instruction.guard {
                graph.facts[guard.register as usize] |=
                    if waiting[index] { WAITS } else { DECIDES };
            }
            graph.add(instruction);
        }
        let Graph { mut facts, sources, .. } = graph;
        let mut changed: Vec<usize> = (0..facts.len()).collect();
        while let Some(node) = changed.pop() {
            for &source in &sources[node] {
                if facts[node] & !facts[source] != 0 {
                    facts[source] |= facts[node];
                    changed.push(source);
                }
            }
        }
        Usages(facts)
    }

    /// The usage of the registers in an instruction's result.
    pub fn get(&self, result: &Operand<'_>) -> Usage {
        match registers_in(std::slice::from_ref(result)).fold(0, |all, it| all | self.0[it]) {
            0 => Usage::Unused,
            facts if facts & WAITS != 0 => Usage::Wait,
            facts if facts & (DECIDES | STORED) == DECIDES => Usage::Test,
            facts if facts & DECIDES != 0 => Usage::TestedData,
            _ => Usage::Data,
        }
    }
}

impl<'a> Graph<'a> {
    fn add(&mut self, instruction: &Instruction<'a>) {
        let (results, inputs) = results_and_inputs(instruction);
        self.mark(inputs, READ);
        let values = inputs.get(1..).unwrap_or_default();
        match (instruction.opcode, self.shared_variable(instruction, inputs)) {
            (Opcode::Ld, Some(variable)) => {
                registers_in(results).for_each(|result| self.sources[result].push(variable));
            }
            (Opcode::St, Some(variable)) => self.sources[variable].extend(registers_in(values)),
            (Opcode::Ld | Opcode::Ldu | Opcode::Suld, _) => {}
            (Opcode::Sust, _) => self.mark(values, STORED),
            (Opcode::St, _) => match instruction.space() {
                Some(Space::Param | Space::Local) => self.mark(values, WAITS),
                _ => self.mark(values, STORED),
            },
            (Opcode::Atom | Opcode::Red, _) => {
                use Operation::{And, CompareAndSwap, Max, Min, Or};
                let is =
                    |operation| instruction.modifiers.contains(&Modifier::Operation(operation));
                // Such an atomic compares its operand with the present value.
                let compares = [Min, Max, And, Or].into_iter().any(is);
                self.mark(values, if compares { STORED | DECIDES } else { STORED });
                self.mark(
                    values.get(..1).filter(|_| is(CompareAndSwap)).unwrap_or_default(),
                    WAITS,
                );
            }
            (Opcode::Brx, _) => self.mark(&instruction.operands, DECIDES),
            _ => {
                // One node for the instruction keeps the edges as few as its operands.
                let node = self.node();
                self.sources[node].extend(registers_in(inputs));
                registers_in(results).for_each(|result| self.sources[result].push(node));
            }
        }
        let address = match (instruction.opcode, inputs) {
            (Opcode::Mov | Opcode::Cvta, &[Operand::Name(name, 0)]) => self.variable(name),
            _ => None,
        };
        registers_in(results).for_each(|result| self.addresses[result] = address);
    }

    fn variable(&self, name: Name<'a>) -> Option<Name<'a>> {
        if let Name::Register(register) = name {
            self.addresses[register as usize]
        } else {
            Some(name)
        }
    }

    fn mark(&mut self, operands: &[Operand<'_>], facts: Facts) {
        registers_in(operands).for_each(|register| self.facts[register] |= facts);
    }

    fn node(&mut self) -> usize {
        self.facts.push(0);
        self.sources.push(Vec::new());
        self.facts.len() - 1
    }

    /// The node of the shared variable that an instruction accesses by name.
    fn shared_variable(
        &mut self,
        instruction: &Instruction<'_>,
        inputs: &[Operand<'a>],
    ) -> Option<usize> {
        let &Operand::Address(Some(name), offset) = inputs.first()? else { return None };
        let is_shared = matches!(instruction.space(), Some(Space::Shared) | None);
        let name = self.variable(name).filter(|_| is_shared)?;
        let node = self.variables.get(&(name, offset)).copied().unwrap_or_else(|| self.node());
        Some(*self.variables.entry((name, offset)).or_insert(node))
    }
}

/// For each statement, whether it is in a loop that polls memory, or is the last branch before one.
/// A compiler puts a copy of the loop's test there.
fn waiting_statements(function: &Function<'_>) -> Vec<bool> {
    // For each label passed so far: its statement, or that of the last conditional branch before it.
    let mut starts = vec![None; function.labels.len()];
    let (mut last_branch, mut last_poll) = (0, None);
    // For each statement, how far the waiting loops that start there reach.
    let mut ends = vec![0; function.body.len()];
    for (index, statement) in function.body.iter().enumerate() {
        match statement {
            Statement::Label(label) => starts[*label as usize] = Some((last_branch, index)),
            Statement::Instruction(instruction) if polls(instruction) => last_poll = Some(index),
            Statement::Instruction(instruction) if instruction.opcode == Opcode::Bra => {
                if let [Operand::Name(Name::Label(label), _)] = instruction.operands[..]
                    && let Some((start, head)) = starts[label as usize]
                    && last_poll > Some(head)
                {
                    ends[start] = index + 1;
                }
                if instruction.guard.is_some() {
                    last_branch = index;
                }
            }
            _ => {}
        }
    }
    let mut end = 0;
    let is_inside = |(index, reach): (usize, usize)| {
        end = reach.max(end);
        index < end
    };
    ends.into_iter().enumerate().map(is_inside).collect()
}

/// Whether an instruction may see another thread's write each time that it runs.
fn polls(instruction: &Instruction<'_>) -> bool {
    let bypasses_cache = |modifier: &Modifier<'_>| {
        matches!(
            modifier,
            Modifier::Semantics(Semantics::Volatile | Semantics::Relaxed | Semantics::Acquire)
                | Modifier::CacheOperator(CacheOperator::Global | CacheOperator::Volatile)
        )
    };
    match instruction.opcode {
        Opcode::Atom | Opcode::Call => true,
        Opcode::Ld => instruction.modifiers.iter().any(bypasses_cache),
        _ => false,
    }
}
