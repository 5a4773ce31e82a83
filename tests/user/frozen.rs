//! Whole crates that were written, or prepared, with a release.

use std::fs;
use std::path::Path;

use crate::release::CHECKOUT;
use crate::scratch::{Crate, Expect, RUNTIME};

const CONSUMER: &str = "tests/released/ca47543/consumer";

#[test]
fn a_crate_written_against_the_release_builds_and_runs() {
    let manifest = Path::new(CHECKOUT).join(CONSUMER).join("dependencies.toml");
    let user = Crate::new("consumer", &fs::read_to_string(manifest).unwrap());
    let mut run = user.copy(CONSUMER).cargo(&["run"]);
    run.env("CUDA_KERNEL_ARCH", "sm_86,sm_90").env("CUDA_KERNEL_CACHE", user.path("cache"));
    run.prints(&["squares: [1, 4, 9, 16, 25]"]);
    assert!(fs::read_dir(user.path("cache")).unwrap().count() > 0);
}

/// The release named its file after options without parentheses, and listed a computed header by
/// its plain name.
#[test]
fn what_the_release_prepared_from_macro_rules_still_opens() {
    let user = Crate::new("substituted", &format!("cuda-runtime = {{ {RUNTIME} }}"));
    user.copy("cuda-build/tests/fixtures/format-1-substituted");
    user.cargo(&["run"]).without_toolkit().prints(&["the sum is 46"]);
}

/// The stored kernels and the runtime must go on agreeing about the parameters of an operation.
#[test]
fn operations_work_when_prepared_in_a_build_script_and_in_inspect() {
    let build = "cuda-build = \"0.1\"";
    let user = Crate::new(
        "operations",
        &format!("cuda-runtime = {{ {RUNTIME} }}\n[build-dependencies]\n{build}"),
    );
    user.copy("cuda-build/tests/fixtures/format-2-operations");
    let results =
        ["kept 10000, the last is 39996, the total is 200380007", "`table[2]`", "src/main.rs:11"];
    user.cargo(&["run"]).without_toolkit().prints(&results);

    fs::remove_dir_all(user.path(".cuda-kernels")).unwrap();
    user.write("build.rs", "fn main() { cuda_build::compile_kernels(); }");
    let listing = user.tool(&["inspect", "--arch=sm_75"]).prints(&[
        "fn total(stream: &Stream, initial: i32, x: impl Operand<i32>, index: impl Operand<Wide>, \
         table: impl Input<i32>) -> Result<i32>",
        "checked: ",
    ]);
    assert!(!listing.contains("__ck"), "{listing}");
}

/// The stored kernels and the runtime must go on agreeing about the hidden parameter, the log and the
/// table of sites.
#[test]
fn checks_and_images_work_as_the_release_prepared_them() {
    let user = Crate::new("checked", &format!("cuda-runtime = {{ {RUNTIME} }}"));
    user.copy("cuda-build/tests/fixtures/format-2-checked");
    user.cargo(&["run"]).without_toolkit().prints(&[
        "exports: [2, 1] true Grid { rows: 0, columns: 0 } 4",
        "grew to 2.5\n[Body { mass: 2.5, alive: true }]",
        "assertion `body.alive` failed\n  in kernel `grow` at src/main.rs:33",
        "`__trap()`\n  in kernel `grow` at src/main.rs:34",
        "`__launch_bounds__` of 32",
        "blurred: [2.0, 5.0] [12.0, 15.0, 10.0]",
        "write of 4 bytes at x = 8, y = 0 of the surface `to`, of 2 x 1 texels of 4 bytes",
        "2-D read of the texture `from`, whose image is 1-D, of 3 texels",
        "looked up: 5",
        "read of `primes[3]`, of 3 elements",
        "read of `slots[1]`, of 1 element",
        "handed over: [56, 8]",
        "write of `cells[2]`, of 2 elements\n  in kernel `hand_over` at src/main.rs:53, block (2, 0, 0)",
        "applied: [1.5] [Tally { times: 2 }]",
        "ticks: 1.",
        "scanned: [89991, 90000]",
    ]);
}
