//! Names and headers that the compiler does not know.

use super::log::Message;
use super::{Finding, Scene};
use crate::compiler::program::Edit;
use crate::request::CompilerKind;
use crate::spelling::closest;

const BUILT_IN: &str = "threadIdx blockIdx blockDim gridDim warpSize __syncthreads __syncwarp \
    __threadfence __threadfence_block __shfl_sync __shfl_up_sync __shfl_down_sync __shfl_xor_sync \
    __ballot_sync __any_sync __all_sync __activemask __popc __clz __ffs __ldg __expf __logf \
    atomicAdd atomicSub atomicMin atomicMax atomicAnd atomicOr atomicXor atomicExch atomicCAS \
    atomicInc atomicDec printf assert sqrtf rsqrtf expf logf powf sinf cosf tanhf fabsf fminf fmaxf \
    floorf ceilf __half2float __float2half make_float2 make_float3 make_float4 return const";

const TYPES: &str = "void bool char short int long float double unsigned size_t int8_t int16_t \
    int32_t int64_t uint8_t uint16_t uint32_t uint64_t float2 float3 float4 int2 int4 dim3 const struct";

/// What other languages call C++'s types.
const FOREIGN_TYPES: [(&str, &str); 16] = [
    ("f32", "float"),
    ("f64", "double"),
    ("float32", "float"),
    ("float64", "double"),
    ("usize", "size_t"),
    ("isize", "ptrdiff_t"),
    ("i8", "int8_t"),
    ("i16", "int16_t"),
    ("i32", "int32_t"),
    ("i64", "int64_t"),
    ("u8", "uint8_t"),
    ("u16", "uint16_t"),
    ("u32", "uint32_t"),
    ("u64", "uint64_t"),
    ("uchar", "uint8_t"),
    ("boolean", "bool"),
];

/// Headers, and the starts of the names that they declare. `$` ends a whole name.
const DECLARED_IN: [(&str, &str); 10] = [
    ("cuda_bf16.h", "__nv_bfloat16 nv_bfloat16 __bfloat16 __float2bfloat16"),
    ("cuda_fp16.h", "half$ half2$ __half __float2half __floats2half __hadd2 __hmul __hfma"),
    ("cuda_fp8.h", "__nv_fp8"),
    ("float.h", "FLT_ DBL_"),
    ("math_constants.h", "CUDART_"),
    ("cuComplex.h", "cuComplex cuFloatComplex cuDoubleComplex make_cu"),
    ("cooperative_groups.h", "cooperative_groups$"),
    ("mma.h", "nvcuda$"),
    ("cub/cub.cuh", "cub$"),
    ("curand_kernel.h", "curand"),
];

/// Headers of libraries that come apart from the compiler, and their packages on PyPI.
const PACKAGES: [(&str, &str); 14] = [
    ("curand", "nvidia-curand"),
    ("cublas", "nvidia-cublas"),
    ("cufft", "nvidia-cufft"),
    ("cusparse", "nvidia-cusparse"),
    ("cusolver", "nvidia-cusolver"),
    ("npp", "nvidia-npp"),
    ("cutlass/", "nvidia-cutlass"),
    ("cute/", "nvidia-cutlass"),
    ("cub/", "nvidia-cuda-cccl"),
    ("thrust/", "nvidia-cuda-cccl"),
    ("cuda/", "nvidia-cuda-cccl"),
    ("nv/", "nvidia-cuda-cccl"),
    ("crt/", "nvidia-cuda-crt"),
    ("cuda_fp", "nvidia-cuda-runtime"),
];

/// Headers that only host code has a use for.
const HOST_HEADERS: &str = "iostream fstream sstream iomanip ostream istream string vector map set \
    unordered_map unordered_set list deque queue memory chrono random thread mutex stdexcept \
    exception ctime cerrno errno.h unistd.h sys/time.h malloc.h ctype.h cctype new atomic windows.h";

/// The name in a message that says it is undefined.
pub(super) fn undefined_name(message: &Message) -> Option<&str> {
    let text = &message.text;
    let says = (text.starts_with("identifier \"") && text.ends_with("is undefined"))
        || text.ends_with("is not a type name");
    message.subject().filter(|_| says)
}

/// The header in a message that says it cannot be found.
pub(super) fn missing_header(message: &Message) -> Option<&str> {
    let by_front_end = ["cannot open source file \"", "could not open source file \""];
    // The name may have quotes in it.
    if let Some(rest) = by_front_end.iter().find_map(|it| message.text.strip_prefix(it)) {
        return rest.rsplit_once('"').map(|(name, _)| name);
    }
    if message.text.starts_with("Cannot open include file") {
        return message.subject();
    }
    message.text.strip_suffix(": No such file or directory")
}

pub(super) fn header(scene: &Scene<'_>) -> Option<Finding> {
    let name = scene.errors.iter().find_map(|(_, message)| missing_header(message))?;
    let file = scene.file();
    let operand = scene
        .statement
        .clone()
        .find(|&at| file.spelling(at) == "include")
        .map_or(scene.spot.token, |at| at + 1);
    Some(explain_header(scene.job, name, scene.unit().place(scene.spot.file, operand)))
}

pub(super) fn explain_header(
    job: crate::compiler::Job<'_>,
    name: &str,
    place: crate::diagnostic::Place,
) -> Finding {
    let error = |message: String| crate::diagnostic::Diagnostic::new(place.clone(), message);
    let toolkit = job.compiler.toolkit;
    let error = if let Some((reason, help)) = job.unit.unreadable(name) {
        error(format!("`{name}` {reason}")).help(help)
    } else if HOST_HEADERS.split_whitespace().any(|it| it == name)
        && job.compiler.kind == CompilerKind::Nvrtc
    {
        return super::code::host_code(error(format!(
            "`<{name}>` is for host code, which NVRTC cannot compile"
        )));
    } else if let Some((_, package)) = PACKAGES.iter().find(|(start, _)| name.starts_with(start)) {
        let suffix = if job.compiler.facts.version.0 == 12 && *package != "nvidia-cutlass" {
            "-cu12"
        } else {
            ""
        };
        let wheels = toolkit
            .root
            .ancestors()
            .find(|it| it.ends_with("nvidia"))
            .filter(|_| *package != "nvidia-cutlass");
        let whole = "add its include folder with `#![include(\"...\")]`";
        error(format!("`{name}` belongs to a library that is not installed")).help(match wheels {
            Some(_) => format!("`pip install --target DIR {package}{suffix}`, and {whole}"),
            None => {
                format!("install it, for example with `pip install {package}{suffix}`, and {whole}")
            }
        })
    } else {
        let names = [
            "cuda_fp16.h",
            "cuda_bf16.h",
            "cuda_runtime.h",
            "cooperative_groups.h",
            "stdint.h",
            "stdio.h",
            "math.h",
        ];
        let error = error(format!("the header `{name}` cannot be found"));
        match closest(name, names) {
            Some(meant) => error.help(format!("did you mean `{meant}`?")),
            // It may be one of the host's, which only nvcc sees.
            None => {
                let error =
                    error.help("add its folder with `#![include(\"path/from/Cargo.toml\")]`");
                return Finding {
                    nvcc_may_help: true,
                    ends_diagnosis: true,
                    ..Finding::new(error)
                };
            }
        }
    };
    Finding { ends_diagnosis: true, ..Finding::new(error) }
}

/// A name with a letter outside ASCII. NVRTC takes none, and nvcc none that reaches the PTX.
pub(super) fn not_ascii(scene: &Scene<'_>) -> Option<Finding> {
    let file = scene.file();
    let refused = scene.job.compiler.kind == CompilerKind::Nvrtc
        || scene.errors.iter().any(|(_, it)| it.text.starts_with("Universal character"));
    let is_foreign = |&at: &usize| {
        refused && file.is_word(at) && !file.spelling(at).is_ascii() && !scene.is_repaired(at)
    };
    // An error that comes out of a macro stands at its use.
    let in_macro = || {
        let unrecognized = scene.errors.iter().any(|(_, it)| it.text == "unrecognized token");
        (0..scene.spot.token)
            .filter(|&at| unrecognized && file.tokens()[at].in_directive)
            .find(is_foreign)
    };
    let at = scene.statement.clone().find(is_foreign).or_else(in_macro)?;
    let name = file.spelling(at);
    let letter =
        |c: char| if c.is_ascii() { c.to_string() } else { format!("u{:x}", u32::from(c)) };
    let ascii: String = name.chars().map(letter).collect();
    let edits = scene.unit().occurrences(name).map(|(file, token)| Edit {
        file,
        range: scene.unit().files[file].tokens()[token].range.clone(),
        text: ascii.clone(),
    });
    let error = scene.error(
        at,
        format!("the name `{name}` has letters outside ASCII, which CUDA does not take"),
    );
    let error = error.help("spell it with ASCII letters, digits and `_`");
    Some(Finding { edits: edits.collect(), ..Finding::new(error) })
}

/// An unknown word, as a type or as a value.
pub(super) fn unknown(scene: &Scene<'_>) -> Option<Finding> {
    let file = scene.file();
    let (at, name) = scene.errors.iter().find_map(|(spot, message)| {
        let word = file.spelling(spot.token);
        let misread = [
            "this declaration has no storage class",
            "name followed by \"::\"",
            "name must be a namespace name",
        ];
        let misread =
            misread.iter().any(|it| message.text.starts_with(it)) && file.is_word(spot.token);
        Some((spot.token, undefined_name(message).or(misread.then_some(word))?))
    })?;
    let is_own_token = file.spelling(at) == name;
    let after = (at + 1..)
        .find(|&it| !matches!(file.spelling(it), "*" | "&" | "const" | "__restrict__"))?;
    let starts_declaration = at == scene.statement.start
        || file.is_word(at - 1) && !matches!(file.spelling(at - 1), "return" | "else")
        || matches!(file.spelling(at - 1), "(" | ",")
            && scene.declaration.start == scene.statement.start;
    let is_type =
        is_own_token && (file.is_word(at + 1) || (starts_declaration && file.is_word(after)));
    let what = if is_type { "is not a known type" } else { "is not defined" };
    let mut finding = Finding {
        taints: vec![name.to_owned()],
        ..Finding::new(scene.error(at, format!("`{name}` {what}")))
    };

    let whole = format!("{name}$");
    let declares =
        |(_, starts): &&(&str, &str)| starts.split(' ').any(|start| whole.starts_with(start));
    if let Some((header, _)) =
        DECLARED_IN.iter().find(declares).filter(|(header, _)| !scene.unit().mentions(header))
    {
        finding.error = finding.error.help(format!("add `#include <{header}>`"));
        finding.prelude = scene
            .job
            .compiler
            .toolkit
            .header(header)
            .map_or_else(String::new, |_| format!("#include <{header}>\n"));
        return Some(finding);
    }
    let known = if is_type { TYPES } else { BUILT_IN }.split_whitespace();
    let decorated =
        [format!("{name}_t"), format!("__{}", name.trim_matches('_')), format!("{name}_sync")];
    // Of the user's words, only those that stand earlier can be what was meant.
    let earlier =
        (0..at).rev().take(20_000).filter(|&it| file.is_word(it)).map(|it| file.spelling(it));
    let meant = (FOREIGN_TYPES.iter().find(|(foreign, _)| *foreign == name).map(|(_, own)| *own))
        .or_else(|| known.clone().find(|it| decorated.iter().any(|name| name == it)))
        .or_else(|| closest(name, known.chain(earlier)));
    let defined_later = (at + 1..file.tokens().len()).any(|it| {
        file.spelling(it) == name
            && file.is_word(it - 1)
            && file.spelling(it + 1) == "("
            && !scene.declaration.contains(&it)
            && file.spelling(it - 1) != "return"
    });
    finding.error = match meant {
        _ if defined_later => {
            finding.error.help("C++ reads from the top: move its definition above this use")
        }
        Some(meant) => finding.error.help(format!("did you mean `{meant}`?")),
        None if is_type => finding.error.help("declare it, or include the header that does"),
        None => finding.error,
    };
    if is_type {
        // With some type in its place, the compiler can read on. What it then says about the
        // variables of that type is noise.
        let uses = file
            .occurrences(name)
            .filter(|&it| !scene.is_repaired(it) && !file.tokens()[it].in_directive);
        let uses: Vec<usize> = uses.collect();
        let declared = uses.iter().filter_map(|&it| {
            (it + 1..it + 5)
                .find(|&next| file.is_word(next) && file.spelling(next) != "__restrict__")
        });
        finding
            .taints
            .extend(declared.filter(|_| meant.is_none()).map(|it| file.spelling(it).to_owned()));
        finding.edits = uses
            .into_iter()
            .map(|it| scene.replace(it, meant.unwrap_or("int")))
            .collect::<Vec<Edit>>();
        finding.is_guess = meant.is_none() || file.is_word(at + 1) && file.is_word(at + 2);
    }
    Some(finding)
}
