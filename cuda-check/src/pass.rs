//! Runs the steps of the pass on each requested kernel of a module.

use std::collections::{BTreeSet, HashMap};
use std::ffi::c_long;

use cuda_ptx::__private::{Function, LineTable, parse};

use crate::analysis::{Arithmetic, Graph, Origins, Regions, Values};
use crate::flatten::flatten;
use crate::interface::{Checked, Kernel, Parameter, Refusal, Request, Summary};
use crate::plan::{Check, Plan, Preheader, RankCheck, plan};
use crate::problem::{Problem, Problems};
use crate::raw_text;
use crate::report::{self, Tables};
use crate::rewrite::rewrite;
use crate::symbols::Symbols;

/// Checks the requested kernels of `ptx`.
///
/// # Errors
///
/// Everything in them that cannot be checked.
pub fn check(ptx: &str, request: &Request<'_>) -> Result<Checked, Vec<Refusal>> {
    let refuse_all = |problem: Problem| {
        let (reason, help) = problem.words();
        vec![Refusal { kernel: None, line: None, reason, help }]
    };
    let mut module =
        parse(ptx).map_err(|error| refuse_all(Problem::Unusual(format!("a mistake: {error}"))))?;
    raw_text::drop_debug_information(&mut module);
    raw_text::vet(&module).map_err(refuse_all)?;
    let symbols = Symbols::new(&module, request).map_err(refuse_all)?;
    let requested: HashMap<_, _> = request.kernels.iter().map(|it| (it.symbol, it)).collect();
    let (mut lines, mut tables) = (LineTable::new(&module.files), Tables::default());
    let (mut rewritten, mut summaries, mut refusals) = (Vec::new(), Vec::new(), Vec::new());
    for (index, function) in module.functions.iter().enumerate() {
        let Some(kernel) = requested.get(function.name).filter(|_| function.is_kernel) else {
            continue;
        };
        match check_kernel(&symbols, &mut lines, &mut tables, index, kernel) {
            Ok((checked, summary)) => {
                rewritten.push((index, checked));
                summaries.push(summary);
            }
            Err(mut problems) => {
                problems.dedup();
                refusals.extend(problems.into_iter().map(|(line, problem)| {
                    let ((reason, help), line) =
                        (problem.words(), line.map(|it| report::line(&lines, it)));
                    Refusal { kernel: Some(function.name.to_owned()), line, reason, help }
                }));
            }
        }
    }
    if !refusals.is_empty() {
        return Err(refusals);
    }
    let tables = tables.finish(&lines);
    rewritten.into_iter().for_each(|(index, checked)| module.functions[index] = checked);
    Ok(Checked { ptx: module.to_string(), summaries, ..tables })
}

fn check_kernel<'m, 'a>(
    symbols: &Symbols<'m, 'a>,
    lines: &mut LineTable<'m>,
    tables: &mut Tables,
    index: usize,
    kernel: &Kernel<'_>,
) -> Result<(Function<'a>, Summary), Problems> {
    let (module, source) = (symbols.module, &symbols.module.functions[index]);
    let params = &kernel.params;
    let mut pairs = source.param_variables().zip(params);
    if params.len() != source.params.len()
        || pairs.any(|(it, &kind)| kind != Parameter::Value && it.size() != 8)
    {
        return Err(vec![(None, Problem::Unusual("other parameters than the source".into()))]);
    }
    let flat = flatten(symbols, lines, index)?;
    let graph = Graph::of(&flat.function);
    let values = Values::of(&flat, &graph);
    let regions = Regions::of(&values, kernel, symbols);
    let origins = Origins::of(&values, &regions);
    let mut arithmetic = Arithmetic::new(values, &regions);
    let plan = plan(&mut arithmetic, &origins, module.long_bits.unwrap_or(c_long::BITS) / 8)?;
    let architecture =
        module.target.trim_matches(|it: char| !it.is_ascii_digit()).parse().unwrap_or(0);
    Ok((
        rewrite(&arithmetic, &origins, &plan, tables, architecture),
        summarize(&arithmetic.values, &plan, tables),
    ))
}

fn summarize(values: &Values<'_, '_>, plan: &Plan, tables: &mut Tables) -> Summary {
    let (flat, graph) = (values.flat, values.graph);
    // Each check, as its block and the statements that it covers.
    let covered =
        |check: &Check| Vec::from_iter(check.members.iter().map(|&it| plan.accesses[it].at));
    let in_place = plan.checks.iter().filter(|it| !it.is_hoisted).map(covered);
    let mut all: Vec<_> = in_place.map(|it| (graph.block_of[it[0]], it)).collect();
    for Preheader { entry, checks, .. } in &plan.preheaders {
        all.extend(checks.iter().map(|&it| (*entry, covered(&plan.checks[it]))));
    }
    for (&at, image) in &plan.images {
        all.extend(image.has_check().then(|| (graph.block_of[at], vec![at])));
        if let RankCheck::Hoisted { entry, .. } = image.rank_check {
            all.push((entry, vec![at]));
        }
    }
    let in_loops: Vec<_> = all.iter().filter(|it| !graph.nest[it.0].is_empty()).collect();
    let lines = in_loops.iter().flat_map(|it| &it.1).filter_map(|&at| flat.lines[at]);
    Summary {
        symbol: flat.function.name.to_owned(),
        accesses: plan.accesses.len() + plan.images.len(),
        checks: all.len(),
        checks_in_loops: in_loops.len(),
        lines_in_loops: Vec::from_iter(BTreeSet::from_iter(lines.map(|it| tables.line(it)))),
    }
}
