//! A checked kernel has the profile of the same kernel without checks.

use cuda_runtime::{Device, Profile, Result};

#[allow(dead_code)]
#[path = "../../benches/gpu/checks/cases.rs"]
mod cases;

use cases::{Build, Inputs, Sizes};

mod unchecked {
    cuda_runtime::cuda_kernel! {
        #![file("tests/profile/twins.cu")]
    }
}

mod checked {
    cuda_runtime::cuda_kernel! {
        #![file("tests/profile/twins.cu")]
        #![checked]
    }
}

#[test]
fn the_benchmarks_kernels_have_their_habits_with_checks_or_without() -> Result<()> {
    let device = Device::simulator();
    device.set_race_check(false);
    let sizes =
        Sizes { side: 256, looping_blocks: 3, sparse_rows: 256, bodies: 256, product_side: 128 };
    let (inputs, mut with_findings) = (Inputs::new(&device, sizes)?, Vec::new());
    for mut case in inputs.cases()? {
        let profile = device.profile(|_| case.launch(Build::Unchecked))?;
        assert_eq!(device.profile(|_| case.launch(Build::Checked))?, profile, "{}", case.name());
        with_findings.extend((!profile.is_clean()).then(|| case.name()));
    }
    // The first gives each thread a row, and the second 8 adjacent columns. Nsight Compute finds the same.
    assert_eq!(with_findings, ["spmv", "gemm_blocked"]);
    Ok(())
}

/// Profiles both builds of a kernel.
macro_rules! twins {
    ($kernel:ident, $n:expr) => {{
        let device = Device::simulator();
        let (x, mut y) = (device.upload(&[1.0; 4096])?, device.zeros::<f32>(4096)?);
        let with =
            device.profile(|stream| checked::$kernel(stream.launch(2, 48), &x, &mut y, $n))?;
        let without = device.profile(|stream| {
            // SAFETY: the checked build has stayed in bounds.
            unsafe { unchecked::$kernel(stream.launch(2, 48), &x, &mut y, $n) }
        })?;
        [with, without]
    }};
}

#[test]
fn nothing_that_the_checks_add_is_counted() -> Result<()> {
    let all: [[Profile; 2]; _] = [
        twins!(pending_checks, 5),
        twins!(hoisted_checks, 40),
        twins!(dry_run, 70),
        twins!(polling_loop, 600),
        twins!(three_of_four, 0),
        twins!(local_array, 5),
        twins!(asserts, 5),
        twins!(shuffles, 5),
    ];
    for [with, without] in all {
        assert!(with.total.sectors > 0);
        assert_eq!(with, without);
    }
    // The code after an inlined call may get the callee's line.
    let [with, without] = twins!(calls, 5);
    assert_eq!(with.total, without.total);
    Ok(())
}
