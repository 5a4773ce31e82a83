//! Whole kernels in CUDA C++: wide integers, 64-bit division, intrinsics and the maths library.
//!
//! The compiler turns each of these into many instructions, and another version may choose others.
//! So results are compared with references in Rust, and not with digests. A bound is about the one
//! that NVIDIA states, and for doubles has room for the reference's own error.

#[macro_use]
mod family;

mod floats;
mod halves;
mod integers;
mod reference;
mod value;

use crate::values::CASES;
use cuda_runtime::Device;
use family::Table;
use value::{Output, Value};

fn tables() -> impl Iterator<Item = Table> {
    [integers::tables(), floats::tables(), halves::tables()].into_iter().flatten()
}

/// Describes each row with a result too far from `expected`, which gets the result's index and the
/// reference's value. Cases for which that is unspecified do not count.
fn mismatches(
    table: &Table,
    outputs: &[Output],
    sides: [&str; 2],
    expected: impl Fn(usize, Value) -> Value,
) -> Vec<String> {
    let mut reports = Vec::new();
    for (start, row) in (0..).step_by(CASES).zip(&table.rows) {
        let specified: Vec<_> = (start..)
            .zip(&table.cases)
            .filter_map(|(index, &case)| match (row.reference)(case) {
                Value::Unspecified => None,
                reference => Some((case, outputs[index], expected(index, reference))),
            })
            .collect();
        let title = format!("{}: {}", table.name, row.source);
        assert!(specified.len() >= CASES / 16, "{title} has too few cases");
        let wrong: Vec<_> =
            specified.iter().filter(|case| !row.bound.allows(case.1, case.2)).collect();
        let examples = wrong.iter().step_by(wrong.len().div_ceil(4).max(1)).map(|wrong| {
            let (operands, found) = ((table.describe)(wrong.0), Value::from(wrong.1));
            format!("\n    {operands}: {} {found:x?}, {} {:x?}", sides[0], sides[1], wrong.2)
        });
        if !wrong.is_empty() {
            let examples: String = examples.collect();
            reports.push(format!("{title} ({} wrong){examples}", wrong.len()));
        }
    }
    reports
}

#[test]
fn the_simulator_agrees_with_the_references() {
    let simulator = Device::simulator();
    let check = |table: Table| {
        mismatches(&table, &table.run(&simulator), ["simulator", "Rust"], |_, reference| reference)
    };
    let reports: Vec<_> = tables().flat_map(check).collect();
    assert!(reports.is_empty(), "{}", reports.join("\n"));
}

#[test]
#[ignore = "needs a GPU"]
fn the_gpu_agrees_with_the_simulator_and_the_references() {
    let (simulator, gpu) = (Device::simulator(), Device::gpu(0).unwrap());
    let mut reports = Vec::new();
    for table in tables() {
        let (simulated, real) = (table.run(&simulator), table.run(&gpu));
        let rows = simulated.chunks(CASES).zip(real.chunks(CASES));
        let equal = rows.filter(|(simulated, real)| simulated == real).count();
        println!("{}: {} expressions, {equal} bit-equal", table.name, table.rows.len());
        reports.extend(mismatches(&table, &real, ["GPU", "Rust"], |_, reference| reference));
        let on_gpu = |index: usize, _| real[index].into();
        reports.extend(mismatches(&table, &simulated, ["simulator", "GPU"], on_gpu));
    }
    assert!(reports.is_empty(), "on {}:\n{}", gpu.name(), reports.join("\n"));
}
