//! Writes the checked kernel, from a flat kernel and the plan for it.

mod blocks;
mod bounds;
mod entry;
mod failure;
mod frame;
mod images;
mod launch;
mod loops;
mod polls;
mod printing;
mod sums;
mod vectors;
mod writer;

use cuda_ptx::__private::{Function, Space, Statement, Type, Variable};

use crate::analysis::{Arithmetic, Origins};
use crate::code::MARK;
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
    writer.entry(poll_counter);
    writer.blocks(poll_counter);
    writer.code.statements.append(&mut writer.aside);
    writer.record();

    let Writer { flat: Flat { function: flat, .. }, mut code, call_params, .. } = writer;
    let mut variables = flat.variables.clone();
    frame::join(&mut variables, &mut code);
    let registers = code.declare_registers();
    let own = (flat.params.len()..flat.variables.len())
        .filter(|&it| variables[it].space != Space::Register);
    let declarations =
        own.map(Statement::Variable).chain((0..registers.len()).map(Statement::Registers));
    let mut function = Function {
        name: flat.name,
        linkage: flat.linkage,
        is_kernel: true,
        params: flat.params.clone(),
        bounds: flat.bounds,
        directives: flat.directives.clone(),
        labels: code.labels(),
        body: declarations.chain(code.statements).collect(),
        registers,
        variables,
        ..Function::default()
    };
    function.add_param(launch::parameter(arithmetic.regions.slots));
    for (index, ty) in call_params.into_iter().enumerate() {
        function.variables.push(Variable::new(format!("{MARK}_call{index}"), Space::Param, ty));
    }
    function
}
