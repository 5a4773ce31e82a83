//! The cache is used when it can be, and is never stale.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

use crate::{Outcome, Project};

const CALL: &str = "#![include(\"first\", \"second\")] #![define(NAME = \"late.h\")]
    #include <value.h>
    #include NAME
    __global__ void k(int *x) { *x = VALUE + LATE; }";

fn project() -> Project {
    let project = Project::new();
    project.write("first/late.h", "#define LATE 1").write("second/value.h", "#define VALUE 1000");
    project
}

fn stores(project: &Project, call: &str, value: u32) -> bool {
    project.call(call).stores(value.into())
}

fn entries(project: &Project) -> BTreeSet<(PathBuf, SystemTime)> {
    let listing = fs::read_dir(project.folder.path().join("cache")).unwrap().map(Result::unwrap);
    listing.map(|entry| (entry.path(), entry.metadata().unwrap().modified().unwrap())).collect()
}

#[test]
fn every_input_is_part_of_the_key() {
    let project = project();
    assert!(stores(&project, CALL, 1001));
    let first = entries(&project);
    assert!(stores(&project, CALL, 1001));
    assert_eq!(entries(&project), first, "an unchanged call compiled again");

    project.write("second/value.h", "#define VALUE 2000");
    assert!(stores(&project, CALL, 2001));
    project.write("first/value.h", "#define VALUE 3000");
    assert!(stores(&project, CALL, 3001), "a header that shadows another went unnoticed");
    project.write("first/late.h", "#define LATE 2");
    assert!(stores(&project, CALL, 3002), "a header with a computed name went unnoticed");
    assert!(stores(&project, &CALL.replace("+ LATE", "- LATE"), 2998));
    assert!(stores(
        &project,
        &format!("#![flags(\"-DVALUE_2=7\")] {}", CALL.replace("+ LATE", "+ VALUE_2")),
        3007
    ));
    assert!(stores(
        &project,
        &format!("#![flags(\"-DVALUE_2=8\")] {}", CALL.replace("+ LATE", "+ VALUE_2")),
        3008
    ));
}

#[test]
fn a_damaged_cache_heals() {
    let project = project();
    assert!(stores(&project, CALL, 1001));
    for (path, _) in entries(&project) {
        let bytes = fs::read(&path).unwrap();
        fs::write(path, &bytes[..bytes.len() / 2]).unwrap();
    }
    assert!(stores(&project, CALL, 1001));
    let healed = entries(&project);
    assert!(stores(&project, CALL, 1001));
    assert_eq!(entries(&project), healed);
}

#[test]
fn parallel_builds_share_a_cache() {
    let project = project();
    std::thread::scope(|scope| {
        let builds: Vec<_> = (0..4).map(|_| scope.spawn(|| stores(&project, CALL, 1001))).collect();
        assert!(builds.into_iter().all(|build| build.join().unwrap()));
    });
}

#[test]
fn a_build_needs_no_cache() {
    let project = project();
    project.write("cache", "a file where the folder should be");
    assert!(stores(&project, CALL, 1001));
}

/// Checks that the cache has a precompiled header, if the compiler of `built` can make one here.
#[track_caller]
fn assert_precompiled(project: &Project, built: &Outcome) {
    let is_precompiled = |(path, _): &(PathBuf, _)| path.extension().unwrap() == "cuda-kernel-pch";
    let by_nvrtc = built.module().compiler.kind == cuda_build::__private::CompilerKind::Nvrtc;
    let precompiled = entries(project).iter().any(is_precompiled);
    // A container may forbid the fixed addresses that they need.
    let fixed = std::process::Command::new("setarch").args(["-R", "true"]).output();
    assert!(precompiled || !by_nvrtc || !fixed.is_ok_and(|it| it.status.success()));
}

#[test]
fn a_large_header_is_precompiled_beside_an_operation() {
    let project = Project::new();
    let [_, second] = [1, 2].map(|value| {
        project.call(&format!(
            "#![map(f)]\n#include <cuda/std/cstdint>\n__device__ int f() {{ return {value}; }}"
        ))
    });
    assert_precompiled(&project, &second);
}

#[test]
fn edits_under_a_large_header_stay_right() {
    let project = Project::new();
    let source = |value: &str| {
        format!(
            "#include <cooperative_groups.h>\n__global__ void k(int *x) {{ cooperative_groups::this_thread_block().sync(); *x = {value}; }}"
        )
    };
    // The second edit precompiles the header, and the third uses that.
    for value in [1001, 1002, 1003] {
        assert!(stores(&project, &source(&value.to_string()), value));
    }
    assert_precompiled(&project, &project.call(&source("1003")));
    crate::assert_fits(&project.call(&source("oops")).errors(), &["2 `oops`"]);
    for (path, _) in entries(&project)
        .into_iter()
        .filter(|(path, _)| fs::metadata(path).unwrap().len() > 1 << 20)
    {
        fs::write(path, "damaged").unwrap();
    }
    assert!(stores(&project, &source("1004"), 1004));
}

#[test]
fn a_typo_in_cub_is_one_error_and_precompiles_nothing() {
    let project = Project::new();
    let source = "#include <cub/warp/warp_reduce.cuh>
        __global__ void k(int *x) { using R = cub::WarpReduce<int>; __shared__ R::TempStorage t; *x = R(t).Summ(*x); }";
    crate::assert_fits(&project.call(source).errors(), &["2 `Summ`|has no member"]);
    assert!(entries(&project).iter().all(|(path, _)| path.extension().unwrap() == "cuda-kernel"));
}
