//! Reads the resources that `ptxas -v` reports for each kernel.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The resources of one kernel.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// Registers, for each thread.
    pub registers: u64,
    /// Static shared memory, for each block.
    pub shared_bytes: u64,
    /// The stack frame of each thread, spills included.
    pub stack_bytes: u64,
    /// The bytes that the kernel's instructions store for lack of registers.
    pub spill_store_bytes: u64,
    /// The bytes that they load back.
    pub spill_load_bytes: u64,
}

/// The usage of each kernel in `log`, by the kernel's symbol.
pub(crate) fn parse(log: &str) -> BTreeMap<String, Usage> {
    let mut all: BTreeMap<String, Usage> = BTreeMap::new();
    // The frame that a line describes may be that of a function which the kernel calls.
    let (mut kernel, mut function) = ("", "");
    for line in log.lines() {
        if let Some((_, rest)) = line.split_once("Compiling entry function '") {
            kernel = rest.split('\'').next().unwrap_or(rest);
        } else if let Some((_, name)) = line.split_once("Function properties for ") {
            function = name.trim();
        }
        let read = |unit: &str| line.split_once(unit)?.0.split_whitespace().last()?.parse().ok();
        if let Some(registers) = read(" registers") {
            let usage = all.entry(kernel.to_owned()).or_default();
            (usage.registers, usage.shared_bytes) = (registers, read(" bytes smem").unwrap_or(0));
        } else if let Some(stack) = read(" bytes stack frame").filter(|_| function == kernel) {
            let usage = all.entry(kernel.to_owned()).or_default();
            usage.stack_bytes = stack;
            usage.spill_store_bytes = read(" bytes spill stores").unwrap_or(0);
            usage.spill_load_bytes = read(" bytes spill loads").unwrap_or(0);
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_callee_does_not_replace_its_kernel() {
        let log = "ptxas info    : Compiling entry function 'k' for 'sm_75'\n\
                   ptxas info    : Function properties for k\n\
                   ptxas         .     24 bytes stack frame, 8 bytes spill stores, 12 bytes spill loads\n\
                   ptxas info    : Used 32 registers, used 1 barriers, 1024 bytes smem, 360 bytes cmem[0]\n\
                   ptxas info    : Function properties for helper\n\
                       0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n";
        let usage = Usage {
            registers: 32,
            shared_bytes: 1024,
            stack_bytes: 24,
            spill_store_bytes: 8,
            spill_load_bytes: 12,
        };
        assert_eq!(parse(log), BTreeMap::from([("k".to_owned(), usage)]));
    }
}
