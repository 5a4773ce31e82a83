//! What the pass refuses, and the reasons that it gives.

use cuda_check::__private::{Checked, Kernel, Line, Parameter, Refusal, Request, check};

fn attempt(items: &str, body: &str, params: &[Parameter]) -> Result<Checked, Vec<Refusal>> {
    let ptx = format!(
        r#".version 8.0 .target sm_90 .address_size 64
        .file 1 "kernel.cu"
        {items}
        .entry kernel(.param .u64 data) {{
            .reg .b32 %r<4>; .reg .b64 %data, %d<4>;
            ld.param.u64 %data, [data];
            .loc 1 5 0
            {body}
            ret;
        }}"#
    );
    let kernels = vec![Kernel { symbol: "kernel", params: params.to_vec(), ..Default::default() }];
    check(&ptx, &Request { kernels, ..Request::default() })
}

fn refusal(items: &str, body: &str) -> Refusal {
    let mut all = attempt(items, body, &[Parameter::Output]).expect_err("the kernel is refused");
    assert_eq!(all.len(), 1, "{all:?}");
    all.remove(0)
}

/// Expects one refusal, on the line of `body`.
#[track_caller]
fn refuses(items: &str, body: &str, words: &str) {
    let Refusal { kernel, line, reason, .. } = refusal(items, body);
    assert!(reason.contains(words), "{reason}");
    assert_eq!(kernel.as_deref(), Some("kernel"));
    assert_eq!(line, Some(Line { file: "kernel.cu".into(), number: 5 }));
}

#[test]
fn unknown_instructions() {
    refuses("", "discard.global.L2 [%data], 128;", "the instruction `discard.global.L2` accesses");
    refuses("", "ld.global.u32.u64 %d0, [%data];", "`ld.global.u32.u64` accesses");
    refuses("", "mapa.u64 %d0, %data, 1;", "the shared memory of another block");
}

#[test]
fn unknown_operands() {
    refuses("", "add.s64 %d0, [%data], 1;", "this form of the instruction `add.s64`");
    refuses("", "ld.global.u32 %r0, [%r1];", "this form of the instruction `ld.global.u32`");
    refuses("", "mov.u32 %r0, %envreg3;", "this form of the instruction `mov.u32`");
}

#[test]
fn calls_whose_code_is_not_known() {
    refuses("", "shape: .callprototype _ (); call %data, shape;", "a call through a pointer");
    refuses(".extern .func elsewhere();", "call elsewhere;", "`elsewhere`, whose code is not");
    let free = "{ .param .b64 sent; st.param.b64 [sent], %data; call free, (sent); }";
    refuses(".extern .func free(.param .b64 pointer);", free, "the bounds of the heap's memory");
}

#[test]
fn recursion() {
    refuses(".func again() { call again; ret; }", "call again;", "a recursive call");
}

#[test]
fn calls_that_multiply_without_measure() {
    let mut items = String::from(".func f0() { ret; }");
    for level in 1..40 {
        items += &format!(".func f{level}() {{ call f{0}; call f{0}; ret; }}", level - 1);
    }
    let reason = refusal(&items, "call f39;").reason;
    assert!(reason.starts_with("with all its calls inlined, it has over"), "{reason}");
}

#[test]
fn what_printf_might_read_without_end() {
    let items = |format: &str| {
        format!(
            ".extern .func (.param .b32 n) vprintf(.param .b64 format, .param .b64 values);
            .global .b8 $str[3] = {{37, {}, 0}};",
            format.as_bytes()[1]
        )
    };
    let body = |format: &str, string: &str| {
        format!(
            ".local .align 8 .b8 depot[8]; .param .b64 format; .param .b64 values; .param .b32 n;
            mov.u64 %d0, $str; cvta.global.u64 %d1, %d0; mov.u64 %d2, depot; cvta.local.u64 %d3, %d2;
            st.local.u64 [%d2], {string}; st.param.b64 [format], {format}; st.param.b64 [values], %d3;
            call (n), vprintf, (format, values);"
        )
    };
    assert!(attempt(&items("%s"), &body("%d1", "%d1"), &[Parameter::Output]).is_ok());
    refuses(&items("%s"), &body("%data", "%d1"), "the format of this `printf` is not a string");
    refuses(&items("%s"), &body("%d1", "%data"), "the argument for a `%s` is not a string");
    refuses(&items("%n"), &body("%d1", "%d1"), "what `printf` reads for `%n`");
}

#[test]
fn modules_that_the_assembler_might_read_differently() {
    for (items, words) in [
        (".global .u32 __checked_launch;", "the name `__checked_launch`, which is reserved"),
        (".global .u32 kernel;", "two definitions of `kernel`"),
        ("}", "a mistake"),
    ] {
        let Refusal { kernel, reason, .. } = refusal(items, "");
        assert!(kernel.is_none() && reason.contains(words), "{reason}");
    }
}

#[test]
fn parameters_that_differ_from_the_source() {
    let refusals = attempt("", "", &[]).unwrap_err();
    assert_eq!(refusals[0].reason, "its PTX has other parameters than the source");
}

#[test]
fn each_line_gets_its_own_refusal() {
    let body = "discard.global.L2 [%data], 128;\n.loc 1 6 0\nmapa.u64 %d0, %data, 1;";
    let refusals = attempt("", body, &[Parameter::Output]).unwrap_err();
    let lines: Vec<_> = refusals.iter().map(|it| it.line.as_ref().map(|it| it.number)).collect();
    assert_eq!(lines, [Some(5), Some(6)]);
}

#[test]
fn a_kernel_that_is_not_checked_may_do_anything() {
    let other = ".entry other() { .reg .b64 %d; discard.global.L2 [%d], 128; ret; }";
    let checked = attempt(other, "", &[Parameter::Output]).unwrap();
    assert!(checked.ptx.contains("discard.global.L2"));
    assert_eq!(checked.summaries.len(), 1);
}

#[test]
fn text_that_the_assembler_may_read_differently() {
    let hidden = ".func f() { .target sm_90 } .func hidden() { .pragma \"nounroll\"; }";
    for items in [
        ".alias vprintf, other;",
        hidden,
        ".pragma \"a\\\"b\";",
        ".func f() { tex.1d [a /* */ b]; }",
    ] {
        assert!(refusal(items, "").reason.contains("text that the checks cannot read"), "{items}");
    }
    let prototype = ".func (.param .b32 count) vprintf(.param .b64 format, .param .b64 values);";
    let call = "{ .param .b64 a, b; .param .b32 c; call (c), vprintf, (a, b); }";
    refuses(prototype, call, "this form of the instruction `call`");
}

#[test]
fn sizes_that_the_assembler_would_cut_to_32_bits() {
    assert!(refusal("", ".local .b8 own[4294967312];").reason.contains("more local memory"));
    assert!(refusal("", ".shared .b8 own[4294967312];").reason.contains("more shared memory"));
    let halves = ".global .b8 first[2147483648]; .global .b8 second[2147483648];";
    assert!(refusal(halves, "").reason.contains("4 GiB or more"));
}

#[test]
fn references_to_textures() {
    for body in ["mov.u64 %d0, picture;", "st.global.u32 [picture], 7;"] {
        refuses(".global .texref picture;", body, "this form of the instruction");
    }
}

#[test]
fn a_header_or_a_register_in_the_middle_of_the_module() {
    assert!(refusal(".version 2.3", "").reason.contains("cannot read: `.version 2.3`"));
    assert!(refusal(".target sm_20", "").reason.contains("cannot read: `.target sm_20`"));
    assert!(
        refusal(".reg .b64 outer;", "").reason.contains("a `.reg` variable outside a function")
    );
}

#[test]
fn ways_to_assign_a_register_unseen() {
    assert!(
        refusal("", "activemask.b32%b32_0;").reason.contains("text that the checks cannot read")
    );
    assert!(refusal(".global .b8 a%b32_0;", "").reason.contains("which is reserved"));
    assert!(refusal(".extern .func %b32_0();", "").reason.contains("which is reserved"));
    refuses(".extern .func other();", "mov.u32 other, 1;", "this form of the instruction");
    refuses("", "activemask.b32;", "this form of the instruction");
}

#[test]
fn forms_that_the_assembler_gives_another_meaning_are_replaced() {
    let body = "mov.u64 %d0, tile+-4096; st.shared::cluster.u32 [%d0], 7;";
    let ptx = attempt(".shared .b8 tile[8];", body, &[Parameter::Output]).unwrap().ptx;
    assert!(ptx.contains("st.shared::cta.u32") && ptx.contains(", -4096;"), "{ptx}");
    assert!(!ptx.contains("cluster") && !ptx.contains("tile+"), "{ptx}");
    refuses(".shared .b8 tile[8];", "add.u64 %d0, tile+4, 1;", "this form of the instruction");
}

#[test]
fn the_assembler_is_left_no_value_that_it_may_choose_twice() {
    let ptx = |body| attempt("", body, &[Parameter::Output]).unwrap().ptx;
    assert!(ptx(".local .b32 own; ld.local.u32 %r0, [own];").contains("\tst.local.u32"));
    assert!(ptx(".local .b32 own[999]; ld.local.u32 %r0, [own];").contains(" st.local.u8"));
    assert!(ptx("addc.u32 %r0, 1, 1;").contains("add.cc.u32"));
    assert!(ptx("ld.global.nc.u32 %r0, [%data];").contains(".nc"));
    assert!(!ptx("ld.global.nc.u32 %r0, [%data]; st.global.u32 [%data], 1;").contains(".nc"));
}

#[test]
fn declarations_that_the_assembler_gives_a_meaning() {
    let helper = ".func (.reg .u64 r) __cuda_sm20_div_u64(.reg .u64 a, .reg .u64 b) { ret; }";
    for items in [helper, ".shared .b8 __nv_reservedSMEM_offset_0_alias[4000];"] {
        assert!(refusal(items, "").reason.contains("which is reserved"), "{items}");
    }
    let prototype =
        ".extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b) .abi_preserve 200;";
    assert!(refusal(prototype, "").reason.contains("a declaration of `vprintf`"));
}

#[test]
fn local_memory_is_one_variable_whose_accesses_are_aligned() {
    let checked = |body: &str| attempt("", body, &[Parameter::Output]).unwrap();
    let two =
        checked(".local .b8 a[5]; .local .b32 b; ld.local.u8 %r0, [a]; ld.local.u32 %r0, [b];");
    assert!(two.ptx.matches("\t.local").count() == 1 && two.ptx.contains("a[20]"), "{}", two.ptx);
    assert_eq!(two.sites, "");
    for (access, kind) in [
        ("ld.local.u32 %r0, [b+1];", "a read"),
        ("ld.param.u32 %r0, [data+2];", "a read"),
        ("st.local.u32 [b+1], %r0;", "a write"),
    ] {
        let sites = checked(&format!(".local .b32 b[4]; {access}")).sites;
        assert!(sites.contains(&format!("{kind} at an address that is not a multiple")), "{sites}");
    }
    assert!(refusal(".pragma \"retaddr_reg 8\";", "").reason.contains("cannot read"));
}
