//! Gathers a kernel, its callees and their shared variables into one program.

use super::emitter::Emitter;
use super::lines::Lines;
use crate::launch::volume;
use crate::limits::RESERVED_SHARED_BYTES;
use crate::memory::address::{self, SHARED_SLOTS};
use crate::module::source_name;
use crate::program::{DYNAMIC_SLOT, Program, Register, SINK, SharedVariable, Source};
use crate::{Error, Facts, LIMITS, Module};
use cuda_ptx::__private::Variable;
use std::collections::HashMap;
use std::ops::Range;

/// The race check packs a site's number into a record.
const MAX_SITES: usize = 1 << 20;

pub(super) struct Linker<'m> {
    pub module: &'m Module<'m>,
    pub program: Program,
    pub lines: Lines<'m>,
    /// The module's index of each function of the program, decoded or yet to be.
    queue: Vec<usize>,
    queued: HashMap<usize, usize>,
    constants: HashMap<u64, u32>,
    /// Slots by the address of the declaration, since names repeat between functions.
    shared_slots: HashMap<*const Variable<'m>, usize>,
    /// Registers for values that live within one instruction.
    pub scratch: Vec<Register>,
}

impl<'m> Linker<'m> {
    pub fn new(module: &'m Module<'m>) -> Self {
        let variable = |name: &str, bytes| SharedVariable { name: name.to_owned(), bytes };
        let program = Program {
            constants: vec![[0; 32]],
            register_count: SINK as usize + 1,
            shared: vec![variable("", 0), variable("reserved", RESERVED_SHARED_BYTES as usize)],
            long_bits: module.long_bits,
            ..Program::default()
        };
        Linker {
            module,
            program,
            lines: Lines::new(&module.syntax.files),
            queue: Vec::new(),
            queued: HashMap::new(),
            constants: HashMap::from([(0, 0)]),
            shared_slots: HashMap::new(),
            scratch: Vec::new(),
        }
    }

    pub fn link(mut self, kernel: usize) -> Result<Program, Error> {
        let functions = &self.module.syntax.functions;
        let (syntax, mut end) = (&functions[kernel], 0);
        let params = syntax.variables[syntax.params.clone()].iter();
        self.program.params = params.map(|param| place(param, &mut end)).collect();
        check(syntax.name, "bytes of parameters", end, LIMITS.parameter_bytes as usize)?;
        self.function(kernel);
        while let Some(&next) = self.queue.get(self.program.functions.len()) {
            let function = Emitter::new(&mut self, &functions[next])?.decode()?;
            self.program.functions.push(function);
        }
        let Program { shared, sites, .. } = &self.program;
        let most = LIMITS.shared_bytes_per_block as usize;
        check(
            syntax.name,
            "bytes of static shared memory",
            self.program.facts.shared_bytes as usize,
            most,
        )?;
        check(syntax.name, "shared variables", shared.len(), SHARED_SLOTS.count)?;
        check(syntax.name, "memory accesses", sites.len(), MAX_SITES)?;
        let bounds = syntax.bounds;
        let facts = Facts {
            shared_bytes: self.program.facts.shared_bytes,
            local_bytes: self.program.functions[0].local_bytes as u32,
            max_threads: bounds.max_block.map(|block| volume(block).min(u32::MAX.into()) as u32),
            required_block: bounds.required_block,
            required_cluster: bounds.required_cluster,
        };
        let max_cluster_blocks =
            bounds.max_cluster_blocks.unwrap_or(u32::MAX).min(LIMITS.blocks_per_cluster);
        Ok(Program { facts, max_cluster_blocks, lines: self.lines.lines, ..self.program })
    }

    /// The program's index for a function of the module.
    pub fn function(&mut self, index: usize) -> usize {
        *self.queued.entry(index).or_insert_with(|| {
            self.queue.push(index);
            self.queue.len() - 1
        })
    }

    /// The address of a function, which indirect calls may then reach.
    pub fn function_address(&mut self, index: usize) -> u64 {
        if !self.module.syntax.functions[index].is_kernel {
            let function = self.function(index);
            self.program.function_at.insert(address::of_function(index), function);
        }
        address::of_function(index)
    }

    pub fn register(&mut self) -> Register {
        self.program.register_count += 1;
        self.program.register_count as Register - 1
    }

    pub fn constant(&mut self, value: u64) -> Source {
        Source::Constant(*self.constants.entry(value).or_insert_with(|| {
            self.program.constants.push([value; 32]);
            self.program.constants.len() as u32 - 1
        }))
    }

    pub fn shared_address(&mut self, variable: &'m Variable<'m>) -> u64 {
        let Program { shared, facts, .. } = &mut self.program;
        let name = source_name(variable.name).to_owned();
        if variable.is_extern {
            shared[DYNAMIC_SLOT].name = name;
            return SHARED_SLOTS.address(DYNAMIC_SLOT);
        }
        SHARED_SLOTS.address(*self.shared_slots.entry(variable).or_insert_with(|| {
            let bytes = u32::try_from(variable.size).unwrap_or(u32::MAX);
            facts.shared_bytes = facts.shared_bytes.saturating_add(bytes);
            shared.push(SharedVariable { name, bytes: bytes as usize });
            shared.len() - 1
        }))
    }
}

/// Places a variable after `end`, and moves `end` past it. Absurd sizes saturate.
pub(super) fn place(variable: &Variable<'_>, end: &mut usize) -> Range<usize> {
    let start = end.checked_next_multiple_of(variable.align as usize).unwrap_or(usize::MAX);
    *end = start.saturating_add(variable.size as usize);
    start..*end
}

pub(super) fn check(function: &str, what: &str, count: usize, most: usize) -> Result<(), Error> {
    if count > most {
        return Err(Error::BadPtx(format!("`{function}` has {count} {what}; the limit is {most}")));
    }
    Ok(())
}
