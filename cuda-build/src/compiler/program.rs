//! Puts together the text that a compiler sees.
//!
//! The main file is generated. It has the templates of operations, the options' `#define`s, a prelude of
//! standard headers, an `#include` of each of the user's sources as `stage.rs` rewrites them, the C++ of the other
//! options, and the job's probes.

use std::fmt::Write;
use std::ops::Range;

use super::stage::{self, staged_name};
use super::{Goal, Job, demands, operations};
use crate::request::CompilerKind;
use crate::source::{File, Unit, header_names};

/// Headers that every source gets: nvcc includes them by itself, or kernels take them for granted.
const PRELUDE: [&str; 5] = ["assert.h", "limits.h", "math.h", "stdio.h", "stdlib.h"];

/// Headers that take a second to compile, by the start of their names.
const HEAVY: [&str; 6] =
    ["cooperative_groups", "cub/", "cuda/", "thrust/", "mma.h", "cuda_pipeline"];

/// A replacement for a part of a file. It has no line break, so that line numbers hold.
#[derive(Clone, Debug)]
pub(crate) struct Edit {
    pub(crate) file: usize,
    pub(crate) range: Range<usize>,
    pub(crate) text: String,
}

/// Changes that a diagnosis tries out, to see what else is wrong once one mistake is repaired.
#[derive(Clone, Debug, Default)]
pub(crate) struct Repairs {
    /// The edits do not overlap.
    pub(crate) edits: Vec<Edit>,
    /// Lines that go in front of the source.
    pub(crate) prelude: String,
}

/// The input of one compile. The main file is `head` followed by `body`.
pub(super) struct Program {
    /// The part of the main file that stays the same while a kernel is edited.
    pub(super) head: String,
    pub(super) body: String,
    /// Whether the head is worth precompiling.
    pub(super) heavy: bool,
    /// The name and the text of each of the user's files, of the headers generated for them, and of
    /// those of operations.
    pub(super) headers: Vec<(String, String)>,
}

impl Program {
    pub(super) fn new(job: &Job<'_>) -> Program {
        let unit = job.unit;
        // These are included, because a `#line` would keep the head from being precompiled.
        let templates = operations::headers(job);
        let mut head = String::new();
        for (name, _) in &templates {
            let _ = writeln!(head, "#include \"{name}\"");
        }
        for (directive, _) in &job.flags.directives {
            let _ = writeln!(head, "{directive}");
        }
        // CUB and Thrust put this list into their namespaces, and so into the symbols of kernels.
        // A source that reads it may choose its code by it, and keeps the true one.
        if job.arch != job.first_arch && !unit.mentions("__CUDA_ARCH_LIST__") {
            let first = job.first_arch.number;
            let _ =
                writeln!(head, "#undef __CUDA_ARCH_LIST__\n#define __CUDA_ARCH_LIST__ {first}0");
        }
        // Rust gets the values of exports and lists from this compile, so they must be those of the images.
        let has_values = !job.demands.exports.is_empty() || !job.demands.values.is_empty();
        if job.goal == Goal::DebugInfo && has_values && !job.flags.has_debug() {
            head.push_str("#undef __CUDACC_DEBUG__\n");
        }
        // Code written for bare NVRTC declares the fixed-width integers itself, in its own way.
        let stdint = (!unit.files.iter().any(declares_integers)).then_some("stdint.h");
        let mut leading = leading_headers(unit);
        // A header that is missing must be reported on the user's line.
        let found = |name: &&&str| {
            job.compiler.toolkit.header(name).is_some() || super::nvrtc::stands_in_for(name)
        };
        leading.truncate(leading.iter().take_while(found).count());
        let heavy = leading.iter().any(|name| HEAVY.iter().any(|it| name.starts_with(it)));
        leading.retain(|_| heavy);
        let predefined =
            (job.compiler.kind == CompilerKind::Nvrtc).then_some(super::nvrtc::PREDEFINED);
        for name in
            predefined.into_iter().chain(PRELUDE).chain(stdint).chain(leading.iter().copied())
        {
            let _ = writeln!(head, "#include <{name}>");
        }

        // A symbol with internal linkage holds a hash of the first external symbol. This function
        // makes that the same in every image.
        let mut body = format!("__device__ void __ck_first() {{}}\n{}", job.repairs.prelude);
        for name in demands::headers(job.demands, unit).filter(|it| found(&it)) {
            let _ = writeln!(body, "#include <{name}>");
        }
        for index in 0..unit.sources {
            let _ = writeln!(body, "#include \"{}\"", staged_name(index));
        }
        body.push_str(&demands::code(job.demands));
        let _ = writeln!(body, "#line 1 \"probe\"\n{}", job.probes);

        let (preamble, mut headers) = stage::headers(job);
        headers.extend(templates);
        body.insert_str(0, &preamble);
        Program { head, body, heavy, headers }
    }
}

/// Whether `file` has its own `typedef`, `using` or `#define` of a type from `<stdint.h>`.
fn declares_integers(file: &File) -> bool {
    (1..file.tokens().len()).any(|at| {
        let declared = || {
            matches!(
                (file.spelling(at - 1), file.spelling(at + 1)),
                ("using", "=")
                    | ("define", _)
                    | ("long" | "int" | "short" | "char" | "unsigned", ";")
            )
        };
        matches!(file.spelling(at).trim_start_matches('u'), "int64_t" | "intptr_t" | "int8_t")
            && declared()
    })
}

/// The toolkit headers with which the first source starts. They have include guards, so the main
/// file can include them first, where they can be precompiled.
fn leading_headers(unit: &Unit) -> Vec<&str> {
    let Some(file) = unit.files.first() else { return Vec::new() };
    let mut names = Vec::new();
    let mut next = 0;
    for range in header_names(file) {
        let operand = file.tokens_in(range.clone());
        let name = &file.text[range.start + 1..range.end - 1];
        let own = file.includes.iter().any(|(known, _)| *known == range);
        if operand.start != next + 2 || own {
            break;
        }
        next = operand.end;
        names.push(name);
    }
    names
}
