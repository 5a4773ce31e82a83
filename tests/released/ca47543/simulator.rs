//! A test suite that has the simulator find its kernels' bugs.

use std::process::Command;

use cuda_runtime::{Device, Error, FaultKind, Result, cuda_kernel};

cuda_kernel! {
    #include <assert.h>
    enum class Bug { Overrun, Misaligned, Assert, Trap, Slow, Race, Unwritten, Spin };

    __global__ void buggy(int *cells, Bug bug, int one) {
        __shared__ int scratch[64];
        volatile int *watched = cells;
        switch (bug) {
            case Bug::Overrun: cells[4 * one] = 1; break;
            case Bug::Misaligned: *(int *)((char *)cells + one) = 1; break;
            case Bug::Assert: assert(one == 0); break;
            case Bug::Trap: __trap(); break;
            case Bug::Slow: for (int i = 0; i < 2000 * one; i++) atomicAdd(cells, 1); break;
            case Bug::Race: cells[0] = blockIdx.x + 1; break;
            case Bug::Unwritten: scratch[threadIdx.x] = one; cells[blockIdx.x] = scratch[one]; break;
            case Bug::Spin: while (*watched == 0) {} break;
        }
    }
}

fn fault(device: &Device, bug: Bug) -> Result<Option<FaultKind>> {
    assert!(device.is_simulator());
    let mut cells = device.zeros(4)?;
    // SAFETY: the simulator checks each access, and stops the kernel before it does harm.
    let (outcome, line) = (unsafe { buggy(device.launch(2, 1), &mut cells, bug, 1) }, line!());
    let Err(Error::Fault { kind, launches, simulated: true, .. }) = &outcome else {
        return outcome.map(|()| None);
    };
    let site = launches.last().unwrap();
    assert_eq!((site.kernel, site.location.file(), site.location.line()), ("buggy", file!(), line));
    assert_eq!(device.synchronize(), outcome);
    Ok(Some(*kind))
}

#[test]
fn each_bug_has_its_kind() -> Result<()> {
    for (bug, kind) in [
        (Bug::Overrun, FaultKind::IllegalAddress),
        (Bug::Misaligned, FaultKind::MisalignedAddress),
        (Bug::Assert, FaultKind::Assert),
        (Bug::Trap, FaultKind::Trap),
        (Bug::Unwritten, FaultKind::UninitializedRead),
        (Bug::Spin, FaultKind::Deadlock),
    ] {
        assert_eq!(fault(&Device::simulator(), bug)?, Some(kind), "{bug:?}");
    }
    Ok(())
}

#[test]
fn checks_are_set_for_each_device() -> Result<()> {
    let (strict, hasty, lenient) = (Device::simulator(), Device::simulator(), Device::simulator());
    assert_ne!(strict, lenient);
    strict.set_race_check(true);
    hasty.set_step_limit(500u64);
    lenient.set_race_check(false);
    lenient.set_step_limit(10_000_000);
    assert_eq!(fault(&strict, Bug::Race)?, Some(FaultKind::DataRace));
    assert_eq!(fault(&hasty, Bug::Slow)?, Some(FaultKind::Timeout));
    assert_eq!((fault(&lenient, Bug::Race)?, fault(&lenient, Bug::Slow)?), (None, None));
    Ok(())
}

/// Variables belong to the whole process, so the test starts itself again with them.
#[test]
fn variables_choose_the_device_and_its_checks() -> Result<()> {
    let variables = [
        ("CUDA_KERNEL_DEVICE", "sim"),
        ("CUDA_KERNEL_SIM_RACES", "0"),
        ("CUDA_KERNEL_SIM_STEPS", "500"),
    ];
    if variables.iter().all(|(name, value)| std::env::var(name).as_deref() == Ok(value)) {
        assert_eq!(fault(&Device::auto()?, Bug::Race)?, None);
        assert_eq!(fault(&Device::auto()?, Bug::Slow)?, Some(FaultKind::Timeout));
        println!("the variables took effect");
        return Ok(());
    }
    let (_, module) = module_path!().split_once("::").unwrap();
    let name = format!("{module}::variables_choose_the_device_and_its_checks");
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output = child.args([&name, "--exact", "--nocapture"]).envs(variables).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("took effect"), "{output:?}");
    Ok(())
}
