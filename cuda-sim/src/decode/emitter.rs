//! Walks the body of one function, resolves its operands, and collects its operations.

use super::idioms::Idioms;
use super::layout;
use super::link::{Linker, allocate, check_limit, source_line};
use super::meters;
use super::modifiers::Modifiers;
use super::polls;
use super::registers::Registers;
use super::special::{self, Predefined};
use super::symbols::Symbol;
use super::types::{Class, Type, U64};
use super::unassigned::{self, Placeholders};
use crate::error::Error;
use crate::float::{F32, F64};
use crate::lanes::{Apply, per_lane};
use crate::limits::LIMITS;
use crate::memory::address::FRAME_PARAMS;
use crate::program::{
    Access, Function, Guard, Kind, Meter, Op, Register, SINK, Source, Special, ZERO,
};
use crate::undefined::Flow;
use cuda_ptx::__private::{self as ptx, Instruction, Name, Opcode, Operand, Space, Statement};
use std::ops::Range;

/// Far more than any real kernel has. Jump tables can make a short text decode to very many.
const MAX_OPS: usize = 1 << 22;

/// Emits the operations of the current instruction. `None` if it is unsupported.
type DecodeInstruction = fn(&mut Emitter<'_, '_>, Opcode<'_>) -> Option<()>;

/// Where a variable of a function is stored.
#[derive(Clone)]
pub(super) enum Storage {
    /// These bytes of the launch's parameters.
    KernelParam(Range<usize>),
    /// These bytes of the `.param` part of the frame.
    FrameParam(Range<usize>),
    /// At this offset in the `.local` part of the frame.
    Local(usize),
    Shared,
    Unsupported,
}

impl Storage {
    pub fn frame_param(&self) -> Option<Range<usize>> {
        if let Storage::FrameParam(range) = self { Some(range.clone()) } else { None }
    }
}

pub(super) struct Emitter<'l, 'm> {
    pub linker: &'l mut Linker<'m>,
    pub syntax: &'m ptx::Function<'m>,
    /// One entry for each of the function's variables.
    pub storage: Vec<Storage>,
    /// For each label, the index of its statement.
    pub labels: Vec<usize>,
    pub idioms: Idioms,
    frame: Function,
    registers: Registers,
    carry: Option<Register>,
    /// Until the function is complete, a branch's target is the index of a statement.
    pub ops: Vec<Op>,

    // The rest describes the current instruction.
    /// The index of its statement.
    pub index: usize,
    pub operands: &'m [Operand<'m>],
    pub modifiers: Modifiers<'m>,
    pub place: ptx::Source,
    scratch_used: usize,
    /// What the error names if the instruction does not decode, in place of the opcode.
    pub culprit: Option<String>,
}

impl<'l, 'm> Emitter<'l, 'm> {
    pub fn new(linker: &'l mut Linker<'m>, syntax: &'m ptx::Function<'m>) -> Result<Self, Error> {
        let mut frame = Function::default();
        let mut storage = vec![Storage::Unsupported; syntax.variables.len()];
        let signature = syntax.results.iter().chain(&syntax.params);
        let mut declared = signature.map(|&index| &syntax.variables[index]);
        if let Some(param) = declared.find(|variable| variable.space != Space::Param) {
            let what = format!("the parameter `{}`, which is not a `.param`", param.name);
            return Err(Error::Unsupported { what, line: None });
        }
        if syntax.is_kernel {
            for (&index, range) in syntax.params.iter().zip(&linker.program.params) {
                storage[index] = Storage::KernelParam(range.clone());
            }
        }
        for (storage, variable) in storage.iter_mut().zip(&syntax.variables) {
            *storage = match variable.space {
                _ if matches!(storage, Storage::KernelParam(_)) => continue,
                Space::Param => Storage::FrameParam(allocate(variable, &mut frame.param_bytes)),
                Space::Local => Storage::Local(allocate(variable, &mut frame.local_bytes).start),
                Space::Shared => Storage::Shared,
                _ => Storage::Unsupported,
            };
        }
        let in_frame = |&index: &usize| storage[index].frame_param();
        frame.params = syntax.params.iter().filter_map(in_frame).collect();
        frame.results = syntax.results.iter().filter_map(in_frame).collect();
        let mut labels = vec![syntax.body.len(); syntax.labels.len()];
        for (index, statement) in syntax.body.iter().enumerate() {
            if let Statement::Label(label) = statement {
                labels[*label as usize] = index;
            }
        }
        let bytes = frame.local_bytes.saturating_add(frame.param_bytes);
        check_limit(
            syntax.name,
            "bytes of local memory",
            bytes,
            LIMITS.local_bytes_per_thread as usize - 1,
        )?;
        frame.registers.start = linker.program.register_count;
        let mut registers = Registers::of(syntax);
        for counter in polls::counters(syntax) {
            let row = registers.own_row(counter, linker);
            linker.program.poll_counters.extend(row);
        }
        let unassigned = unassigned::registers(syntax).into_iter();
        frame.unassigned = unassigned.filter_map(|it| registers.own_row(it, linker)).collect();
        Ok(Emitter {
            linker,
            syntax,
            storage,
            labels,
            idioms: Idioms::of(syntax),
            frame,
            registers,
            carry: None,
            ops: Vec::new(),
            index: 0,
            operands: &[],
            modifiers: Modifiers::default(),
            place: ptx::Source::default(),
            scratch_used: 0,
            culprit: None,
        })
    }

    /// Appends the function's operations to the program.
    pub fn decode(mut self, decode: DecodeInstruction) -> Result<Function, Error> {
        let (body, placeholders) = (&self.syntax.body, Placeholders::of(self.syntax));
        let mut places = self.linker.places(self.syntax).into_iter();
        let mut place = places.next().unwrap_or_default();
        // For each statement, the index of the first operation at or after it.
        let mut first_ops = Vec::with_capacity(body.len() + 1);
        for (index, statement) in body.iter().enumerate() {
            first_ops.push(self.ops.len() as u32);
            if let Statement::Location(_) = statement {
                place = places.next().unwrap_or_default();
            }
            let Statement::Instruction(instruction) = statement else { continue };
            if placeholders.includes(index, instruction) {
                continue;
            }
            check_limit(
                self.syntax.name,
                "operations",
                self.linker.program.ops.len() + self.ops.len(),
                MAX_OPS,
            )?;
            self.index = index;
            self.place = place;
            if self.instruction(instruction, decode).is_none() {
                let opcode = format!("the instruction `{}`", instruction.full_opcode());
                let line = self
                    .place
                    .line
                    .map(|line| source_line(&self.linker.lines.lines[line as usize]));
                return Err(Error::Unsupported { what: self.culprit.unwrap_or(opcode), line });
            }
        }
        first_ops.push(self.ops.len() as u32);
        self.push(if self.syntax.is_kernel { Kind::Exit } else { Kind::Return });
        for op in &mut self.ops {
            if let Kind::Branch { target } = &mut op.kind {
                *target = first_ops[*target as usize];
            }
        }
        let own = self
            .linker
            .is_counted
            .then(|| meters::of(self.syntax, &self.idioms, &self.ops, &first_ops));
        let program = &mut self.linker.program;
        self.frame.entry = program.ops.len() as u32;
        self.frame.registers.end = program.register_count;
        layout::append(self.ops, &mut program.ops, |old, new| {
            if let Some(own) = &own {
                program.meters.resize(new, Meter::default());
                program.meters.push(own[old]);
            }
        });
        Ok(self.frame)
    }

    fn instruction(
        &mut self,
        instruction: &'m Instruction<'m>,
        decode: DecodeInstruction,
    ) -> Option<()> {
        self.operands = &instruction.operands;
        self.modifiers.reset(&instruction.modifiers);
        self.scratch_used = 0;
        let first = self.ops.len();
        decode(self, instruction.opcode)?;
        if let Some(ptx::Guard { register, negated }) = instruction.guard {
            let guard = Guard { register: self.register(register), negated };
            match &mut self.ops[first..] {
                [op] if op.kind.takes_guard() && op.guard.is_none() => op.guard = Some(guard),
                _ => {
                    let kind = Kind::Branch { target: self.index as u32 + 1 };
                    let guard = Some(Guard { negated: !negated, ..guard });
                    self.ops.insert(first, Op { guard, line: self.place.line, kind });
                }
            }
        }
        self.registers.release(self.index, instruction);
        self.modifiers.is_empty().then_some(())
    }

    pub fn push(&mut self, kind: Kind) {
        self.ops.push(Op { guard: None, line: self.place.line, kind });
    }

    /// Makes the latest operation run only where `predicate` holds.
    pub fn guard_latest(&mut self, predicate: Source) {
        if let (Some(op), Source::Register(register)) = (self.ops.last_mut(), predicate) {
            op.guard = Some(Guard { register, negated: false });
        }
    }

    /// Says how undefined bits pass through the latest computation, if not into all of its result.
    pub fn flows(&mut self, how: Flow) -> Option<()> {
        let Kind::Compute { flow, .. } = &mut self.ops.last_mut()?.kind else { return None };
        *flow = how;
        Some(())
    }

    pub fn latest_access(&mut self) -> Option<&mut Access> {
        if let Kind::Access(access) = &mut self.ops.last_mut()?.kind { Some(access) } else { None }
    }

    pub fn register(&mut self, number: u32) -> Register {
        self.registers.row(number, self.linker)
    }

    /// The register that holds the carry flag.
    pub fn carry(&mut self) -> Register {
        *self.carry.get_or_insert_with(|| self.linker.register())
    }

    /// A register that is free until the end of the instruction.
    pub fn scratch(&mut self) -> Register {
        if self.scratch_used == self.linker.scratch.len() {
            let register = self.linker.register();
            self.linker.scratch.push(register);
        }
        self.scratch_used += 1;
        self.linker.scratch[self.scratch_used - 1]
    }

    /// The register that a destination operand names.
    pub fn result(&mut self, operand: &Operand<'_>) -> Option<Register> {
        match *operand {
            Operand::Name(Name::Register(number), 0) => Some(self.register(number)),
            Operand::Sink => Some(SINK),
            _ => None,
        }
    }

    /// The registers of `a|b`, or of a lone `a`.
    pub fn result_pair(&mut self, operand: &Operand<'_>) -> Option<[Register; 2]> {
        match *operand {
            Operand::Pair(a, b) => {
                Some([a, b].map(|number| number.map_or(SINK, |n| self.register(n))))
            }
            _ => Some([self.result(operand)?, SINK]),
        }
    }

    /// An operand as a value of type `ty`.
    pub fn source(&mut self, operand: &Operand<'m>, ty: Type) -> Option<Source> {
        let bits = match (operand, ty.class) {
            (&Operand::Name(name, offset), _) => {
                return Some(match self.named(name)? {
                    (source, fixed) if fixed.wrapping_add(offset) == 0 => source,
                    (ZERO, fixed) => self.linker.constant(fixed.wrapping_add(offset) as u64),
                    (source, fixed) => {
                        let offset = fixed.wrapping_add(offset);
                        self.temporary(
                            &[source],
                            per_lane(move |[a, ..]| a.wrapping_add_signed(offset)),
                        )
                    }
                });
            }
            (&Operand::Not(number), _) => {
                let predicate = Source::Register(self.register(number));
                return Some(self.temporary(&[predicate], per_lane(|[a, ..]| !a)));
            }
            (&Operand::F32(bits), Class::Float(F64)) => f64::from(f32::from_bits(bits)).to_bits(),
            (&Operand::F64(bits), Class::Float(F32)) => F32.nearest(f64::from_bits(bits)),
            (&Operand::F32(bits), _) if ty.bits == 32 => bits.into(),
            (&Operand::F64(bits), _) if ty.bits == 64 => bits,
            (&Operand::Int(value), _) if ty.bits == 1 => (value != 0).into(),
            (&Operand::Int(value), Class::Signed | Class::Unsigned) => value,
            _ => return None,
        };
        Some(self.linker.constant(bits))
    }

    /// The value of a name, as a source plus a constant. A variable's value is its address.
    pub fn named(&mut self, name: Name<'m>) -> Option<(Source, i64)> {
        let (base, offset) = match name {
            Name::Register(number) => (Source::Register(self.register(number)), 0),
            Name::Variable(index) => match self.storage[index as usize].clone() {
                Storage::KernelParam(range) => (self.special(Special::Params), range.start as u64),
                Storage::Local(offset) => (self.special(Special::Frame), offset as u64),
                Storage::FrameParam(range) => {
                    (self.special(Special::Frame), FRAME_PARAMS + range.start as u64)
                }
                Storage::Shared => {
                    (ZERO, self.linker.shared_address(&self.syntax.variables[index as usize]))
                }
                Storage::Unsupported => return None,
            },
            Name::Label(_) => return None,
            Name::Outer(name) => match self.linker.module.symbols.get(name) {
                Some(&Symbol::Global(index)) => (self.special(Special::Variable(index)), 0),
                Some(&Symbol::Function(index)) => (ZERO, self.linker.function_address(index)),
                Some(&Symbol::Shared(index)) => {
                    (ZERO, self.linker.shared_address(&self.linker.module.syntax.variables[index]))
                }
                None => {
                    let source = special::look_up(name).map(|value| self.predefined(value));
                    self.culprit = source.is_none().then(|| format!("the name `{name}`"));
                    (source?, 0)
                }
            },
        };
        Some((base, offset as i64))
    }

    fn predefined(&mut self, value: Predefined) -> Source {
        match value {
            Predefined::Constant(value) => self.linker.constant(value),
            Predefined::Direct(which) => self.special(which),
            Predefined::Derived(which, derive) => {
                let source = self.special(which);
                self.temporary(&[source], per_lane(move |[a, ..]| derive(a)))
            }
        }
    }

    /// Emits a read of a special value into a scratch register.
    pub fn special(&mut self, which: Special) -> Source {
        let result = self.scratch();
        self.push(Kind::Special { result, which });
        Source::Register(result)
    }

    /// Emits a computation from up to four sources.
    pub fn assign(&mut self, result: Register, sources: &[Source], apply: Apply) {
        let sources = std::array::from_fn(|index| sources.get(index).copied().unwrap_or(ZERO));
        self.push(Kind::Compute { result, sources, apply, flow: Flow::WHOLE });
    }

    pub fn copy(&mut self, result: Register, source: Source) {
        self.assign(result, &[source], per_lane(|[a, ..]| a));
        self.flows(Flow::bitwise(1, 64));
    }

    /// Emits a computation into a scratch register.
    pub fn temporary(&mut self, sources: &[Source], apply: Apply) -> Source {
        let result = self.scratch();
        self.assign(result, sources, apply);
        Source::Register(result)
    }

    /// The operands after the first, which must be as many as `types`.
    pub fn sources(&mut self, types: &[Type]) -> Option<Vec<Source>> {
        let operands = self.operands.get(1..).filter(|operands| operands.len() == types.len())?;
        operands.iter().zip(types).map(|(operand, ty)| self.source(operand, *ty)).collect()
    }

    /// Emits an instruction of the usual shape: a result, then sources of these types.
    pub fn compute(&mut self, types: &[Type], apply: Apply) -> Option<()> {
        let sources = self.sources(types)?;
        self.finish(&sources, apply)
    }

    /// Emits a computation into the instruction's first operand.
    pub fn finish(&mut self, sources: &[Source], apply: Apply) -> Option<()> {
        let result = self.result(self.operands.first()?)?;
        self.assign(result, sources, apply);
        Some(())
    }

    /// An operand that is an address, as a source plus a constant.
    pub fn address(&mut self, operand: &Operand<'m>) -> Option<(Source, i64)> {
        match *operand {
            Operand::Address(None, address) => Some((ZERO, address)),
            Operand::Address(Some(name), offset) => {
                self.named(name).map(|(base, fixed)| (base, fixed.wrapping_add(offset)))
            }
            _ => None,
        }
    }

    /// An operand that is an integer of any width.
    pub fn integer(&mut self, operand: &Operand<'m>) -> Option<Source> {
        self.source(operand, U64)
    }
}
