//! Finds the instructions that do the user's work, by dead-code elimination.
//!
//! A checked kernel does not mark what the pass has added. But all of that only decides whether to fail, so it is
//! dead once the branches to failures are taken out. The same goes for an `assert`, with checks or without.

use crate::decode::polls::{HIDDEN_PARAMETER, is_checked};
use crate::decode::registers::{registers_in, results_and_inputs};
use crate::decode::unassigned::Placeholders;
use cuda_ptx::__private::{
    Block, ControlFlow, Function, Instruction, Modifier, Name, Opcode, Operand, Semantics, Space,
    Statement,
};
use std::ops::Range;

/// What one statement is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// No instruction, or one that the user's work does not need.
    Other,
    /// It only passes a value or control on, which costs next to nothing in machine code.
    Plumbing,
    Work,
}

pub(super) fn calls(instruction: &Instruction<'_>, name: &str) -> bool {
    instruction.opcode == Opcode::Call
        && instruction.operands.contains(&Operand::Name(Name::Outer(name), 0))
}

/// The instructions that set each register, with their indices.
pub(super) type Definitions<'f, 'a> = Vec<Vec<(usize, &'f Instruction<'a>)>>;

pub(super) fn definitions<'f, 'a>(function: &'f Function<'a>) -> Definitions<'f, 'a> {
    let mut all = vec![Vec::new(); function.register_count() as usize];
    for (at, instruction) in function.instructions() {
        // The first operand of these may be a register that they only read.
        let reads_first =
            matches!(instruction.opcode, Opcode::Brx | Opcode::Call | Opcode::Nanosleep);
        let results = registers_in(results_and_inputs(instruction).0).filter(|_| !reads_first);
        results.for_each(|result| all[result].push((at, instruction)));
    }
    all
}

struct Analysis<'f, 'a> {
    function: &'f Function<'a>,
    blocks: Vec<Block>,
    definitions: Definitions<'f, 'a>,
}

/// The role of each statement.
pub(super) fn find(function: &Function<'_>) -> Vec<Role> {
    let blocks = ControlFlow::of(function).blocks;
    let analysis = Analysis { function, blocks, definitions: definitions(function) };
    let (only_checks, placeholders) = (analysis.checking_blocks(), Placeholders::of(function));
    let (mut needed, mut checks) = (Vec::new(), Vec::new());
    for (block, _) in analysis.blocks.iter().zip(&only_checks).filter(|(_, it)| !**it) {
        for (at, instruction) in analysis.instructions(block) {
            if instruction.opcode != Opcode::Bra {
                let is_users = !placeholders.precede(at) && !analysis.reaches_status(instruction);
                needed.extend((is_users && has_effect(instruction)).then_some((at, instruction)));
            } else if block.successors().any(|next| only_checks[next]) {
                checks.extend(instruction.guard.map(|guard| guard.register as usize));
            } else {
                needed.push((at, instruction));
            }
        }
    }
    let is_check = analysis.conjunctions(checks);
    let mut roles = vec![Role::Other; function.body.len()];
    let mut is_read = vec![false; analysis.definitions.len()];
    while let Some((at, instruction)) = needed.pop() {
        if roles[at] != Role::Other || placeholders.precede(at) {
            continue;
        }
        roles[at] = if is_plumbing(instruction) { Role::Plumbing } else { Role::Work };
        // A pending check guards the accesses that follow it.
        let guard = instruction.guard.map(|guard| guard.register as usize);
        let guard = guard.filter(|&it| instruction.opcode == Opcode::Bra || !is_check[it]);
        let inputs = match instruction.opcode {
            Opcode::Brx | Opcode::Call | Opcode::Bar | Opcode::Barrier => &instruction.operands,
            _ => results_and_inputs(instruction).1,
        };
        for input in registers_in(inputs).chain(guard) {
            if !std::mem::replace(&mut is_read[input], true) {
                needed.extend(&analysis.definitions[input]);
            }
        }
    }
    // The checks limit the bytes that a `cp.async` reads to its size.
    for (_, copy) in
        function.instructions().filter(|it| it.1.opcode == Opcode::Cp && is_checked(function))
    {
        for size in registers_in(copy.operands.get(3..4).unwrap_or_default()) {
            if let [(at, Instruction { opcode: Opcode::Min, .. })] = analysis.definitions[size][..]
            {
                roles[at] = Role::Plumbing;
            }
        }
    }
    roles
}

impl<'f, 'a> Analysis<'f, 'a> {
    fn instructions(&self, block: &Block) -> impl Iterator<Item = (usize, &'f Instruction<'a>)> {
        block.code.clone().filter_map(|at| match &self.function.body[at] {
            Statement::Instruction(instruction) => Some((at, instruction)),
            _ => None,
        })
    }

    /// Whether the instruction accesses an address that comes straight from the hidden parameter.
    fn reaches_status(&self, instruction: &Instruction<'_>) -> bool {
        let base = |instruction: &Instruction<'_>| match instruction.operands.get(1) {
            Some(Operand::Address(Some(Name::Register(base)), _)) => Some(*base as usize),
            _ => None,
        };
        base(instruction).is_some_and(|base| match self.definitions[base][..] {
            [(_, load)] => matches!(
                load.operands[..],
                [_, Operand::Address(Some(Name::Variable(it)), _)]
                    if self.function.variables[it as usize].name == HIDDEN_PARAMETER
            ),
            _ => false,
        })
    }

    /// For each block, whether all paths from it end the launch with an error.
    fn failing_blocks(&self) -> Vec<bool> {
        // The code that records a failed check comes last, and starts by exchanging the status.
        let is_exchange =
            |it: &Instruction<'_>| it.opcode == Opcode::Atom && self.reaches_status(it);
        let record = self.function.instructions().find(|it| is_exchange(it.1)).map(|it| it.0);
        let fails = |(at, it): (usize, &Instruction<'_>)| {
            record.is_some_and(|start| at >= start)
                || (it.guard.is_none() && (it.opcode == Opcode::Trap || calls(it, "__assertfail")))
        };
        let mut predecessors = vec![Vec::new(); self.blocks.len()];
        for (index, block) in self.blocks.iter().enumerate() {
            block.successors().for_each(|next| predecessors[next].push(index));
        }
        let mut ways_out = Vec::from_iter(self.blocks.iter().map(|it| it.successors().count()));
        let found =
            (0..self.blocks.len()).filter(|&it| self.instructions(&self.blocks[it]).any(fails));
        let (mut found, mut is_failing) = (Vec::from_iter(found), vec![false; self.blocks.len()]);
        while let Some(block) = found.pop() {
            if !std::mem::replace(&mut is_failing[block], true) {
                for &earlier in &predecessors[block] {
                    ways_out[earlier] -= 1;
                    found.extend((ways_out[earlier] == 0).then_some(earlier));
                }
            }
        }
        is_failing
    }

    /// For each block, whether it is on the way to a failure, or part of a dry run.
    fn checking_blocks(&self) -> Vec<bool> {
        let fails = self.failing_blocks();
        let mut only_checks = fails.clone();
        for block in self.blocks.iter().filter(|_| is_checked(self.function)) {
            only_checks[self.dry_run(block, &fails).unwrap_or(0..0)].fill(true);
        }
        only_checks
    }

    /// The blocks of the *dry run* that `block` branches to: a copy of the next loop that only makes its checks. That
    /// is a loop without accesses, which is not to be unrolled, and after which control comes back here.
    fn dry_run(&self, block: &Block, fails: &[bool]) -> Option<Range<usize>> {
        let &[first] = &block.targets[..] else { return None };
        let start = &self.function.body[self.blocks.get(first + 1)?.code.clone()];
        start.contains(&Statement::Directive(".pragma \"nounroll\";")).then_some(())?;
        let last = first + self.blocks[first..].iter().position(|it| it.next.is_none())?;
        let copy = &self.blocks[first..=last];
        let only_computes = |(_, it): (usize, &Instruction<'_>)| {
            it.opcode == Opcode::Bra
                || is_plumbing(it)
                || !(has_effect(it) || it.opcode == Opcode::Ld)
        };
        let comes_back = |&back: &usize| self.blocks[back].code.start == block.code.end;
        (self.blocks[last].targets.iter().any(comes_back)
            && copy.iter().any(|it| it.successors().any(|next| fails[next]))
            && copy.iter().all(|it| self.instructions(it).all(only_computes)))
        .then_some(first..last + 1)
    }

    /// For each register, whether it is one of these predicates, or one of those that `and` has joined into them.
    fn conjunctions(&self, mut predicates: Vec<usize>) -> Vec<bool> {
        let mut is_among = vec![false; self.definitions.len()];
        while let Some(predicate) = predicates.pop() {
            if !std::mem::replace(&mut is_among[predicate], true)
                && let [(_, it)] = self.definitions[predicate][..]
                && it.opcode == Opcode::And
            {
                predicates.extend(registers_in(results_and_inputs(it).1));
            }
        }
        is_among
    }
}

fn has_effect(instruction: &Instruction<'_>) -> bool {
    use Opcode::*;
    let has = |modifier: Modifier<'_>| instruction.modifiers.contains(&modifier);
    match instruction.opcode {
        Ld => {
            has(Semantics::Volatile.into())
                || instruction.modifiers.iter().any(|it| matches!(it, Modifier::Scope(_)))
        }
        Atom | Brx | Call | Bar | Barrier | Mbarrier | Ret | Nanosleep => true,
        // A checked kernel exits when it sees that another thread has failed.
        Exit | Trap => false,
        _ => registers_in(results_and_inputs(instruction).0).next().is_none(),
    }
}

fn is_plumbing(instruction: &Instruction<'_>) -> bool {
    use Opcode::*;
    match instruction.opcode {
        Mov | Cvta | Call | Ret => true,
        Bra => instruction.guard.is_none(),
        Ld | St => instruction.space() == Some(Space::Param),
        _ => false,
    }
}
