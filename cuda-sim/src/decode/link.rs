//! Collects what the functions of one program share: registers, constants, shared variables, and
//! the queue of callees that are still to be decoded.

use super::calls;
use super::inline::{is_toolkit, is_unoptimised};
use super::symbols::ResolvedModule;
use crate::error::{Error, SourceLine};
use crate::limits::{LIMITS, RESERVED_SHARED_BYTES};
use crate::memory::address::{self, SHARED_SLOTS};
use crate::program::{
    DYNAMIC_SLOT, KernelAttributes, Kind, Program, Register, SINK, SharedVariable, Source,
};
use cuda_ptx::__private::{self as ptx, Function, LineTable, Variable, demangle};
use std::collections::HashMap;
use std::ffi::c_long;
use std::ops::Range;

/// The race check has only this many values for the index of an access site.
const MAX_SITES: usize = 1 << 20;

/// With this many functions in a program, the toolkit's get no further copies.
const MAX_COPIES: usize = 2048;

/// A function of the module, as one function of the program.
///
/// In code from `-G`, the toolkit's larger functions stay calls. A report should name the user's line all
/// the same, so each line that calls one gets its own copy.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Instance {
    index: usize,
    /// Where this copy is called from, if the function is the toolkit's.
    caller: ptx::Source,
}

impl Instance {
    fn shared(index: usize) -> Self {
        Instance { index, caller: ptx::Source::default() }
    }
}

pub(super) struct Linker<'m> {
    pub module: &'m ResolvedModule<'m>,
    pub program: Program,
    pub lines: LineTable<'m>,
    /// Each function of the program, decoded or yet to be.
    queue: Vec<Instance>,
    /// The inverse of `queue`.
    queued: HashMap<Instance, usize>,
    /// For each function of the module that was asked about, whether none of its lines is the user's.
    is_toolkit: HashMap<usize, bool>,
    constants: HashMap<u64, u32>,
    /// Slots by the address of the declaration, since names repeat between functions.
    shared_slots: HashMap<*const Variable<'m>, usize>,
    /// Registers for values that live within one instruction.
    pub scratch: Vec<Register>,
    /// Whether the program gets meters.
    pub is_counted: bool,
}

impl<'m> Linker<'m> {
    /// Starts a program with the kernel that has this index in the module.
    pub fn new(
        module: &'m ResolvedModule<'m>,
        kernel: usize,
        is_counted: bool,
    ) -> Result<Self, Error> {
        let (syntax, mut end) = (&module.syntax.functions[kernel], 0);
        let params = syntax.param_variables().map(|param| allocate(param, &mut end)).collect();
        check_limit(syntax.name, "bytes of parameters", end, LIMITS.parameter_bytes as usize)?;
        let variable =
            |name: &str, bytes| SharedVariable { name: name.to_owned(), bytes, align: None };
        let program = Program {
            constants: vec![[0; 32]],
            register_count: SINK as usize + 1,
            shared: vec![variable("", 0), variable("reserved", RESERVED_SHARED_BYTES as usize)],
            params,
            long_bits: module.syntax.long_bits.unwrap_or(c_long::BITS),
            ..Program::default()
        };
        Ok(Linker {
            module,
            program,
            lines: LineTable::new(&module.syntax.files),
            queue: vec![Instance::shared(kernel)],
            queued: HashMap::from([(Instance::shared(kernel), 0)]),
            is_toolkit: HashMap::new(),
            constants: HashMap::from([(0, 0)]),
            shared_slots: HashMap::new(),
            scratch: Vec::new(),
            is_counted,
        })
    }

    /// The first function of the queue that is not in the program yet.
    pub fn next_function(&self) -> Option<&'m Function<'m>> {
        let instance = self.queue.get(self.program.functions.len())?;
        Some(&self.module.syntax.functions[instance.index])
    }

    /// The place at the start of the function that is being decoded, and then that of each `.loc`.
    pub fn places(&mut self, function: &Function<'_>) -> Vec<ptx::Source> {
        let caller = self.queue[self.program.functions.len()].caller;
        let mut places = vec![caller];
        for place in self.lines.resolve(function) {
            // `-G` does not say where code was inlined, but leaves it after the line that calls it.
            let before = places
                .last()
                .and_then(|it| it.line)
                .filter(|_| is_unoptimised(&self.module.syntax));
            places.push(ptx::Source { line: place.line.or(before), ..place });
        }
        places
    }

    /// Checks the whole program against the device's limits.
    pub fn finish(self) -> Result<Program, Error> {
        let syntax = &self.module.syntax.functions[self.queue[0].index];
        let Program { shared, sites, .. } = &self.program;
        let most = LIMITS.shared_bytes_per_block as usize;
        check_limit(
            syntax.name,
            "bytes of static shared memory",
            self.program.attributes.shared_bytes as usize,
            most,
        )?;
        check_limit(syntax.name, "shared variables", shared.len(), SHARED_SLOTS.count)?;
        check_limit(syntax.name, "memory accesses", sites.len(), MAX_SITES)?;
        let bounds = syntax.bounds;
        let attributes = KernelAttributes {
            shared_bytes: self.program.attributes.shared_bytes,
            local_bytes: self.program.functions[0].local_bytes as u32,
            stack_bytes: calls::stack_bytes(&self.program),
            uses_heap: calls::uses_heap(&self.program),
            max_threads: bounds
                .max_block
                .map(|block| block.into_iter().fold(1, u32::saturating_mul)),
            required_block: bounds.required_block,
            required_cluster: bounds.required_cluster,
        };
        let max_cluster_blocks =
            bounds.max_cluster_blocks.unwrap_or(u32::MAX).min(LIMITS.blocks_per_cluster);
        let mut stored_sizes = vec![0; self.program.params.len()];
        for op in &self.program.ops {
            if let Kind::Access(access) = &op.kind
                && let Some(sizes) = access.origin.and_then(|param| stored_sizes.get_mut(param))
                && sites[access.site].writes
            {
                *sizes |= access.scalar.bytes;
            }
        }
        let lines = self.lines.lines.iter().map(source_line).collect();
        Ok(Program { attributes, max_cluster_blocks, lines, stored_sizes, ..self.program })
    }

    /// The program's index for a function of the module that is called from this place.
    pub fn callee(&mut self, index: usize, caller: ptx::Source) -> usize {
        let (syntax, copy) = (&self.module.syntax, Instance { index, caller });
        let is_copied = is_unoptimised(&self.module.syntax)
            && (self.queue.len() < MAX_COPIES || self.queued.contains_key(&copy))
            && *self
                .is_toolkit
                .entry(index)
                .or_insert_with(|| is_toolkit(&syntax.functions[index], &mut self.lines));
        self.function(if is_copied { copy } else { Instance::shared(index) })
    }

    /// The program's index for an instance, which is queued if it is new.
    fn function(&mut self, instance: Instance) -> usize {
        *self.queued.entry(instance).or_insert_with(|| {
            self.queue.push(instance);
            self.queue.len() - 1
        })
    }

    /// The address of a function, which indirect calls may then reach.
    pub fn function_address(&mut self, index: usize) -> u64 {
        if !self.module.syntax.functions[index].is_kernel {
            let function = self.function(Instance::shared(index));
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

    /// The address of a shared variable, which gets its slot at its first use.
    pub fn shared_address(&mut self, variable: &'m Variable<'m>) -> u64 {
        let Program { shared, attributes, .. } = &mut self.program;
        let name = demangle::variable_name(&variable.name);
        if variable.is_extern() {
            shared[DYNAMIC_SLOT].name = name;
            return SHARED_SLOTS.address(DYNAMIC_SLOT);
        }
        SHARED_SLOTS.address(*self.shared_slots.entry(variable).or_insert_with(|| {
            let bytes = u32::try_from(variable.size()).unwrap_or(u32::MAX);
            attributes.shared_bytes = attributes.shared_bytes.saturating_add(bytes);
            let align = Some(variable.align() as usize);
            shared.push(SharedVariable { name, bytes: bytes as usize, align });
            shared.len() - 1
        }))
    }
}

/// Gives a variable an aligned byte range after `end`, and moves `end` past it. Overflow saturates.
pub(super) fn allocate(variable: &Variable<'_>, end: &mut usize) -> Range<usize> {
    let start = end.checked_next_multiple_of(variable.align() as usize).unwrap_or(usize::MAX);
    *end = start.saturating_add(variable.size() as usize);
    start..*end
}

pub(super) fn check_limit(
    function: &str,
    what: &str,
    count: usize,
    most: usize,
) -> Result<(), Error> {
    if count > most {
        return Err(Error::BadPtx(format!("`{function}` has {count} {what}; the limit is {most}")));
    }
    Ok(())
}

pub(super) fn source_line(&(file, line): &(&str, u32)) -> SourceLine {
    SourceLine { file: file.to_owned(), line }
}
