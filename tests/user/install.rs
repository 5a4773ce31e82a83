//! The README's program, from each place that the runtime can come from.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::release::CHECKOUT;
use crate::scratch::{Crate, Expect, RUNTIME};

/// The README's code blocks in this language.
fn readme_blocks(language: &str) -> Vec<String> {
    let readme = fs::read_to_string(Path::new(CHECKOUT).join("README.md")).unwrap();
    let blocks = readme.split("```").skip(1).step_by(2);
    blocks.filter_map(|block| Some(block.strip_prefix(language)?.trim_start().to_owned())).collect()
}

fn readme_program() -> String {
    readme_blocks("rust").remove(0)
}

/// A repository whose one commit holds the checkout's files as they are now.
fn repository() -> Crate {
    let repository = Crate::empty();
    let git = |words: &[&str]| {
        let mut git = Command::new("git");
        git.current_dir(CHECKOUT)
            .arg("--git-dir")
            .arg(repository.path(".git"))
            .args(["--work-tree", CHECKOUT]);
        git.args(["-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]);
        git.args(words).prints(&[]);
    };
    Command::new("git").arg("init").arg(repository.path("")).prints(&[]);
    git(&["add", "--all"]);
    git(&["commit", "--message=all"]);
    repository
}

#[test]
fn from_a_git_url_the_build_installs_the_compiler_as_soon_as_it_can() {
    let repository = repository();
    let url = format!("file://{}", repository.path("").display()).replace(' ', "%20");
    let user = Crate::new("from-git", &format!("cuda-runtime = {{ git = {url:?}, {RUNTIME} }}"));
    user.write(".cargo/config.toml", "").write("src/main.rs", readme_program());
    let run = || {
        let mut command = user.cargo(&["run"]);
        command.env_remove("CUDA_KERNEL_TOOLKIT").env("XDG_CACHE_HOME", user.path("cache"));
        command
    };
    let mut doctor = user.tool(&["doctor"]);
    let doctor = doctor.env_remove("CUDA_KERNEL_TOOLKIT").env("XDG_CACHE_HOME", user.path("cache"));
    // Only a machine with no toolkit of its own has anything to install.
    if String::from_utf8_lossy(&doctor.output().unwrap().stdout).contains("toolkits: none") {
        let mut offline = run();
        offline.env("PIP_NO_INDEX", "1").env("UV_OFFLINE", "1").env_remove("PIP_FIND_LINKS");
        offline.fails(&[
            "no CUDA compiler was found",
            "`fetch-toolkit` is on, but installing",
            "1 previous error",
        ]);
        run().prints(&[]);
        assert!(user.path("cache/cuda-kernel/toolkits/13.0").is_dir());
        assert!(user.path("cache/cuda-kernel/toolkits/ptxas-13.0").is_dir());
    }
    run().prints(&["Running"]);
    // Another toolkit needs no `cargo clean`. No other test shares this copy of the runtime.
    run().env("CUDA_KERNEL_TOOLKIT", "none").fails(&["no CUDA compiler was found"]);
}

#[test]
fn from_the_archives() {
    let user = Crate::new("from-archives", &format!("cuda-runtime = {{ {RUNTIME} }}"));
    user.write("src/main.rs", readme_program()).cargo(&["run"]).prints(&["Running"]);
}

#[test]
fn its_two_mistakes_print_what_the_readme_shows() {
    let [failed_check, compile_error] = &readme_blocks("text")[..] else {
        panic!("the README shows a failed check and a compile error");
    };
    let user = Crate::new("readme-mistakes", &format!("cuda-runtime = {{ {RUNTIME} }}"));
    user.write("src/main.rs", readme_program()).edit("src/main.rs", "(1, 400)", "(1, 401)");
    user.cargo(&["run"]).fails(&[failed_check]);
    user.edit("src/main.rs", "__global__", "global");
    user.cargo(&["run"]).fails(&[compile_error]);
}

#[test]
fn renamed_and_reexported() {
    let facade =
        Crate::new("facade", &format!("gpu = {{ package = \"cuda-runtime\", {RUNTIME} }}"));
    let kernel = "struct Pair { float2 a; half b; }; enum Mode { A }; __device__ int total;
        __global__ void fill(int *out, Pair pair, Mode mode) { *out = 7 + pair.a.x + mode + total; }";
    let options = "#![requires(fill: out.len() >= 1, threads == 1)] #![unsafe(trust(fill))]\n#include <cuda_fp16.h>\n";
    facade.write(
        "src/lib.rs",
        format!("pub use gpu as inner;\ngpu::cuda_kernel! {{ {options} {kernel} }}"),
    );
    let user = Crate::new("through-facade", &format!("facade.path = {:?}", facade.path("")));
    let program = "
        fn main() -> facade::inner::Result<()> {
            let (device, mut a, mut b) = (facade::inner::Device::auto()?, [0], [0]);
            fill(device.launch(1, 1), facade::inner::Out(&mut a), Pair::default(), Mode::A)?;
            facade::fill(device.launch(1, 1), facade::inner::Out(&mut b), Default::default(), facade::Mode::A)?;
            Ok(println!(\"{a:?} {b:?}\"))
        }";
    user.write(
        "src/main.rs",
        format!("facade::inner::cuda_kernel! {{ {options} {kernel} }}{program}"),
    );
    user.cargo(&["run"]).prints(&["[7] [7]"]);
}
