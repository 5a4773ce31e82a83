//! Gets from the compiler what DWARF does not say about a struct or an enum: its alignment, its
//! namespaces and its signedness. For a function pointer, it gets the mangled name, which tells
//! signatures apart.
//!
//! A probe is an empty kernel that is appended to the source. The type of its parameter has
//! `sizeof`, `alignof`, the signedness and the probed type as template arguments, so the results
//! can be read from the kernel's mangled name in the PTX.
//!
//! The name in DWARF is not always enough to write a type in C++. So each type is written with
//! `decltype`, starting from the kernel or the variable that uses it.

use std::collections::{HashMap, HashSet};

use cuda_ptx::__private::{demangle, text};
use gimli::constants as dw;

use super::dwarf::{Dwarf, Entry, Id};
use super::nesting::Nesting;
use super::{builtin, layout};
use crate::compiler::{Goal, Job};
use crate::diagnostic::Diagnostic;
use crate::module::{Scalar, TypeId};

/// The C++ that the probes use. The pragma suppresses the errors about access to private members.
/// Every name is a reserved identifier, because the source may define any other as a macro.
const HELPER_TEMPLATES: &str = "#pragma nv_diag_suppress 265,269,308,410
template <class __ck_T> struct __ck_box { typedef __ck_T __ck_is; };
template <class __ck_T> __device__ __ck_T &__ck_value();
template <class __ck_T> __device__ __ck_box<__ck_T> __ck_bare(const volatile __ck_T &);
template <class...> struct __ck_list;
template <class __ck_R, class... __ck_A> __device__ __ck_list<__ck_A...> *__ck_params(__ck_R (*)(__ck_A...));
template <class __ck_R, class... __ck_A> __device__ __ck_R __ck_result(__ck_R (*)(__ck_A...));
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

/// The probes of integers are numbered from here, above the id of any DWARF entry.
pub(super) const FIRST_INTEGER_ID: Id = 1 << 30;

/// The result of one probe.
#[derive(Clone, Debug)]
pub(super) struct TypeInfo {
    pub(super) size: u64,
    pub(super) align: u64,
    pub(super) signed: bool,
    pub(super) id: TypeId,
    /// The type's namespaces, and then its name.
    pub(super) path: Vec<String>,
}

impl TypeInfo {
    /// For an enum, its underlying integer type.
    pub(super) fn repr(&self) -> Option<Scalar> {
        Scalar::integer(self.signed, self.size)
    }
}

/// C++ that makes DWARF list the members of each `incomplete` struct that has a definition. The
/// compiler leaves the members out unless some code needs the struct's size, as pointer arithmetic
/// does.
pub(super) fn completion_code(incomplete: &[String]) -> String {
    let calls: Vec<String> = incomplete
        .iter()
        .map(|it| format!("__ck_step((decltype(&__ck_value<{it}>()))0, 0);\n"))
        .collect();
    format!("{HELPER_TEMPLATES}\n__device__ void __ck_need() {{\n{}}}\n", calls.concat())
}

/// Collects the probes for one compile.
pub(super) struct Probes<'a> {
    dwarf: &'a Dwarf,
    seen: HashSet<Id>,
    /// One line of C++ for each probe, so that an error's line number tells which probe failed.
    lines: Vec<String>,
    /// The C++ type expression of each struct that DWARF shows without its members.
    pub(super) incomplete: Vec<String>,
    nesting: Nesting,
    /// The first type that nests too deeply.
    pub(super) too_deep: Option<Id>,
    /// Whether to probe integers too, because DWARF shows an enum without enumerators as an
    /// integer.
    probes_integers: bool,
}

impl<'a> Probes<'a> {
    pub(super) fn new(dwarf: &'a Dwarf, probes_integers: bool) -> Probes<'a> {
        let (seen, lines, incomplete, nesting) = Default::default();
        Probes { dwarf, seen, lines, incomplete, nesting, too_deep: None, probes_integers }
    }

    /// Adds probes for the type of a kernel's parameter, and for all types within it.
    pub(super) fn parameter(&mut self, ty: Id, kernel: &str, index: usize) {
        let ty = self.dwarf.referent(ty).unwrap_or(ty);
        self.add(ty, format!("__ck_nth<{index}, decltype(__ck_params({kernel}))>::__ck_is"));
    }

    /// The same for what `function` returns.
    pub(super) fn result(&mut self, ty: Id, function: &str) {
        self.add(ty, format!("decltype(__ck_result({function}))"));
    }

    /// Adds probes for `ty`, which C++ spells `cpp_type`, and for all types within it.
    pub(super) fn add(&mut self, ty: Id, cpp_type: String) {
        let dwarf = self.dwarf;
        let mut pending = vec![(ty, cpp_type)];
        while let Some((mut id, mut cpp_type)) = pending.pop() {
            loop {
                id = dwarf.underlying(id);
                let levels = match dwarf[id].tag() {
                    dw::DW_TAG_pointer_type if !dwarf.is_function_pointer(id) => 1,
                    dw::DW_TAG_array_type => dwarf.dimensions(id).len(),
                    _ => break,
                };
                cpp_type = format!("decltype({}__ck_value<{cpp_type}>())", "*".repeat(levels));
                id = dwarf[id].ty;
            }
            let entry = &dwarf[id];
            if self.probes_integers && builtin::is_integer(entry) {
                self.add_probe(FIRST_INTEGER_ID + self.lines.len(), &cpp_type);
            }
            if dwarf.is_function_pointer(id) && self.seen.insert(id) {
                self.add_probe(id, &cpp_type);
            }
            if !layout::is_aggregate(entry) || !self.seen.insert(id) {
                continue;
            }
            if entry.size == 0 {
                self.incomplete.push(cpp_type);
                continue;
            }
            if builtin::toolkit_struct(entry).is_some() {
                continue;
            }
            if !self.nesting.allows(dwarf, id) {
                self.too_deep.get_or_insert(id);
                return;
            }
            self.add_probe(id, &cpp_type);
            let has_type = |it: &Entry| !it.name.is_empty() && !dwarf.leads_to_function(it.ty);
            for (_, member) in layout::members(dwarf, id).iter().filter(|(_, it)| has_type(it)) {
                pending.push((
                    member.ty,
                    format!("decltype(__ck_value<{cpp_type}>().{})", member.name),
                ));
            }
        }
    }

    fn add_probe(&mut self, id: Id, cpp_type: &str) {
        let name = format!("__ck_type_{id}");
        self.lines.push(format!(
            "typedef decltype(__ck_bare(__ck_value<{cpp_type}>()))::__ck_is {name}; __global__ void \
             __ck_probe_{id}(__ck_facts<sizeof({name}), alignof({name}), __ck_signed<{name}>::__ck_is, {name}> *) {{}}"
        ));
    }

    /// Compiles the probes, if there are any. Probes that fail to compile are dropped and the rest
    /// are tried again, so their types are missing from the result.
    pub(super) fn run(mut self, job: Job<'_>) -> Result<HashMap<Id, TypeInfo>, Diagnostic> {
        while !self.lines.is_empty() {
            let probes = format!("{HELPER_TEMPLATES}\n{}", self.lines.join("\n"));
            let output = Job { goal: Goal::Ptx, line_info: false, probes: &probes, ..job }.run()?;
            if output.success {
                return Ok(text::kernel_symbols(&output.ptx)
                    .filter_map(parse_probe_symbol)
                    .collect());
            }
            let errors = output.errors();
            let failed: HashSet<usize> =
                errors.iter().flat_map(|it| it.lines_in("probe")).collect();
            let (asked, mut number) = (self.lines.len(), HELPER_TEMPLATES.lines().count());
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

/// Parses a probe's mangled name. `_Z13__ck_probe_42P10__ck_factsILy24ELy8ELb0EN2ns1PEE` says that
/// entry 42 is `ns::P`, with size 24 and alignment 8, and is not signed.
fn parse_probe_symbol(symbol: &str) -> Option<(Id, TypeInfo)> {
    let (_, symbol) = symbol.split_once("__ck_probe_")?;
    let (id, rest) = symbol.split_once("P10__ck_factsILy")?;
    let (size, rest) = rest.split_once("ELy")?;
    let (align, rest) = rest.split_once("ELb")?;
    // The last `E` closes the list of template arguments.
    let (signed, identity) = rest.strip_suffix('E')?.split_once('E')?;
    let info = TypeInfo {
        size: size.parse().ok()?,
        align: align.parse().ok()?,
        signed: signed == "1",
        id: TypeId(identity.to_owned()),
        path: demangle::type_path(identity),
    };
    Some((id.parse().ok()?, info))
}
