//! The printer: it loses nothing, and it prints an edited module.

use crate::syntax::SAMPLE;
use cuda_ptx::__private::{
    Guard, Instruction, Name, Opcode, Operand, Space, Statement, Type, Variable, parse, text,
};

/// Every kind of syntax, spaced as the printer spaces it.
const CANONICAL: &str = include_str!("canonical.ptx");

#[track_caller]
fn assert_round_trip(ptx: &str) {
    let module = parse(ptx).unwrap();
    assert_eq!(parse(&module.to_string()), Ok(module), "{ptx}");
}

#[test]
fn every_kind_of_syntax_prints_as_it_was_written() {
    // Git may check the file out with Windows line ends.
    let canonical = CANONICAL.replace('\r', "");
    assert_eq!(parse(&canonical).unwrap().to_string(), canonical);
}

#[test]
fn other_spellings_print_to_the_same_module() {
    assert_round_trip(SAMPLE);
    assert_round_trip(
        ".global .f32 a = 1, b[] = {1.5e-3, -0d3FF0000000000000}; .global .s8 c[2] = {-128};
        .func f(.reg .b32 x) .maxntid 8 { .reg .b32 y, z<2>; add.s32 y, z1-4+0b1, 017; ; }",
    );
}

#[test]
fn whatever_still_parses_after_a_cut_prints_to_the_same_module() {
    let mut checked = 0;
    for (at, _) in CANONICAL.char_indices() {
        let Some(after) = CANONICAL.get(at + 1 + at % 5..) else { continue };
        let ptx = [&CANONICAL[..at], after].concat();
        if let Ok(module) = parse(&ptx) {
            assert_eq!(parse(&module.to_string()), Ok(module), "{ptx}");
            checked += 1;
        }
    }
    assert!(checked > 100, "only {checked} texts parsed");
}

#[test]
fn printed_text_can_be_searched_and_renumbered() {
    let ptx = parse(
        ".file 1 \"a.rs\"
        .entry k() {
            .shared .b8 tile[64];
            .loc 1 7 3
            st.shared.u8 [tile], 0;
        }
        .file 2 \"caf\\303\\251.h\"",
    )
    .unwrap()
    .to_string();
    let moved = text::Renumbering { name: "b.rs", lines: [(7, 70)].into() };
    let ptx = text::renumber(&ptx, &[("a.rs", moved)].into());
    let names: Vec<String> = parse(&ptx).unwrap().files.into_iter().map(|it| it.name).collect();
    assert_eq!(names, ["b.rs", "café.h"]);
    let store = ptx.lines().position(|line| line.contains("st.")).unwrap() + 1;
    assert_eq!(text::instruction_on_line(&ptx, store).1, Some("st.shared.u8"));
    assert_eq!(Vec::from_iter(text::positions_before(&ptx, store)), [[1, 70, 3]]);
    assert_eq!(text::shared_arrays(&ptx, "k").unwrap()[0].bytes, 64);
}

#[test]
fn a_pass_can_add_parameters_registers_labels_and_instructions() {
    let mut module =
        parse(".entry k(.param .u64 p) { .local .u32 x; st.local.u32 [x], 0; }").unwrap();
    let kernel = &mut module.functions[0];
    let param =
        kernel.add_param(Variable::new(format!("{}_skip", kernel.name), Space::Param, Type::U8));
    let (flag, end) = (kernel.add_register("%skip", Type::Pred), kernel.add_label("$end"));
    let load = Instruction {
        guard: None,
        opcode: Opcode::Ld,
        modifiers: [Space::Param.into(), Type::U8.into()].into(),
        operands: vec![Operand::Sink, Operand::Address(Some(Name::Variable(param)), 0)],
    };
    let branch = Instruction {
        guard: Some(Guard { register: flag, negated: false }),
        opcode: Opcode::Bra,
        modifiers: [].into(),
        operands: vec![Operand::Name(Name::Label(end), 0)],
    };
    kernel.body.splice(2..2, [load, branch].map(Statement::Instruction));
    kernel.body.push(Statement::Label(end));
    let expected = ".address_size 64
.entry k(.param .u64 p, .param .u8 k_skip)
{
\t.reg .pred %skip;
\t.local .u32 x;
\tld.param.u8 _, [k_skip];
\t@%skip bra $end;
\tst.local.u32 [x], 0;
$end:
}
";
    assert_eq!(module.to_string(), expected);
}
