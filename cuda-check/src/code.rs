//! Builds PTX statements, with new registers and labels.

use std::borrow::Cow;

use cuda_ptx::__private::{
    Guard, Instruction, Name, OpcodeCache, Operand, Registers, Space, Statement, Type,
};

/// A part of every name that the pass makes up, apart from those of registers.
pub(crate) const MARK: &str = "__checked";

/// The width of an address or of an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Width {
    /// 32 bits.
    Narrow,
    /// 64 bits.
    Wide,
}

impl Width {
    /// The width of a register or an operand of this type, if it has 32 or 64 bits.
    pub fn of(ty: Type) -> Option<Width> {
        match ty.size() {
            4 => Some(Width::Narrow),
            8 => Some(Width::Wide),
            _ => None,
        }
    }

    pub fn pick<T>(self, narrow: T, wide: T) -> T {
        match self {
            Width::Narrow => narrow,
            Width::Wide => wide,
        }
    }
}

pub(crate) fn register<'a>(number: u32) -> Operand<'a> {
    Operand::Name(Name::Register(number), 0)
}

pub(crate) fn int<'a>(value: i64) -> Operand<'a> {
    Operand::Int(value as u64)
}

/// `[base + offset]`
pub(crate) fn address<'a>(base: u32, offset: i64) -> Operand<'a> {
    Operand::Address(Some(Name::Register(base)), offset)
}

pub(crate) fn when(register: u32) -> Option<Guard> {
    Some(Guard { register, negated: false })
}

pub(crate) fn unless(register: u32) -> Option<Guard> {
    Some(Guard { register, negated: true })
}

/// The instruction that makes an address in `space` generic.
pub(crate) fn to_generic(space: Space) -> &'static str {
    match space {
        Space::Shared => "cvta.shared.u64",
        Space::Local => "cvta.local.u64",
        Space::Const => "cvta.const.u64",
        Space::Param => "cvta.param.u64",
        _ => "cvta.global.u64",
    }
}

/// Calls `visit` with each register that `operand` names.
pub(crate) fn each_register(operand: &Operand<'_>, visit: &mut impl FnMut(u32)) {
    match operand {
        Operand::Name(Name::Register(number), _)
        | Operand::Address(Some(Name::Register(number)), _)
        | Operand::Not(number) => visit(*number),
        Operand::Pair(first, second) => first.iter().chain(second).for_each(|it| visit(*it)),
        Operand::Vector(items) | Operand::Arguments(items) | Operand::Coordinates(items) => {
            items.iter().for_each(|item| each_register(item, visit));
        }
        _ => {}
    }
}

/// Replaces each register of `instruction` with the one that `rename` gives for it.
pub(crate) fn rename_registers(
    instruction: &mut Instruction<'_>,
    rename: &mut impl FnMut(u32) -> u32,
) {
    fn in_operand(operand: &mut Operand<'_>, rename: &mut impl FnMut(u32) -> u32) {
        match operand {
            Operand::Name(Name::Register(number), _)
            | Operand::Address(Some(Name::Register(number)), _)
            | Operand::Not(number) => *number = rename(*number),
            Operand::Pair(first, second) => {
                first.iter_mut().chain(second).for_each(|it| *it = rename(*it));
            }
            Operand::Vector(items) | Operand::Arguments(items) | Operand::Coordinates(items) => {
                items.iter_mut().for_each(|item| in_operand(item, rename));
            }
            _ => {}
        }
    }
    if let Some(guard) = &mut instruction.guard {
        guard.register = rename(guard.register);
    }
    for operand in &mut instruction.operands {
        in_operand(operand, rename);
    }
}

/// Statements under construction. Registers and labels are only numbers until the end.
#[derive(Default)]
pub(crate) struct Code<'a> {
    pub statements: Vec<Statement<'a>>,
    /// The type of each register.
    pub registers: Vec<Type>,
    pub label_count: u32,
    /// The label after the kernel's placeholders.
    start: Option<u32>,
    opcodes: Box<OpcodeCache<'a>>,
}

impl<'a> Code<'a> {
    /// Empty code, whose new registers and labels follow those of other code.
    pub fn after(registers: &[Type], label_count: u32) -> Self {
        Code { registers: registers.to_vec(), label_count, ..Code::default() }
    }

    pub fn new_register(&mut self, ty: Type) -> u32 {
        self.registers.push(ty);
        self.registers.len() as u32 - 1
    }

    pub fn new_label(&mut self) -> u32 {
        self.label_count += 1;
        self.label_count - 1
    }

    pub fn place(&mut self, label: u32) {
        self.statements.push(Statement::Label(label));
    }

    /// Places the label by whose name the simulator knows that the zeros before it are not the program's.
    pub fn end_placeholders(&mut self) {
        let label = self.new_label();
        self.start = Some(label);
        self.place(label);
    }

    pub fn push(&mut self, instruction: Instruction<'a>) {
        self.statements.push(Statement::Instruction(instruction));
    }

    pub fn emit_if(&mut self, guard: Option<Guard>, spelling: &'a str, operands: &[Operand<'a>]) {
        let (opcode, modifiers) = self.opcodes.get(spelling);
        self.push(Instruction { guard, opcode, modifiers, operands: operands.to_vec() });
    }

    pub fn emit(&mut self, spelling: &'a str, operands: &[Operand<'a>]) {
        self.emit_if(None, spelling, operands);
    }

    pub fn branch(&mut self, guard: Option<Guard>, label: u32) {
        self.emit_if(guard, "bra", &[Operand::Name(Name::Label(label), 0)]);
    }

    /// Emits an instruction whose result goes to a new register of the type `ty`.
    pub fn compute(&mut self, ty: Type, spelling: &'a str, sources: &[Operand<'a>]) -> u32 {
        let result = self.new_register(ty);
        let (opcode, modifiers) = self.opcodes.get(spelling);
        let mut operands = Vec::with_capacity(sources.len() + 1);
        operands.push(register(result));
        operands.extend_from_slice(sources);
        self.push(Instruction { guard: None, opcode, modifiers, operands });
        result
    }

    pub fn test(&mut self, spelling: &'a str, sources: &[Operand<'a>]) -> u32 {
        self.compute(Type::Pred, spelling, sources)
    }

    pub fn narrow(&mut self, spelling: &'a str, sources: &[Operand<'a>]) -> Operand<'a> {
        register(self.compute(Type::B32, spelling, sources))
    }

    pub fn wide(&mut self, spelling: &'a str, sources: &[Operand<'a>]) -> Operand<'a> {
        register(self.compute(Type::B64, spelling, sources))
    }

    /// Emits the spelling for `width`: the first for 32 bits, and the second for 64.
    pub fn sized(
        &mut self,
        width: Width,
        [narrow, wide]: [&'a str; 2],
        sources: &[Operand<'a>],
    ) -> Operand<'a> {
        register(self.compute(width.pick(Type::B32, Type::B64), width.pick(narrow, wide), sources))
    }

    pub fn copy(&mut self, width: Width, value: Operand<'a>) -> Operand<'a> {
        self.sized(width, ["mov.b32", "mov.b64"], &[value])
    }

    pub fn add(&mut self, width: Width, a: Operand<'a>, b: Operand<'a>) -> Operand<'a> {
        match (a, b) {
            (only, Operand::Int(0)) | (Operand::Int(0), only) => only,
            (a, b) => self.sized(width, ["add.s32", "add.s64"], &[a, b]),
        }
    }

    pub fn subtract(&mut self, width: Width, a: Operand<'a>, b: Operand<'a>) -> Operand<'a> {
        self.sized(width, ["sub.s32", "sub.s64"], &[a, b])
    }

    /// `a < b`, unsigned.
    pub fn below(&mut self, width: Width, a: Operand<'a>, b: Operand<'a>) -> u32 {
        self.test(width.pick("setp.lt.u32", "setp.lt.u64"), &[a, b])
    }

    /// `so_far && next`, where `None` is true.
    pub fn both(&mut self, so_far: Option<u32>, next: u32) -> u32 {
        so_far.map_or(next, |it| self.test("and.pred", &[register(it), register(next)]))
    }

    /// `so_far || next`, where `None` is false.
    pub fn either(&mut self, so_far: Option<u32>, next: u32) -> u32 {
        so_far.map_or(next, |it| self.test("or.pred", &[register(it), register(next)]))
    }

    /// The names of the labels.
    pub fn labels(&self) -> Vec<Cow<'a, str>> {
        let name = |label| match self.start {
            Some(start) if start == label => format!("$L{MARK}_start"),
            _ => format!("$L{MARK}{label}"),
        };
        (0..self.label_count).map(|label| name(label).into()).collect()
    }

    /// Renumbers the registers that are in use into one range for each type, and returns the ranges.
    pub fn declare_registers(&mut self) -> Vec<Registers<'a>> {
        let mut is_used = vec![false; self.registers.len()];
        self.each_instruction(&mut |number| {
            is_used[number as usize] = true;
            number
        });
        let mut by_type: Vec<(Type, Vec<usize>)> = Vec::new();
        for (number, &ty) in self.registers.iter().enumerate().filter(|it| is_used[it.0]) {
            match by_type.iter_mut().find(|it| it.0 == ty) {
                Some((_, members)) => members.push(number),
                None => by_type.push((ty, vec![number])),
            }
        }
        let (mut renamed, mut first) = (vec![0; is_used.len()], 0);
        let declare = |(ty, members): (Type, Vec<usize>)| {
            let (name, count) = (format!("%{}_", ty.text()).into(), members.len() as u32);
            (first..).zip(members).for_each(|(new, old)| renamed[old] = new);
            first += count;
            Registers { name, ty: vec![ty.into()], first: first - count, count: Some(count) }
        };
        let ranges = by_type.into_iter().map(declare).collect();
        self.each_instruction(&mut |number| renamed[number as usize]);
        ranges
    }

    fn each_instruction(&mut self, rename: &mut impl FnMut(u32) -> u32) {
        for statement in &mut self.statements {
            if let Statement::Instruction(instruction) = statement {
                rename_registers(instruction, rename);
            }
        }
    }
}
