//! What a launcher needs to know about a module.

use crate::origin::Origins;
use crate::references::References;
use crate::{Error, Function, Instruction, Name, Operand, Space, parse};
use std::collections::{HashMap, HashSet};

/// The kernels and variables of a module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outline {
    /// Its kernels, in order.
    pub kernels: Vec<KernelOutline>,
    /// The `.global` and `.const` variables that it defines outside any function.
    pub variables: Vec<VariableOutline>,
    /// Whether any of its code can call `printf`.
    pub prints: bool,
}

/// A kernel's symbol and parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelOutline {
    /// Its symbol.
    pub name: String,
    /// Its parameters, in order.
    pub params: Vec<ParamOutline>,
    /// The most threads in a block that its `__launch_bounds__` (`.maxntid`) allow.
    pub launch_bounds: Option<u64>,
    /// Whether each thread makes only a fixed few plain accesses: the kernel has no backward
    /// branch, no call, no atomic, and no asynchronous or matrix access.
    pub is_straight_line: bool,
    /// The variables that it may reach at all, as ascending indices into [`Outline::variables`].
    pub may_read: Vec<usize>,
    /// The part of `may_read` that it may also write. A `.const` variable is listed too if its
    /// address is taken.
    pub may_write: Vec<usize>,
}

/// A kernel's parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ParamOutline {
    /// Its size in bytes.
    pub size: u64,
    /// Its alignment in bytes.
    pub align: u64,
    /// Whether the kernel, or a function that it calls, has a store or an atomic whose address
    /// comes from this parameter alone.
    pub written: bool,
}

/// A variable of a module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VariableOutline {
    /// Its symbol.
    pub name: String,
    /// Its size in bytes.
    pub size: u64,
    /// Whether it is `__constant__` (`.const`).
    pub is_constant: bool,
}

/// Lists the kernels and variables of a PTX module.
///
/// # Errors
///
/// If the text is not PTX for 64-bit addresses.
pub fn outline(ptx: &str) -> Result<Outline, Error> {
    let module = parse(ptx)?;
    let written = written_params(&module.functions);
    let variables: Vec<_> = (module.variables.iter())
        .filter(|variable| matches!(variable.space, Space::Global | Space::Const))
        .filter(|variable| !variable.is_extern)
        .collect();
    let references = References::of(&module, &variables);
    let kernel = |(index, function): (usize, &Function<'_>)| {
        let (may_read, may_write) = references.of_kernel(index);
        KernelOutline {
            name: function.name.to_owned(),
            params: (function.variables[function.params.clone()].iter().enumerate())
                .map(|(index, param)| ParamOutline {
                    size: param.size,
                    align: param.align,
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
    let variable = |variable: &&crate::Variable<'_>| VariableOutline {
        name: variable.name.to_owned(),
        size: variable.size,
        is_constant: variable.space == Space::Const,
    };
    let kernels = module.functions.iter().enumerate().filter(|(_, function)| function.is_kernel);
    Ok(Outline {
        kernels: kernels.map(kernel).collect(),
        variables: variables.iter().map(variable).collect(),
        prints: references.prints,
    })
}

fn is_straight_line(function: &Function<'_>) -> bool {
    function.instructions.iter().enumerate().all(|(index, instruction)| {
        match (instruction.mnemonic(), instruction.operands.as_slice()) {
            ("bra", &[Operand::Name(Name::Label(label), _)]) => {
                function.labels[label as usize] > index
            }
            ("bra" | "brx" | "call" | "atom" | "red", _) => false,
            ("cp" | "wmma" | "multimem" | "tensormap", _) => false,
            _ => true,
        }
    })
}

/// A function's symbol, and the index of one of its parameters.
type Param<'a> = (&'a str, usize);

fn written_params<'a>(functions: &[Function<'a>]) -> HashSet<Param<'a>> {
    let mut found = Vec::new();
    let mut passed_from: HashMap<Param<'a>, Vec<Param<'a>>> = HashMap::new();
    for function in functions {
        let origins = Origins::of(function);
        for instruction in &function.instructions {
            if let Some(address) = written_address(instruction) {
                found.extend(origins.param(address).map(|param| (function.name, param)));
            } else if let Some((callee, arguments)) = direct_call(instruction) {
                for (index, argument) in arguments.iter().enumerate() {
                    let param = origins.param(argument).map(|param| (function.name, param));
                    passed_from.entry((callee, index)).or_default().extend(param);
                }
            }
        }
    }
    let mut written = HashSet::new();
    while let Some(param) = found.pop() {
        found.extend(passed_from.remove(&param).unwrap_or_default());
        written.insert(param);
    }
    written
}

/// The global or generic address that an instruction writes.
fn written_address<'i, 'a>(instruction: &'i Instruction<'a>) -> Option<&'i Operand<'a>> {
    let ([address @ Operand::Address(..), _, ..] | [_, address @ Operand::Address(..), _, ..]) =
        instruction.operands.as_slice()
    else {
        return None;
    };
    let opcode = instruction.opcode;
    let writes = match instruction.mnemonic() {
        "st" | "atom" | "red" => {
            ![".shared", ".local", ".param"].iter().any(|s| opcode.contains(s))
        }
        "wmma" => opcode.starts_with("wmma.store") && !opcode.contains(".shared"),
        "cp" => opcode.contains("async.bulk.global"),
        _ => false,
    };
    writes.then_some(address)
}

fn direct_call<'i, 'a>(instruction: &'i Instruction<'a>) -> Option<(&'a str, &'i [Operand<'a>])> {
    match instruction.operands.as_slice() {
        [.., Operand::Name(Name::Outer(callee), 0), Operand::List(arguments)]
            if instruction.mnemonic() == "call" =>
        {
            Some((callee, arguments))
        }
        _ => None,
    }
}
