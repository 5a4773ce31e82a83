//! Gets from the compiler the types and the constants that a call's options name.
//!
//! A type gets into the debug information as the parameter of an added kernel, and a constant gets into
//! the PTX as the initial value of an added variable. Some questions follow from earlier answers: an export
//! may be a type or a value, and the type of a template's value shows only in an instance.

use std::collections::HashMap;

use cuda_ptx::__private::{demangle, text};
use gimli::constants as dw;

use super::dwarf::{Dwarf, Id};
use crate::compiler::Output;
use crate::compiler::demands::{ExportKind, add_line, is_about};
use crate::diagnostic::Setting;
use crate::module::{Scalar, Type};
use crate::request::{Demands, InstanceName};

/// Wraps a constant in a struct, whose initial value PTX shows as bytes. An array has to be copied.
const HELPER_TEMPLATES: &str = "template <class __ck_T> struct __ck_plain { typedef __ck_T __ck_is; };
template <class __ck_T> struct __ck_plain<const __ck_T> : __ck_plain<__ck_T> {};
template <class __ck_T> struct __ck_plain<__ck_T &> : __ck_plain<__ck_T> {};
template <class __ck_T> struct __ck_bytes { typename __ck_plain<__ck_T>::__ck_is __ck; };
template <class __ck_T> __device__ constexpr void __ck_assign(__ck_T &__ck_to, const __ck_T &__ck) { __ck_to = __ck; }
template <class __ck_T, int __ck_N> __device__ constexpr void __ck_assign(__ck_T (&__ck_to)[__ck_N], const __ck_T (&__ck)[__ck_N])
{ for (int __ck_i = 0; __ck_i < __ck_N; ++__ck_i) __ck_assign(__ck_to[__ck_i], __ck[__ck_i]); }
template <class __ck_T> __device__ constexpr __ck_bytes<__ck_T> __ck_copy(const __ck_T &__ck)
{ __ck_bytes<__ck_T> __ck_to{}; __ck_assign(__ck_to.__ck, __ck); return __ck_to; }
";

/// What to ask in the next compile.
#[derive(Default, PartialEq)]
pub(super) struct Questions {
    /// Each type as C++, and the option to blame if it does not compile.
    types: Vec<(String, Setting)>,
    /// What each export is, once that is known.
    kinds: Vec<ExportKind>,
}

/// What the compiler has answered.
#[derive(Default)]
pub(super) struct Answers {
    /// Each type as C++, and its entry in the debug information.
    pub(super) types: Vec<(String, Id)>,
    kinds: Vec<ExportKind>,
    /// The bytes of each exported constant that holds no address.
    pub(super) values: HashMap<usize, Vec<u8>>,
}

/// The type of a template's value parameter, if it is one so common that asking would be a waste.
pub(super) fn common_type(spelling: &str) -> Option<Type> {
    let common = [("int", Scalar::I32), ("unsigned", Scalar::U32), ("bool", Scalar::Bool)];
    common.into_iter().find(|it| it.0 == spelling).map(|it| Type::Scalar(it.1))
}

fn export_type(spelling: &str, kind: ExportKind) -> String {
    if kind == ExportKind::Type { spelling.to_owned() } else { format!("decltype({spelling})") }
}

impl Questions {
    /// All that can be asked, given the `answers` so far and the `arguments` of the demanded instances.
    pub(super) fn new(
        demands: &Demands,
        answers: &Answers,
        arguments: &[Vec<demangle::Argument>],
    ) -> Questions {
        let members = demands.members.iter().cloned().zip((0..).map(Setting::Member));
        let exports = demands.exports.iter().zip(&answers.kinds);
        let exports =
            exports.map(|(it, kind)| export_type(it, *kind)).zip((0..).map(Setting::Export));
        let mut types: Vec<(String, Setting)> = members.chain(exports).collect();
        for (instance, arguments) in demands.instances.iter().zip(arguments) {
            let InstanceName::Generic { values, .. } = &instance.name else { continue };
            for (ty, _) in values.iter().filter_map(|&at| arguments.get(at)?.value.clone()) {
                if common_type(&ty).is_none() && types.iter().all(|it| it.0 != ty) {
                    types.push((ty, instance.setting));
                }
            }
        }
        Questions { types, kinds: answers.kinds.clone() }
    }

    /// The C++ that asks them.
    pub(super) fn code(&self, demands: &Demands) -> String {
        let mut code =
            if self.kinds.is_empty() { String::new() } else { HELPER_TEMPLATES.to_owned() };
        for (index, (ty, setting)) in self.types.iter().enumerate() {
            let name = format!("__ck_asked_{index}");
            add_line(
                &mut code,
                *setting,
                &format!(
                    "using {name} = {ty}; extern \"C\" __global__ void __ck_ask_{index}({name} &) {{}}"
                ),
            );
        }
        for (index, name) in demands.exports.iter().enumerate() {
            let line = match self.kinds.get(index) {
                None => {
                    format!("__device__ char __ck_kind_{index}[{}];", ExportKind::expression(index))
                }
                Some(ExportKind::Type) => continue,
                Some(ExportKind::Value) => {
                    format!(
                        "__device__ __ck_bytes<decltype({name})> __ck_constant_{index} = {{ {name} }};"
                    )
                }
                Some(ExportKind::Array) => {
                    format!(
                        "constexpr auto __ck_array_{index} = __ck_copy({name}); __device__ auto __ck_constant_{index} = __ck_array_{index};"
                    )
                }
            };
            add_line(&mut code, Setting::Export(index), &line);
        }
        code
    }

    /// The export that has made the compile of these questions fail.
    pub(super) fn failed_export(&self, output: &Output) -> Option<usize> {
        let errors = output.errors();
        (0..self.kinds.len())
            .find(|&index| errors.iter().any(|it| is_about(it, Setting::Export(index))))
    }

    /// Reads the answers from `ptx` and its debug information.
    pub(super) fn answers(&self, demands: &Demands, dwarf: &Dwarf, ptx: &str) -> Answers {
        let mut types = Vec::new();
        for &id in dwarf.top_level.iter().filter(|_| !self.types.is_empty()) {
            let index = dwarf[id].symbol.strip_prefix("__ck_ask_").and_then(|it| it.parse().ok());
            let parameter = dwarf.children(id, dw::DW_TAG_formal_parameter).next();
            if let (Some((ty, _)), Some(parameter)) =
                (index.and_then(|it: usize| self.types.get(it)), parameter)
            {
                types.push((ty.clone(), dwarf[dwarf.underlying(parameter.ty)].ty));
            }
        }
        let (mut kinds, mut values) = (self.kinds.clone(), HashMap::new());
        for index in 0..demands.exports.len() {
            match kinds.get(index) {
                Some(ExportKind::Type) => {}
                Some(_) => values.extend(
                    text::initial_bytes(ptx, &format!("__ck_constant_{index}"))
                        .map(|it| (index, it)),
                ),
                None => {
                    let size = text::initial_bytes(ptx, &format!("__ck_kind_{index}"))
                        .map_or(0, |it| it.len());
                    kinds.push(ExportKind::from_value(size));
                }
            }
        }
        Answers { types, kinds, values }
    }
}

impl Answers {
    /// The entry of the type that is spelt `ty`.
    pub(super) fn entry(&self, ty: &str) -> Option<Id> {
        self.types.iter().find(|it| it.0 == ty).map(|it| it.1)
    }

    /// The entry of the export `index` or of its type, and whether it is a constant.
    pub(super) fn export(&self, index: usize, spelling: &str) -> Option<(Id, bool)> {
        let kind = *self.kinds.get(index)?;
        Some((self.entry(&export_type(spelling, kind))?, kind != ExportKind::Type))
    }
}
