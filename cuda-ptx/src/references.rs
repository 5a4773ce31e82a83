//! Which module variables each kernel can reach, and whether the module prints.

use crate::{Function, Initial, Module, Name, Operand, Variable};
use std::collections::{BTreeSet, HashMap};

/// The module-level names in one function's body.
#[derive(Default)]
struct Direct {
    callees: Vec<usize>,
    calls_indirectly: bool,
    read: Vec<usize>,
    written: Vec<usize>,
}

pub(crate) struct References {
    functions: Vec<Direct>,
    device_functions: Vec<usize>,
    /// The variables whose address is in an initialiser, where any kernel could load it.
    escaped: Vec<usize>,
    pub prints: bool,
}

impl References {
    pub fn of(module: &Module<'_>, variables: &[&Variable<'_>]) -> References {
        let variables: HashMap<_, _> = variables.iter().map(|it| it.name).zip(0..).collect();
        let functions = module.functions.iter().zip(0..).filter(|(it, _)| !it.is_kernel);
        let functions: HashMap<_, _> = functions.map(|(it, index)| (it.name, index)).collect();
        let (mut escaped, mut prints) = (Vec::new(), false);
        for variable in &module.variables {
            for initial in &variable.initial {
                if let Initial::Address { symbol, .. } = initial {
                    escaped.extend(variables.get(symbol));
                    prints |= *symbol == "vprintf";
                }
            }
        }
        let direct = |function: &Function<'_>| {
            let mut direct = Direct::default();
            for instruction in &function.instructions {
                let mut names_function = false;
                for operand in &instruction.operands {
                    if let Operand::Name(Name::Outer(name), _)
                    | Operand::Address(Some(Name::Outer(name)), _) = operand
                    {
                        if let Some(&variable) = variables.get(name) {
                            direct.read.push(variable);
                            if instruction.mnemonic() != "ld" || instruction.guard.is_some() {
                                direct.written.push(variable);
                            }
                        }
                        direct.callees.extend(functions.get(name));
                        prints |= *name == "vprintf";
                        names_function = true;
                    }
                }
                direct.calls_indirectly |= !names_function && instruction.mnemonic() == "call";
            }
            direct
        };
        let device_functions = functions.values().copied().collect();
        let functions = module.functions.iter().map(direct).collect();
        References { functions, device_functions, escaped, prints }
    }

    /// The variables that a kernel may read, and those that it may write.
    pub fn of_kernel(&self, kernel: usize) -> (Vec<usize>, Vec<usize>) {
        let mut read = BTreeSet::from_iter(self.escaped.iter().copied());
        let mut written = read.clone();
        let (mut reached, mut pending) = (BTreeSet::new(), vec![kernel]);
        while let Some(index) = pending.pop() {
            if reached.insert(index) {
                let function = &self.functions[index];
                read.extend(&function.read);
                written.extend(&function.written);
                pending.extend(match function.calls_indirectly {
                    true => &self.device_functions,
                    false => &function.callees,
                });
            }
        }
        (Vec::from_iter(read), Vec::from_iter(written))
    }
}
