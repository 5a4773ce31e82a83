//! Emits a call of `printf`, after checks of all that the driver will read for it.

use cuda_ptx::__private::{Instruction, Name, Operand, Space, Statement, Type};

use super::writer::Writer;
use crate::analysis::Region;
use crate::code::Width::Wide;
use crate::code::{address, int, register, unless};
use crate::plan::{Format, Target};

impl<'a> Writer<'_, '_, 'a> {
    pub(super) fn print(&mut self, call: &Instruction<'a>, at: usize) {
        let [result, format, buffer] = Format::registers(call);
        let all = &self.arithmetic.regions.all;
        let target = |suits: fn(&Region<'_>) -> bool| Target {
            regions: (0..all.len()).filter(|&it| suits(&all[it])).collect(),
            is_generic: true,
            width: Wide,
            writes: false,
        };
        // No other thread can change local memory between the check and the call.
        let (local, literals) =
            (target(|it| it.space == Space::Local), target(|it| it.text.is_some()));
        let checked = self.code.new_label();
        for Format { literal, arguments } in &self.plan.formats[&at] {
            let (start, other) = (self.start(*literal, true, Wide), self.code.new_label());
            let is_this = self.code.test("setp.eq.u64", &[register(format), start]);
            self.code.branch(unless(is_this), other);
            if arguments.bytes > 0 {
                let are_there =
                    self.is_within(&local, &(register(buffer), 0), int(arguments.bytes.into()));
                // The driver may align the address of each argument, and not its offset.
                let alignment = if arguments.strings.is_empty() { 1 } else { 8 };
                let low = self.code.wide("and.b64", &[register(buffer), int(alignment - 1)]);
                let is_aligned = self.code.test("setp.eq.u64", &[low, int(0)]);
                let are_there = self.code.both(Some(are_there), is_aligned);
                self.stop(
                    unless(are_there),
                    at,
                    "`printf` has fewer arguments than its format needs",
                );
            }
            for &offset in &arguments.strings {
                let string = self.code.wide("ld.u64", &[address(buffer, offset.into())]);
                let is_literal = self.is_within(&literals, &(string, 0), int(1));
                self.stop(
                    unless(is_literal),
                    at,
                    "the argument for a `%s` of `printf` is not a string literal",
                );
            }
            self.code.branch(None, checked);
            self.code.place(other);
        }
        self.stop(None, at, "the format of `printf` is not a whole string literal");
        self.code.place(checked);

        self.code.statements.push(Statement::OpenScope);
        let [first, second, count] =
            [Type::B64, Type::B64, Type::B32].map(|it| self.declare_call_param(it));
        let (whole, name) = (|it| Operand::Address(Some(it), 0), |it| Operand::Name(it, 0));
        self.code.emit("st.param.b64", &[whole(first), register(format)]);
        self.code.emit("st.param.b64", &[whole(second), register(buffer)]);
        let (results, arguments) = (vec![name(count)], vec![name(first), name(second)]);
        self.code.emit(
            "call",
            &[Operand::Arguments(results), call.operands[1].clone(), Operand::Arguments(arguments)],
        );
        self.code.emit("ld.param.b32", &[register(result), whole(count)]);
        self.code.statements.push(Statement::CloseScope);
    }

    /// These come after the flat kernel's variables and the launch's parameter.
    fn declare_call_param(&mut self, ty: Type) -> Name<'a> {
        self.call_params.push(ty);
        let index = self.flat.function.variables.len() + self.call_params.len();
        self.code.statements.push(Statement::Variable(index));
        Name::Variable(index as u32)
    }
}
