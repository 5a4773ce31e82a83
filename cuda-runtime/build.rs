//! Stops a build for a 32-bit target with one error, before the crate itself gives many.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_POINTER_WIDTH").is_ok_and(|bits| bits != "64") {
        let target = std::env::var("TARGET").unwrap_or_default();
        println!(
            "cargo::error=CUDA runs only in 64-bit programs, and {target} is not one: choose a 64-bit target"
        );
    }
}
