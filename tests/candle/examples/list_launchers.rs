//! Prints a Rust table with the launcher of every entry in the embedded PTX.
//!
//! The tests include that table, with `kernels` as either binding, so they do not compile if one
//! kernel was left unbound.
//!
//! It also checks that printing and parsing again gives the same module, for all of candle's PTX.

use candle_bindings::unchecked::*;
use cuda_ptx::__private::parse;

#[path = "../tests/suite/ptx.rs"]
mod ptx;

fn main() {
    // Any one kernel leads to the PTX of its whole module.
    let modules = [
        ("affine", &affine::affine_f32::KERNEL),
        ("binary", &binary::badd_f32::KERNEL),
        ("cast", &cast::cast_f32_f16::KERNEL),
        ("conv", &conv::conv1d_f32::KERNEL),
        ("fill", &fill::fill_f32::KERNEL),
        ("indexing", &indexing::is_u32_f32::KERNEL),
        ("quantized", &quantized::quantize_q8_1::KERNEL),
        ("reduce", &reduce::sum_f32::KERNEL),
        ("sort", &sort::asort_asc_f32::KERNEL),
        ("ternary", &ternary::where_u8_f32::KERNEL),
        ("unary", &unary::uexp_f32::KERNEL),
    ];
    println!("[");
    for (module, kernel) in modules {
        assert_round_trip(module, kernel.ptx());
        println!("    ({module:?}, &[");
        for entry in ptx::entries(kernel.ptx()) {
            println!("        &kernels::{module}::{entry}::KERNEL,");
        }
        println!("    ]),");
    }
    println!("]");
}

fn assert_round_trip(name: &str, ptx: &str) {
    let module = parse(ptx).unwrap_or_else(|error| panic!("{name}: {error}"));
    let printed = module.to_string();
    let again = parse(&printed).unwrap_or_else(|error| panic!("{name}, as printed: {error}"));
    // `assert_eq!` would print megabytes.
    assert!(again == module, "{name} changed when it was printed and parsed again");
}
