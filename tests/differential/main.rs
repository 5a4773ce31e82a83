//! Runs each form of each instruction that computes a value on the simulator and a GPU, and compares.
//!
//! Each form becomes a kernel of generated PTX, with one thread for each set of operands. Without a
//! GPU, the simulator's results are compared with digests of an H100's. [`library`] does the like
//! for whole kernels in CUDA C++, [`matrices`] for tensor cores, and [`textures`] and [`surfaces`] for those.

mod form;
mod kernel;
mod library;
mod matrices;
mod surfaces;
mod table;
mod textures;
mod values;

use cuda_runtime::Device;
use form::Form;
use kernel::run;

/// A digest of the results that must be bit-equal.
fn digest(forms: &[Form], results: &[Vec<u64>]) -> u64 {
    let exact = forms.iter().zip(results).filter(|(form, _)| form.bound.is_none());
    digest_of(exact.flat_map(|(_, results)| results))
}

fn digest_of<'a>(results: impl Iterator<Item = &'a u64>) -> u64 {
    let mix = |digest: u64, result: &u64| {
        (digest.rotate_left(23) ^ result).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    };
    results.fold(0, mix)
}

#[test]
fn the_simulator_gives_what_an_h100_gave() {
    let simulator = Device::simulator();
    let mut changed = Vec::new();
    for family in table::families() {
        if digest(&family.forms, &run(&simulator, &family.forms)) != family.h100_digest {
            changed.push(family.name);
        }
    }
    assert!(
        changed.is_empty(),
        "{changed:?} differ; the GPU test says how, and prints new digests"
    );
}

/// Describes how a form's results differ, if they do.
fn mismatch(form: &Form, simulated: &[u64], real: &[u64]) -> Option<String> {
    let cases = values::cases(&form.inputs);
    let wrong: Vec<_> =
        (0..cases.len()).filter(|&i| !form.agrees(cases[i], simulated[i], real[i])).collect();
    let examples = wrong.iter().step_by(wrong.len().div_ceil(4).max(1)).map(|&i| {
        let operands = &cases[i][..form.inputs.len()];
        format!("\n    {operands:x?}: simulator {:x}, GPU {:x}", simulated[i], real[i])
    });
    (!wrong.is_empty())
        .then(|| format!("{} ({} wrong){}", form.body, wrong.len(), examples.collect::<String>()))
}

#[test]
#[ignore = "needs a GPU"]
fn the_simulator_agrees_with_the_gpu() {
    let (simulator, gpu) = (Device::simulator(), Device::gpu(0).unwrap());
    let mut failures = 0;
    for table::Family { name, forms, .. } in table::families() {
        let (simulated, real) = (run(&simulator, &forms), run(&gpu, &forms));
        println!("{name}: {} forms, digest {:#018x}", forms.len(), digest(&forms, &real));
        for report in (0..forms.len()).filter_map(|i| mismatch(&forms[i], &simulated[i], &real[i]))
        {
            println!("  {report}");
            failures += 1;
        }
    }
    assert_eq!(failures, 0, "forms differ on {}", gpu.name());
}
