//! A failed check that stops the device. Like `faults`, it must not run under compute-sanitizer.

use cuda_runtime::{Error, FaultKind, Out, cuda_kernel};

use crate::{child, device};

cuda_kernel! {
    #![checked]
    // Its barrier counts threads, so a thread that fails cannot simply leave.
    __global__ void meet(unsigned *x) {
        x[threadIdx.x] = 1;
        asm volatile("bar.sync 1, 64;");
    }
}

#[test]
fn a_failure_that_ends_in_a_trap_is_in_the_faults_report() {
    let ended = child::run(
        "checked_faults::a_failure_that_ends_in_a_trap_is_in_the_faults_report",
        &[],
        || {
            let result = meet(device().launch(1, 64), Out(&mut [0; 63]));
            assert!(
                matches!(result, Err(Error::Fault { kind: FaultKind::Trap, .. })),
                "{result:?}"
            );
            result
        },
    );
    let report = "a check failed: out-of-bounds write of `x[63]`, of 63 elements";
    assert_eq!((ended.code, ended.stderr.matches(report).count()), (Some(1), 1), "{ended:?}");
}
