//! The whole crate among the frozen programs of `tests/released`, with the released variables.

use std::fs;
use std::path::Path;

use crate::release::CHECKOUT;
use crate::scratch::{Crate, Expect};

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
