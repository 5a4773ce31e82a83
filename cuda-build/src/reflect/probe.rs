//! Asks the compiler what DWARF does not say about a struct or an enum: its alignment, its
//! namespace and its signedness.
//!
//! A type's name alone may not be enough to write it down, so each is reached from the kernel or
//! the variable that uses it, with `decltype`. The answers are template arguments of a dummy
//! kernel's parameter, and come back in that kernel's mangled name.

use std::collections::{HashMap, HashSet};

use cuda_ptx::__private::{demangle, text};
use gimli::constants as dw;

use super::dwarf::{Dwarf, Id};
use super::nesting::Nesting;
use super::{builtin, layout};
use crate::compiler::{Goal, Job};
use crate::diagnostic::Diagnostic;
use crate::module::{Scalar, TypeId};

/// The diagnostics are those about access to private members. Every name is a reserved one, because
/// the source may have made any other a macro.
const SUPPORT: &str = "#pragma nv_diag_suppress 265,269,308,410
template <class __ck_T> struct __ck_box { typedef __ck_T __ck_is; };
template <class __ck_T> __device__ __ck_T &__ck_value();
template <class __ck_T> __device__ __ck_box<__ck_T> __ck_bare(const volatile __ck_T &);
template <class...> struct __ck_list;
template <class... __ck_A> __device__ __ck_list<__ck_A...> *__ck_params(void (*)(__ck_A...));
template <int, class> struct __ck_nth;
template <class __ck_T, class... __ck_A>
struct __ck_nth<0, __ck_list<__ck_T, __ck_A...> *> : __ck_box<__ck_T> {};
template <int __ck_N, class __ck_T, class... __ck_A>
struct __ck_nth<__ck_N, __ck_list<__ck_T, __ck_A...> *> : __ck_nth<__ck_N - 1, __ck_list<__ck_A...> *> {};
template <class __ck_T, bool = __is_enum(__ck_T)> struct __ck_signed { static const bool __ck_is = false; };
template <class __ck_T> struct __ck_signed<__ck_T, true> { static const bool __ck_is = (__underlying_type(__ck_T))-1 < 0; };
template <unsigned long long, unsigned long long, bool, class> struct __ck_facts;
template <class __ck_T> __device__ auto __ck_step(__ck_T *__ck, int) -> decltype(__ck + 1) { return __ck + 1; }
__device__ inline void __ck_step(const volatile void *, long) {}";

/// The questions about integers are numbered from here, beyond every entry of the debug information.
pub(super) const FIRST_INTEGER: Id = 1 << 30;

/// What the compiler said about one type.
#[derive(Clone, Debug)]
pub(super) struct Answer {
    pub(super) size: u64,
    pub(super) align: u64,
    pub(super) signed: bool,
    pub(super) id: TypeId,
    /// Its namespaces and then its name.
    pub(super) path: Vec<String>,
}

impl Answer {
    /// The Rust integer of an enum.
    pub(super) fn repr(&self) -> Option<Scalar> {
        Scalar::integer(self.signed, self.size)
    }
}

/// Text that makes DWARF show the members of each of the `hollow` structs that has any. The compiler
/// leaves them out unless some code needs the struct's size.
pub(super) fn need_sizes(hollow: &[String]) -> String {
    let calls: Vec<String> = hollow
        .iter()
        .map(|it| format!("__ck_step((decltype(&__ck_value<{it}>()))0, 0);\n"))
        .collect();
    format!("{SUPPORT}\n__device__ void __ck_need() {{\n{}}}\n", calls.concat())
}

/// The questions for one compile.
pub(super) struct Probes<'a> {
    dwarf: &'a Dwarf,
    seen: HashSet<Id>,
    lines: Vec<String>,
    /// How to write each struct that DWARF shows without its members.
    pub(super) hollow: Vec<String>,
    nesting: Nesting,
    /// The first type that nests too deeply.
    pub(super) too_deep: Option<Id>,
    /// Whether an integer may be an enum without enumerators, which DWARF does not tell apart.
    doubts_integers: bool,
}

impl<'a> Probes<'a> {
    pub(super) fn new(dwarf: &'a Dwarf, doubts_integers: bool) -> Probes<'a> {
        let (seen, lines, hollow, nesting) = Default::default();
        Probes { dwarf, seen, lines, hollow, nesting, too_deep: None, doubts_integers }
    }

    /// Asks about the type of a kernel's parameter, and all types within it.
    pub(super) fn parameter(&mut self, ty: Id, kernel: &str, index: usize) {
        self.add(ty, format!("__ck_nth<{index}, decltype(__ck_params({kernel}))>::__ck_is"));
    }

    /// The same for a variable.
    pub(super) fn variable(&mut self, ty: Id, name: &str) {
        self.add(ty, format!("decltype({name})"));
    }

    fn add(&mut self, ty: Id, written: String) {
        let dwarf = self.dwarf;
        let mut pending = vec![(ty, written)];
        while let Some((mut id, mut written)) = pending.pop() {
            loop {
                id = dwarf.plain(id);
                let levels = match dwarf[id].tag() {
                    dw::DW_TAG_pointer_type => 1,
                    dw::DW_TAG_array_type => dwarf.dimensions(id).len(),
                    _ => break,
                };
                written = format!("decltype({}__ck_value<{written}>())", "*".repeat(levels));
                id = dwarf[id].ty;
            }
            let entry = &dwarf[id];
            if self.doubts_integers && builtin::is_integer(entry) {
                self.question(FIRST_INTEGER + self.lines.len(), &written);
            }
            if !layout::is_aggregate(entry) || !self.seen.insert(id) {
                continue;
            }
            if entry.size == 0 {
                self.hollow.push(written);
                continue;
            }
            if builtin::toolkit_struct(entry).is_some() {
                continue;
            }
            if !self.nesting.allows(dwarf, id) {
                self.too_deep.get_or_insert(id);
                return;
            }
            self.question(id, &written);
            for (_, member) in
                layout::members(dwarf, id).iter().filter(|(_, it)| !it.name.is_empty())
            {
                pending.push((
                    member.ty,
                    format!("decltype(__ck_value<{written}>().{})", member.name),
                ));
            }
        }
    }

    fn question(&mut self, id: Id, written: &str) {
        let name = format!("__ck_type_{id}");
        self.lines.push(format!(
            "typedef decltype(__ck_bare(__ck_value<{written}>()))::__ck_is {name}; __global__ void \
             __ck_probe_{id}(__ck_facts<sizeof({name}), alignof({name}), __ck_signed<{name}>::__ck_is, {name}> *) {{}}"
        ));
    }

    /// Runs the compiler, if there is anything to ask. A type that it cannot answer for is left out.
    pub(super) fn ask(mut self, job: Job<'_>) -> Result<HashMap<Id, Answer>, Diagnostic> {
        while !self.lines.is_empty() {
            let probes = format!("{SUPPORT}\n{}", self.lines.join("\n"));
            let output = Job { goal: Goal::Ptx, line_info: false, probes: &probes, ..job }.run()?;
            if output.success {
                return Ok(text::kernel_symbols(&output.ptx).filter_map(read_answer).collect());
            }
            let errors = crate::diagnose::log::errors(&output.log);
            let failed: HashSet<usize> =
                errors.iter().flat_map(|it| it.lines_in("probe")).collect();
            let (asked, mut number) = (self.lines.len(), SUPPORT.lines().count());
            self.lines.retain(|_| {
                number += 1;
                !failed.contains(&number)
            });
            if self.lines.len() == asked {
                break;
            }
        }
        Ok(HashMap::new())
    }
}

/// Reads `_Z13__ck_probe_42P10__ck_factsILy24ELy8ELb0EN2ns1PEE`.
fn read_answer(symbol: &str) -> Option<(Id, Answer)> {
    let (_, symbol) = symbol.split_once("__ck_probe_")?;
    let (id, facts) = symbol.split_once("P10__ck_factsILy")?;
    let (size, facts) = facts.split_once("ELy")?;
    let (align, facts) = facts.split_once("ELb")?;
    let (signed, identity) = facts.split_once('E')?;
    let answer = Answer {
        size: size.parse().ok()?,
        align: align.parse().ok()?,
        signed: signed == "1",
        id: TypeId(identity.to_owned()),
        path: demangle::type_path(identity),
    };
    Some((id.parse().ok()?, answer))
}
