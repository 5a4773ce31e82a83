//! What rustc prints for each mistake. The output is the same with NVRTC 12, NVRTC 13 and nvcc.

mod accepted;
mod mutants;

#[test]
fn each_mistake_is_one_clear_error() {
    trybuild::TestCases::new().compile_fail("tests/compile/*/*.rs");
}
