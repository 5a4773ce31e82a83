//! The commands that need no crate with kernels. `tests/user` in the workspace has the others.
#![cfg(target_os = "linux")]

mod profile;

use std::fs;
use std::process::Command;

use cuda_build::__private::{Edition, Environment, Search};
use serde_json::Value;

/// A folder to work in, whose stand-ins come first on `PATH`.
struct Machine(tempfile::TempDir);

impl Machine {
    fn with(stand_ins: &[&str]) -> Machine {
        let folder = tempfile::tempdir().unwrap();
        for name in stand_ins {
            let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tool/stand-in.sh");
            std::os::unix::fs::symlink(script, folder.path().join(name)).unwrap();
        }
        Machine(folder)
    }

    fn tool(&self, words: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-cuda"));
        let path = format!("{}:{}", self.0.path().display(), std::env::var("PATH").unwrap());
        command.arg("cuda").args(words).current_dir(self.0.path()).env("PATH", path);
        command.env("CUDA_VISIBLE_DEVICES", "").env_remove("CUDA_KERNEL_DEVICE");
        command
    }

    fn package(self) -> Machine {
        fs::write(
            self.0.path().join("Cargo.toml"),
            "[package]\nname = 'a'\nedition = '2024'\n[[bin]]\nname = 'a'\npath = 'a.rs'",
        )
        .unwrap();
        let program = r#"fn main() { println!("{:?}", std::env::args().skip(1).collect::<Vec<_>>()) } #[test] fn a_test() {}"#;
        fs::write(self.0.path().join("a.rs"), program).unwrap();
        self
    }
}

/// Runs `command`, which must end with `code` and print each of `parts`. Gives its standard output.
#[track_caller]
fn expect(command: &mut Command, code: Option<i32>, parts: &[&str]) -> String {
    let output = command.output().unwrap();
    let all = String::from_utf8([&output.stdout[..], &output.stderr].concat()).unwrap();
    assert!(
        output.status.code() == code && parts.iter().all(|it| all.contains(it)),
        "{}\n{all}",
        output.status
    );
    String::from_utf8(output.stdout).unwrap()
}

fn statuses(json: &str) -> (Value, Vec<String>) {
    let report: Value = serde_json::from_str(json).unwrap();
    let checks = report["checks"].as_array().unwrap().iter();
    let checks =
        checks.map(|it| format!("{} {}", it["name"], it["status"]).replace('"', "")).collect();
    (report, checks)
}

#[test]
fn the_doctor_with_no_toolkit() {
    let machine = Machine::with(&[]);
    let doctor = |words: &[&str], parts: &[&str]| {
        expect(machine.tool(words).env("CUDA_KERNEL_TOOLKIT", "none"), Some(1), parts)
    };
    doctor(
        &["doctor"],
        &["problem  no CUDA compiler was found", "help: set CUDA_KERNEL_TOOLKIT", "GPUs: none"],
    );
    let (report, checks) = statuses(&doctor(&["doctor", "--json"], &[]));
    assert_eq!(report["verdict"], "broken");
    assert_eq!(checks, ["driver warning", "toolkit problem"]);
}

#[test]
fn the_doctor_with_no_gpu_compiles_and_simulates() {
    if Search::run(&Environment::current()).wants_install {
        Edition::Cuda13.install(&Environment::current(), false).unwrap();
    }
    let (report, checks) =
        statuses(&expect(&mut Machine::with(&[]).tool(&["doctor", "--json"]), Some(3), &[]));
    assert_eq!(report["verdict"], "no-gpu");
    assert_eq!(
        report["toolkits"].as_array().unwrap().iter().filter(|it| it["chosen"] == true).count(),
        1
    );
    assert!(checks[1].starts_with("assembler"), "{checks:?}");
    assert_eq!([&checks[2], checks.last().unwrap()], ["compile ok", "launch ok"]);
}

#[test]
fn setup_brings_the_assembler_that_the_doctor_misses_in_the_users_own_toolkit() {
    let machine = Machine::with(&["python3", "nvcc"]);
    let own = machine.0.path().join("own");
    fs::create_dir_all(own.join("bin")).unwrap();
    std::os::unix::fs::symlink(machine.0.path().join("nvcc"), own.join("bin/nvcc")).unwrap();
    let tool = |words: &[&str]| {
        let mut command = machine.tool(words);
        command.env("XDG_CACHE_HOME", machine.0.path()).env("CUDA_KERNEL_TOOLKIT", &own);
        command
    };
    // The stand-in for nvcc compiles nothing, so the verdict is always `broken`.
    let missing = ["warning  checked kernels need the assembler", "help: run `cargo cuda setup`"];
    expect(&mut tool(&["doctor"]), Some(1), &missing);
    expect(tool(&["setup"]).env("OFFLINE", "1"), Some(1), &["nvcc-cu12==12.6.*` failed"]);
    expect(&mut tool(&["setup"]), Some(0), &["Downloading nvidia-cuda-nvcc-cu12==12.6.*"]);
    assert_eq!(expect(&mut tool(&["setup"]), Some(0), &[]), "");
    let found = ["nvcc 12.6, ptxas 12.6, from", "ok       checked kernels use ptxas 12.6"];
    expect(&mut tool(&["doctor"]), Some(1), &found);
}

#[test]
fn setup_recovers_from_being_killed_and_the_doctor_tries_what_it_installed() {
    let machine = Machine::with(&["python3"]);
    let toolkit = machine.0.path().join("cuda-kernel/toolkits/12.9");
    let tool = |words: &[&str]| {
        let mut command = machine.tool(words);
        command.env("XDG_CACHE_HOME", machine.0.path()).env("CUDA_KERNEL_TOOLKIT", &toolkit);
        command
    };
    let setup = ["setup", "--cuda", "12"];
    expect(tool(&setup).env("INTERRUPT", "1"), None, &["Downloading cuda-toolkit[", "==12.9.*"]);
    assert!(!toolkit.exists());
    expect(&mut tool(&setup), Some(0), &["Downloading", "builds will use it"]);
    assert_eq!(
        toolkit.parent().unwrap().read_dir().unwrap().count(),
        3,
        "the toolkit, the lock and the mark that builds watch"
    );
    assert_eq!(expect(&mut tool(&setup), Some(0), &["builds will use it"]), "");
    expect(
        &mut tool(&["setup", "--nvcc"]),
        Some(0),
        &["nvcc,nvvm]==13.0.*", "to use this one, set CUDA_KERNEL_TOOLKIT"],
    );
    expect(&mut tool(&["setup", "--nvcc", "--cuda", "12"]), Some(1), &["no wheel of nvcc 12"]);
    // The stand-in's library is an empty file.
    expect(&mut tool(&["doctor"]), Some(1), &["NVRTC unusable", "help: reinstall that toolkit"]);
}

#[test]
fn setup_full_brings_the_parts_that_the_doctor_misses() {
    let machine = Machine::with(&["python3"]);
    let tool = |words: &[&str], edition: &str| {
        let mut command = machine.tool(words);
        let toolkit = machine.0.path().join("cuda-kernel/toolkits").join(edition);
        command.env("XDG_CACHE_HOME", machine.0.path()).env("CUDA_KERNEL_TOOLKIT", toolkit);
        command
    };
    let twelve = ["curand]==12.9.*", "no wheel of nvcc 12", "builds will use it"];
    expect(&mut tool(&["setup", "--full", "--cuda", "12"], "12.9-full"), Some(0), &twelve);
    let lacking =
        ["warning  the toolkit lacks nvcc", "setup --full", "ok       the toolkit has cuRAND"];
    expect(&mut tool(&["doctor"], "12.9-full"), Some(1), &lacking);
    let thirteen = ["nvcc,nvvm,curand]==13.0.*", "builds will use it"];
    expect(&mut tool(&["setup", "--full", "--cuda", "13"], "13.0-full"), Some(0), &thirteen);
    expect(&mut tool(&["doctor"], "13.0-full"), Some(1), &["ok       the toolkit has nvcc"]);
}

#[test]
fn the_doctor_names_each_crate_that_turns_standalone_on_beside_other_bindings() {
    let machine = Machine::with(&[]);
    let checkout = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
    let write = |folder: &str, name: &str, rest: &str| {
        let folder = machine.0.path().join(folder);
        fs::create_dir_all(folder.join("src")).unwrap();
        fs::write(folder.join("src/lib.rs"), "").unwrap();
        let rest = rest.replace("RUNTIME", &format!("path = '{checkout}/cuda-runtime'"));
        let manifest =
            format!("[package]\nname = '{name}'\nedition = '2024'\n[dependencies]\n{rest}");
        fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    };
    let doctor = |bindings: &str, rest: &str| {
        let cudarc =
            format!("version = '0.19', default-features = false, features = ['{bindings}']");
        write("", "app", &format!("cudarc = {{ {cudarc} }}\n{rest}"));
        fs::copy(format!("{checkout}/Cargo.lock"), machine.0.path().join("Cargo.lock")).unwrap();
        let mut command = machine.tool(&["doctor", "--json"]);
        command.env("CUDA_KERNEL_TOOLKIT", "none").env("CARGO_NET_OFFLINE", "true");
        let (report, _) = statuses(&expect(&mut command, Some(1), &[]));
        report["checks"].as_array().unwrap().iter().find(|it| it["name"] == "bindings").cloned()
    };
    write("blur", "blur", "cuda-runtime = { RUNTIME }");
    let off = "gpu = { package = 'cuda-runtime', RUNTIME, default-features = false }";
    let both = format!("{off}\nblur.path = 'blur'\n[features]\ndefault = ['gpu/standalone']");

    let check = doctor("cuda-13000", &both).unwrap();
    assert_eq!(check["status"], "problem");
    assert!(check["detail"].as_str().unwrap().ends_with("`app` selects `cuda-13000`"), "{check}");
    let [blur, app] = &check["fixes"].as_array().unwrap()[..] else { panic!("{check}") };
    let (blur, app) = (blur.as_str().unwrap(), app.as_str().unwrap());
    assert!(blur.starts_with("`blur` turns") && blur.ends_with("`default-features = false`"));
    assert!(app.starts_with("the feature `default` of `app` turns `standalone` on"));
    assert_eq!(doctor("cuda-12000", &both), None);
    assert_eq!(doctor("cuda-13000", off), None);
}

#[test]
fn sanitize_runs_each_kind_of_target_and_passes_the_verdict_on() {
    let machine = Machine::with(&["compute-sanitizer"]).package();
    let sanitize = |words: &[&str], parts: &[&str]| {
        expect(
            machine.tool(&["sanitize"]).args(words).env("CARGO_TARGET_DIR", "it's built"),
            Some(7),
            parts,
        );
    };
    sanitize(
        &["--", "--bin", "a b"],
        &["device=gpu", "--tool=memcheck", "--error-exitcode=1", r#"["--bin", "a b"]"#],
    );
    sanitize(&["--tool", "racecheck", "--tests"], &["--tool=racecheck", "a_test ... ok"]);
    sanitize(&["--flag=--padding=8", "it's built/debug/a", "x"], &["--padding=8", r#"["x"]"#]);
}

#[test]
fn a_crate_with_no_kernels_is_told_so() {
    let machine = Machine::with(&[]);
    expect(&mut machine.tool(&["prepare"]), Some(1), &["could not find `Cargo.toml`"]);
    let machine = machine.package();
    expect(
        machine.tool(&["prepare"]).env("CARGO_TARGET_DIR", "target"),
        Some(1),
        &["no call of `cuda_kernel!` in a"],
    );
    expect(&mut machine.tool(&["inspect", "-p", "b"]), Some(1), &["no package `b`", "it has a"]);
    assert!(!machine.0.path().join(".cuda-kernels").exists());
}
