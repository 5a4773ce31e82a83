//! The statements between a function's braces.

use super::cursor::Cursor;
use super::opcode::OpcodeCache;
use super::scope::{MAX_RANGES, MAX_REGISTERS, Scopes};
use super::{operand, variable};
use crate::error::Error;
use crate::ir::{
    Function, Guard, Instruction, Location, Modifier, Name, Operand, Position, Registers, Space,
    Statement,
};
use std::collections::HashMap;

/// Blocks may nest this deep.
const MAX_DEPTH: usize = 64;

/// An open `{ }`. A label may be used before it is defined, so uses are resolved at the `}`.
#[derive(Default)]
struct Block<'a> {
    labels: HashMap<&'a str, u32>,
    /// Where the block's entries start in [`Body::label_uses`].
    first_use: usize,
}

struct Body<'a, 'p> {
    cursor: &'p mut Cursor<'a>,
    opcodes: &'p mut OpcodeCache<'a>,
    function: &'p mut Function<'a>,
    scopes: Scopes<'a>,
    blocks: Vec<Block<'a>>,
    /// The indices of the statements that may name a label.
    label_uses: Vec<usize>,
}

/// Parses the body of `function`, from its `{` to its `}`.
pub(super) fn parse<'a>(
    cursor: &mut Cursor<'a>,
    opcodes: &mut OpcodeCache<'a>,
    function: &mut Function<'a>,
) -> Result<(), Error> {
    let (scopes, blocks, label_uses) = Default::default();
    let mut body = Body { cursor, opcodes, function, scopes, blocks, label_uses };
    body.declare_variables(0);
    body.enter()?;
    loop {
        match body.cursor.peek() {
            b'.' => body.directive()?,
            b'{' => {
                body.enter()?;
                body.function.body.push(Statement::OpenScope);
            }
            b'}' => {
                body.leave();
                if body.blocks.is_empty() {
                    return Ok(());
                }
                body.function.body.push(Statement::CloseScope);
            }
            b';' => body.cursor.at += 1,
            _ => body.label_or_instruction()?,
        }
    }
}

impl Body<'_, '_> {
    fn enter(&mut self) -> Result<(), Error> {
        self.cursor.expect(b'{')?;
        if self.blocks.len() == MAX_DEPTH {
            return Err(self.cursor.error(format!("blocks nest more than {MAX_DEPTH} deep")));
        }
        self.scopes.enter();
        self.blocks.push(Block { labels: HashMap::new(), first_use: self.label_uses.len() });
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
        for &index in &self.label_uses[block.first_use..] {
            match &mut self.function.body[index] {
                Statement::Instruction(instruction) => {
                    if let [.., last] = instruction.operands.as_mut_slice() {
                        resolve(last);
                    }
                }
                Statement::BranchTargets(targets) => targets.iter_mut().for_each(resolve),
                _ => {}
            }
        }
    }

    /// Brings the function's variables into scope, from the one with the index `first`.
    fn declare_variables(&mut self, first: usize) {
        for index in first..self.function.variables.len() {
            let name = self.function.variables[index].name.clone();
            self.scopes.declare(name, Name::Variable(index as u32));
        }
    }

    fn directive(&mut self) -> Result<(), Error> {
        let start = self.cursor.at;
        match self.cursor.directive().unwrap_or_default() {
            "loc" => return self.location(),
            "reg" => return self.registers(),
            "branchtargets" => {
                let targets = operand::list(self.cursor, &self.scopes)?;
                self.label_uses.push(self.function.body.len());
                self.function.body.push(Statement::BranchTargets(targets));
            }
            directive => match Space::from_text(directive) {
                Some(space) => {
                    let Function { variables, body, .. } = self.function;
                    let first = variables.len();
                    variable::statement(self.cursor, None, space, variables)?;
                    body.extend((first..variables.len()).map(Statement::Variable));
                    self.declare_variables(first);
                }
                None => {
                    self.cursor.skip_statement()?;
                    self.function.body.push(Statement::Directive(self.cursor.since(start)));
                }
            },
        }
        Ok(())
    }

    fn position(&mut self) -> Result<Position, Error> {
        let cursor = &mut *self.cursor;
        Ok([cursor.small_integer()?, cursor.small_integer()?, cursor.small_integer()?])
    }

    fn location(&mut self) -> Result<(), Error> {
        let position = self.position()?;
        let mut location = Location { position, function_name: None, inlined_at: None };
        while self.cursor.eat(b',') {
            if self.cursor.name()? == "inlined_at" {
                location.inlined_at = Some(self.position()?);
            } else {
                // The label may be the section itself: `.debug_str`.
                let start = self.cursor.next_start();
                self.cursor.eat(b'.');
                self.cursor.skip_name()?;
                let label = self.cursor.since(start);
                location.function_name = Some((label, operand::offset(self.cursor).unwrap_or(0)));
            }
        }
        self.function.body.push(Statement::Location(location));
        Ok(())
    }

    fn registers(&mut self) -> Result<(), Error> {
        let mut ty = Vec::new();
        while let Some(word) = self.cursor.directive() {
            ty.push(Modifier::from_text(word));
        }
        loop {
            let name = self.cursor.name()?;
            let mut count = None;
            if self.cursor.eat(b'<') {
                count = Some(self.cursor.small_integer()?);
                self.cursor.expect(b'>')?;
            }
            let Some(first) = self.scopes.declare_registers(name, count) else {
                return Err(self.cursor.error(format!(
                    "a function has over {MAX_REGISTERS} registers or {MAX_RANGES} ranges of them"
                )));
            };
            let Function { registers, body, .. } = self.function;
            body.push(Statement::Registers(registers.len()));
            registers.push(Registers { name: name.into(), ty: ty.clone(), first, count });
            if !self.cursor.eat(b',') {
                return self.cursor.expect(b';');
            }
        }
    }

    /// What follows an `@`.
    fn guard(&mut self) -> Result<Guard, Error> {
        let negated = self.cursor.eat(b'!');
        let name = self.cursor.name()?;
        match self.scopes.resolve(name) {
            Name::Register(register) => Ok(Guard { register, negated }),
            _ => Err(self.cursor.error(format!("the predicate `{name}` is not declared"))),
        }
    }

    fn label_or_instruction(&mut self) -> Result<(), Error> {
        let guard = if self.cursor.eat(b'@') { Some(self.guard()?) } else { None };
        let word = self.cursor.dotted();
        if word.is_empty() {
            return Err(self.cursor.expected("an instruction"));
        }
        if self.cursor.eat(b':') {
            let label = self.function.add_label(word);
            if let Some(block) = self.blocks.last_mut() {
                block.labels.insert(word, label);
            }
            self.function.body.push(Statement::Label(label));
            return Ok(());
        }
        let (opcode, modifiers) = self.opcodes.get(word);
        let operands = operand::list(self.cursor, &self.scopes)?;
        if let [.., Operand::Name(Name::Outer(_), _)] = operands.as_slice() {
            self.label_uses.push(self.function.body.len());
        }
        let instruction = Instruction { guard, opcode, modifiers, operands };
        self.function.body.push(Statement::Instruction(instruction));
        Ok(())
    }
}
