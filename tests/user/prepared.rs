//! A library from its author, who has a toolkit, to its user, who has none.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use crate::release::{ARCHIVES, archive, unpack};
use crate::scratch::{Crate, Expect, RUNTIME, TARGET_WITHOUT_TOOLKIT};

fn library() -> Crate {
    let library =
        Crate::new("library", &format!("cuda-runtime = {{ {RUNTIME} }}\n[features]\nextra = []"));
    library.copy("tests/user/library");
    library
}

fn stored(library: &Crate) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = fs::read_dir(library.path(".cuda-kernels")).unwrap().map(Result::unwrap);
    entries.map(|it| (it.file_name().into(), fs::read(it.path()).unwrap())).collect()
}

#[test]
fn a_prepared_library_is_packaged_and_used_with_no_toolkit() {
    let author = library();
    author.tool(&["prepare"]).prints(&[
        "holds 8 calls",
        "sm_75, sm_80, sm_87, sm_90",
        "in Cargo.toml",
    ]);
    let files = stored(&author);
    for bytes in files.values() {
        let text = String::from_utf8_lossy(bytes);
        assert!(!text.contains("user's crate") && !text.contains("/nvidia/"));
    }

    author.edit("kernels/factor.cuh", "2", "3");
    author
        .tool(&["prepare", "--check"])
        .fails(&["kernels/twice.cu:1: .cuda-kernels was not prepared from this source"]);
    author.cargo(&["check"]).without_toolkit().fails(&[
        "was not prepared",
        "cargo cuda prepare",
        "1 previous error",
    ]);
    author.edit("kernels/factor.cuh", "3", "2");
    author.write(".cuda-kernels/old.kernels", "");
    author.tool(&["prepare", "--check"]).without_toolkit().fails(&["no call uses", "old.kernels"]);
    author.tool(&["prepare"]).prints(&[]);
    assert!(stored(&author) == files, "preparing again gives the same bytes");

    author.edit("src/lib.rs", "pub use", &format!("{}pub use", "\n".repeat(100)));
    for name in ["src/lib.rs", "kernels/twice.cu"] {
        author.edit(name, "\n", "\r\n");
    }
    author.tool(&["prepare", "--check"]).without_toolkit().prints(&["up to date"]);
    author.cargo(&["package", "--no-verify", "--exclude-lockfile"]).prints(&[]);

    let user = Crate::new("consumer", "library.path = \"library\"");
    unpack(&archive("library", "1.0.0"), &user.path("library"));
    user.write("src/main.rs", include_str!("library/consumer.rs"));
    user.cargo(&["run"]).without_toolkit().prints(&[
        "[13, 15, 17]",
        "the total is [3], and then out-of-bounds read of `x[2]`, of 2 elements",
        "src/lib.rs:144",
    ]);
    let release = "--config=profile.dev.package.library.debug-assertions=false";
    user.cargo(&["run", release, "--features=library/extra", "overrun"])
        .without_toolkit()
        .fails(&["[103, 105, 107]", "out[3]", "src/lib.rs:118"]);
    user.cargo(&["doc", "--no-deps", "--package=library"]).without_toolkit().prints(&[]);
    let page = fs::read_to_string(format!("{TARGET_WITHOUT_TOOLKIT}/doc/library/fn.overrun.html"));
    assert!(page.unwrap().contains("Writes one element too many"));
}

#[test]
fn a_crate_of_format_1_still_runs() {
    let user = Crate::new("format-1", &format!("cuda-runtime = {{ {RUNTIME} }}"));
    let program = "
        use cuda_runtime::{Device, In, Out, Result};
        fn main() -> Result<()> {
            let (device, mut out) = (Device::auto()?, [0; 2]);
            format_1::bias::GLOBAL.write(&device, &100)?;
            unsafe { format_1::scale_i32(device.launch(1, 2), Out(&mut out), In(&[1, 2])) }?;
            Ok(println!(\"{out:?}\"))
        }";
    user.copy("cuda-build/tests/fixtures/format-1").write("src/main.rs", program);
    user.cargo(&["run"]).without_toolkit().prints(&["[113, 116]"]);
}

#[test]
fn inspect_shows_the_kernels_of_this_crate_alone() {
    let library = library();
    let user = Crate::new("inspected", &format!("library.path = {:?}", library.path("")));
    let kernel = "library::cuda_runtime::cuda_kernel! {
        #![flags(\"-maxrregcount=24\")]
        namespace ns { __global__ void crowded(float *out, const float *x, int n) {
            __shared__ float tile[256];
            tile[threadIdx.x] = *x;
            __syncthreads();
            float sums[64] = {};
            for (int i = 0; i < n; i++)
                #pragma unroll
                for (int j = 0; j < 64; j++) sums[j] += x[i + j] * tile[i];
            #pragma unroll
            for (int j = 0; j < 64; j++) out[j] = sums[j];
        } }
    }";
    user.write("src/lib.rs", kernel);
    let signature = "unsafe fn crowded(launch: Launch<'_>, out: impl Output<f32>, x: impl Input<f32>, n: i32) -> Result<()>";
    let listing = user.tool(&["inspect", "--arch=sm_90"]).prints(&[
        "inspected: src/lib.rs:3",
        signature,
        "// in ns",
    ]);
    assert!(!listing.contains("twice"), "{listing}");
    for arch in ["sm_75", "sm_90"] {
        let row = listing.lines().find_map(|line| line.trim().strip_prefix(arch)).unwrap();
        let numbers: Vec<u32> = row.split(' ').filter_map(|word| word.parse().ok()).collect();
        assert!(matches!(numbers[..], [1..=24, 1024, (1..), (1..), (1..)]), "{row}");
    }
    user.tool(&["inspect", "--ptx", "crowded"]).prints(&[".target sm_75", ".entry _ZN2ns7crowded"]);
}

#[test]
fn inspect_counts_the_checks_that_remain() {
    let user = Crate::new("counted", &format!("cuda-runtime = {{ {RUNTIME} }}"));
    let kernels = "cuda_runtime::cuda_kernel! {
        #![checked(chase)]
        __global__ void chase(int *out, const int *next) {
            int at = 0;
            while (at >= 0) at = next[at];
            *out = at;
        }
        __global__ void plain(int *out) { *out = 1; }
    }";
    user.write("src/lib.rs", kernels);
    let checks = "checked: 2 checks for 2 accesses, 1 inside a loop, at src/lib.rs:5";
    let listing = user.tool(&["inspect", "--arch=sm_90"]).prints(&[
        "  fn chase(launch: Launch<'_>, out: impl Output<i32>, next: impl Input<i32>)",
        "unsafe fn plain(",
        "sm_90",
        checks,
    ]);
    assert_eq!(listing.matches("checked").count(), 1, "{listing}");
    // The hidden parameter of a kernel with two pointers.
    user.tool(&["inspect", "--ptx"]).prints(&["[88]"]);
    user.tool(&["prepare", "--arch=sm_90"]).prints(&[]);
    user.tool(&["inspect"]).without_toolkit().prints(&["needs a toolkit", checks]);
}

#[test]
fn generics_and_exports_work_in_a_build_script_in_inspect_and_when_prepared() {
    let build = "cuda-build = \"0.1\"";
    let user = Crate::new(
        "generic",
        &format!("cuda-runtime = {{ {RUNTIME} }}\n[build-dependencies]\n{build}"),
    );
    user.copy("cuda-build/tests/fixtures/format-2-generic");
    let results = ["[2.0, 5.0] and [1, 4], then out-of-bounds read of `x[4]`", "src/main.rs:17"];
    user.cargo(&["run"]).without_toolkit().prints(&results);

    fs::remove_dir_all(user.path(".cuda-kernels")).unwrap();
    user.write("build.rs", "fn main() { cuda_build::compile_kernels(); }");
    user.cargo(&["run"]).prints(&results);
    user.tool(&["inspect", "--arch=sm_90", "ns::scale<double, 2>"]).prints(&[
        "fn scale<T: Real>(launch: Launch<'_>, variant: Variant, x: impl Output<T>, by: T::Acc, shape: Shape) \
         -> Result<()>  // ns::scale<double, 2>\n",
        "checked: ",
    ]);
}

#[test]
fn computed_headers_are_prepared_with_the_file_that_names_them() {
    let user = Crate::new("computed", &format!("cuda-runtime = {{ {RUNTIME} }}"));
    let source = "#define UP \"../v.h\"\n#define BESIDE \"v.h\"\n#include UP\n#include BESIDE
        __global__ void k(int *x) { *x = V + W; }";
    user.write(
        "src/lib.rs",
        "cuda_runtime::cuda_kernel! { #![arch(sm_75)] #![file(\"lib/a.cu\")] }",
    );
    user.write("lib/a.cu", source).write("v.h", "#define V 1").write("lib/v.h", "#define W 2");
    user.tool(&["prepare"]).prints(&["holds 1 call"]);
    user.cargo(&["check"]).without_toolkit().prints(&[]);
    user.edit("lib/v.h", "2", "3");
    user.cargo(&["check"]).without_toolkit().fails(&["was not prepared"]);
}

#[test]
fn cuda_algorithms_needs_no_toolkit() {
    let algorithms = ARCHIVES.join("cuda-algorithms");
    let rest = format!("cuda-algorithms.path = {algorithms:?}\ncuda-runtime = {{ {RUNTIME} }}");
    let user = Crate::new("sorter", &rest);
    user.write(
        "src/main.rs",
        r#"
        use cuda_algorithms::Algorithms;

        fn main() -> cuda_runtime::Result<()> {
            let device = cuda_runtime::Device::auto()?;
            let (mut x, mut sums) = (device.zeros::<u8>(5000)?, device.zeros(5000)?);
            device.fill_uniform(&mut x, 1)?;
            device.sort(&mut x)?;
            device.inclusive_sum(&mut sums, &x)?;
            let is_right = x.to_vec()?.is_sorted() && sums.to_vec()?[4999] == device.sum(&x)?;
            println!("{is_right}, up to {:?}", device.max(&x)?);
            Ok(())
        }"#,
    );
    // After a change to its kernels, run `cargo cuda prepare` as docs/architecture.md says.
    user.cargo(&["run"]).without_toolkit().prints(&["true, up to Some(255)"]);
}
