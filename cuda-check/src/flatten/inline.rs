//! Copies a kernel's statements, with those of each callee in place of the call.
//!
//! Inlining lets every later step work within one function, and leaves the callee as it is for the
//! kernels that are not checked.

use std::collections::{HashMap, HashSet};

use cuda_ptx::__private::{
    CacheHint, Flag, Function, Guard, Instruction, LineTable, Modifier, Name, Opcode, Operand,
    Space, Statement, Type, Variable,
};

use super::{Flat, Stop};
use crate::code::{Code, MARK, int, register, when};
use crate::known;
use crate::problem::{LineId, Problem, Problems};
use crate::symbols::{Symbols, is_reserved};

/// The most statements of a flat kernel. It may have twice as many registers.
const MAX_STATEMENTS: usize = 1_000_000;

/// The directives of a kernel that only guide the assembler, or that the driver enforces.
const KEPT_DIRECTIVES: [&str; 4] =
    [".maxnreg", ".minnctapersm", ".maxnctapersm", ".explicitcluster"];

/// What the names of one copy of a function become.
pub(super) struct Frame<'m, 'a> {
    pub function: &'m Function<'a>,
    /// The new number of each register, or `None` for a vector.
    pub registers: Vec<Option<u32>>,
    pub variables: Vec<u32>,
    pub first_label: u32,
    /// Where a `ret` goes. `None` in the kernel itself.
    pub after: Option<u32>,
}

pub(super) struct Inliner<'i, 'm, 'a> {
    pub symbols: &'i Symbols<'m, 'a>,
    table: &'i mut LineTable<'m>,
    pub code: Code<'a>,
    lines: Vec<LineId>,
    pub line: LineId,
    pub variables: Vec<Variable<'a>>,
    names: HashSet<String>,
    /// The copy of each function's shared and local variables, which all its calls use. Without
    /// recursion, no two of these calls overlap.
    owned: HashMap<(usize, usize), u32>,
    /// The functions that are being copied, outermost first.
    pub stack: Vec<usize>,
    problems: Problems,
}

impl<'i, 'm, 'a> Inliner<'i, 'm, 'a> {
    pub fn run(
        symbols: &'i Symbols<'m, 'a>,
        table: &'i mut LineTable<'m>,
        kernel: usize,
    ) -> Result<Flat<'a>, Problems> {
        let (code, lines, line, variables, names, owned, stack, problems) = Default::default();
        let mut inliner =
            Inliner { symbols, table, code, lines, line, variables, names, owned, stack, problems };
        let source = &symbols.module.functions[kernel];
        let params: Vec<u32> = source.param_variables().map(|it| inliner.declare(it)).collect();
        let start = inliner.code.new_label();
        inliner.code.branch(None, start);
        inliner.code.place(start);
        inliner.copy(kernel, &params, None);
        if !inliner.problems.is_empty() {
            return Err(inliner.problems);
        }
        let mut directives = source.directives.clone();
        directives.retain(|it| !it.starts_with(".pragma"));
        if let Some(unknown) =
            directives.iter().find(|text| !KEPT_DIRECTIVES.iter().any(|it| text.starts_with(it)))
        {
            return Err(vec![(None, Problem::Unusual(format!("the directive `{unknown}`")))]);
        }
        let function = Function {
            name: source.name,
            linkage: source.linkage,
            is_kernel: true,
            params: (0..params.len()).collect(),
            bounds: source.bounds,
            directives,
            variables: inliner.variables,
            labels: inliner.code.labels(),
            body: inliner.code.statements,
            ..Function::default()
        };
        Ok(Flat { function, registers: inliner.code.registers, lines: inliner.lines })
    }

    /// Adds a copy of `variable`, under a name that nothing else has.
    fn declare(&mut self, variable: &Variable<'a>) -> u32 {
        let (mut copy, index) = (variable.clone(), self.variables.len());
        let name = &*variable.name;
        if self.symbols.get(name).is_some() || is_reserved(name) || !self.names.insert(name.into())
        {
            copy.name = format!("{MARK}_variable{index}").into();
        }
        // The assembler may rely on what `.ptr` promises, which no launch checks.
        copy.pointee = None;
        self.variables.push(copy);
        index as u32
    }

    /// Gives the statements since the last call the current line.
    pub fn mark_lines(&mut self) {
        self.lines.resize(self.code.statements.len(), self.line);
    }

    pub fn stop(&mut self, guard: Option<Guard>, stop: Stop) {
        self.code.emit_if(guard, "trap", &stop.operands());
    }

    /// Copies the function `index`. `passed` stand in for its results and then its parameters.
    pub fn copy(&mut self, index: usize, passed: &[u32], after: Option<u32>) {
        let function = &self.symbols.module.functions[index];
        let (frame, caller) = (self.frame(index, passed, after), self.line);
        let mut sources = self.table.resolve(function).into_iter();
        self.stack.push(index);
        for statement in &function.body {
            if self.code.statements.len().max(self.code.registers.len() / 2) > MAX_STATEMENTS {
                if self.stack.len() == 1 {
                    self.problems.push((None, Problem::TooLarge(MAX_STATEMENTS)));
                }
                break;
            }
            match statement {
                Statement::Instruction(instruction) => {
                    if let Err(problem) = self.instruction(&frame, instruction) {
                        self.problems.push((self.line, problem));
                        // It counts towards the limit, which bounds the work.
                        self.stop(None, Stop::Trap);
                    }
                }
                Statement::Label(label) => self.code.place(frame.first_label + label),
                Statement::Location(_) => {
                    self.mark_lines();
                    self.line = sources.next().and_then(|it| it.line).or(caller);
                    self.code.statements.push(statement.clone());
                }
                Statement::Directive(".pragma \"nounroll\";") => {
                    self.code.statements.push(statement.clone());
                }
                _ => {}
            }
        }
        self.stack.pop();
        self.stop(None, Stop::Unreachable);
        self.mark_lines();
        self.line = caller;
    }

    fn frame(&mut self, index: usize, passed: &[u32], after: Option<u32>) -> Frame<'m, 'a> {
        let function = &self.symbols.module.functions[index];
        let mut registers = Vec::with_capacity(function.register_count() as usize);
        for range in &function.registers {
            for _ in 0..range.count.unwrap_or(1) {
                registers.push(match range.ty[..] {
                    [Modifier::Type(ty)] => Some(self.code.new_register(ty)),
                    _ => None,
                });
            }
        }
        let formal: Vec<usize> = [&*function.results, &function.params].concat();
        let mut variables = Vec::with_capacity(function.variables.len());
        for (own, variable) in function.variables.iter().enumerate() {
            let position = formal.iter().position(|&it| it == own);
            let known = position.and_then(|it| passed.get(it)).or(self.owned.get(&(index, own)));
            let copy = known.copied().unwrap_or_else(|| self.declare(variable));
            match variable.space {
                Space::Param => {}
                Space::Shared | Space::Local => drop(self.owned.insert((index, own), copy)),
                space => {
                    let what = format!("a `.{}` variable inside a function", space.text());
                    self.problems.push((self.line, Problem::Unusual(what)));
                }
            }
            variables.push(copy);
        }
        let first_label = self.code.label_count;
        self.code.label_count += function.labels.len() as u32;
        Frame { function, registers, variables, first_label, after }
    }

    fn instruction(
        &mut self,
        frame: &Frame<'m, 'a>,
        original: &Instruction<'a>,
    ) -> Result<(), Problem> {
        let mut instruction = original.clone();
        match instruction.opcode {
            // A prefetch may go past the end of a buffer in a correct kernel, and changes no result.
            Opcode::Prefetch | Opcode::Prefetchu => return Ok(()),
            // `ldu` is undefined unless all lanes have the same address.
            Opcode::Ldu => instruction.opcode = Opcode::Ld,
            _ => {}
        }
        if let Opcode::Ld
        | Opcode::St
        | Opcode::Atom
        | Opcode::Red
        | Opcode::Cp
        | Opcode::Mbarrier = instruction.opcode
        {
            simplify_access(&mut instruction, frame.after.is_some());
        }
        if instruction.opcode == Opcode::Call {
            return self.call(frame, instruction);
        }
        known::effect(&instruction)?;
        self.resolve(frame, &mut instruction)?;
        self.take_address(&mut instruction)?;
        let guard = instruction.guard;
        match (instruction.opcode, &instruction.operands[..], frame.after) {
            (Opcode::Ret, [], Some(after)) => self.code.branch(guard, after),
            // This drops `.uni`, with which a branch is undefined if the lanes disagree.
            (Opcode::Bra, &[Operand::Name(Name::Label(label), 0)], _) => {
                self.code.branch(guard, label)
            }
            (Opcode::Brx, [index, Operand::Name(Name::Label(table), 0)], _) => {
                let problem = || Problem::UnknownOperand(original.full_opcode());
                let targets = jump_table(frame, table - frame.first_label).ok_or_else(problem)?;
                self.indexed_branch(guard, index.clone(), targets);
            }
            (Opcode::Ret | Opcode::Exit | Opcode::Trap, [], _) => self.code.push(instruction),
            (Opcode::Bra | Opcode::Brx | Opcode::Ret | Opcode::Exit | Opcode::Trap, ..) => {
                return Err(Problem::UnknownOperand(original.full_opcode()));
            }
            _ => self.code.push(instruction),
        }
        Ok(())
    }

    /// Emits a `brx` after a check of its index.
    fn indexed_branch(
        &mut self,
        guard: Option<Guard>,
        index: Operand<'a>,
        targets: Vec<Operand<'a>>,
    ) {
        let (table, skipped) = (self.code.new_label(), self.skip_unless(guard));
        let index = self.code.compute(Type::B32, "mov.b32", &[index]);
        let is_past = self.code.test("setp.ge.u32", &[register(index), int(targets.len() as i64)]);
        self.stop(when(is_past), Stop::Unreachable);
        self.code.place(table);
        self.code.statements.push(Statement::BranchTargets(targets));
        self.code.emit("brx.idx", &[register(index), Operand::Name(Name::Label(table), 0)]);
        self.code.place(skipped);
    }

    /// Returns a label for the caller to place, and branches to it if `guard` does not hold.
    pub fn skip_unless(&mut self, guard: Option<Guard>) -> u32 {
        let label = self.code.new_label();
        if let Some(guard) = guard {
            self.code.branch(Some(Guard { negated: !guard.negated, ..guard }), label);
        }
        label
    }
}

/// The targets in the `.branchtargets` that the function's label `table` names.
fn jump_table<'a>(frame: &Frame<'_, 'a>, table: u32) -> Option<Vec<Operand<'a>>> {
    let body = &frame.function.body;
    let at = body.iter().position(|it| *it == Statement::Label(table))?;
    let Statement::BranchTargets(targets) = body.get(at + 1)? else { return None };
    let target = |operand: &Operand<'_>| match *operand {
        Operand::Name(Name::Label(label), 0) => {
            Some(Operand::Name(Name::Label(frame.first_label + label), 0))
        }
        _ => None,
    };
    targets.iter().map(target).collect()
}

fn simplify_access(instruction: &mut Instruction<'_>, is_in_callee: bool) {
    // A cache policy is a word that the hardware interprets, and only a hint.
    let policy = Modifier::from(CacheHint::L2Policy);
    if instruction.modifiers.contains(&policy)
        && !instruction.modifiers.contains(&Flag::Bulk.into())
    {
        instruction.modifiers =
            instruction.modifiers.iter().copied().filter(|&it| it != policy).collect();
        instruction.operands.pop();
    }
    // In the cluster's window, an address that passes the check may be another block's.
    let cluster = Modifier::from(Space::SharedCluster);
    if instruction.modifiers.contains(&cluster)
        && !instruction.modifiers.contains(&Flag::Bulk.into())
    {
        let own = |&it| if it == cluster { Space::SharedCta.into() } else { it };
        instruction.modifiers = instruction.modifiers.iter().map(own).collect();
    }
    // The address of a callee's parameter is one of local memory.
    let is_indirect = |it: &Operand<'_>| matches!(it, Operand::Address(Some(Name::Register(_)), _));
    if is_in_callee
        && instruction.space() == Some(Space::Param)
        && instruction.operands.iter().any(is_indirect)
    {
        super::params::make_local(instruction);
    }
}
