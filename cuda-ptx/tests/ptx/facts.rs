//! What `outline` says about launch bounds, straight-line code, printing and module variables.

use cuda_ptx::__private::outline;

const SHAPES: &str = "
.visible .entry guarded(.param .u64 p)
.maxntid 64, 2, 1
{
    .reg .pred %p<2>; .reg .b64 %rd<2>; .reg .f32 %f<2>;
    @%p1 bra $L__BB0_2; // no call
    st.global.f32 [%rd1], %f1;
$L__BB0_2:
    ret;
}
.visible .entry guarded_loop(.param .u64 p)
{
    .reg .pred %p<2>;
$L__BB1_1:
    @%p1 bra.uni $L__BB1_1;
}
.visible .entry counts(.param .u64 p)
{
    .reg .b64 %rd<2>; .reg .b32 %r<2>;
    { atom.global.add.u32 %r1, [%rd1], 1; }
}";

#[test]
fn loops_and_atomics_are_not_straight_line() {
    let kernels = outline(SHAPES).unwrap().kernels;
    let found: Vec<_> = kernels.iter().map(|it| (it.name.as_str(), it.is_straight_line)).collect();
    assert_eq!(found, [("guarded", true), ("guarded_loop", false), ("counts", false)]);
}

#[test]
fn launch_bounds_are_the_product_of_their_axes() {
    let kernels = outline(SHAPES).unwrap().kernels;
    let bounds: Vec<_> = kernels.iter().map(|kernel| kernel.launch_bounds).collect();
    assert_eq!(bounds, [Some(128), None, None]);
}

#[test]
fn a_module_prints_if_it_calls_vprintf() {
    assert!(!outline(SHAPES).unwrap().prints);
    let printing = ".extern .func (.param .b32 n) vprintf(.param .b64 format, .param .b64 values);
        .func log() { .param .b64 a; .param .b32 n; call.uni (n), vprintf, (a, a); }";
    assert!(outline(printing).unwrap().prints);
}

const VARIABLES: &str = "
.const .align 4 .u32 x;
.global .align 4 .u32 called;
.global .align 4 .u32 pointed_to;
.global .align 8 .u64 pointer = generic(pointed_to);
.func helper()
{
    .reg .b32 %r<2>;
    ld.global.u32 %r1, [called];
}
.func  (.param .b32 result) stranger(
)
{
    .reg .b32 %r<2>;
    st.global.u32 [pointer], %r1;
}
.visible .entry indirect()
{
    .reg .b64 %rd<2>;
    prototype : .callprototype ()_ ();
    call %rd1, (), prototype;
}
.visible .entry direct()
{
    .reg .b32 %r<2>;
    ld.const.u32 %r1, [x+4];
}
.visible .entry caller()
{
    .reg .b32 %r<2>;
    mov.u32 %r1, %tid.x; // x
    call.uni helper, ();
}
.section .debug_info { .b64 x }";

/// The names of the variables that the kernel may read, and of those that it may write.
fn reached(ptx: &str, kernel: &str) -> [String; 2] {
    let outline = outline(ptx).unwrap();
    let kernel = outline.kernels.iter().find(|it| it.name == kernel).unwrap();
    [&kernel.may_read, &kernel.may_write].map(|indices| {
        Vec::from_iter(indices.iter().map(|&index| &*outline.variables[index].name)).join(" ")
    })
}

#[test]
fn a_kernel_uses_the_variables_that_it_can_reach() {
    assert_eq!(reached(VARIABLES, "direct"), ["x pointed_to", "pointed_to"]);
    assert_eq!(reached(VARIABLES, "caller"), ["called pointed_to", "pointed_to"]);
    assert_eq!(reached(VARIABLES, "indirect"), ["called pointed_to pointer", "pointed_to pointer"]);
}

#[test]
fn a_variable_says_whether_it_is_constant() {
    let variables = outline(VARIABLES).unwrap().variables;
    let found: Vec<_> = variables.iter().map(|variable| variable.is_constant).collect();
    assert_eq!(found, [true, false, false, false]);
}

#[test]
fn a_variable_counts_inside_any_kind_of_operand() {
    let ptx = ".global .texref image; .global .v2 .u32 pair; .global .u32 unused;
        .entry k() {
            .reg .b32 %r<4>;
            tex.1d.v4.u32.s32 {%r0, %r1, %r2, %r3}, [image, {%r1}];
            ld.global.u32 %r1, [pair.y];
        }";
    assert_eq!(reached(ptx, "k"), ["image pair", "image"]);
}
