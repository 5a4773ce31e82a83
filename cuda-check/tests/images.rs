//! Which uses of textures and surfaces the pass accepts, and which checks they get.

use cuda_check::__private::{Checked, Handle, Kernel, Parameter, Refusal, Request, check};

const TEXELS: &str = "{%r0, %r1, %r2, %r3}";

/// `body` has textures in `%a` and `%b`, a surface in `%s`, a buffer in `%data` and a number in `%n`.
fn attempt(body: &str) -> Result<Checked, Vec<Refusal>> {
    let ptx = format!(
        r#".version 8.0 .target sm_80 .address_size 64
        .file 1 "kernel.cu"
        .entry kernel(.param .u64 a, .param .u64 n, .param .u64 data, .param .u64 b, .param .u64 s) {{
            .reg .b32 %x, %i, %r<4>; .reg .b64 %a, %b, %s, %n, %data, %d; .reg .pred %p;
            ld.param.u64 %a, [a]; ld.param.u64 %b, [b]; ld.param.u64 %s, [s];
            ld.param.u64 %n, [n]; ld.param.u64 %data, [data];
            mov.u32 %x, %tid.x; setp.eq.u32 %p, %x, 0;
            .loc 1 5 0
            {body}
            ret;
        }}"#
    );
    let [texture, surface] = [Handle::Texture, Handle::Surface].map(Parameter::Image);
    let params = vec![texture, Parameter::Value, Parameter::Output, texture, surface];
    let kernels = vec![Kernel { symbol: "kernel", params, ..Default::default() }];
    check(&ptx, &Request { kernels, ..Request::default() })
}

fn sample(handle: &str) -> String {
    format!("tex.2d.v4.u32.f32 {TEXELS}, [{handle}, {{%x, %x}}];")
}

/// The accesses, the checks, and the checks in loops.
fn counts(body: &str) -> [usize; 3] {
    let summary = &attempt(body).unwrap().summaries[0];
    [summary.accesses, summary.checks, summary.checks_in_loops]
}

/// Expects one refusal, on the line of `body`.
#[track_caller]
fn refuses(body: &str, words: &str) {
    let all = attempt(body).expect_err("the kernel is refused");
    let [Refusal { line: Some(line), reason, .. }] = &all[..] else { panic!("{all:?}") };
    assert!(reason.contains(words) && line.number == 5, "{reason}");
}

#[test]
fn each_known_form_has_its_site() {
    let gradient = "{%x, %x, %x, %x}";
    for (body, site) in [
        (format!("tex.level.1d.v4.f32.f32 {TEXELS}, [%a, {{%x}}], 0f00000000;"), "texture 0 1"),
        (format!("tld4.g.2d.v4.s32.f32 {TEXELS}, [%b, {{%x, %x}}];"), "texture 0 2"),
        (
            format!("tex.grad.3d.v4.f32.f32 {TEXELS}, [%a, {gradient}], {gradient}, {gradient};"),
            "texture 0 3",
        ),
        (format!("suld.b.1d.cg.v4.b32.zero {TEXELS}, [%s, {{16}}];"), "surface 0 1 read 16"),
        ("sust.b.3d.b64.trap [%s, {%x, %x, %x, %x}], {%n};".into(), "surface 0 3 write 8"),
        ("txq.width.b32 %r0, [%a]; suq.depth.b32 %r1, [%s];".into(), ""),
        ("ld.global.u64 %d, [%data]; suq.width.b32 %r0, [%d];".into(), "surface 0 0"),
    ] {
        let sites = attempt(&body).unwrap().sites;
        assert_eq!(sites.lines().last().unwrap_or_default(), site, "{body}");
    }
}

#[test]
fn each_handle_has_two_words_in_the_hidden_parameter() {
    let ptx = attempt("st.global.u32 [%data], 0;").unwrap().ptx;
    assert!(ptx.contains("__checked_launch[120]") && ptx.contains("__checked_launch+80]"), "{ptx}");
}

#[test]
fn handles_that_cannot_be_a_parameter_of_their_kind() {
    let words = "this texture is not a parameter of the type `cudaTextureObject_t`";
    for handle in ["%n", "%s", "%data", "%d"] {
        refuses(&sample(handle), words);
    }
    for source in
        ["mov.b64 %d, 1;", "selp.b64 %d, %n, %s, %p;", "ld.param.u32 %i, [n]; cvt.s64.s32 %d, %i;"]
    {
        refuses(&format!("{source} {}", sample("%d")), words);
    }
    refuses("sust.b.1d.b32.zero [%a, {%x}], {%x};", "of the type `cudaSurfaceObject_t`");
    refuses("suq.width.b32 %r0, [%a];", "of the type `cudaSurfaceObject_t`");
}

#[test]
fn forms_that_suit_no_plain_array() {
    refuses(&format!("tex.1d.v4.u32.s32 {TEXELS}, [%a, {{%x}}];"), "`tex1Dfetch` needs");
    refuses(&format!("tex.cube.v4.u32.f32 {TEXELS}, [%a, {TEXELS}];"), "faces of a cubemap");
    refuses("suld.b.a1d.b32.trap {%r0}, [%s, {%x, %x}];", "it uses layers");
    refuses(&format!("tex.2d.v4.u32.f32 {TEXELS}|%p, [%a, {{%x, %x}}];"), "is resident");
    refuses("sured.b.add.1d.u32.trap [%s, {%x}], %x;", "what the instruction `sured.b.add");
    for body in [
        "sust.p.1d.b32.trap [%s, {%x}], {%x};",
        "sust.b.1d.b32 [%s, {%x}], {%x};",
        "sust.b.1d.b32.trap [%s, {%x}], {%x, %x};",
        "sust.b.1d.v4.b64.trap [%s, {%x}], {%n, %n, %n, %n};",
        "sust.b.1d.2d.b32.trap [%s, {%x}], {%x};",
        "sust.b.2d.b32.trap [%s, {%x}], {%x};",
        "sust.b.1d.b32.trap [%s, {%clock}], {%x};",
        "sust.b.1d.b32.trap [%s, %x], {%x};",
        "sust.b.1d.b32.trap [s, {%x}], {%x};",
        "sust.b.1d.b32.trap [%x, {%x}], {%x};",
        "suld.b.1d.b32.trap {7}, [%s, {%x}];",
        "tex.1d.v4.u32.f32 {%r0, %r1, %r2, %r3}, [%a, %b, {%x}];",
        "tex.1d.v4.u32.f32 {%r0, %r1, %r2, %r3}, [%a, {%x}], {%x};",
        "txq.width.b32 %r0, [%a+8];",
        "txq.num_samples.b32 %r0, [%a];",
        "mov.b32 %r0, [%a, {%x}];",
    ] {
        refuses(body, "this form of the instruction");
    }
}

#[test]
fn the_dimensions_of_a_known_texture_are_checked_once() {
    let (a, b) = (sample("%a"), sample("%b"));
    assert_eq!(
        counts(&format!("{a} {a} @%p bra end; mov.b64 %d, %a; {} end:", sample("%d"))),
        [3, 1, 0]
    );
    assert_eq!(counts(&format!("{a} {b}")), [2, 2, 0]);
    assert_eq!(counts(&format!("{a} tex.1d.v4.u32.f32 {TEXELS}, [%a, {{%x}}];")), [2, 2, 0]);
    assert_eq!(counts(&format!("@%p {a} {a}")), [2, 2, 0]);
    assert_eq!(counts(&format!("@%p bra end; {a} end: {a}")), [2, 2, 0]);
}

#[test]
fn a_handle_that_is_chosen_at_run_time_is_checked_at_each_use() {
    for source in ["selp.b64 %d, %a, %b, %p;", "selp.b64 %d, %a, 0, %p;", "add.s64 %d, %a, 1;"] {
        assert_eq!(counts(&format!("{source} {}", sample("%d").repeat(2))), [2, 2, 0], "{source}");
    }
}

/// The assembler may run an instruction ahead of its check, so even then its handle must be valid.
#[test]
fn an_instruction_gets_only_what_was_read_from_a_handle_parameter() {
    /// Where the value of `register` comes from, through choices.
    fn origins<'a>(lines: &[Vec<&'a str>], register: &str) -> Vec<&'a str> {
        let assignments = lines.iter().filter(|it| it.get(1) == Some(&register));
        let sources = assignments.flat_map(|words| match words[..] {
            ["selp.b64", _, a, b, _] => [origins(lines, a), origins(lines, b)].concat(),
            ["ld.param.u64", _, param] => vec![param],
            _ => vec![words[0]],
        });
        sources.collect()
    }
    for source in ["ld.global.u64 %d, [%data];", "selp.b64 %d, %a, %b, %p; @%p mov.b64 %d, 9;"] {
        let ptx = attempt(&format!("{source} txq.width.b32 %r0, [%d];")).unwrap().ptx;
        let words =
            |line| str::split(line, [' ', '\t', ',', ';', '[', ']']).filter(|it| !it.is_empty());
        let lines: Vec<Vec<_>> = ptx.lines().map(|it| words(it).collect()).collect();
        let query = lines.iter().find(|it| it.contains(&"txq.width.b32")).unwrap();
        assert_eq!(origins(&lines, query.last().unwrap()), ["a", "b"], "{ptx}");
    }
}

#[test]
fn the_check_of_a_texture_goes_in_front_of_a_loop_that_always_reads_it() {
    let in_loop = |body: &str| {
        counts(&format!(
            "mov.u32 %i, 0; again: {body} add.s32 %i, %i, 1; setp.lt.s32 %p, %i, %x; @%p bra again;"
        ))
    };
    let a = sample("%a");
    assert_eq!(in_loop(&a.repeat(2)), [2, 1, 0]);
    assert_eq!(in_loop(&format!("@%p bra next; {a} next:")), [1, 1, 1]);
    assert_eq!(in_loop("sust.b.1d.b32.trap [%s, {%i}], {%x};"), [1, 2, 1]);
}

#[test]
fn a_loop_that_waits_for_a_write_to_an_image_polls() {
    let wait = "again: suld.b.1d.b32.zero {%r0}, [%s, {0}]; setp.eq.u32 %p, %r0, 0; @%p bra again;";
    let loads = |body: &str| attempt(body).unwrap().ptx.matches("ld.volatile").count();
    assert_eq!(loads(&format!("{wait} sust.b.1d.b32.zero [%s, {{0}}], {{%x}};")), loads(wait) + 1);
}
