//! Writes the values of integer registers as sums, by following the instructions that compute them.
//!
//! Any value may be left as a node of its own, so only plain forms of a few instructions are followed.

use std::collections::HashMap;

use cuda_ptx::__private::{Flag, Instruction, Modifier, Name, Opcode, Operand, Part, Space, Type};

use super::regions::Regions;
use super::sum::{Node, Nodes, Range, Sum, full_range};
use super::values::{Value, Values};
use crate::code::Width::{self, Narrow, Wide};
use crate::known::special;

/// Instructions are followed this far back at a time, which bounds the stack.
const MAX_DEPTH: usize = 48;
/// A sum may have this many nodes, which bounds the code that computes one.
const MAX_SIZE: usize = 24;

pub(crate) struct Arithmetic<'k, 'a> {
    pub values: Values<'k, 'a>,
    pub regions: &'k Regions<'a>,
    pub nodes: Nodes,
    sums: HashMap<Value, Sum>,
    depth: usize,
}

/// The width of an integer type, and whether it is signed.
pub(crate) fn integer(ty: Type) -> Option<(Width, bool)> {
    match ty {
        Type::B32 | Type::U32 => Some((Narrow, false)),
        Type::S32 => Some((Narrow, true)),
        Type::B64 | Type::U64 => Some((Wide, false)),
        Type::S64 => Some((Wide, true)),
        _ => None,
    }
}

impl<'k, 'a> Arithmetic<'k, 'a> {
    pub fn new(values: Values<'k, 'a>, regions: &'k Regions<'a>) -> Self {
        Arithmetic { values, regions, nodes: Nodes::default(), sums: HashMap::new(), depth: 0 }
    }

    pub fn width(&self, register: u32) -> Option<Width> {
        Width::of(self.values.flat.registers[register as usize])
    }

    /// A source of the statement `at`, if it has exactly this width.
    pub fn operand(&mut self, at: usize, operand: &Operand<'a>, width: Width) -> Option<Sum> {
        match *operand {
            Operand::Int(number) => Some(Sum::number(width, number as i64)),
            Operand::Name(Name::Register(register), _) => {
                let value = self.values.before(register, at);
                self.sum(value).filter(|it| it.width == width)
            }
            Operand::Name(name, 0) => {
                let region = self.regions.named(name)?;
                Some(self.nodes.start(region, false).cut_to(width))
            }
            _ => None,
        }
    }

    /// `None` unless the value has 32 or 64 bits.
    pub fn sum(&mut self, value: Value) -> Option<Sum> {
        if let Some(known) = self.sums.get(&value) {
            return Some(known.clone());
        }
        let width = self.width(value.register())?;
        let definition = self.definition(value).filter(|_| self.depth < MAX_DEPTH);
        self.depth += 1;
        let linear = definition.and_then(|(at, it)| self.linear(at, it, width));
        let sum = linear
            .filter(|it| it.width == width && self.nodes.size(it) <= MAX_SIZE)
            .unwrap_or_else(|| {
                let range = definition.and_then(|(at, it)| self.range(at, it, width));
                self.nodes.add(Node::Value(value), width, range.unwrap_or(full_range(width, false)))
            });
        self.depth -= 1;
        self.sums.insert(value, sum.clone());
        Some(sum)
    }

    /// The instruction whose only result `value` is, if it always runs.
    pub fn definition(&self, value: Value) -> Option<(usize, &'k Instruction<'a>)> {
        let Value::Assigned { at, .. } = value else { return None };
        let instruction = self.values.instruction(at)?;
        let is_plain =
            instruction.guard.is_none() && matches!(instruction.operands[0], Operand::Name(..));
        is_plain.then_some((at, instruction))
    }

    /// The result of `instruction`, in a register of the width `result`, as a sum of its sources.
    fn linear(&mut self, at: usize, instruction: &Instruction<'a>, result: Width) -> Option<Sum> {
        use Opcode::{Add, Cvt, Cvta, Ld, Mad, Mov, Mul, Neg, Not, Shl, Sub};
        let (&Modifier::Type(ty), modifiers) = instruction.modifiers.split_last()? else {
            return None;
        };
        let (width, is_signed) = integer(ty)?;
        let sources = &instruction.operands[1..];
        let mut source = |index: usize| self.operand(at, sources.get(index)?, width);
        Some(match (instruction.opcode, modifiers) {
            (Mov, []) => source(0)?,
            (Add, []) => source(0)?.plus_times(&source(1)?, 1),
            (Sub, []) => source(0)?.plus_times(&source(1)?, -1),
            (Neg, []) => source(0)?.times(-1),
            (Not, []) => source(0)?.times(-1).offset(-1),
            (Shl, []) => {
                let value = source(0)?;
                value.times(1 << self.shift(at, sources, width)?)
            }
            (Mul | Mad, &[Modifier::Part(part @ (Part::Low | Part::Wide))]) => {
                let (mut a, mut b) = (source(0)?, source(1)?);
                if part == Part::Wide {
                    (a, b) = (self.nodes.extend(a, is_signed), self.nodes.extend(b, is_signed));
                }
                let product = self.nodes.product(a, b);
                match sources.get(2) {
                    Some(added) => self.operand(at, added, product.width)?.plus_times(&product, 1),
                    None => product,
                }
            }
            (Cvt, &[Modifier::Type(to)]) if integer(to)?.0 == result => {
                let value = source(0)?;
                match result {
                    Wide => self.nodes.extend(value, is_signed),
                    Narrow => self.nodes.truncate(&value),
                }
            }
            // A global address is the same number as its generic one.
            (
                Cvta,
                [Modifier::Space(Space::Global)]
                | [Modifier::Flag(Flag::To), Modifier::Space(Space::Global)],
            ) => source(0)?,
            (Cvta, &[Modifier::Space(space)]) if width == Wide => {
                let address = source(0)?;
                let [(node, 1)] = address.terms[..] else { return None };
                let (&Node::Start { region, is_generic: false }, _) = self.nodes.get(node) else {
                    return None;
                };
                let within = &self.regions.all[region];
                if within.space != space || address.constant as u64 > within.bytes.unwrap_or(0) {
                    return None;
                }
                self.nodes.start(region, true).offset(address.constant)
            }
            (Ld, [Modifier::Space(Space::Param | Space::ParamEntry)]) if width == Wide => {
                self.nodes.start(self.regions.loaded_from(sources.first()?)?, false)
            }
            _ => return None,
        })
    }

    /// The amount of a shift, if it is a constant below the width.
    fn shift(&mut self, at: usize, sources: &[Operand<'a>], width: Width) -> Option<i64> {
        let amount = self.operand(at, sources.get(1)?, Narrow)?.as_number()?;
        (0..width.pick(32, 64)).contains(&amount).then_some(amount)
    }

    /// What is known about the result of an instruction that is not linear.
    fn range(&mut self, at: usize, instruction: &Instruction<'a>, result: Width) -> Option<Range> {
        use Modifier::Type as Of;
        use Opcode::{And, Bfe, Cvt, Ld, Max, Min, Mov, Or, Rem, Selp, Shr, Xor};
        let sources = &instruction.operands[1..];
        let ty = match (instruction.opcode, &*instruction.modifiers) {
            (Ld, [.., Of(small @ (Type::U8 | Type::U16))]) => {
                return Some((0, (1 << (8 * small.size())) - 1));
            }
            (Cvt, [Of(to), Of(small @ (Type::U8 | Type::U16))]) if integer(*to)?.0 == result => {
                return Some((0, (1 << (8 * small.size())) - 1));
            }
            (_, &[Of(ty)]) => ty,
            _ => return None,
        };
        let (width, is_signed) = integer(ty).filter(|it| it.0 == result)?;
        let mut range = |index: usize| {
            let sum = self.operand(at, sources.get(index)?, width)?;
            Some(self.nodes.range(&sum, is_signed))
        };
        match (instruction.opcode, sources) {
            (Mov, [Operand::Name(Name::Outer(name), 0)]) => {
                Some((0, special::maximum(name, &self.values.flat.function.bounds)?.into()))
            }
            (Shr, _) => {
                let ((low, high), amount) = (range(0)?, self.shift(at, sources, width)?);
                Some((low >> amount, high >> amount))
            }
            (Bfe, [_, _, Operand::Int(bits @ 0..32)]) if !is_signed => Some((0, (1 << bits) - 1)),
            (And | Or | Xor | Min | Max | Selp | Rem, _) => {
                match (instruction.opcode, range(0)?, range(1)?) {
                    (And, (0.., a), (0.., b)) => Some((0, a.min(b))),
                    (Or | Xor, (0.., a), (0.., b)) => {
                        Some((0, (1 << (128 - a.max(b).leading_zeros())) - 1))
                    }
                    (Min, a, b) => Some((a.0.min(b.0), a.1.min(b.1))),
                    (Max, a, b) => Some((a.0.max(b.0), a.1.max(b.1))),
                    (Selp, a, b) => Some((a.0.min(b.0), a.1.max(b.1))),
                    (Rem, (0.., a), (1.., b)) => Some((0, a.min(b - 1))),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}
