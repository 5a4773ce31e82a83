//! Checks over all 755 kernels.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use cuda_runtime::{Device, Kernel};

use super::{device, ptx};
use crate::MODULES;

#[test]
fn every_kernel_has_a_launcher() {
    let counts = MODULES.map(|(module, kernels)| (module, kernels.len()));
    println!("{counts:?}");
    let by_nvcc = [
        ("affine", 10),
        ("binary", 96),
        ("cast", 58),
        ("conv", 66),
        ("fill", 24),
        ("indexing", 125),
        ("quantized", 142),
        ("reduce", 71),
        ("sort", 14),
        ("ternary", 26),
        ("unary", 123),
    ];
    assert_eq!(counts, by_nvcc);
    assert_eq!(counts.iter().map(|(_, count)| count).sum::<usize>(), 755);
}

#[test]
#[ignore = "needs nvcc on PATH or in $NVCC"]
fn the_launchers_have_the_names_that_nvcc_finds() {
    let folder = tempfile::tempdir().unwrap();
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels");
    for (module, kernels) in MODULES {
        let output = folder.path().join(module).with_extension("ptx");
        let nvcc = Command::new(std::env::var_os("NVCC").unwrap_or("nvcc".into()))
            // The flags of candle's own build script.
            .args(["-ptx", "-arch=sm_89", "--expt-relaxed-constexpr", "-std=c++17", "-O3", "-o"])
            .args([&output, &sources.join(module).with_extension("cu")])
            .output()
            .expect("nvcc is on PATH or in $NVCC");
        assert!(nvcc.status.success(), "{}", String::from_utf8_lossy(&nvcc.stderr));
        let bound: BTreeSet<&str> = kernels.iter().map(|kernel| kernel.name()).collect();
        assert_eq!(bound, ptx::entries(&std::fs::read_to_string(output).unwrap()), "{module}");
    }
}

/// Loading a kernel on the simulator decodes it and all that it calls, which is the support check.
#[test]
fn the_simulator_supports_every_kernel() {
    assert_all_load(&Device::simulator());
}

#[test]
fn every_kernel_loads_on_the_device() {
    assert_all_load(&device());
}

fn assert_all_load(device: &Device) {
    let kernels: Vec<&Kernel> = MODULES.iter().flat_map(|(_, kernels)| *kernels).copied().collect();
    let refusals: Vec<String> = kernels
        .iter()
        .filter_map(|kernel| {
            Some(format!("{}: {}", kernel.name(), kernel.attributes(device).err()?))
        })
        .collect();
    println!(
        "{} of {} kernels load on {}",
        kernels.len() - refusals.len(),
        kernels.len(),
        device.name()
    );
    assert!(refusals.is_empty(), "{}", refusals.join("\n"));
}
