//! Loops with a counter, in the forms whose checks can be hoisted and in forms that only look like those.

use super::numbers::literal;
use super::{Bits, Generator, emit};

/// A register that a loop steps.
#[derive(Clone)]
pub struct Counter {
    register: String,
    /// A register that keeps its first value.
    first: String,
    bits: Bits,
    is_rising: bool,
}

impl Generator<'_, '_> {
    /// An index that changes with a loop around it.
    pub fn stepping(&mut self, to: Bits) -> String {
        let Counter { register, first, bits, is_rising } = self.choices.pick(&self.counters);
        let (sign, form) = (self.sign(), self.choices.below(8));
        let (high, low) = if is_rising { (&register, &first) } else { (&first, &register) };
        let index = match form {
            0 => self.convert(&register, bits, to, sign),
            // This distance jumps if the counter wraps around.
            1..5 => {
                let [high, low] = [high, low].map(|it| self.convert(it, bits, to, sign));
                self.apply(to, "sub.s", high, low)
            }
            _ => {
                let distance =
                    self.compute(bits, &format!("sub.s{bits}"), &format!("{high}, {low}"));
                self.convert(&distance, bits, to, sign)
            }
        };
        let (opcode, other) = match self.choices.below(12) {
            0 => ("mul.lo.s", self.scalar(to, "stride")),
            1 => ("mul.lo.s", index.clone()),
            2 => ("add.s", self.stepping(to)),
            3 => ("add.s", self.small(to, 0)),
            4 => {
                let count = self.scalar(to, "count");
                return self.apply(to, "sub.s", count, index);
            }
            _ => return index,
        };
        self.apply(to, opcode, index, other)
    }

    fn counter(&mut self, first: String, bits: Bits, is_rising: bool) -> String {
        let register = self.compute(bits, &format!("mov.b{bits}"), &first);
        self.counters.push(Counter { register: register.clone(), first, bits, is_rising });
        register
    }

    /// The first value of a counter, and its bound.
    fn ends(&mut self, bits: Bits, is_rising: bool) -> (String, String) {
        let toward = if is_rising { "add.s" } else { "sub.s" };
        // With a fixed count and a fixed size, the pass may find that a loop needs no check.
        let is_fixed = !self.objects[0].is_sized_by_launch() && self.choices.one_in(3);
        match if is_fixed { 5 } else { self.choices.below(8) } {
            0..4 => {
                let bound = if is_rising { "above" } else { "below" };
                (self.scalar(bits, "start"), self.scalar(bits, bound))
            }
            4 => {
                let (first, count) = (self.scalar(bits, "start"), self.scalar(bits, "count"));
                let bound =
                    self.compute(bits, &format!("{toward}{bits}"), &format!("{first}, {count}"));
                (first, bound)
            }
            5 => {
                let low = if self.choices.one_in(3) { self.choices.edge() } else { 0 };
                let high = low.wrapping_add(self.choices.between(1, 24));
                let (first, bound) = if is_rising { (low, high) } else { (high, low) };
                (self.constant(bits, first), literal(bits, bound).to_string())
            }
            _ => {
                let (low, high) = (self.small(bits, 0), self.scalar(bits, "count"));
                if is_rising { (low, high) } else { (high, low) }
            }
        }
    }

    /// Sets up another counter or a pointer that moves with the loop, and returns the instruction that steps it.
    fn companion(&mut self) -> String {
        let (is_pointer, is_rising) = (self.choices.one_in(2), !self.choices.one_in(4));
        let (register, bits, unit) = if is_pointer {
            let address = self.address();
            if !is_rising {
                let (register, bits) = (&address.register, address.bits);
                emit!(self, "add.s{bits} {register}, {register}, {};", 6 * address.align);
            }
            (address.register, address.bits, address.align)
        } else {
            let bits = self.choices.pick(&[32, 32, 64]);
            // It may wrap around where the loop's own counter does not.
            let (start, edge) = (self.scalar(bits, "start"), self.choices.edge());
            let first = self.apply(bits, "add.s", start, literal(bits, edge));
            (self.counter(first, bits, is_rising), bits, 1)
        };
        let step = match self.choices.below(8) {
            0..3 => {
                let stride = self.scalar(bits, "stride");
                self.apply(bits, "mul.lo.s", stride, unit)
            }
            // A step that grows.
            3 => {
                let index = self.constant(bits, 0);
                return format!(
                    "add.s{bits} {register}, {register}, {index}; add.s{bits} {index}, {index}, {unit};"
                );
            }
            _ => unit.to_string(),
        };
        format!("{}.s{bits} {register}, {register}, {step};", if is_rising { "add" } else { "sub" })
    }

    /// The code that branches to `label` if the loop goes on, or else if it ends.
    fn test(&mut self, ty: &str, comparison: &str, sides: [&str; 2], goes_on: bool, label: &str) {
        // Each comparison, with its opposite and its mirror image.
        let table = [
            ["ne", "eq", "ne"],
            ["eq", "ne", "eq"],
            ["lt", "ge", "gt"],
            ["le", "gt", "ge"],
            ["gt", "le", "lt"],
            ["ge", "lt", "le"],
        ];
        let row = |name: &str| *table.iter().find(|it| it[0] == name).expect("it is in the table");
        let (is_opposite, is_mirrored) = (self.choices.one_in(3), self.choices.one_in(3));
        let comparison =
            row(row(comparison)[usize::from(is_opposite)])[2 * usize::from(is_mirrored)];
        let [a, b] = if is_mirrored { [sides[1], sides[0]] } else { sides };
        let (predicate, not) = (self.name("%p"), if is_opposite == goes_on { "!" } else { "" });
        emit!(
            self,
            "setp.{comparison}.{ty} {predicate}, {a}, {b};\n@{not}{predicate} bra {label};"
        );
    }

    pub fn counted_loop(&mut self) {
        let known = (self.addresses.len(), self.counters.len(), self.jumps.len());
        let (bits, is_rising) = (self.bits(), !self.choices.one_in(3));
        let ty = format!("{}{bits}", self.sign());
        let is_toward_bound = !self.choices.one_in(16);
        let comparison = match is_rising == is_toward_bound {
            true => self.choices.pick(&["ne", "lt", "le"]),
            false => self.choices.pick(&["ne", "gt", "ge"]),
        };
        let (first, mut bound) = self.ends(bits, is_rising);
        let step = match self.choices.one_in(12) {
            true => self.scalar(bits, "stride"),
            false => self.choices.pick(&[1, 1, 1, 2, 3, 4]).to_string(),
        };
        let mut steps = String::new();
        for _ in 0..self.choices.pick(&[0, 1, 1, 2]) {
            steps += &self.companion();
        }
        let counter = self.counter(first, bits, is_rising);
        let toward = if is_rising { "add" } else { "sub" };
        steps += &format!("{toward}.s{bits} {counter}, {counter}, {step};");
        if self.choices.one_in(16) {
            // A bound that runs away.
            bound = self.compute(bits, &format!("mov.b{bits}"), &bound);
            steps += &format!("{toward}.s{bits} {bound}, {bound}, 1;");
        }

        let [top, middle, next, end] = [(); 4].map(|()| self.name("$L"));
        if self.choices.one_in(12) {
            // A second way in, to the top or into the middle.
            let (guard, label) = (self.guard(1), self.choices.pick(&[&top, &middle]));
            emit!(self, "{guard}bra {label};\n{steps}");
        }
        let (sides, form) = ([&*counter, &*bound], self.choices.below(4));
        emit!(self, "{top}:");
        if form == 0 {
            self.test(&ty, comparison, sides, false, &end);
        }
        self.depth += 1;
        self.jumps.extend([end.clone(), next.clone()]);
        let before = self.addresses.len();
        match self.choices.below(12) {
            0..3 => self.statement(),
            4 if self.choices.one_in(2) => self.print(),
            3 => {
                let (guard, leave) =
                    (self.guard(1), self.choices.pick(&["ret", &format!("bra {end}")]).to_owned());
                emit!(self, "{guard}{leave};");
            }
            _ => {}
        }
        self.access();
        self.addresses.truncate(before);
        emit!(self, "{middle}:");
        if self.choices.one_in(4) {
            self.statement();
        }
        if self.choices.one_in(16) {
            // A second way round, with no test.
            let (guard, skipped) = (self.guard(1), self.name("$L"));
            emit!(self, "{guard}bra {skipped};\n{steps}\nbra {top};\n{skipped}:");
        }
        self.depth -= 1;
        emit!(self, "{next}:");
        if form == 1 {
            let untested = self.name("$L");
            if self.choices.one_in(3) {
                let guard = self.guard(1);
                emit!(self, "{guard}bra {untested};");
            }
            self.test(&ty, comparison, sides, false, &end);
            emit!(self, "{untested}:");
        }
        emit!(self, "{steps}");
        match form {
            0 | 1 => emit!(self, "bra {top};"),
            _ => self.test(&ty, comparison, sides, true, &top),
        }
        emit!(self, "{end}:");
        self.addresses.truncate(known.0);
        self.counters.truncate(known.1);
        self.jumps.truncate(known.2);
    }
}
