//! Integer expressions and conditions. Each expression ends in a register that nothing else uses.

use super::{Bits, Generator, emit};

/// `number` as a literal of that width.
pub fn literal(bits: Bits, number: i64) -> i64 {
    if bits == 32 { (number as i32).into() } else { number }
}

impl Generator<'_, '_> {
    pub fn constant(&mut self, bits: Bits, number: i64) -> String {
        self.compute(bits, &format!("mov.b{bits}"), &literal(bits, number).to_string())
    }

    pub fn scalar(&mut self, bits: Bits, name: &str) -> String {
        self.compute(bits, &format!("ld.param.u{bits}"), &format!("[{name}]"))
    }

    /// Applies an operation to `a`. The result may overwrite it.
    pub fn apply(&mut self, bits: Bits, opcode: &str, a: String, rest: impl ToString) -> String {
        let result = if self.choices.one_in(3) { a.clone() } else { self.register(bits) };
        emit!(self, "{opcode}{bits} {result}, {a}, {};", rest.to_string());
        result
    }

    /// A register of `from` bits as one of `to` bits.
    pub fn convert(&mut self, value: &str, from: Bits, to: Bits, sign: char) -> String {
        match from == to {
            true => self.compute(to, &format!("mov.b{to}"), value),
            false => self.compute(to, &format!("cvt.{sign}{to}.{sign}{from}"), value),
        }
    }

    /// Any number at all.
    fn wild(&mut self, bits: Bits) -> String {
        match self.choices.one_in(6) {
            true => self.scalar(bits, "start"),
            false => self.compute(bits, &format!("ld.global.u{bits}"), "[%slot]"),
        }
    }

    /// A predicate that often holds for some threads only.
    pub fn condition(&mut self) -> String {
        let value = match !self.counters.is_empty() && self.choices.one_in(2) {
            true => self.stepping(32),
            false => self.small(32, 0),
        };
        let result = self.name("%p");
        let comparison = self.choices.pick(&["lt", "gt", "eq", "ne"]);
        emit!(self, "setp.{comparison}.s32 {result}, {value}, {};", self.choices.between(0, 4));
        result
    }

    /// Mostly nothing, or else a guard for an instruction.
    pub fn guard(&mut self, one_in: usize) -> String {
        if !self.choices.one_in(one_in) {
            return String::new();
        }
        format!("@{}{} ", self.choices.pick(&["", "!"]), self.condition())
    }

    /// A number that is mostly from 0 to a few dozen, with up to `depth` levels of operations.
    pub fn small(&mut self, bits: Bits, depth: usize) -> String {
        if depth > 0 && !self.choices.one_in(4) {
            return self.operation(bits, depth - 1);
        }
        match self.choices.below(10) {
            0 | 1 => {
                let names = ["%tid.x", "%tid.x", "%tid.y", "%ntid.x", "%laneid", "%ctaid.x"];
                let name = self.choices.pick(&names);
                let (value, sign) = (self.compute(32, "mov.u32", name), self.sign());
                self.convert(&value, 32, bits, sign)
            }
            2 => {
                let number = self.choices.between(0, 5);
                self.constant(bits, number)
            }
            3 => self.scalar(bits, "count"),
            4 => self.compute(bits, &format!("mov.b{bits}"), variable(bits)),
            _ => self.bounded(bits),
        }
    }

    /// Assigns a register that may also be read before it has a value.
    pub fn assignment(&mut self) {
        let bits = self.bits();
        let (value, guard) = (self.small(bits, 1), self.guard(2));
        emit!(self, "{guard}mov.b{bits} {}, {value};", variable(bits));
    }

    /// A wild number that has been brought into a range, or only seems to be.
    fn bounded(&mut self, bits: Bits) -> String {
        let (wild, most) = (self.wild(bits), self.choices.between(1, 9));
        let sign = if self.choices.one_in(4) { 's' } else { 'u' };
        match self.choices.below(10) {
            0 => self.apply(bits, "and.b", wild, most),
            1 => {
                let masked = self.apply(bits, "and.b", wild, most);
                let opcode = if most % 2 == 0 { "or.b" } else { "xor.b" };
                self.apply(bits, opcode, masked, 1 + most % 3)
            }
            8 => {
                // Counted from the other end, which `not` overshoots by one.
                let masked = self.apply(bits, "and.b", wild, most);
                let opcode = self.choices.pick(&["neg.s", "not.b"]);
                let negative = self.compute(bits, &format!("{opcode}{bits}"), &masked);
                self.apply(bits, "add.s", negative, most)
            }
            2 => self.apply(bits, &format!("rem.{sign}"), wild, most),
            3 => self.apply(bits, &format!("min.{sign}"), wild, most),
            4 => {
                let least = self.choices.pick(&[0, 0, 1, -1]);
                let raised = self.apply(bits, "max.s", wild, least);
                self.apply(bits, "min.s", raised, most)
            }
            5 => self.apply(bits, &format!("shr.{sign}"), wild, i64::from(bits) - 1 - most % 3),
            6 => {
                self.apply(bits, &format!("bfe.{sign}"), wild, format!("{most}, {}", 1 + most % 3))
            }
            7 => {
                let byte = match self.choices.one_in(2) {
                    true => self.compute(bits, &format!("ld.global.{sign}8"), "[%slot]"),
                    false => self.compute(bits, &format!("cvt.{sign}{bits}.{sign}8"), &wild),
                };
                let shift = self.choices.pick(&[0, 0, 4]);
                self.apply(bits, "shr.u", byte, shift)
            }
            _ => {
                let (other, condition) = (self.choices.between(-1, 9), self.name("%p"));
                emit!(self, "setp.lt.s{bits} {condition}, {wild}, 0;");
                self.compute(
                    bits,
                    &format!("selp.b{bits}"),
                    &format!("{most}, {other}, {condition}"),
                )
            }
        }
    }

    fn operation(&mut self, bits: Bits, depth: usize) -> String {
        let (sign, number) = (self.sign(), self.choices.between(1, 9));
        let kind = self.choices.below(14);
        if kind < 3 {
            // The other width, perhaps after a sum that wraps around in 32 bits.
            let (other, edge) = (96 - bits, self.choices.pick(&[0, 1 << 31, 1 << 32]));
            let shift = if kind == 0 { 0 } else { edge - number };
            let value = self.small(other, depth);
            let moved = self.apply(other, "add.s", value, literal(other, shift));
            let converted = self.convert(&moved, other, bits, sign);
            return self.apply(bits, "sub.s", converted, literal(bits, shift));
        }
        let a = self.small(bits, depth);
        match kind {
            3 => {
                let opcode = self.choices.pick(&["neg.s", "not.b"]);
                let negative = self.compute(bits, &format!("{opcode}{bits}"), &a);
                self.apply(bits, "add.s", negative, number)
            }
            4 => {
                let opcodes = ["shl.b", "shl.b", "shr.u", "shr.s"];
                let (opcode, amount) =
                    (self.choices.pick(&opcodes), self.choices.pick(&[1, 1, 2, bits - 1, bits]));
                self.apply(bits, opcode, a, amount)
            }
            5 => {
                let (b, condition) = (self.small(bits, depth), self.condition());
                self.apply(bits, "selp.b", a, format!("{b}, {condition}"))
            }
            6 => {
                let (b, c) = (self.small(bits, 0), self.small(bits, 0));
                self.apply(bits, "mad.lo.s", a, format!("{b}, {c}"))
            }
            7 => {
                let b = self.small(bits, depth);
                let divisor = self.apply(bits, "add.s", b, number % 2);
                self.apply(bits, &format!("rem.{sign}"), a, divisor)
            }
            8 => {
                // An assignment that some threads skip.
                let (b, guard) = (self.small(bits, depth), self.guard(1));
                emit!(self, "{guard}mov.b{bits} {a}, {b};");
                a
            }
            _ => {
                let opcodes = [
                    "add.s", "sub.s", "mul.lo.s", "and.b", "or.b", "xor.b", "min.s", "min.u",
                    "max.s", "max.u",
                ];
                let (opcode, b) = (self.choices.pick(&opcodes), self.small(bits, depth));
                self.apply(bits, opcode, a, b)
            }
        }
    }
}

fn variable(bits: Bits) -> &'static str {
    if bits == 32 { "%narrow" } else { "%wide" }
}
