//! Prints a Rust table with the launcher of every entry in the embedded PTX.
//!
//! The tests include that table, so they do not compile if one kernel was left unbound.

use candle_bindings::*;

#[path = "../tests/candle/ptx.rs"]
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
        println!("    ({module:?}, &[");
        for entry in ptx::entries(kernel.ptx()) {
            println!("        &candle_bindings::{module}::{entry}::KERNEL,");
        }
        println!("    ]),");
    }
    println!("]");
}
