//! The state of the rewrite of one kernel.

use std::collections::HashMap;

use cuda_ptx::__private::{Statement, Type};

use crate::analysis::{Arithmetic, Origins, Value};
use crate::code::Code;
use crate::flatten::Flat;
use crate::plan::{Plan, Target};
use crate::report::Tables;

/// The registers through which a failure passes its details to the code that records it.
#[derive(Clone, Copy)]
pub(super) struct Details {
    pub site: u32,
    pub object: u32,
    /// The address at first, and then its offset in the object.
    pub offset: u32,
    pub readable: u32,
    pub writable: u32,
}

pub(super) struct Writer<'w, 'k, 'a> {
    pub flat: &'k Flat<'a>,
    pub arithmetic: &'w Arithmetic<'k, 'a>,
    pub origins: &'w Origins,
    pub plan: &'w Plan,
    pub tables: &'w mut Tables,
    /// The number in the module's `.target`.
    pub architecture: u32,
    pub code: Code<'a>,
    /// The code that goes after the kernel's own, and that only branches lead to.
    pub aside: Vec<Statement<'a>>,
    pub details: Details,
    /// The label of the code that records a failure, if anything branches to it.
    pub record: Option<u32>,
    /// The label of the code that works out the details of a failed access, for each target.
    pub handlers: HashMap<Target, u32>,
    /// The values that preheaders need, each with a register that is assigned nothing else.
    pub kept: HashMap<Value, u32>,
    /// The sizes of the parameters of the calls that have been emitted.
    pub call_params: Vec<Type>,
}

impl<'w, 'k, 'a> Writer<'w, 'k, 'a> {
    pub fn new(
        arithmetic: &'w Arithmetic<'k, 'a>,
        origins: &'w Origins,
        plan: &'w Plan,
        tables: &'w mut Tables,
        architecture: u32,
    ) -> Self {
        let flat = arithmetic.values.flat;
        let mut code = Code::after(&flat.registers, flat.function.labels.len() as u32);
        let [site, object] = [Type::B32; 2].map(|it| code.new_register(it));
        let [offset, readable, writable] = [Type::B64; 3].map(|it| code.new_register(it));
        let details = Details { site, object, offset, readable, writable };
        let (aside, record, handlers, kept, call_params) = Default::default();
        Writer {
            flat,
            arithmetic,
            origins,
            plan,
            tables,
            architecture,
            code,
            aside,
            details,
            record,
            handlers,
            kept,
            call_params,
        }
    }

    /// The statements that `write` emits, which go nowhere yet.
    pub fn apart(&mut self, write: impl FnOnce(&mut Self)) -> Vec<Statement<'a>> {
        let before = std::mem::take(&mut self.code.statements);
        write(self);
        std::mem::replace(&mut self.code.statements, before)
    }

    /// Puts what `write` emits aside, and returns its label. It must end in a branch or an exit.
    pub fn put_aside(&mut self, write: impl FnOnce(&mut Self)) -> u32 {
        let label = self.code.new_label();
        let statements = self.apart(write);
        self.aside.push(Statement::Label(label));
        self.aside.extend(statements);
        label
    }
}
