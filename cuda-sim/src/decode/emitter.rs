//! Decodes one function: gives its operands their places, and collects its operations.

use super::idioms::Idioms;
use super::lines::Place;
use super::link::{Linker, check, place};
use super::modifiers::{Class, Modifiers, Type, U64};
use super::registers::Registers;
use super::{layout, special};
use crate::float::{F32, F64};
use crate::lanes::{Apply, each};
use crate::memory::address::LOCAL_SLOTS;
use crate::module::Symbol;
use crate::program::{Function, Guard, Kind, Op, Register, SINK, Source, Special, ZERO};
use crate::{Error, LIMITS};
use cuda_ptx::__private::{Instruction, Name, Operand, Space};
use std::ops::Range;

/// Far more than any real kernel has. Jump tables can make a short text decode to very many.
const MAX_OPS: usize = 1 << 22;

/// Where a variable of a function is.
#[derive(Clone)]
pub(super) enum Home {
    KernelParam(Range<usize>),
    /// Among the `.param` bytes of the frame.
    FrameParam(Range<usize>),
    Local(usize),
    Shared,
    Unsupported,
}

pub(super) struct Emitter<'l, 'm> {
    pub linker: &'l mut Linker<'m>,
    pub syntax: &'m cuda_ptx::__private::Function<'m>,
    pub homes: Vec<Home>,
    pub idioms: Idioms,
    frame: Function,
    registers: Registers,
    carry: Option<Register>,
    /// The branches in these name instructions, until the function is complete.
    pub ops: Vec<Op>,

    // The rest describes the current instruction.
    pub index: usize,
    pub operands: &'m [Operand<'m>],
    pub modifiers: Modifiers<'m>,
    pub place: Place,
    scratch_used: usize,
    /// What to blame if the instruction does not decode, where that is not its opcode.
    pub culprit: Option<String>,
}

impl<'l, 'm> Emitter<'l, 'm> {
    pub fn new(
        linker: &'l mut Linker<'m>,
        syntax: &'m cuda_ptx::__private::Function<'m>,
    ) -> Result<Self, Error> {
        let mut frame = Function::default();
        let mut homes = Vec::new();
        for (index, variable) in syntax.variables.iter().enumerate() {
            let is_param = syntax.params.contains(&index);
            let home = match variable.space {
                Space::Param if syntax.is_kernel && is_param => {
                    Home::KernelParam(linker.program.params[index - syntax.params.start].clone())
                }
                Space::Param => Home::FrameParam(place(variable, &mut frame.param_bytes)),
                _ if index < syntax.params.end => {
                    let what =
                        format!("the parameter `{}`, which is not a `.param`", variable.name);
                    return Err(Error::Unsupported { what, line: None });
                }
                Space::Local => Home::Local(place(variable, &mut frame.local_bytes).start),
                Space::Shared => Home::Shared,
                _ => Home::Unsupported,
            };
            match &home {
                Home::FrameParam(range) if is_param => frame.params.push(range.clone()),
                Home::FrameParam(range) if index < syntax.params.start => {
                    frame.results.push(range.clone())
                }
                _ => {}
            }
            homes.push(home);
        }
        let bytes = frame.local_bytes.saturating_add(frame.param_bytes);
        check(
            syntax.name,
            "bytes of local memory",
            bytes,
            LIMITS.local_bytes_per_thread as usize - 1,
        )?;
        frame.registers.start = linker.program.register_count;
        Ok(Emitter {
            linker,
            syntax,
            homes,
            idioms: Idioms::of(syntax),
            frame,
            registers: Registers::of(syntax),
            carry: None,
            ops: Vec::new(),
            index: 0,
            operands: &[],
            modifiers: Modifiers::default(),
            place: Place::default(),
            scratch_used: 0,
            culprit: None,
        })
    }

    /// Appends the function's operations to the program.
    pub fn decode(mut self) -> Result<Function, Error> {
        let places = self.linker.lines.resolve(&self.syntax.locations);
        let mut first_ops = Vec::new();
        for (index, instruction) in self.syntax.instructions.iter().enumerate() {
            first_ops.push(self.ops.len() as u32);
            check(
                self.syntax.name,
                "operations",
                self.linker.program.ops.len() + self.ops.len(),
                MAX_OPS,
            )?;
            self.index = index;
            self.place = instruction.location.map(|at| places[at as usize]).unwrap_or_default();
            if self.instruction(instruction).is_none() {
                let opcode = format!("the instruction `{}`", instruction.opcode);
                let line =
                    self.place.line.map(|line| self.linker.lines.lines[line as usize].clone());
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
        let program = &mut self.linker.program;
        self.frame.entry = program.ops.len() as u32;
        self.frame.registers.end = program.register_count;
        layout::append(self.ops, &mut program.ops);
        Ok(self.frame)
    }

    fn instruction(&mut self, instruction: &'m Instruction<'m>) -> Option<()> {
        self.operands = &instruction.operands;
        self.modifiers.reset(instruction.opcode);
        self.scratch_used = 0;
        let first = self.ops.len();
        super::instruction(self, instruction.mnemonic())?;
        if let Some(cuda_ptx::__private::Guard { register, negated }) = instruction.guard {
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
                            each(move |[a, ..]| a.wrapping_add_signed(offset)),
                        )
                    }
                });
            }
            (&Operand::Not(number), _) => {
                let predicate = Source::Register(self.register(number));
                return Some(self.temporary(&[predicate], each(|[a, ..]| !a)));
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
            Name::Variable(index) => match self.homes[index as usize].clone() {
                Home::KernelParam(range) => (self.special(Special::Params), range.start as u64),
                Home::Local(offset) => (self.special(Special::Frame), offset as u64),
                Home::FrameParam(range) => {
                    let next_slot = LOCAL_SLOTS.address(1) - LOCAL_SLOTS.address(0);
                    (self.special(Special::Frame), next_slot + range.start as u64)
                }
                Home::Shared => {
                    (ZERO, self.linker.shared_address(&self.syntax.variables[index as usize]))
                }
                Home::Unsupported => return None,
            },
            Name::Label(_) => return None,
            Name::Outer(name) => match self.linker.module.symbols.get(name) {
                Some(&Symbol::Global { address, .. }) => (ZERO, address),
                Some(&Symbol::Function(index)) => (ZERO, self.linker.function_address(index)),
                Some(&Symbol::Shared(index)) => {
                    (ZERO, self.linker.shared_address(&self.linker.module.syntax.variables[index]))
                }
                None => {
                    let source = special::register(self, name);
                    self.culprit = source.is_none().then(|| format!("the name `{name}`"));
                    (source?, 0)
                }
            },
        };
        Some((base, offset as i64))
    }

    pub fn special(&mut self, which: Special) -> Source {
        let result = self.scratch();
        self.push(Kind::Special { result, which });
        Source::Register(result)
    }

    /// Emits a computation from up to four sources.
    pub fn assign(&mut self, result: Register, sources: &[Source], apply: Apply) {
        let sources = std::array::from_fn(|index| sources.get(index).copied().unwrap_or(ZERO));
        self.push(Kind::Compute { result, sources, apply, is_choice: false });
    }

    pub fn copy(&mut self, result: Register, source: Source) {
        self.assign(result, &[source], each(|[a, ..]| a));
    }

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
