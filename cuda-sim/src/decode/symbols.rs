//! What the names of a loaded module stand for.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

/// A parsed module whose variables have addresses.
pub(crate) struct LoadedModule<'p> {
    pub syntax: cuda_ptx::__private::Module<'p>,
    pub symbols: HashMap<Cow<'p, str>, Symbol>,
    /// The functions whose address is in an initialiser, such as that of a virtual table.
    pub functions_in_tables: BTreeSet<usize>,
}

/// What a module-level name stands for.
#[derive(Clone, Copy)]
pub(crate) enum Symbol {
    /// A `.global` or `.const` variable.
    Global { address: u64, bytes: u64 },
    /// An index into the module's variables.
    Shared(usize),
    /// An index into the module's functions.
    Function(usize),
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
