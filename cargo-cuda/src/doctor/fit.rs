//! Whether a compiler, a driver and a GPU suit each other.

use cuda_build::__private::Arch;

use super::dotted;
use super::report::{Check, Gpu};

/// The oldest architecture that a call with no `arch` option runs on.
const DEFAULT: u32 = 75;
const USE_12: &str = "run `cargo cuda setup --cuda 12`, and set CUDA_KERNEL_TOOLKIT as it says";

/// Checks `gpu` against a compiler of version `toolkit` that knows `archs`, and a driver for CUDA
/// `driver`.
pub(super) fn check(toolkit: (u32, u32), archs: &[u32], driver: (u32, u32), gpu: &Gpu) -> Check {
    let (sm, toolkit_cuda, driver_cuda) = (gpu.sm, dotted(toolkit), dotted(driver));
    let gpu = format!("GPU {} (sm_{sm})", gpu.index);
    let has_machine_code = archs.iter().any(|&it| Arch::runs_on(it, sm));
    let update = format!("update the driver to one for CUDA {toolkit_cuda}");
    if toolkit.0 > driver.0 {
        let detail = format!(
            "the driver is for CUDA {driver_cuda}, and cannot load the code of CUDA {toolkit_cuda}"
        );
        let or_older = if driver.0 == 12 { USE_12 } else { "run `cargo cuda setup`" };
        Check::problem("fit", detail).fix(format!("{update}, or {or_older}"))
    } else if archs.iter().all(|&it| it > sm) {
        Check::problem("fit", format!("CUDA {toolkit_cuda} cannot compile for {gpu}")).fix(USE_12)
    } else if !has_machine_code && toolkit > driver {
        let detail = format!(
            "{gpu} needs PTX, and a driver for CUDA {driver_cuda} rejects that of {toolkit_cuda}"
        );
        Check::problem("fit", detail).fix(update)
    } else if sm < DEFAULT {
        let detail = format!("{gpu} is older than the default architecture, sm_{DEFAULT}");
        Check::warning("fit", detail).fix(format!("write `#![arch(sm_{sm}..)]` in each call"))
    } else if !has_machine_code {
        let detail = format!(
            "{gpu} is newer than CUDA {toolkit_cuda}, so the driver compiles PTX at the first launch"
        );
        Check::warning("fit", detail).fix("install a newer toolkit")
    } else if toolkit > driver {
        let detail = format!(
            "a driver for CUDA {driver_cuda} loads the machine code of {toolkit_cuda}, but not its PTX"
        );
        Check::warning("fit", detail)
            .fix(format!("{update}, or keep the `..` in each `arch` option"))
    } else {
        Check::ok("fit", format!("CUDA {toolkit_cuda} suits the driver and {gpu}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::report::Status;

    #[test]
    fn each_mismatch_has_its_fix() {
        let (twelve, thirteen) = (&[50, 61, 70, 75, 80, 90][..], &[75, 80, 87, 90, 100, 120][..]);
        for (toolkit, archs, driver, sm, status, fix) in [
            ((13, 0), thirteen, (13, 0), 90, Status::Ok, ""),
            ((12, 4), twelve, (13, 0), 86, Status::Ok, ""),
            ((13, 0), thirteen, (12, 6), 87, Status::Problem, "--cuda 12"),
            ((13, 0), thirteen, (13, 0), 61, Status::Problem, "--cuda 12"),
            ((12, 4), twelve, (12, 4), 61, Status::Warning, "arch(sm_61..)"),
            ((12, 4), twelve, (13, 0), 120, Status::Warning, "newer toolkit"),
            ((12, 4), twelve, (13, 0), 87, Status::Warning, "newer toolkit"),
            ((13, 2), thirteen, (13, 0), 90, Status::Warning, "for CUDA 13.2"),
            ((13, 2), thirteen, (13, 0), 130, Status::Problem, "for CUDA 13.2"),
        ] {
            let check = check(toolkit, archs, driver, &Gpu { sm, ..Gpu::default() });
            assert_eq!(check.status, status, "{}", check.detail);
            assert!(check.fixes.concat().contains(fix), "{:?}", check.fixes);
        }
    }
}
