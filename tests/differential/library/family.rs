//! A table of CUDA C++ expressions, compiled into one kernel, with a reference in Rust for each.

use super::value::{Bound, Case, Output, Value};
use crate::values::CASES;
use cuda_runtime::{Device, Launch, Result};

const BLOCK: usize = 64;

pub struct Row {
    pub source: &'static str,
    pub reference: fn(Case) -> Value,
    pub bound: Bound,
}

/// A family for one type of operands.
pub struct Table {
    pub name: String,
    pub cases: Vec<Case>,
    pub rows: Vec<Row>,
    pub describe: fn(Case) -> String,
    /// The place of the type in its family.
    pub index: i32,
    pub launch: unsafe fn(Launch<'_>, &mut [u64], &[u64], i32) -> Result<()>,
}

impl Table {
    /// The output of each case, row after row.
    pub fn run(&self, device: &Device) -> Vec<Output> {
        let mut outputs = vec![[0; 3]; self.rows.len() * CASES];
        let launch = device.launch((CASES / BLOCK, self.rows.len()), BLOCK);
        let cases = self.cases[..CASES].as_flattened();
        // SAFETY: there is a case for each column of threads, and an output for each thread.
        unsafe { (self.launch)(launch, outputs.as_flattened_mut(), cases, self.index) }
            .unwrap_or_else(|error| panic!("{}: {error}", self.name));
        outputs
    }
}

/// Defines the module `$name`, whose `tables()` has a [`Table`] for each type.
///
/// A row is `{ C++ } => reference, bound;`. On both sides, `T` is the type, the first three names
/// are operands of that type, and the fourth is a number below 128.
macro_rules! family {
    ($name:ident, [$($option:tt)*], [$($ty:ident),*], $operands:tt, $rows:tt) => {
        pub mod $name {
            use super::*;

            family!(@kernel [$($option)*], [$($ty),*], $operands, $rows);

            pub fn tables() -> Vec<Table> {
                let tables = [$(family!(@table $name, $ty, $operands, $rows)),*];
                (0..).zip(tables).map(|(index, table)| Table { index, ..table }).collect()
            }
        }
    };
    (@kernel [$($option:tt)*], [$($ty:ident),*], ($a:ident, $b:ident, $c:ident, $n:ident), {
        $({ $($source:tt)* } => $reference:expr, $bound:expr;)*
    }) => {
        cuda_runtime::cuda_kernel! {
            $(#!$option)*
            template <class T> __device__ Output row(int index, const Case &operands) {
                const T $a = operand<T>(operands.a), $b = operand<T>(operands.b);
                const T $c = operand<T>(operands.c);
                const int $n = operands.n;
                (void)$b, (void)$c, (void)$n;
                $(if (index-- == 0) return output($($source)*);)*
                return {};
            }

            __device__ Output dispatch(int type, int index, const Case &operands) {
                $(if (type-- == 0) return row<$ty>(index, operands);)*
                return {};
            }
        }
    };
    (@table $name:ident, $ty:ident, ($a:ident, $b:ident, $c:ident, $n:ident), {
        $({ $($source:tt)* } => $reference:expr, $bound:expr;)*
    }) => {{
        use $crate::library::{family::Row, value};
        type T = $ty;
        // A reference serves every type of its family, and uses only the operands that it needs.
        #[allow(unused_variables, clippy::unnecessary_cast)]
        let rows = vec![$(Row {
            source: stringify!($($source)*),
            reference: |case| {
                let ($a, $b, $c, $n) = value::unpack::<T>(case);
                $reference.into()
            },
            bound: $bound,
        }),*];
        Table {
            name: format!("{} of {}", stringify!($name), stringify!($ty)),
            cases: value::cases::<T>(),
            rows,
            describe: |case| format!("{:?}", value::unpack::<T>(case)),
            index: 0,
            launch: |launch, outputs, cases, index| {
                use cuda_runtime::{In, Out};
                // SAFETY: the caller keeps the kernel's contract.
                unsafe { evaluate(launch, Out(outputs), In(cases), index) }
            },
        }
    }};
}
