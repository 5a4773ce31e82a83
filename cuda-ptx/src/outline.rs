//! What a launcher needs to know about a module.
//!
//! The build works this out and embeds it, so that a program on a GPU never has to read PTX.

use crate::analysis::references::References;
use crate::analysis::straight::is_straight_line;
use crate::analysis::written::written_params;
use crate::error::Error;
use crate::ir::{Function, Space, Variable};
use crate::parse::parse;

/// The kernels and variables of a module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outline {
    /// The kernels, in source order.
    pub kernels: Vec<KernelOutline>,
    /// The `.global` and `.const` variables that the module defines outside any function.
    pub variables: Vec<VariableOutline>,
    /// Whether any of the module's code can call `printf`.
    pub prints: bool,
}

/// A kernel's symbol, parameters and effects.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelOutline {
    /// The symbol.
    pub name: String,
    /// The parameters, in order.
    pub params: Vec<ParamOutline>,
    /// The most threads in a block that the kernel's `__launch_bounds__` (`.maxntid`) allow.
    pub launch_bounds: Option<u64>,
    /// Whether each thread makes only a fixed few plain accesses: the kernel has no backward or
    /// indexed branch, no call, no atomic, and no asynchronous or matrix access.
    pub is_straight_line: bool,
    /// The variables that the kernel may reach, as ascending indices into [`Outline::variables`].
    pub may_read: Vec<usize>,
    /// The part of `may_read` that the kernel may also write. A `.const` variable is listed too if
    /// its address is taken.
    pub may_write: Vec<usize>,
}

/// A kernel's parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ParamOutline {
    /// The size in bytes.
    pub size: u64,
    /// The alignment in bytes.
    pub align: u64,
    /// Whether the kernel, or a function that it calls, has a store or an atomic whose address
    /// comes from this parameter alone.
    pub written: bool,
}

/// A variable of a module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VariableOutline {
    /// The symbol.
    pub name: String,
    /// The size in bytes.
    pub size: u64,
    /// Whether the variable is `__constant__` (`.const`).
    pub is_constant: bool,
}

/// Lists the kernels and variables of a PTX module.
///
/// # Errors
///
/// If the text is not PTX for 64-bit addresses.
pub fn outline(ptx: &str) -> Result<Outline, Error> {
    let module = parse(ptx)?;
    let variables: Vec<_> = (module.variables.iter())
        .filter(|variable| matches!(variable.space, Space::Global | Space::Const))
        .filter(|variable| !variable.is_extern())
        .collect();
    let written = written_params(&module.functions);
    let references = References::of(&module, &variables);
    let kernel = |(index, function): (usize, &Function<'_>)| {
        let (may_read, may_write) = references.reachable_from(index);
        KernelOutline {
            name: function.name.to_owned(),
            params: (function.param_variables().enumerate())
                .map(|(index, param)| ParamOutline {
                    size: param.size(),
                    align: param.align(),
                    written: written.contains(&(function.name, index)),
                })
                .collect(),
            launch_bounds: (function.bounds.max_block)
                .and_then(|[x, y, z]| (u64::from(x) * u64::from(y)).checked_mul(z.into())),
            is_straight_line: is_straight_line(function),
            may_read,
            may_write,
        }
    };
    let variable = |variable: &&Variable<'_>| VariableOutline {
        name: variable.name.to_string(),
        size: variable.size(),
        is_constant: variable.space == Space::Const,
    };
    let kernels = module.functions.iter().enumerate().filter(|(_, function)| function.is_kernel);
    Ok(Outline {
        kernels: kernels.map(kernel).collect(),
        variables: variables.iter().map(variable).collect(),
        prints: references.prints,
    })
}
