//! The functions and variables of a module, by name.

use std::collections::{HashMap, HashSet};

use cuda_ptx::__private::{Initial, Item, Linkage, Module, Space, Type, Variable};

use crate::code::MARK;
use crate::interface::Request;
use crate::known::special;
use crate::problem::Problem;
use crate::raw_text::is_identifier;

#[derive(Clone, Copy)]
pub(crate) enum Symbol {
    /// An index into the module's variables.
    Variable(usize),
    /// An index into the module's functions.
    Function(usize),
    /// A function that is defined outside the module.
    External,
}

/// The starts of the names that ptxas gives a meaning. For example, it calls a module's own
/// `__cuda_sm20_div_u64` for a division, which the pass takes to be only arithmetic.
const ASSEMBLERS_PREFIXES: &str = "__cuda_ __nv_reserved __nv_ptx __UFT __UDT __ocg_ __ori_ __funcAddrTab \
    __shared_scratch __samp_for __special_reg __internal_unknown __internal_rib $__";

/// Whether `name` could be taken for something else than the symbol that has it.
pub(crate) fn is_reserved(name: &str) -> bool {
    let is_assemblers = name.starts_with(['_', '$'])
        && ASSEMBLERS_PREFIXES.split(' ').any(|it| name.starts_with(it));
    is_assemblers || !is_identifier(name) || name.contains(MARK) || special::is_known(name)
}

fn require_unreserved(name: &str) -> Result<(), Problem> {
    if is_reserved(name) {
        Err(Problem::Unusual(format!("the name `{name}`, which is reserved")))
    } else {
        Ok(())
    }
}

/// Whether a variable has bytes and an address, which a reference to a texture has not.
pub(crate) fn is_memory(variable: &Variable<'_>) -> bool {
    !matches!(variable.ty, Type::Texref | Type::Samplerref | Type::Surfref)
}

/// Fails if the variables in `space` may take over `limit` bytes. The assembler keeps only 32 bits of some
/// sizes, so a larger variable could get less memory than its checks allow.
pub(crate) fn require_to_fit<'v>(
    variables: impl IntoIterator<Item = &'v Variable<'v>>,
    space: Space,
    limit: u64,
    what: &str,
) -> Result<(), Problem> {
    let own = variables.into_iter().filter(|it| it.space == space);
    let bytes =
        own.fold(0u64, |bytes, it| bytes.saturating_add(it.size()).saturating_add(it.align()));
    if bytes <= limit { Ok(()) } else { Err(Problem::Unusual(what.to_owned())) }
}

pub(crate) struct Symbols<'m, 'a> {
    pub module: &'m Module<'a>,
    by_name: HashMap<&'m str, Symbol>,
    read_only: HashSet<&'m str>,
    /// The variables whose address is in an initialiser, from where a kernel may load it.
    pub escaped: Vec<&'a str>,
}

impl<'m, 'a> Symbols<'m, 'a> {
    /// Fails if a name could mean one thing here and another to the assembler.
    pub fn new(module: &'m Module<'a>, request: &Request<'m>) -> Result<Self, Problem> {
        let variables = module.variables.iter().enumerate();
        let variables = variables.map(|(index, it)| (&*it.name, Symbol::Variable(index)));
        let functions = module.functions.iter().enumerate();
        let functions = functions.map(|(index, it)| (it.name, Symbol::Function(index)));
        let mut by_name = HashMap::new();
        for (name, symbol) in variables.chain(functions) {
            require_unreserved(name)?;
            if by_name.insert(name, symbol).is_some() {
                return Err(Problem::Unusual(format!("two definitions of `{name}`")));
            }
        }
        for item in &module.items {
            let Item::Prototype(function) = item else { continue };
            require_unreserved(function.name)?;
            // Only the driver can define an `.extern` function. A directive could change how it is called.
            let is_plain = function.directives.is_empty() && function.attribute.is_none();
            let is_in_params = function
                .variables
                .iter()
                .all(|it| it.space == Space::Param && it.stated_align.is_none());
            if function.name == "vprintf" && !(is_plain && is_in_params) {
                return Err(Problem::Unusual("a declaration of `vprintf` of its own".into()));
            }
            if function.linkage == Some(Linkage::Extern) {
                by_name.entry(function.name).or_insert(Symbol::External);
            }
        }

        require_to_fit(
            &module.variables,
            Space::Global,
            u32::MAX.into(),
            "4 GiB or more of `__device__` variables",
        )?;

        let mut read_only: HashSet<&str> = request.read_only.iter().copied().collect();
        let mut escaped = Vec::new();
        for variable in &module.variables {
            if !matches!(variable.space, Space::Global | Space::Const | Space::Shared) {
                return Err(Problem::Unusual(format!(
                    "a `.{}` variable outside a function",
                    variable.space.text()
                )));
            }
            let (name, known) = (&*variable.name, escaped.len());
            for initial in &variable.initial {
                if let Initial::Address { symbol, .. } = initial {
                    escaped.push(*symbol);
                }
            }
            let is_literal = name.starts_with("$str") || name.starts_with("__unnamed_");
            // Kernels that are not checked may follow the addresses in a table.
            if (is_literal || escaped.len() > known) && !request.writable.contains(&name) {
                read_only.insert(name);
            }
        }
        Ok(Symbols { module, by_name, read_only, escaped })
    }

    pub fn get(&self, name: &str) -> Option<Symbol> {
        self.by_name.get(name).copied()
    }

    pub fn variable(&self, name: &str) -> Option<&'m Variable<'a>> {
        match self.get(name)? {
            Symbol::Variable(index) => Some(&self.module.variables[index]),
            _ => None,
        }
    }

    pub fn is_read_only(&self, variable: &Variable<'_>) -> bool {
        match variable.space {
            Space::Global => self.read_only.contains(&*variable.name),
            Space::Shared | Space::Local => false,
            _ => true,
        }
    }

    /// The text of a variable that nothing can change, and whose last byte is a NUL.
    pub fn text(&self, variable: &Variable<'_>) -> Option<Vec<u8>> {
        let is_fixed = variable.space == Space::Global && self.is_read_only(variable);
        if !is_fixed || variable.ty.size() != 1 || variable.size() == 0 {
            return None;
        }
        let byte = |initial: &Initial<'_>| match *initial {
            Initial::Bits(bits) => Some(bits as u8),
            Initial::Address { .. } => None,
        };
        let mut bytes: Vec<u8> = variable.initial.iter().map(byte).collect::<Option<_>>()?;
        if bytes.get(variable.size() as usize - 1).is_some_and(|&last| last != 0) {
            return None;
        }
        bytes.truncate(bytes.iter().position(|&it| it == 0).unwrap_or(bytes.len()));
        Some(bytes)
    }
}
