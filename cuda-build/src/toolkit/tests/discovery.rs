use super::{HEADERS, Machine};
use crate::environment::TOOLKIT;
use crate::toolkit::Search;

#[test]
fn the_linux_installer_with_its_highest_version() {
    let machine =
        Machine::linux().toolkit("usr/local/cuda-12.9", 12).toolkit("usr/local/cuda-12.10", 12);
    machine.finds(
        Some("usr/local/cuda-12.10/lib64/libnvrtc.so.12"),
        Some("usr/local/cuda-12.10/bin/nvcc"),
    );
    let machine = machine.link("usr/local/cuda", "usr/local/cuda-12.9");
    assert_eq!(machine.found().root, machine.path("usr/local/cuda"));
    assert_eq!(Search::all(&machine.environment).len(), 2);
}

#[test]
fn debian_arch_and_the_hpc_sdk() {
    let debian =
        Machine::linux().files("usr", &["bin/nvcc", "lib/x86_64-linux-gnu/libnvrtc.so.12"]);
    debian
        .files("usr/include", &HEADERS)
        .finds(Some("usr/lib/x86_64-linux-gnu/libnvrtc.so.12"), Some("usr/bin/nvcc"));
    for folder in ["opt/cuda", "opt/nvidia/hpc_sdk/Linux_x86_64/25.9/cuda"] {
        let machine = Machine::linux().toolkit(folder, 13);
        assert_eq!(machine.found().root, machine.path(folder));
    }
}

#[test]
fn jetpack_and_arm_servers() {
    for target in ["aarch64-linux", "sbsa-linux"] {
        let folder = format!("usr/local/cuda-12.6/targets/{target}");
        let install = |machine: Machine| {
            machine
                .files(&folder, &["lib/libnvrtc.so.12", "lib/stubs/libnvrtc.so"])
                .files(&format!("{folder}/include"), &HEADERS)
        };
        install(Machine::new(false, "aarch64"))
            .finds(Some(&format!("{folder}/lib/libnvrtc.so.12")), None);
        // On a PC, those are the files of a cross toolkit.
        assert_eq!(install(Machine::linux()).search().toolkit, None);
    }
}

#[test]
fn conda_on_both_systems() {
    Machine::linux()
        .set("CONDA_PREFIX", "~/env")
        .files("env", &["bin/nvcc", "lib/libnvrtc.so.13"])
        .files("env/targets/x86_64-linux/include", &HEADERS)
        .finds(Some("env/lib/libnvrtc.so.13"), Some("env/bin/nvcc"));
    Machine::windows()
        .set("CONDA_PREFIX", "~/env")
        .files("env/Library", &["bin/nvrtc64_120_0.dll", "include/targets/x64/nv/target"])
        .files("env/Library/include", &["cuda_fp16.h", "crt/host_defines.h"])
        .finds(Some("env/Library/bin/nvrtc64_120_0.dll"), None);
}

#[test]
fn the_windows_installer_of_12_and_of_13() {
    let cuda = "programs/NVIDIA GPU Computing Toolkit/CUDA";
    let mut machine = Machine::windows();
    for (version, dll) in [("v12.9", "bin/nvrtc64_120_0"), ("v13.0", "bin/x64/nvrtc64_130_0")] {
        let folder = format!("{cuda}/{version}");
        machine = machine
            .files(&folder, &["bin/nvcc.exe", &format!("{dll}.dll"), &format!("{dll}.alt.dll")])
            .files(&format!("{folder}/include"), &HEADERS);
        machine
            .finds(Some(&format!("{folder}/{dll}.dll")), Some(&format!("{folder}/bin/nvcc.exe")));
    }
}

#[test]
fn wheels_wherever_python_keeps_them() {
    let places = [
        ("VIRTUAL_ENV", "~/venv", "venv/lib/python3.12/site-packages"),
        ("PYTHONPATH", "~/extra", "extra"),
        (TOOLKIT, "~/target dir", "target dir"),
        ("PATH", "~/pyenv/shims", "pyenv/versions/3.11.7/lib/python3.11/site-packages"),
        ("PATH", "", "home/.local/lib/python3.10/site-packages"),
        ("PATH", "", "usr/local/lib/python3.12/dist-packages"),
    ];
    for (variable, value, packages) in places {
        Machine::linux()
            .set(variable, value)
            .files("pyenv/shims", &["python3"])
            .files(packages, &["nvidia/cu13/lib/libnvrtc.so.13", "nvidia/cudnn/lib/libcudnn.so.9"])
            .files(&format!("{packages}/nvidia/cu13/include"), &HEADERS)
            .finds(Some(&format!("{packages}/nvidia/cu13/lib/libnvrtc.so.13")), None);
    }
    let packages = "venv/Lib/site-packages/nvidia/cu13";
    Machine::windows()
        .set("VIRTUAL_ENV", "~/venv")
        .files(packages, &["bin/x86_64/nvrtc64_130_0.dll"])
        .files(&format!("{packages}/include"), &HEADERS)
        .finds(Some(&format!("{packages}/bin/x86_64/nvrtc64_130_0.dll")), None);
}

#[test]
fn complete_wheels_of_12_win_over_a_lone_nvrtc_13() {
    let separate = [
        "cu13/lib/libnvrtc.so.13",
        "cuda_nvrtc/lib/libnvrtc.so.12",
        "cuda_runtime/include/cuda_fp16.h",
        "cuda_cccl/include/nv/target",
        "cuda_nvcc/include/crt/host_defines.h",
    ];
    let machine = Machine::linux().set("PYTHONPATH", "~/site").files("site/nvidia", &separate);
    machine.finds(Some("site/nvidia/cuda_nvrtc/lib/libnvrtc.so.12"), None);
}

#[test]
fn ptxas_in_each_layout() {
    let on_linux = [
        ("lib64/libnvrtc.so.13", "bin/ptxas"),
        ("lib/x86_64-linux-gnu/libnvrtc.so.12", "bin/ptxas"),
        ("targets/x86_64-linux/lib/libnvrtc.so.13", "bin/ptxas"),
        ("nvidia/cu13/lib/libnvrtc.so.13", "nvidia/cu13/bin/ptxas"),
        ("nvidia/cuda_nvrtc/lib/libnvrtc.so.12", "nvidia/cuda_nvcc/bin/ptxas"),
    ];
    let on_windows = [
        ("bin/x64/nvrtc64_130_0.dll", "bin/ptxas.exe"),
        ("Library/bin/nvrtc64_120_0.dll", "Library/bin/ptxas.exe"),
        ("nvidia/cu13/bin/x86_64/nvrtc64_130_0.dll", "nvidia/cu13/bin/ptxas.exe"),
        ("nvidia/cuda_nvrtc/bin/nvrtc64_120_0.dll", "nvidia/cuda_nvcc/bin/ptxas.exe"),
    ];
    let linux = on_linux.map(|files| (Machine::linux(), files));
    let windows = on_windows.map(|files| (Machine::windows(), files));
    for (machine, (nvrtc, ptxas)) in linux.into_iter().chain(windows) {
        let machine = machine.set(TOOLKIT, "~/cuda").files("cuda", &[nvrtc]);
        assert_eq!(machine.found().ptxas, None);
        let machine = machine.files("cuda", &[ptxas]);
        assert_eq!(machine.found().ptxas, Some(machine.path("cuda").join(ptxas)));
    }
}

#[test]
fn a_lone_nvrtc_serves_until_something_better_is_installed() {
    let machine = Machine::linux()
        .set("PYTHONPATH", "~/site")
        .files("site/nvidia", &["cu13/lib/libnvrtc.so.13"]);
    assert!(machine.search().wants_install && !machine.found().has_headers());
    let machine = machine.toolkit("home/.cache/cuda-kernel/toolkits/13.0", 13);
    assert!(!machine.search().wants_install && machine.found().has_headers());
}

#[test]
fn each_place_comes_before_the_next() {
    let mut machine = Machine::linux().link("bin/nvcc", "on-path/bin/nvcc");
    for (variable, value, folder) in [
        ("UNUSED", "", "home/.cache/cuda-kernel/toolkits/13.0"),
        ("CONDA_PREFIX", "~/conda", "conda"),
        ("UNUSED", "", "usr/local/cuda"),
        ("PATH", "~/bin", "on-path"),
        ("CUDA_HOME", "~/cuda-home", "cuda-home"),
        ("CUDA_PATH", "~/cuda-path", "cuda-path"),
        (TOOLKIT, "~/chosen", "chosen"),
    ] {
        machine = machine.set(variable, value).toolkit(folder, 13);
        assert_eq!(machine.found().root, machine.path(folder));
    }
    assert_eq!(Search::all(&machine.environment).len(), 7);
}

#[test]
fn the_variable_decides_even_when_it_leads_nowhere() {
    for (value, remark) in [("none", "set to `none`"), ("~/empty", "neither NVRTC nor nvcc in")] {
        let search = Machine::linux().toolkit("usr/local/cuda", 13).set(TOOLKIT, value).search();
        assert!(search.toolkit.is_none() && !search.wants_install);
        assert!(search.failure().text().contains(remark), "{}", search.failure().text());
    }
}

#[test]
fn a_version_too_old_is_named_and_a_future_one_is_taken() {
    let linux = Machine::linux().toolkit("usr/local/cuda", 11);
    let windows =
        Machine::windows().set("CUDA_PATH", "~/v11.8").files("v11.8/bin", &["nvrtc64_112_0.dll"]);
    for search in [linux.search(), windows.search()] {
        assert!(search.wants_install);
        assert!(search.failure().text().contains("holds CUDA 11, and 12 is the oldest that works"));
    }
    let machine = linux.toolkit("usr/local/cuda-17.1", 17);
    assert_eq!(machine.found().root, machine.path("usr/local/cuda-17.1"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_bare_machine_hears_of_each_place_and_of_the_fixes() {
    let text = Machine::linux().search().failure().text();
    for part in [
        "CUDA_PATH: not set",
        "nvcc on PATH",
        "conda",
        "wheels",
        "fetch-toolkit",
        "cargo cuda setup",
        "pip install",
    ] {
        assert!(text.contains(part), "{part}: {text}");
    }
}

#[test]
fn path_is_watched_only_while_it_decides_the_toolkit() {
    let watches = |folder: &str| {
        let machine = Machine::linux()
            .toolkit("usr/local/cuda", 13)
            .toolkit("module", 12)
            .set("PATH", folder);
        let lines = machine.search().cargo_directives(&machine.environment);
        ["CUDA_PATH", "PATH"]
            .map(|name| lines.contains(&format!("cargo::rerun-if-env-changed={name}")))
    };
    assert_eq!(watches("~/module/bin"), [true, true]);
    assert_eq!(watches("~/usr/local/cuda/bin"), [true, false]);
}
