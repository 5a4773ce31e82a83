//! Which parameters count as provably written.

/// The letters of the written parameters of a kernel that has `a`, `b` and `c` in `%rd1` to `%rd3`,
/// and their global addresses in `%rd4` to `%rd6`.
fn written(body: &str) -> String {
    let ptx = format!(
        ".shared .b8 tile[64];
        .func store(.param .b64 from, .param .b64 to) {{
            .reg .b64 %rd<3>; .reg .b32 %r<2>;
            ld.param.u64 %rd1, [from]; ld.param.u64 %rd2, [to];
            ld.u32 %r1, [%rd1]; st.u32 [%rd2], %r1;
        }}
        .entry k(.param .u64 a, .param .u64 b, .param .u64 c) {{
            .reg .b64 %rd<20>; .reg .b32 %r<9>; .reg .pred %p<2>;
            ld.param.u64 %rd1, [a]; ld.param.u64 %rd2, [b]; ld.param.u64 %rd3, [c];
            cvta.to.global.u64 %rd4, %rd1; cvta.to.global.u64 %rd5, %rd2;
            cvta.to.global.u64 %rd6, %rd3; mov.u32 %r1, %tid.x;
            {body}
        }}"
    );
    let outline = cuda_ptx::__private::outline(&ptx).unwrap();
    let params = outline.kernels[0].params.iter().zip("abc".chars());
    params.filter(|(param, _)| param.written).map(|(_, letter)| letter).collect()
}

#[test]
fn stores_atomics_and_reductions_count() {
    assert_eq!(written("st.global.u32 [%rd4+4], 0; ld.global.u32 %r2, [%rd5];"), "a");
    assert_eq!(written("atom.global.add.u32 %r2, [%rd5], 1; red.add.u32 [%rd3], 1;"), "bc");
    assert_eq!(
        written("wmma.store.d.sync.aligned.row.m16n16k16.global.f32 [%rd4], {%r1}, 16;"),
        "a"
    );
    assert_eq!(written("cp.async.ca.shared.global [%r1], [%rd4], 4;"), "");
    assert_eq!(written("cp.async.bulk.global.shared::cta.bulk_group [%rd5], [%r1], 16;"), "b");
    assert_eq!(written("st.shared::cluster.u32 [%rd1], 0; st.local.u32 [%rd2], 0;"), "");
}

#[test]
fn a_handle_is_no_address_and_a_texel_is_an_index() {
    assert_eq!(written("sust.b.1d.b64.trap [%rd1, {%r1}], {%rd4};"), "");
    assert_eq!(written("sured.b.add.1d.u32.trap [%rd1, {%r1}], 1; suq.width.b32 %r2, [%rd2];"), "");
    let load = "suld.b.1d.b64.trap {%rd7}, [%rd1, {%r1}];";
    assert_eq!(written(&format!("{load} st.u32 [%rd7], 0;")), "");
    assert_eq!(written(&format!("{load} add.s64 %rd8, %rd5, %rd7; st.u32 [%rd8], 0;")), "b");
}

#[test]
fn an_address_keeps_its_origin_through_indexing_and_loops() {
    assert_eq!(written("mad.wide.u32 %rd7, %r1, 4, %rd5; st.global.u32 [%rd7], 0;"), "b");
    assert_eq!(written("and.b64 %rd7, %rd1, -16; st.u32 [%rd7], 0;"), "a");
    let walk = "mov.u64 %rd7, %rd4; L: st.global.u32 [%rd7], 0; add.s64 %rd7, %rd7, 4; @%p1 bra L;";
    assert_eq!(written(walk), "a");
}

#[test]
fn an_integer_parameter_used_as_an_offset_is_not_the_base() {
    assert_eq!(written("add.s64 %rd7, %rd2, %rd4; st.global.u8 [%rd7], 0;"), "a");
    assert_eq!(written("add.s64 %rd7, %rd2, %rd1; st.u8 [%rd7], 0;"), "");
}

#[test]
fn a_pointer_loaded_from_a_parameter_is_not_that_parameter() {
    assert_eq!(written("ld.global.u64 %rd7, [%rd4]; st.u32 [%rd7], 0;"), "");
    assert_eq!(written("st.global.u64 [%rd4], %rd2;"), "a");
}

#[test]
fn a_choice_between_addresses_proves_nothing() {
    assert_eq!(written("selp.b64 %rd7, %rd4, %rd5, %p1; st.global.u32 [%rd7], 0;"), "");
    assert_eq!(written("mov.u64 %rd7, %rd1; @%p1 ld.u64 %rd7, [%rd2]; st.u32 [%rd7], 0;"), "");
    assert_eq!(
        written("mov.u64 %rd7, %rd1; @%p1 cvta.shared.u64 %rd7, tile; st.u32 [%rd7], 0;"),
        ""
    );
    let swap = "mov.u64 %rd7, %rd4; L: st.global.u32 [%rd7], 0; mov.u64 %rd7, %rd5; @%p1 bra L;";
    assert_eq!(written(swap), "");
}

#[test]
fn a_difference_of_pointers_is_an_index() {
    let store = "add.s64 %rd8, %rd7, %rd6; st.global.u8 [%rd8], 0;";
    assert_eq!(written(&format!("sub.s64 %rd7, %rd2, %rd1; {store}")), "c");
    assert_eq!(written(&format!("sub.s64 %rd7, %rd2, %rd3; {store}")), "");
    assert_eq!(written(&format!("sub.s64 %rd7, %rd4, %rd5; {store}")), "");
    assert_eq!(written("sub.s64 %rd7, %rd3, %rd1; add.s64 %rd8, %rd7, %rd2; st.u8 [%rd8], 0;"), "");
}

#[test]
fn a_store_in_a_called_function_counts() {
    let call =
        "{ .param .b64 p0; st.param.b64 [p0+0], %rd3; .param .b64 p1; st.param.b64 [p1], %rd2;
        call.uni store, (p0, p1); }";
    assert_eq!(written(call), "b");
}
