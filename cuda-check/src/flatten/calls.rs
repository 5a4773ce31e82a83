//! Replaces a call: with the callee's code, with a failure for `assert`, or with a `printf` on registers.

use cuda_ptx::__private::{Instruction, Name, Operand, Space, Type};

use super::Stop;
use super::inline::{Frame, Inliner};
use crate::code::register;
use crate::problem::Problem;
use crate::symbols::Symbol;

/// Calls may nest this deep.
const MAX_DEPTH: usize = 128;

fn start_of<'a>(variable: u32) -> Operand<'a> {
    Operand::Address(Some(Name::Variable(variable)), 0)
}

impl<'m, 'a> Inliner<'_, 'm, 'a> {
    pub(super) fn call(
        &mut self,
        frame: &Frame<'m, 'a>,
        mut call: Instruction<'a>,
    ) -> Result<(), Problem> {
        let callee = call.operands.iter().position(|it| !matches!(it, Operand::Arguments(_)));
        let Some((at, &Operand::Name(Name::Outer(name), 0))) =
            callee.map(|at| (at, &call.operands[at]))
        else {
            return Err(Problem::IndirectCall);
        };
        self.resolve(frame, &mut call)?;
        let unknown = || Problem::UnknownOperand("call".into());
        let results = self.passed(&call.operands[..at]).ok_or_else(unknown)?;
        let arguments = self.passed(&call.operands[at + 1..]).ok_or_else(unknown)?;
        let after = self.skip_unless(call.guard);
        match (self.symbols.get(name), name, &*results, &*arguments) {
            (Some(Symbol::Function(index)), ..) => {
                let callee = &self.symbols.module.functions[index];
                let counts = (callee.results.len(), callee.params.len());
                if self.stack.contains(&index) {
                    return Err(Problem::Recursion);
                } else if self.stack.len() > MAX_DEPTH {
                    return Err(Problem::Unusual(format!("calls that nest over {MAX_DEPTH} deep")));
                } else if callee.is_kernel || counts != (results.len(), arguments.len()) {
                    return Err(unknown());
                }
                self.mark_lines();
                self.copy(index, &[results, arguments].concat(), Some(after));
            }
            (_, "__assertfail", [], &[text, ..]) => {
                let text = self.code.compute(Type::B64, "ld.param.b64", &[start_of(text)]);
                self.stop(None, Stop::Assert(text));
            }
            (Some(Symbol::External), "vprintf", &[result], &[format, values]) => {
                let mut load = |it| self.code.wide("ld.param.b64", &[start_of(it)]);
                let arguments = Operand::Arguments(vec![load(format), load(values)]);
                let count = register(self.code.new_register(Type::B32));
                let callee = Operand::Name(Name::Outer(name), 0);
                self.code
                    .emit("call", &[Operand::Arguments(vec![count.clone()]), callee, arguments]);
                self.code.emit("st.param.b32", &[start_of(result), count]);
            }
            _ => return Err(Problem::ExternalCall(name.to_owned())),
        }
        self.code.place(after);
        Ok(())
    }

    /// The variables in a call's list of results or of arguments, which it may leave out.
    fn passed(&self, list: &[Operand<'a>]) -> Option<Vec<u32>> {
        let own = self.symbols.module.functions[self.stack[0]].params.len();
        let variable = |item: &Operand<'a>| match *item {
            Operand::Name(Name::Variable(index), 0) if index as usize >= own => {
                (self.variables[index as usize].space == Space::Param).then_some(index)
            }
            _ => None,
        };
        match list {
            [] => Some(Vec::new()),
            [Operand::Arguments(items)] => items.iter().map(variable).collect(),
            _ => None,
        }
    }
}
