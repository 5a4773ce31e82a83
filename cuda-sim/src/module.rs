//! Loads a module onto a device, and hands out its variables and decoded kernels.

use crate::code::Code;
use crate::decode::{Symbol, is_allocated};
use crate::error::Error;
use crate::limits::{LIMITS, RESERVED_SHARED_BYTES};
use crate::memory::{Memory, Purpose, address, store};
use crate::program::{KernelAttributes, Program};
use cuda_ptx::__private::{Initial, Space, Variable, demangle};
use std::fmt;
use std::sync::Arc;

/// Parsed PTX whose variables have memory on one device, for as long as that device lives.
pub struct Module<'p> {
    code: Arc<Code<'p>>,
    /// The address of each of the module's variables, or 0 for one that is not in global memory.
    variables: Arc<[u64]>,
}

impl<'p> Module<'p> {
    /// Allocates and initialises the module's variables.
    pub(crate) fn load(code: Arc<Code<'p>>, memory: &mut Memory) -> Result<Self, Error> {
        let allocate = |variable: &Variable<'_>| {
            if !is_allocated(variable) {
                return Ok(0);
            }
            let name = demangle::variable_name(&variable.name);
            let is_const = variable.space == Space::Const;
            let align = variable.align() as usize;
            memory.alloc(variable.size(), Purpose::Variable { name, is_const, align })
        };
        let variables = code.module.syntax.variables.iter().map(allocate);
        let module = Module { variables: variables.collect::<Result<_, _>>()?, code };
        let declared = &module.code.module.syntax.variables;
        for (variable, &address) in declared.iter().zip(&*module.variables) {
            if is_allocated(variable) {
                module.initialize(variable, memory.bytes(address, variable.size())?)?;
            }
        }
        Ok(module)
    }

    /// Stores a variable's initialiser in `bytes`.
    fn initialize(&self, variable: &Variable<'_>, bytes: &mut [u8]) -> Result<(), Error> {
        let scalars = bytes.chunks_exact_mut(variable.ty.size() as usize);
        for (scalar, initial) in scalars.zip(&variable.initial) {
            let value = match *initial {
                Initial::Bits(bits) => bits,
                Initial::Address { symbol, offset, mask, .. } => {
                    self.address_of(symbol)?.wrapping_add_signed(offset)
                        >> mask.map_or(0, |mask| mask.trailing_zeros() % 64)
                }
            };
            store(scalar, value);
        }
        Ok(())
    }

    fn address_of(&self, symbol: &str) -> Result<u64, Error> {
        match self.code.module.symbols.get(symbol) {
            Some(&Symbol::Global(index)) => Ok(self.variables[index]),
            Some(&Symbol::Function(index)) => Ok(address::of_function(index)),
            // A virtual table names this function, which no module defines.
            None if symbol == "__cxa_pure_virtual" => Ok(0),
            _ => Err(Error::BadPtx(format!("`{symbol}` has no address to store"))),
        }
    }

    /// The address and the size of a `__device__` or `__constant__` variable.
    pub fn global(&self, symbol: &str) -> Option<(u64, u64)> {
        let Symbol::Global(index) = *self.code.module.symbols.get(symbol)? else { return None };
        Some((self.variables[index], self.code.module.syntax.variables[index].size()))
    }

    /// The symbols of the module's kernels.
    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        let functions = self.code.module.syntax.functions.iter();
        functions.filter(|function| function.is_kernel).map(|kernel| kernel.name)
    }

    /// The names of the module's source files.
    pub fn files(&self) -> impl Iterator<Item = &str> + Clone {
        self.code.module.syntax.files.iter().map(|file| &*file.name)
    }

    /// Decodes a kernel and every function that it can call. Fails if any of them is unsupported.
    pub fn kernel(&self, symbol: &str) -> Result<Kernel, Error> {
        Ok(Kernel { program: self.code.program(symbol, false)?, variables: self.variables.clone() })
    }

    /// As [`Module::kernel`], for a kernel that behaves the same, and whose launches are counted.
    pub fn counted_kernel(&self, symbol: &str) -> Result<Kernel, Error> {
        Ok(Kernel { program: self.code.program(symbol, true)?, variables: self.variables.clone() })
    }
}

/// A decoded kernel, ready to launch. Clones are cheap.
#[derive(Clone)]
pub struct Kernel {
    pub(crate) program: Arc<Program>,
    /// Where the module's variables are on the device that loaded it.
    pub(crate) variables: Arc<[u64]>,
}

impl Kernel {
    /// The kernel's resources and launch bounds.
    pub fn attributes(&self) -> &KernelAttributes {
        &self.program.attributes
    }

    /// How many blocks of this size fit on one multiprocessor, judged by threads and shared memory.
    pub fn blocks_per_multiprocessor(&self, block_threads: u32, dynamic_shared_bytes: u32) -> u32 {
        let warps = block_threads.div_ceil(LIMITS.warp_size).max(1);
        let by_threads = LIMITS.threads_per_multiprocessor / LIMITS.warp_size / warps;
        let fixed = self.attributes().shared_bytes + RESERVED_SHARED_BYTES;
        let shared = fixed.saturating_add(dynamic_shared_bytes);
        let by_shared = LIMITS.shared_bytes_per_multiprocessor / shared;
        by_threads.min(by_shared).min(LIMITS.blocks_per_multiprocessor)
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kernel").field(self.attributes()).finish()
    }
}

impl fmt::Debug for Module<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.kernel_names()).finish()
    }
}
