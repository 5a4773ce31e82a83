//! Writes the checked kernel, from a flat kernel and the plan for it.

mod blocks;
mod bounds;
mod failure;
mod launch;
mod loops;
mod polls;
mod printing;
mod sums;
mod vectors;
mod writer;

use cuda_ptx::__private::{Function, Operand, Space, Statement, Type, Variable};

use crate::analysis::{Arithmetic, Origins, Place};
use crate::code::Width::Wide;
use crate::code::{Code, MARK, int, register};
use crate::flatten::Flat;
use crate::plan::Plan;
use crate::report::Tables;
use writer::Writer;

/// `architecture` is the number in the module's `.target`.
pub(crate) fn rewrite<'a>(
    arithmetic: &Arithmetic<'_, 'a>,
    origins: &Origins,
    plan: &Plan,
    tables: &mut Tables,
    architecture: u32,
) -> Function<'a> {
    let mut writer = Writer::new(arithmetic, origins, plan, tables, architecture);
    let poll_counter = writer.code.new_register(Type::B32);
    let polls = (!plan.polls.is_empty()).then_some(poll_counter);
    for number in arithmetic.values.uninitialized().into_iter().chain(polls) {
        zero(&mut writer.code, number);
    }
    writer.blocks(poll_counter);
    writer.code.statements.append(&mut writer.aside);
    writer.record();

    let Writer { flat: Flat { function: flat, .. }, mut code, call_params, .. } = writer;
    let registers = code.declare_registers();
    let own = (flat.params.len()..flat.variables.len())
        .filter(|&it| flat.variables[it].space != Space::Register);
    let declarations =
        own.map(Statement::Variable).chain((0..registers.len()).map(Statement::Registers));
    let mut function = Function {
        name: flat.name,
        linkage: flat.linkage,
        is_kernel: true,
        params: flat.params.clone(),
        bounds: flat.bounds,
        directives: flat.directives.clone(),
        variables: flat.variables.clone(),
        labels: code.labels(),
        body: declarations.chain(code.statements).collect(),
        registers,
        ..Function::default()
    };
    let pointers =
        arithmetic.regions.all.iter().filter(|it| matches!(it.place, Place::Argument { .. }));
    function.add_param(launch::parameter(pointers.count()));
    for (index, ty) in call_params.into_iter().enumerate() {
        function.variables.push(Variable::new(format!("{MARK}_call{index}"), Space::Param, ty));
    }
    function
}

fn zero(code: &mut Code<'_>, number: u32) {
    let ty = code.registers[number as usize];
    let (spelling, value) = match ty.size() {
        _ if ty == Type::Pred => ("mov.pred", int(0)),
        1 => ("cvt.u8.u32", code.narrow("mov.b32", &[int(0)])),
        2 => ("mov.b16", int(0)),
        4 => ("mov.b32", int(0)),
        8 => ("mov.b64", int(0)),
        _ => ("mov.b128", Operand::Vector(vec![code.copy(Wide, int(0)); 2])),
    };
    code.emit(spelling, &[register(number), value]);
}
