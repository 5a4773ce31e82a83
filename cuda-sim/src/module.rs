//! A loaded module, and the kernels in it.

use crate::limits::RESERVED_SHARED_BYTES;
use crate::memory::{Memory, Purpose, address, store};
use crate::program::Program;
use crate::{Error, LIMITS, accepts, decode};
use cuda_ptx::__private::{Initial, Space, Variable};
use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::sync::Arc;

/// Parsed PTX whose variables have memory on one device, for as long as that device lives.
pub struct Module<'p> {
    pub(crate) syntax: cuda_ptx::__private::Module<'p>,
    pub(crate) symbols: HashMap<&'p str, Symbol>,
    /// The functions whose address a variable holds, as a virtual table does.
    pub(crate) functions_in_tables: BTreeSet<usize>,
    pub(crate) long_bits: u32,
}

/// What a module-level name stands for. Indices are into the module's syntax.
#[derive(Clone, Copy)]
pub(crate) enum Symbol {
    Global { address: u64, bytes: u64 },
    Shared(usize),
    Function(usize),
}

impl<'p> Module<'p> {
    pub(crate) fn load(
        syntax: cuda_ptx::__private::Module<'p>,
        long_bits: u32,
        memory: &mut Memory,
    ) -> Result<Self, Error> {
        if !syntax.target.is_empty() && !accepts(syntax.target) {
            let target = syntax.target;
            return Err(Error::BadPtx(format!("it is for {target}; add sm_90 or older to `arch`")));
        }
        let constants = syntax.variables.iter().filter(|variable| variable.space == Space::Const);
        let constant_bytes =
            constants.fold(0u64, |sum, variable| sum.saturating_add(variable.size));
        if constant_bytes > LIMITS.constant_bytes.into() {
            let most = LIMITS.constant_bytes;
            return Err(Error::BadPtx(format!(
                "it has {constant_bytes} constant bytes, of {most}"
            )));
        }
        let mut symbols = HashMap::new();
        for (index, function) in syntax.functions.iter().enumerate() {
            symbols.insert(function.name, Symbol::Function(index));
        }
        let mut defined = Vec::new();
        for (index, variable) in syntax.variables.iter().enumerate() {
            let symbol = match variable.space {
                Space::Shared => Symbol::Shared(index),
                Space::Global | Space::Const if !variable.is_extern => {
                    let name = source_name(variable.name).to_owned();
                    let purpose =
                        Purpose::Variable { name, is_const: variable.space == Space::Const };
                    let address = memory.alloc(variable.size, purpose)?;
                    defined.push((variable, address));
                    Symbol::Global { address, bytes: variable.size }
                }
                _ => continue,
            };
            symbols.insert(variable.name, symbol);
        }
        let mut functions_in_tables = BTreeSet::new();
        for (variable, address) in defined {
            let bytes = memory.bytes(address, variable.size)?;
            initialize(variable, bytes, &symbols, &mut functions_in_tables)?;
        }
        Ok(Module { syntax, symbols, functions_in_tables, long_bits })
    }

    /// The address and the size of a `__device__` or `__constant__` variable.
    pub fn global(&self, symbol: &str) -> Option<(u64, u64)> {
        match self.symbols.get(symbol)? {
            Symbol::Global { address, bytes } => Some((*address, *bytes)),
            _ => None,
        }
    }

    /// The symbols of its kernels.
    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        self.syntax.functions.iter().filter(|function| function.is_kernel).map(|kernel| kernel.name)
    }

    /// Decodes a kernel and all that it can call. It fails if any of that is unsupported.
    pub fn kernel(&self, symbol: &str) -> Result<Kernel, Error> {
        match self.symbols.get(symbol) {
            Some(&Symbol::Function(index)) if self.syntax.functions[index].is_kernel => {
                Ok(Kernel { program: Arc::new(decode::kernel(self, index)?) })
            }
            _ => Err(Error::NoSuchKernel(symbol.to_owned())),
        }
    }
}

fn initialize(
    variable: &Variable<'_>,
    bytes: &mut [u8],
    symbols: &HashMap<&str, Symbol>,
    functions: &mut BTreeSet<usize>,
) -> Result<(), Error> {
    let scalars = bytes.chunks_exact_mut(variable.scalar_size as usize);
    for (scalar, initial) in scalars.zip(&variable.initial) {
        let value = match *initial {
            Initial::Bits(bits) => bits,
            Initial::Address { symbol, offset, shift } => {
                let base = match symbols.get(symbol) {
                    Some(Symbol::Global { address, .. }) => *address,
                    Some(&Symbol::Function(index)) => {
                        functions.insert(index);
                        address::of_function(index)
                    }
                    // A virtual table names this function, which no module defines.
                    None if symbol == "__cxa_pure_virtual" => 0,
                    _ => return Err(Error::BadPtx(format!("`{symbol}` has no address to store"))),
                };
                base.wrapping_add_signed(offset) >> shift
            }
        };
        store(scalar, value);
    }
    Ok(())
}

/// The last identifier of a mangled variable: `tile` for `_ZZ6kernelPfE4tile`.
pub(crate) fn source_name(symbol: &str) -> &str {
    if !symbol.starts_with("_Z") || !symbol.is_ascii() {
        return symbol;
    }
    let counted = |name: &'_ str| {
        let is_counted =
            |start: &usize| name[..*start].ends_with(&(name.len() - start).to_string());
        (1..name.len()).rev().find(is_counted).map(|start| start..name.len())
    };
    let range = counted(symbol).or_else(|| counted(symbol.strip_suffix('E')?));
    range.map_or(symbol, |range| &symbol[range])
}

/// A decoded kernel, ready to launch. Clones are cheap.
#[derive(Clone)]
pub struct Kernel {
    pub(crate) program: Arc<Program>,
}

/// What a kernel needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Facts {
    /// Its static shared memory.
    pub shared_bytes: u32,
    /// The local memory of each thread, before any call.
    pub local_bytes: u32,
    /// The most threads in a block that its launch bounds allow.
    pub max_threads: Option<u32>,
    /// The only block that it allows.
    pub required_block: Option<[u32; 3]>,
    /// The only cluster that it allows.
    pub required_cluster: Option<[u32; 3]>,
}

impl Kernel {
    /// What it needs.
    pub fn facts(&self) -> &Facts {
        &self.program.facts
    }

    /// How many such blocks one multiprocessor holds, by threads and shared memory.
    pub fn blocks_per_multiprocessor(&self, block_threads: u32, dynamic_shared_bytes: u32) -> u32 {
        let warps = block_threads.div_ceil(LIMITS.warp_size).max(1);
        let by_threads = LIMITS.threads_per_multiprocessor / LIMITS.warp_size / warps;
        let fixed = self.facts().shared_bytes + RESERVED_SHARED_BYTES;
        let shared = fixed.saturating_add(dynamic_shared_bytes);
        let by_shared = LIMITS.shared_bytes_per_multiprocessor / shared;
        by_threads.min(by_shared).min(LIMITS.blocks_per_multiprocessor)
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kernel").field(self.facts()).finish()
    }
}

impl fmt::Debug for Module<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.kernel_names()).finish()
    }
}
