//! `profile`, with stand-ins for Nsight Compute and for the runtime. `tests/user` has the real simulator.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::Path;

use serde_json::{Value, json};

use crate::{Machine, expect};

#[test]
fn the_metrics_of_nsight_compute_become_findings_at_the_users_lines() {
    let machine = Machine::with(&["ncu"]);
    let scratch = machine.0.path().join("100% odd");
    fs::create_dir(&scratch).unwrap();
    let mut command = machine.tool(&["profile", "--gpu", "--json", "sh", "-c", "echo own; exit 5"]);
    let flags = ["own\n", "device=gpu lines=1", "--clock-control=none", "--kernel-id=:::^(1|2|"];
    let output = expect(command.env("TMPDIR", &scratch), Some(5), &flags);
    let profile: Value = serde_json::from_str(&output).unwrap();

    let findings = profile["findings"].as_array().unwrap().iter();
    let places = findings.map(|it| json!([it["kind"], it["kernel"], it["file"], it["line"]]));
    // Line 9 is inlined into line 7, and the atomic of line 20 has its own line in a header.
    let expected = json!([
        ["double-precision", "mixed", "src/main.rs", 57],
        ["uncoalesced", "gather", "src/main.rs", 9],
        ["bank-conflicts", "mixed", "src/main.rs", 55],
        ["uncoalesced", "gather", "src/main.rs", 20],
        ["divergence", "mixed", "src/main.rs", 61],
    ]);
    assert_eq!(Value::from_iter(places), expected);
    assert_eq!(
        profile["findings"][3]["message"],
        "uncoalesced global atomics: 16 sectors per request where 4 would do (1536 excessive sectors)"
    );
    // The checks' zeros and branch are not counted, and a block of 16 threads has no idle lanes.
    let counts = json!({
        "sectors": 0, "excessive_sectors": 0, "wavefronts": 2048, "bank_conflicts": 1920,
        "instructions": 128, "idle_lanes": 0, "local_sectors": 0, "double_instructions": 0,
    });
    let line = json!({ "kernel": "mixed", "file": "src/main.rs", "line": 55, "counts": counts });
    assert!(profile["lines"].as_array().unwrap().contains(&line), "{output}");
    assert_eq!(profile["lines"][0]["counts"]["sectors"], 4096);

    let time =
        |kernel, seconds| json!({ "kernel": kernel, "launches": 1, "median_seconds": seconds });
    let times = [time("mixed", 11.36e-6), time("cublas::gemm", 5.12e-6), time("gather", 2.944e-6)];
    assert_eq!((&profile["launches"], &profile["times"]), (&json!(3), &json!(times)));
    assert!(Path::new(profile["reports"][0].as_str().unwrap()).is_file());
}

#[test]
fn cargo_builds_for_the_gpu_apart_and_each_test_program_is_measured() {
    let machine = Machine::with(&["ncu"]).package();
    fs::create_dir(machine.0.path().join("tests")).unwrap();
    fs::write(
        machine.0.path().join("tests/b.rs"),
        "#[test] fn b() { assert!(!cfg!(debug_assertions)) }",
    )
    .unwrap();
    let words = ["profile", "--tests", "--gpu", "--flag", "--launch-count=3", "--flag=--metrics=x"];
    let parts = [
        "a_test ... ok",
        "b ... ok",
        "duration.sum,x\n",
        "5 findings in 6 launches",
        "11.4µs         2  mixed",
    ];
    let mut command = machine.tool(&words);
    let output = expect(command.env("CARGO_TARGET_DIR", "it's built"), Some(0), &parts);
    let warnings = String::from_utf8(command.output().unwrap().stderr).unwrap();
    assert_eq!(warnings.matches("warning: Nsight Compute: Process").count(), 2, "{warnings}");
    assert!(!output.contains("--kernel-id"), "{output}");
    let built = machine.0.path().join("it's built");
    assert!(!built.join("release").exists());
    for name in ["a.ncu-rep", "a.1.ncu-rep"] {
        assert!(
            output.contains(name) && built.join("cuda-profile").join(name).is_file(),
            "{output}"
        );
    }
}

#[test]
fn whatever_keeps_nsight_compute_from_measuring_is_explained() {
    let machine = Machine::with(&["ncu"]);
    let says = |log: &str, parts: &[&str]| {
        expect(machine.tool(&["profile", "--gpu", "true"]).env("NCU_SAYS", log), Some(1), parts)
    };
    let refusal = "==ERROR== ERR_NVGPUCTRPERM - The user does not have permission";
    says(refusal, &["error: Nsight Compute: ERR_NVGPUCTRPERM", "help: run as root"]);
    says("==WARNING== No kernels were profiled.", &["`--gpu` needs a GPU", "without `--gpu`"]);
    for (words, part) in [
        (&["--gpu", "--flag=-oa", "true"][..], "cannot get `-oa`"),
        (&["--flag=--set=full", "true"], "add `--gpu`"),
        (&["./absent"], "./absent does not start"),
    ] {
        expect(machine.tool(&["profile"]).args(words), Some(1), &[part]);
    }
    let mut command = Machine::with(&[]).tool(&["profile", "--gpu", "true"]);
    command.current_dir(machine.0.path()).env("PATH", "").env("CUDA_KERNEL_TOOLKIT", "none");
    expect(&mut command, Some(1), &["`ncu` is neither on PATH", "nsight-compute"]);
}

#[test]
fn a_program_that_runs_nothing_on_the_simulator_is_told_why() {
    let machine = Machine::with(&[]);
    let run = |script: &str, code, part| {
        let mut command = machine.tool(&["profile", "--json", "sh", "-c", script]);
        // The last script interrupts its whole group, as Ctrl-C does.
        let output = expect(command.process_group(0), Some(code), &[part]);
        let empty = json!({ "launches": 0, "findings": [], "lines": [] });
        assert_eq!(serde_json::from_str::<Value>(&output).unwrap(), empty);
    };
    run("test $CUDA_KERNEL_DEVICE = sim", 1, "launched no kernel");
    run("exit 3", 3, "note: there is no profile, because no launch succeeded");
    let on_gpu = "cd $CUDA_KERNEL_LISTING_DIR && echo k k >1.kernels && touch 1.ptx";
    run(on_gpu, 1, "opens a GPU itself");
    let ignores = "grep -q 'SigIgn:.*[2367abef]$' /proc/$PPID/status";
    run(
        &format!("for i in $(seq 999); do {ignores} && break; done; kill -INT 0; exit 1"),
        1,
        "before the failure",
    );
}

#[test]
fn the_simulator_is_turned_on_wherever_cargo_can() {
    let machine = Machine::with(&[]);
    let write = |folder: &str, name: &str, rest: &str, (file, code): (&str, &str)| {
        let folder = machine.0.path().join(folder);
        fs::create_dir_all(folder.join("src")).unwrap();
        let manifest = format!("[package]\nname = '{name}'\nedition = '2024'\n{rest}");
        fs::write(folder.join("Cargo.toml"), manifest).unwrap();
        fs::write(folder.join("src").join(file), code).unwrap();
    };
    let has_it = "pub const SIM: bool = cfg!(feature = \"sim\");";
    write("runtime", "cuda-runtime", "[features]\nsim = []", ("lib.rs", has_it));
    let run = |app: &str, library_features: &str, part: &str| {
        let runtime = "[dependencies]\ncuda-runtime.path = '../runtime'";
        let library = format!("{runtime}\n[features]\n{library_features}");
        write("library", "library", &library, ("lib.rs", "pub use cuda_runtime::SIM;"));
        let main = ("main.rs", "fn main() { println!(\"sim is {}\", gpu::SIM) }");
        write("app", "app", &format!("[dependencies]\n{app}"), main);
        let words = ["profile", "--manifest-path", "app/Cargo.toml", "-p", "app"];
        expect(machine.tool(&words).env("CARGO_TARGET_DIR", "target"), Some(1), &[part]);
    };
    let direct = "gpu = { package = 'cuda-runtime', path = '../runtime'";
    let indirect = "gpu = { package = 'library', path = '../library' }";
    run(&format!("{direct} }}"), "", "sim is true");
    run(
        &format!("{direct}, optional = true }}\n[features]\ndefault = ['dep:gpu']"),
        "",
        "sim is true",
    );
    let for_tests = format!("[dev-dependencies]\n{direct}, features = ['sim'] }}");
    run(&format!("{direct} }}\n{for_tests}"), "", "sim is true");
    run(indirect, "cpu = ['cuda-runtime/sim']", "sim is true");
    run(indirect, "", "help: add cuda-runtime to its own dependencies");
}
