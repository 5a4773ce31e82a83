//! The statements between a function's braces.

use super::cursor::Cursor;
use super::scope::{MAX_RANGES, MAX_REGISTERS, Scopes};
use super::{operand, variable};
use crate::{Error, Function, Guard, Instruction, Location, Name, Operand};
use std::collections::HashMap;

/// Blocks may nest this deep.
const MAX_DEPTH: usize = 64;

/// An open `{ }`. A label may be used before it is defined, so uses are resolved at the `}`.
#[derive(Default)]
struct Block<'a> {
    labels: HashMap<&'a str, u32>,
    first_instruction: usize,
    first_table: usize,
}

struct Body<'a, 'p> {
    cursor: &'p mut Cursor<'a>,
    function: &'p mut Function<'a>,
    scopes: Scopes<'a>,
    blocks: Vec<Block<'a>>,
    location: Option<u32>,
}

pub(super) fn parse<'a>(cursor: &mut Cursor<'a>, function: &mut Function<'a>) -> Result<(), Error> {
    let (scopes, blocks) = Default::default();
    let mut body = Body { cursor, function, scopes, blocks, location: None };
    body.declare_variables(0);
    body.enter()?;
    while !body.blocks.is_empty() {
        match body.cursor.peek() {
            b'.' => body.directive()?,
            b'{' => body.enter()?,
            b'}' => body.leave(),
            b';' => body.cursor.at += 1,
            _ => body.label_or_instruction()?,
        }
    }
    body.function.register_count = body.scopes.register_count;
    Ok(())
}

impl Body<'_, '_> {
    fn enter(&mut self) -> Result<(), Error> {
        self.cursor.expect(b'{')?;
        if self.blocks.len() == MAX_DEPTH {
            return Err(self.cursor.error(format!("blocks nest more than {MAX_DEPTH} deep")));
        }
        self.scopes.enter();
        self.blocks.push(Block {
            labels: HashMap::new(),
            first_instruction: self.function.instructions.len(),
            first_table: self.function.branch_tables.len(),
        });
        Ok(())
    }

    fn leave(&mut self) {
        self.cursor.at += 1;
        self.scopes.leave();
        let block = self.blocks.pop().unwrap_or_default();
        if block.labels.is_empty() {
            return;
        }
        let resolve = |operand: &mut Operand<'_>| {
            if let Operand::Name(name, _) = operand
                && let Name::Outer(word) = *name
                && let Some(&label) = block.labels.get(word)
            {
                *name = Name::Label(label);
            }
        };
        for instruction in &mut self.function.instructions[block.first_instruction..] {
            if let [.., last] = instruction.operands.as_mut_slice() {
                resolve(last);
            }
        }
        for (_, targets) in &mut self.function.branch_tables[block.first_table..] {
            targets.iter_mut().for_each(resolve);
        }
    }

    fn declare_variables(&mut self, first: usize) {
        for (index, variable) in self.function.variables.iter().enumerate().skip(first) {
            self.scopes.declare(variable.name, Name::Variable(index as u32));
        }
    }

    fn directive(&mut self) -> Result<(), Error> {
        match self.cursor.directive().unwrap_or_default() {
            "loc" => self.location(),
            "reg" => self.registers(),
            "branchtargets" => {
                let label = self.function.labels.len().wrapping_sub(1) as u32;
                let targets = operand::list(self.cursor, &self.scopes)?;
                self.function.branch_tables.push((label, targets));
                Ok(())
            }
            directive => {
                let Some(space) = variable::space(directive) else {
                    return self.cursor.skip_statement();
                };
                let first = self.function.variables.len();
                variable::statement(self.cursor, space, false, &mut self.function.variables)?;
                self.declare_variables(first);
                Ok(())
            }
        }
    }

    fn position(&mut self) -> Result<[u32; 3], Error> {
        Ok([self.cursor.small_count()?, self.cursor.small_count()?, self.cursor.small_count()?])
    }

    fn location(&mut self) -> Result<(), Error> {
        let mut location = Location { position: self.position()?, inlined_at: None };
        while self.cursor.eat(b',') {
            if self.cursor.name()? == "inlined_at" {
                location.inlined_at = Some(self.position()?);
            } else {
                self.cursor.eat(b'.');
                self.cursor.name()?;
                operand::offset(self.cursor);
            }
        }
        self.location = Some(self.function.locations.len() as u32);
        self.function.locations.push(location);
        Ok(())
    }

    fn registers(&mut self) -> Result<(), Error> {
        while self.cursor.directive().is_some() {}
        loop {
            let name = self.cursor.name()?;
            let mut count = None;
            if self.cursor.eat(b'<') {
                count = Some(self.cursor.small_count()?);
                self.cursor.expect(b'>')?;
            }
            if !self.scopes.declare_registers(name, count) {
                return Err(self.cursor.error(format!(
                    "a function has over {MAX_REGISTERS} registers or {MAX_RANGES} ranges of them"
                )));
            }
            if !self.cursor.eat(b',') {
                return self.cursor.expect(b';');
            }
        }
    }

    fn guard(&mut self) -> Result<Option<Guard>, Error> {
        if !self.cursor.eat(b'@') {
            return Ok(None);
        }
        let negated = self.cursor.eat(b'!');
        let name = self.cursor.name()?;
        match self.scopes.resolve(name) {
            Name::Register(register) => Ok(Some(Guard { register, negated })),
            _ => Err(self.cursor.error(format!("the predicate `{name}` is not declared"))),
        }
    }

    fn label_or_instruction(&mut self) -> Result<(), Error> {
        let guard = self.guard()?;
        let (opcode, mnemonic_len) = self.cursor.dotted();
        if mnemonic_len == 0 {
            return Err(self.cursor.expected("an instruction"));
        }
        let function = &mut *self.function;
        if self.cursor.eat(b':') {
            if let Some(block) = self.blocks.last_mut() {
                block.labels.insert(opcode, function.labels.len() as u32);
            }
            function.labels.push(function.instructions.len());
            return Ok(());
        }
        let operands = operand::list(self.cursor, &self.scopes)?;
        let location = self.location;
        function.instructions.push(Instruction { guard, opcode, mnemonic_len, operands, location });
        Ok(())
    }
}
