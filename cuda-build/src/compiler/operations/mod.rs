//! Writes the C++ of the options `map`, `reduce`, `scan` and `filter`.
//!
//! The headers in this folder have one template kernel, and an algorithm for each option. After the source,
//! each of the user's functions is wrapped in a struct, which the kernel takes as a template argument. Start
//! at `kernel.h`.

use std::collections::BTreeSet;

use super::demands::add_line;
use super::log::Message;
use super::{Goal, Job};
use crate::diagnostic::Setting;
use crate::request::{Callee, OperationKind, Stage};

/// The start of the name of each header, as a compiler's messages have it.
pub(super) const FOLDER: &str = "__ck_operations/";
/// The start of the name of each struct that wraps a function. The function's index follows.
const WRAPPER: &str = "__ck_function_";

/// Why a name that the compiler accepts in an entry is no function that an operation can call.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Uncallable {
    Kernel,
    /// The source has no definition of it.
    Undefined,
}

macro_rules! header {
    ($name:literal) => {
        ($name, include_str!($name))
    };
}

/// The name and the text of each header that `job` needs, in order. They must come before any macro of the
/// user's.
pub(super) fn headers(job: &Job<'_>) -> Vec<(String, String)> {
    let instances = job.demands.instances.iter();
    let kinds: BTreeSet<_> = instances.filter_map(|it| Some(it.operation.as_ref()?.0)).collect();
    if kinds.is_empty() {
        return Vec::new();
    }
    let mut headers = vec![header!("signatures.h"), header!("kernel.h")];
    if job.goal != Goal::DebugInfo && job.probes.is_empty() {
        headers.insert(1, header!("start.h"));
        headers.push(header!("chunks.h"));
        headers.extend(
            kinds.iter().any(|&it| it != OperationKind::Map).then_some(header!("partials.h")),
        );
        headers.extend(kinds.iter().map(|kind| match kind {
            OperationKind::Map => header!("map.h"),
            OperationKind::Reduce => header!("reduce.h"),
            OperationKind::Scan => header!("scan.h"),
            OperationKind::Filter => header!("filter.h"),
        }));
    }
    headers.into_iter().map(|(name, text)| (format!("{FOLDER}{name}"), text.to_owned())).collect()
}

/// Appends the code that defines the expression of the instance `index`, and judges its functions.
pub(super) fn add_instance(
    code: &mut String,
    index: usize,
    kind: OperationKind,
    callees: &[Callee],
) {
    let wrapper = |callee: &Callee| format!("{WRAPPER}{}_{index}", callee.index);
    for callee @ Callee { expression, .. } in callees {
        // The parentheses rule out argument-dependent lookup.
        let line = format!(
            "struct {} {{ using __ck_is = decltype(__ck_each::__ck_signature(&{expression})); \
             template <class... __ck_A> static __device__ __forceinline__ decltype(auto) __ck_call(__ck_A &&...__ck) \
             {{ return ({expression})(__ck...); }} }};",
            wrapper(callee)
        );
        add_line(code, Setting::Function(callee.index), &line);
    }
    let of = |stage| callees.iter().find(|it| it.stage == stage).map(wrapper);
    let operator = of(Stage::Operator).or_else(|| of(Stage::Each)).unwrap_or_default();
    let [each, finish] = [Stage::Each, Stage::Finish]
        .map(|it| of(it).unwrap_or_else(|| format!("__ck_each::__ck_identity<{operator}>")));
    let line = format!(
        "struct __ck_entry_{index} : __ck_each::__ck_entry<__ck_each::__ck_{}, {each}, {operator}, {finish}> {{}}; \
         using __ck_kernel_{index} = __ck_each::__ck_instance<__ck_entry_{index}>;",
        kind.name()
    );
    add_line(code, Setting::Instance(index), &line);
    for callee in callees {
        let stage = match callee.stage {
            Stage::Each => "each",
            Stage::Operator => "operator",
            Stage::Finish => "finish",
        };
        let line =
            format!("static_assert(sizeof(__ck_entry_{index}::__ck_{stage}_verdict) > 0, \"\");");
        add_line(code, Setting::Function(callee.index), &line);
    }
}

/// The key that `signatures.h` gives for a function that does not fit its place.
pub(crate) fn misfit(message: &Message) -> Option<&str> {
    Some(message.text.split_once("misfit: ")?.1.trim_end_matches(['"', ' ']))
}

/// Whether `message` points into these headers.
pub(crate) fn is_inside(message: &Message) -> bool {
    message.file.contains(FOLDER)
}

/// Whether `text`, from a compiler, names something in these headers or in the code that uses them.
pub(crate) fn is_mentioned_in(text: &str) -> bool {
    text.contains("__ck_each") || text.contains(WRAPPER)
}

/// The indices of a function that the account of `message` names, and of its instance.
pub(crate) fn named_function(message: &Message) -> Option<(usize, usize)> {
    message.notes.iter().find_map(|note| {
        let mut numbers = note.split_once(WRAPPER)?.1.split(|c: char| !c.is_ascii_digit());
        Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
    })
}
