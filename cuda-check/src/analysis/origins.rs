//! Guesses which regions each address points into.
//!
//! An access is checked against the regions that are guessed for it. A narrow guess makes the check cheap,
//! and catches an overrun from one buffer into the next. Where there is doubt, the guess is every region.
//!
//! The analysis ignores the order of statements. It first finds the regions that flow into each register.
//! Then it finds the registers that may hold some other address, such as one that was loaded from memory.
//! A loaded value that is added to a known pointer counts as an index.

use cuda_ptx::__private::{Instruction, Name, Opcode, Operand, Space};

use super::regions::{RegionId, RegionSet, Regions};
use super::values::{Values, results};
use crate::code::each_register;

#[derive(Clone, Copy, Default, PartialEq)]
struct Origin {
    regions: RegionSet,
    /// Whether it may also be an address that does not come from `regions`.
    is_open: bool,
}

const OPEN: Origin = Origin { regions: RegionSet::EMPTY, is_open: true };

#[derive(Clone, Copy)]
enum Rule {
    /// Either of two values.
    Choice,
    /// One of the two may be an address, and the other an offset.
    Offset,
    Difference,
    /// A product or a quotient, which is a number unless it comes from an address.
    Scaled,
}

/// An operand: a register, or something whose origin is plain.
#[derive(Clone, Copy)]
enum Input {
    Register(usize),
    Fixed(Origin),
}

pub(crate) struct Origins(Vec<Origin>);

impl Origins {
    pub fn of<'a>(values: &Values<'_, 'a>, regions: &Regions<'a>) -> Origins {
        let mut origins = Origins(vec![Origin::default(); values.flat.registers.len()]);
        let mut steps = Vec::new();
        for (_, instruction, effect) in &values.instructions {
            match (results(instruction, effect), step(instruction, regions)) {
                (&[Operand::Name(Name::Register(result), _)], Some(mut step)) => {
                    if let (Opcode::Mad, [_, _, _, added]) =
                        (instruction.opcode, &*instruction.operands)
                    {
                        // The product gets a register of its own.
                        steps.push((origins.0.len(), step));
                        step =
                            (Rule::Offset, Input::Register(origins.0.len()), input(added, regions));
                        origins.0.push(Origin::default());
                    }
                    steps.push((result as usize, step));
                }
                ([result], _) => {
                    each_register(result, &mut |it| origins.0[it as usize].is_open = true)
                }
                _ => {}
            }
        }
        for finds_open in [false, true] {
            let mut has_changed = true;
            while std::mem::take(&mut has_changed) {
                for &(result, (rule, a, b)) in &steps {
                    let (old, a, b) = (origins.0[result], origins.read(a), origins.read(b));
                    let regions = old.regions.union(a.regions).union(b.regions);
                    let new = Origin {
                        regions,
                        is_open: old.is_open || (finds_open && is_open(rule, a, b)),
                    };
                    has_changed |= new != old;
                    origins.0[result] = new;
                }
            }
        }
        origins
    }

    fn read(&self, input: Input) -> Origin {
        match input {
            Input::Register(register) => self.0[register],
            Input::Fixed(origin) => origin,
        }
    }

    /// The regions that `register` points into, or `None` if it may point anywhere.
    pub fn regions(&self, register: u32) -> Option<RegionSet> {
        let Origin { regions, is_open } = self.0[register as usize];
        (!is_open && !regions.is_empty()).then_some(regions)
    }
}

fn is_open(rule: Rule, a: Origin, b: Origin) -> bool {
    let stays_open = |it: Origin, other: Origin| {
        it.is_open && (!it.regions.is_empty() || other.regions.is_empty())
    };
    match rule {
        Rule::Scaled => true,
        Rule::Choice => a.is_open || b.is_open,
        // The distance between two pointers leads from any address to any other.
        Rule::Difference if !b.regions.is_empty() => true,
        Rule::Offset | Rule::Difference => stays_open(a, b) || stays_open(b, a),
    }
}

fn within(region: RegionId) -> Input {
    Input::Fixed(Origin { regions: RegionSet::of(region), is_open: false })
}

fn input<'a>(operand: &Operand<'a>, regions: &Regions<'a>) -> Input {
    match *operand {
        Operand::Name(Name::Register(register), _) => Input::Register(register as usize),
        Operand::Name(name, _) => regions.named(name).map_or(Input::Fixed(OPEN), within),
        Operand::Int(_) => Input::Fixed(Origin::default()),
        _ => Input::Fixed(OPEN),
    }
}

/// How an instruction passes an address on, if it can.
fn step<'a>(instruction: &Instruction<'a>, regions: &Regions<'a>) -> Option<(Rule, Input, Input)> {
    use Opcode::{
        Add, And, Cvt, Cvta, Div, Ld, Mad, Max, Min, Mov, Mul, Neg, Not, Or, Selp, Shl, Shr, Slct,
        Sub, Xor,
    };
    let input = |operand| input(operand, regions);
    Some(match (instruction.opcode, instruction.operands.get(1..)?) {
        (Ld, [address]) if instruction.space() == Some(Space::Param) => {
            let buffer = within(regions.loaded_from(address)?);
            (Rule::Choice, buffer, buffer)
        }
        (Mov | Cvt | Cvta, [a]) => (Rule::Choice, input(a), input(a)),
        (Selp | Slct | Min | Max, [a, b, ..]) => (Rule::Choice, input(a), input(b)),
        // A mask that clears the upper bits gives a number, and no longer an address.
        (And, [_, Operand::Int(0..0x8000_0000)]) => return None,
        (Add | And | Or | Xor, [a, b]) => (Rule::Offset, input(a), input(b)),
        (Mul | Div | Shl | Shr | Mad, [a, b, ..]) => (Rule::Scaled, input(a), input(b)),
        (Sub, [a, b]) => (Rule::Difference, input(a), input(b)),
        (Neg | Not, [a]) => (Rule::Difference, Input::Fixed(OPEN), input(a)),
        _ => return None,
    })
}
