//! The control-flow graph of a function, and the order of its loops.

use cuda_ptx::__private::Visit::{Block, LoopEnd};
use cuda_ptx::__private::{ControlFlow, loop_order, parse};

fn flow(body: &str) -> ControlFlow {
    let ptx = format!(".entry k() {{ .reg .pred p; .reg .b32 r; {body} }}");
    ControlFlow::of(&parse(&ptx).unwrap().functions[0])
}

fn successors(body: &str) -> Vec<Vec<usize>> {
    flow(body).blocks.iter().map(|block| block.successors().collect()).collect()
}

#[test]
fn only_a_guarded_jump_falls_through() {
    let expected = [vec![3, 1], vec![2], vec![3], vec![], vec![]];
    assert_eq!(successors("@p bra end; @p ret; bra end; end: exit; mov.u32 r, 0;"), expected);
}

#[test]
fn an_indexed_branch_leads_to_each_entry_of_its_table() {
    let body = "table: .branchtargets a, b; brx.idx r, table; a: ret; b: ret;";
    assert_eq!(successors(body), [vec![1], vec![2, 3], vec![], vec![]]);
}

#[test]
fn an_empty_function_has_no_blocks() {
    let flow = ControlFlow::of(&parse(".entry k() {}").unwrap().functions[0]);
    assert_eq!((flow.blocks.len(), loop_order(&flow).len()), (0, 0));
}

#[test]
fn a_loop_is_contiguous_wherever_its_blocks_stand() {
    let body = "outer: @p bra inner; ret; inner: @p bra inner; bra outer; unreachable: ret;";
    let expected = [Block(0), Block(1), Block(3), LoopEnd(3), Block(4), LoopEnd(1), Block(2)];
    assert_eq!(loop_order(&flow(body)), expected);
}
