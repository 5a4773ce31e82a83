//! How many checks remain after merging, proving and hoisting.

use cuda_check::__private::{Checked, Kernel, Line, Parameter, Request, check};

/// `body` has the buffer in `%data`, `%tid.x` in `%thread`, and the address of 64 shared words in `%tile`.
fn checked(body: &str) -> Checked {
    let ptx = format!(
        r#".version 8.0 .target sm_80 .address_size 64
        .file 1 "kernel.cu"
        .shared .align 16 .b8 tile[256];
        .entry kernel(.param .u64 data, .param .u32 count) {{
            .reg .b32 %count, %thread, %tile, %r<4>; .reg .b64 %data, %d<2>; .reg .pred %p;
            ld.param.u64 %data, [data]; ld.param.u32 %count, [count];
            mov.u32 %thread, %tid.x; mov.u32 %tile, tile;
            {body}
            ret;
        }}"#
    );
    let kernels = vec![Kernel {
        symbol: "kernel",
        params: vec![Parameter::Output, Parameter::Value],
        ..Default::default()
    }];
    check(&ptx, &Request { kernels, ..Request::default() }).unwrap()
}

/// The accesses, the checks, and the checks in loops.
fn counts(body: &str) -> [usize; 3] {
    let summary = &checked(body).summaries[0];
    [summary.accesses, summary.checks, summary.checks_in_loops]
}

/// A loop of `%r0` from 0 to `%count`, with the address of that element in `%d0`.
fn in_loop(body: &str) -> String {
    format!(
        "mov.u32 %r0, 0;
        again: mad.wide.s32 %d0, %r0, 4, %data;
        {body}
        add.s32 %r0, %r0, 1; setp.lt.s32 %p, %r0, %count; @%p bra again;"
    )
}

#[test]
fn neighbours_share_a_check() {
    let first = "mad.wide.u32 %d0, %thread, 4, %data; ld.global.u32 %r0, [%d0];";
    let neighbours = format!("{first} ld.global.u32 %r1, [%d0+8]; ld.global.u32 %r2, [%d0+-4];");
    assert_eq!(counts(&neighbours), [3, 1, 0]);
    assert_eq!(checked(&neighbours).sites, "read -:0:4 -:8:4 -:-4:4\n");
    assert_eq!(counts(&format!("{first} ld.global.u32 %r1, [%data];")), [2, 2, 0]);
    let guarded = format!("{first} setp.eq.u32 %p, %r0, 0; @%p ld.global.u32 %r1, [%d0+8];");
    assert_eq!(counts(&guarded), [2, 2, 0]);
}

#[test]
fn an_earlier_check_covers_the_same_bytes() {
    let (read, write) = ("ld.global.u32 %r0, [%data];", "st.global.u32 [%data], 1;");
    let pair = |first: &str, second: &str| {
        counts(&format!("{first} setp.eq.u32 %p, %count, 0; @%p bra end; {second} end:"))
    };
    assert_eq!(pair(write, read), [2, 1, 0]);
    assert_eq!(pair(read, write), [2, 2, 0]);
    assert_eq!(pair(read, "ld.global.u64 %d0, [%data];"), [2, 2, 0]);
}

#[test]
fn an_index_whose_range_fits_needs_no_check() {
    let with = |index: &str| {
        counts(&format!("{index}; mad.lo.s32 %r1, %r0, 4, %tile; st.shared.u32 [%r1], 0;"))[1]
    };
    assert_eq!(with("and.b32 %r0, %count, 63"), 0);
    assert_eq!(with("and.b32 %r0, %count, 64"), 1);
    assert_eq!(with("rem.u32 %r0, %count, 64"), 0);
    assert_eq!(with("rem.s32 %r0, %count, 64"), 1);
    assert_eq!(with("min.u32 %r0, %count, 63"), 0);
    assert_eq!(with("min.s32 %r0, %count, 63"), 1);
    assert_eq!(with("shr.u32 %r0, %thread, 4"), 0);
    assert_eq!(with("shr.u32 %r0, %thread, 3"), 1);
}

#[test]
fn a_check_of_even_steps_goes_in_front_of_its_loop() {
    assert_eq!(counts(&in_loop("st.global.u32 [%d0], 0;")), [1, 1, 0]);
    assert_eq!(counts(&in_loop("bar.sync 0; ld.global.u32 %r1, [%data];")), [1, 1, 0]);
}

#[test]
fn a_loop_with_a_fixed_count_may_need_no_check() {
    let up_to = |end: u32| {
        counts(&format!(
            "mov.u32 %r0, 0;
            again: mad.lo.s32 %r1, %r0, 4, %tile; st.shared.u32 [%r1], 0;
            add.s32 %r0, %r0, 1; setp.ne.s32 %p, %r0, {end}; @%p bra again;"
        ))
    };
    assert_eq!(up_to(64), [1, 0, 0]);
    assert_eq!(up_to(65), [1, 1, 0]);
}

#[test]
fn a_check_stays_in_a_loop_that_may_not_reach_it() {
    let early = "setp.eq.u32 %p, %r0, %thread;";
    assert_eq!(counts(&in_loop(&format!("{early} @%p ret; st.global.u32 [%d0], 0;"))), [1, 1, 1]);
    let skipped = format!("{early} @%p bra next; st.global.u32 [%d0], 0; next:");
    assert_eq!(counts(&in_loop(&skipped)), [1, 1, 1]);
}

#[test]
fn the_lines_of_checks_in_loops_are_listed() {
    let Checked { summaries, lines, .. } = checked(&in_loop(
        ".loc 1 7 0
        ld.global.u32 %r1, [%d0];
        .loc 1 8 0
        mad.wide.u32 %d1, %r1, 4, %data; st.global.u32 [%d1], 0;",
    ));
    let listed: Vec<_> = summaries[0].lines_in_loops.iter().map(|&it| &lines[it]).collect();
    assert_eq!(listed, [&Line { file: "kernel.cu".into(), number: 8 }]);
    assert_eq!((summaries[0].checks, summaries[0].checks_in_loops), (2, 1));
}

/// The simulator has no tensor cores, so no generated kernel has these.
#[test]
fn matrices_are_checked() {
    let rows = "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [%thread];";
    assert_eq!(counts(rows), [1, 1, 0]);
    assert!(checked(rows).sites.contains("read -:0:16\n"));
    let lines =
        "wmma.store.d.sync.aligned.row.m16n16k16.global.f16 [%data], {%r0, %r1, %r2, %r3}, %count;";
    assert_eq!(counts(lines), [1, 1, 0]);
    assert!(checked(lines).sites.contains("needs all 32 threads"));
}
