//! NVRTC has no C or C++ library. These headers stand in for the parts that device code uses.

use super::predefined;
use crate::toolkit::Toolkit;

/// C headers. Each is also available as `<cname>`, and declares its names in `std` too.
const C: [(&str, &str); 11] = [
    ("assert", include_str!("../headers/assert.h")),
    ("float", include_str!("../headers/float.h")),
    ("inttypes", include_str!("../headers/inttypes.h")),
    ("limits", include_str!("../headers/limits.h")),
    ("math", include_str!("../headers/math.h")),
    ("stdarg", ""),
    ("stddef", include_str!("../headers/stddef.h")),
    ("stdint", include_str!("../headers/stdint.h")),
    ("stdio", "#include <stddef.h>\nnamespace std { using ::printf; }\n"),
    ("stdlib", include_str!("../headers/stdlib.h")),
    ("string", "#include <stddef.h>\nnamespace std { using ::memcpy; using ::memset; }\n"),
];

/// C headers that sources include, and from which device code needs nothing.
const EMPTY: [&str; 5] = ["stdbool.h", "stdalign.h", "memory.h", "time.h", "sys/types.h"];

/// C++ headers that the toolkit has for device code, under `cuda/std/`.
const CXX: [&str; 15] = [
    "array",
    "bit",
    "complex",
    "concepts",
    "functional",
    "initializer_list",
    "iterator",
    "limits",
    "numeric",
    "optional",
    "ratio",
    "span",
    "tuple",
    "type_traits",
    "utility",
];

/// Toolkit headers that, under NVRTC alone, make `int64_t` a `long long`. On Linux nvcc makes it a
/// `long`, and overloads and templates can tell the difference. So NVRTC gets edited copies.
const WIDE_INTEGERS: [&str; 4] = [
    "cuda/std/cstdint",
    "cuda/std/__cuda/cstdint_prelude.h",
    "cuda_awbarrier_helpers.h",
    "cuda_pipeline_helpers.h",
];

/// Whether `name` is one of the C or C++ headers here.
pub(crate) fn stands_in_for(name: &str) -> bool {
    let stem = name.strip_suffix(".h").or_else(|| name.strip_prefix('c'));
    C.iter().any(|(known, _)| stem == Some(known)) || EMPTY.contains(&name) || CXX.contains(&name)
}

/// Each header's name and text.
pub(super) fn headers(toolkit: &Toolkit) -> Vec<(String, String)> {
    let once = |text: &str| format!("#pragma once\n{text}");
    let mut headers = vec![("algorithm".to_owned(), once(include_str!("../headers/algorithm.h")))];
    headers.push((predefined::NAME.to_owned(), predefined::text()));
    for (name, text) in C {
        let text = if name == "assert" { text.to_owned() } else { once(text) };
        headers.push((format!("{name}.h"), text));
        headers.push((format!("c{name}"), format!("#include <{name}.h>\n")));
    }
    headers.extend(EMPTY.map(|name| (name.to_owned(), String::new())));
    headers.extend(CXX.map(|name| {
        let text = format!(
            "#include <cuda/std/{name}>\nnamespace std {{ using namespace ::cuda::std; }}\n"
        );
        (name.to_owned(), text)
    }));
    for name in WIDE_INTEGERS.into_iter().filter(|_| !cfg!(windows)) {
        let Some(text) = toolkit.header(name).and_then(|it| std::fs::read_to_string(it).ok())
        else {
            continue;
        };
        let narrow = |line: &str| {
            let defines = ["int64_t;", "int64_t ", "intptr_t;"].iter().any(|it| line.contains(it))
                && (line.starts_with("typedef") || line.starts_with("using"));
            if defines { line.replace("long long", "long") } else { line.to_owned() }
        };
        headers.push((name.to_owned(), text.split_inclusive('\n').map(narrow).collect()));
    }
    headers
}
