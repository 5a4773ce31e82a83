//! Writes the C++ of the options `instantiate`, `types`, `generic` and `export`.
//!
//! Each entry stands under a file name of its own, so that the compiler's message about it leads back to
//! its token.

use std::fmt::Write;

use super::log::Message;
use super::operations;
use crate::diagnostic::Setting;
use crate::request::Demands;
use crate::source::Unit;

/// `(X) + A()` is a sum if `X` is a value, and a cast that fails if `X` is a type. The size of the sum
/// tells an array from another value.
const EXPORT_HELPERS: &str = "template <int __ck_N> struct __ck_size { char __ck[__ck_N]; }; \
struct __ck_any {}; \
template <class __ck_T> __device__ __ck_size<2> operator+(const __ck_T &, __ck_any); \
template <class __ck_T, int __ck_N> __device__ __ck_size<3> operator+(const __ck_T (&)[__ck_N], __ck_any);";

/// Headers, and the number types that each declares.
const NUMBER_HEADERS: [(&str, &str); 3] = [
    ("cuda_fp16.h", "half __half half2 __half2"),
    ("cuda_bf16.h", "nv_bfloat16 __nv_bfloat16 nv_bfloat162 __nv_bfloat162"),
    ("cuda_fp8.h", "__nv_fp8_e4m3 __nv_fp8_e5m2"),
];

/// What an entry of `export` names.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ExportKind {
    Type,
    Value,
    Array,
}

impl ExportKind {
    /// A constant expression that says what the export `index` is.
    pub(crate) fn expression(index: usize) -> String {
        format!("sizeof(__ck_export_{index}<__ck_any>)")
    }

    /// From the value of that expression.
    pub(crate) fn from_value(value: usize) -> ExportKind {
        match value {
            2 => ExportKind::Value,
            3 => ExportKind::Array,
            _ => ExportKind::Type,
        }
    }
}

/// The file name under which the compiler reports on the text of an option. For an instance, the
/// index is that among all of [`Demands::instances`].
fn label(setting: Setting) -> String {
    format!("option {setting:?}").replace(['(', ')'], " ").trim_end().to_owned()
}

/// Appends to `code` a `line` that belongs to the entry `setting`.
pub(crate) fn add_line(code: &mut String, setting: Setting, line: &str) {
    let _ = writeln!(code, "#line 1 \"{}\"\n{line}", label(setting));
}

/// Whether `message` is about a line of the entry `setting`, or such a line led to it.
pub(crate) fn is_about(message: &Message, setting: Setting) -> bool {
    message.lines_in(&label(setting)).next().is_some()
}

/// The toolkit's headers for the number types in a set, which a template's own text never names. A
/// source may have its own type of such a name.
pub(super) fn headers(demands: &Demands, unit: &Unit) -> impl Iterator<Item = &'static str> {
    let is_own = |name: &str| {
        unit.occurrences(name).any(|(file, at)| {
            let [before, after] =
                [at.wrapping_sub(1), at + 1].map(|it| unit.files[file].spelling(it));
            matches!(before, "struct" | "class" | "using" | "define")
                || after == ";" && unit.files[file].at_namespace_scope()[at]
        })
    };
    let is_needed = move |name: &str| demands.members.iter().any(|it| it == name) && !is_own(name);
    let needed =
        NUMBER_HEADERS.into_iter().filter(move |(_, types)| types.split(' ').any(is_needed));
    needed.map(|(header, _)| header).filter(|header| !unit.mentions(header))
}

/// Code that compiles only if each entry fits the source, and that makes the instances.
pub(super) fn code(demands: &Demands) -> String {
    let mut code = String::new();
    for (setting, text) in demands.fragments() {
        let line = match setting {
            Setting::Member(index) => format!(
                "using __ck_member_{index} = {text}; static_assert(sizeof(__ck_member_{index}) > 0, \"\");"
            ),
            Setting::Export(index) => format!(
                "{} template <class, class = void> struct __ck_export_{index} {{}}; \
                 template <class __ck_A> struct __ck_export_{index}<__ck_A, decltype(void(({text}) + __ck_A()))> \
                 {{ decltype(({text}) + __ck_A()) __ck; }};",
                if index == 0 { EXPORT_HELPERS } else { "" }
            ),
            _ => format!("static_assert(sizeof({text}) > 0, \"\");"),
        };
        add_line(&mut code, setting, &line);
    }
    for (index, instance) in demands.instances.iter().enumerate() {
        if let Some((kind, callees)) = &instance.operation {
            operations::add_instance(&mut code, index, *kind, callees);
        }
        let instance = &instance.expression;
        add_line(
            &mut code,
            Setting::Instance(index),
            &format!(
                "__device__ void __ck_use_{index}() {{ auto __ck = {instance}; (void)__ck; }}"
            ),
        );
    }
    code
}
