//! Parses a call's options, which are written as inner attributes (`#![...]`) before the source.
//!
//! Each option has a row in [`OPTIONS`]. One that takes a list of values, separated by commas, has an
//! arm in [`read_entry`]. Any other form is read in [`try_read`], where one without parentheses must
//! come before the check for them. docs/architecture.md lists the further steps for a new option.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};

use super::model::Call;
use super::report::Report;
use super::tokens::{entries, flatten, is_punct, path};
use super::{generic, layout, operation, text};
use crate::arch::Arch;
use crate::diagnostic::Setting;
use crate::request::{CompilerKind, OperationKind, Text};
use crate::spelling::closest;

/// Each option with an example of its use.
const OPTIONS: [(&str, &str); 20] = [
    ("file", "file(\"kernels/gemm.cu\")"),
    ("include", "include(\"kernels/include\")"),
    ("define", "define(TILE = 16, FAST)"),
    ("flags", "flags(\"--use_fast_math\")"),
    ("compiler", "compiler(nvcc)"),
    ("arch", "arch(sm_80..)"),
    ("instantiate", "instantiate(scale_f32 = scale<float>)"),
    ("types", "types(Real: float, double)"),
    ("generic", "generic(gemm<T: Real, TILE: [8, 16]>)"),
    ("map", "map(lerp, relu<T: Real>)"),
    ("reduce", "reduce(total = add, dot = add(multiply))"),
    ("scan", "scan(running = add)"),
    ("filter", "filter(positives = is_positive)"),
    ("export", "export(BLOCK, Grid)"),
    ("use", "use(Particle = physics::Particle)"),
    ("derive", "derive(Grid: Eq, Hash)"),
    ("allow", "allow(warnings)"),
    ("checked", "checked(saxpy, blas::dot)"),
    ("requires", "requires(saxpy: x.len() >= n)"),
    ("unsafe", "unsafe(trust(saxpy))"),
];

/// Whether `#[group]` was meant as an option.
pub(super) fn lacks_bang(group: &Group) -> bool {
    let first = group.stream().into_iter().next().map(|token| token.to_string());
    group.delimiter() == Delimiter::Bracket
        && OPTIONS.iter().any(|(name, _)| first.as_deref() == Some(name))
}

fn name_of(group: &Group) -> String {
    flatten(group.stream()).first().map(TokenTree::to_string).unwrap_or_default()
}

fn operation_kind(option: &str) -> Option<OperationKind> {
    OperationKind::ALL.into_iter().find(|it| it.name() == option)
}

/// Adds the option in each `#![group]` to `call`.
pub(super) fn read(call: &mut Call, mut groups: Vec<&Group>) {
    // The value lists of operations are numbered after those of generics.
    groups.sort_by_cached_key(|group| operation_kind(&name_of(group)).is_some());
    for group in groups {
        if let Err(error) = try_read(call, group) {
            let name = name_of(group);
            call.has_broken_generics |=
                matches!(&*name, "types" | "generic") || operation_kind(&name).is_some();
            call.unread_names.extend(assigned_names(group));
            call.errors.push(error);
        }
    }
}

/// The names in front of each `=` in the list of the option `#![group]`.
fn assigned_names(group: &Group) -> Vec<String> {
    let Some(TokenTree::Group(list)) = flatten(group.stream()).pop() else { return Vec::new() };
    let tokens = flatten(list.stream());
    tokens.windows(2).filter(|it| is_punct(&it[1], '=')).filter_map(|it| path(&it[..1])).collect()
}

fn try_read(call: &mut Call, group: &Group) -> Result<(), Report> {
    let tokens = flatten(group.stream());
    let name = tokens.first().map(TokenTree::to_string).unwrap_or_default();
    let span = tokens.first().map_or(group.span(), TokenTree::span);
    if name == "doc" {
        return Ok(());
    }
    let Some((_, example)) = OPTIONS.iter().find(|(known, _)| *known == name) else {
        return Err(unknown(&name, span));
    };
    let expected = |span: Span, what: &str| {
        Report::new(span, format!("`{name}` takes {what}\nhelp: for example `#![{example}]`"))
    };
    let list = match &tokens[1..] {
        [TokenTree::Group(list)]
            if list.delimiter() == Delimiter::Parenthesis && !list.stream().is_empty() =>
        {
            list
        }
        [] if name == "checked" => {
            call.request.checked.all = true;
            return Ok(());
        }
        [TokenTree::Group(list)] if name == "checked" && list.stream().is_empty() => {
            return Err(checks_nothing(list.span()));
        }
        _ => return Err(expected(span, "its values in parentheses")),
    };
    let values = flatten(list.stream());
    if let Some(kind) = operation_kind(&name) {
        return match &entries(&values)[..] {
            [] => Err(expected(list.span(), "names of `__device__` functions")),
            all => all.iter().try_for_each(|it| operation::read(call, kind, it, &expected)),
        };
    }
    match name.as_str() {
        "requires" => call.requires.push(list.stream()),
        "use" => call.uses.push(list.stream()),
        "derive" => call.derives.push(list.stream()),
        "unsafe" => match &values[..] {
            [TokenTree::Ident(trust), TokenTree::Group(kernels)] if trust == "trust" => {
                call.trusts.push((span, kernels.stream()));
            }
            _ => return Err(expected(list.span(), "`trust` and a list of kernels")),
        },
        "types" => generic::read_sets(call, &values, &expected)?,
        "generic" => {
            for entry in entries(&values) {
                generic::read_template(call, entry, &expected)?;
            }
        }
        "checked" if entries(&values).is_empty() => return Err(checks_nothing(list.span())),
        _ => {
            let holds_cpp = matches!(&*name, "define" | "instantiate");
            let grouped =
                if holds_cpp { flatten_except_operands(list.stream()) } else { values.clone() };
            for entry in entries(&grouped) {
                let at = entry[0].span();
                read_entry(call, &name, entry, &|what| expected(at, what))?;
            }
            // Read the values again without added parentheses: see `Ungrouped`.
            let mut flat = Call::default();
            for entry in entries(&values).into_iter().filter(|_| holds_cpp) {
                let _ = read_entry(&mut flat, &name, entry, &|what| expected(span, what));
            }
            call.request.ungrouped.defines.append(&mut flat.request.defines);
            call.request.ungrouped.instances.append(&mut flat.request.instances);
        }
    }
    Ok(())
}

/// Like [`flatten`], but keeps the invisible group around an expression that needs parentheses.
fn flatten_except_operands(tokens: TokenStream) -> Vec<TokenTree> {
    let open = |token| match token {
        TokenTree::Group(it)
            if it.delimiter() == Delimiter::None && !layout::needs_parentheses(&it, None) =>
        {
            flatten_except_operands(it.stream())
        }
        other => vec![other],
    };
    tokens.into_iter().flat_map(open).collect()
}

fn checks_nothing(span: Span) -> Report {
    let text = "this `checked` lists no kernel\n\
                help: name the kernels to check, or write `#![checked]` to check them all";
    Report::new(span, text)
}

fn unknown(name: &str, span: Span) -> Report {
    if name == "trust" {
        let text = "`trust` is a promise that the compiler cannot check\n\
                    help: write `#![unsafe(trust(...))]`";
        return Report::new(span, text);
    }
    let names = OPTIONS.map(|(name, _)| name);
    let help = match closest(name, names) {
        Some(meant) => format!("write `{meant}`"),
        None => {
            let names = names.map(|name| if name == "unsafe" { "unsafe(trust)" } else { name });
            format!("the options are `{}`", names.join("`, `"))
        }
    };
    Report::new(span, format!("`{name}` is not an option of `cuda_kernel!`\nhelp: {help}"))
}

/// Adds one of an option's comma-separated values to `call`. `expected` makes the error that says
/// what the option takes.
fn read_entry(
    call: &mut Call,
    option: &str,
    entry: &[TokenTree],
    expected: &dyn Fn(&str) -> Report,
) -> Result<(), Report> {
    let span = entry[0].span();
    let word = if let [TokenTree::Ident(word)] = entry { word.to_string() } else { String::new() };
    let request = &mut call.request;
    let push_string = |list: &mut Vec<Text>| {
        list.push(text::read(entry, expected)?);
        Ok(list.len() - 1)
    };
    let setting = match option {
        "file" => Setting::File(push_string(&mut request.files)?),
        "include" => Setting::Include(push_string(&mut request.includes)?),
        "flags" => Setting::Flag(push_string(&mut request.flags)?),
        "allow" if word == "warnings" => {
            call.allow_warnings = true;
            return Ok(());
        }
        "allow" => return Err(expected("only `warnings`")),
        "checked" => {
            request.checked.paths.push(path(entry).ok_or_else(|| expected("names of kernels"))?);
            Setting::Checked(request.checked.paths.len() - 1)
        }
        "export" => {
            if !matches!(entry[0], TokenTree::Ident(_)) || entry.iter().any(|it| is_punct(it, '='))
            {
                return Err(expected("names of constants and types"));
            }
            let name = path(entry).unwrap_or_else(|| layout::one_line(entry));
            if request.exports.contains(&name) {
                return Ok(());
            }
            request.exports.push(name);
            Setting::Export(request.exports.len() - 1)
        }
        "compiler" => {
            let kind = match word.as_str() {
                "nvrtc" => CompilerKind::Nvrtc,
                "nvcc" => CompilerKind::Nvcc,
                _ => return Err(expected("`nvrtc` or `nvcc`")),
            };
            if request.compiler.replace(kind).is_some_and(|earlier| earlier != kind) {
                return Err(expected("one compiler, and another is named already"));
            }
            Setting::Compiler
        }
        "arch" => {
            let open = matches!(entry, [_, a, b] if is_punct(a, '.') && is_punct(b, '.'));
            let arch = Arch::parse(&entry[0].to_string()).filter(|_| open || entry.len() == 1);
            let arch = arch.ok_or_else(|| expected("names such as `sm_75` and `sm_90a`"))?;
            if !request.archs.is_empty() && !request.closed {
                return Err(expected("`..` only after its last architecture"));
            }
            if request.archs.contains(&arch) {
                return Err(expected("each architecture once"));
            }
            request.archs.push(arch);
            request.closed = !open;
            Setting::Arch(request.archs.len() - 1)
        }
        "define" => {
            let equals = entry.iter().position(|token| is_punct(token, '='));
            let (head, value) =
                equals.map_or((entry, None), |at| (&entry[..at], Some(&entry[at + 1..])));
            let name = match head {
                [TokenTree::Ident(name)] => name.to_string(),
                [TokenTree::Ident(name), parameters @ TokenTree::Group(_)] => {
                    format!("{name}{}", layout::one_line(std::slice::from_ref(parameters)))
                }
                _ => return Err(expected("`NAME` or `NAME = value`")),
            };
            let value = value.map_or_else(|| "1".to_owned(), layout::one_line);
            if value.contains(['\n', '\r', '\0']) {
                return Err(expected("values that fit on one line"));
            }
            request.defines.push((name, value));
            Setting::Define(request.defines.len() - 1)
        }
        "instantiate" => {
            let (name, instance) = match entry {
                [TokenTree::Ident(name), equals, instance @ ..]
                    if is_punct(equals, '=') && !instance.is_empty() =>
                {
                    (name.to_string(), instance)
                }
                _ => return Err(expected("`name = kernel<arguments>`")),
            };
            let name = name.trim_start_matches("r#").to_owned();
            if request.instances.iter().any(|(earlier, _)| *earlier == name) {
                return Err(expected("each name once"));
            }
            request.instances.push((name, layout::one_line(instance)));
            call.settings
                .push((Setting::Instance(request.instances.len() - 1), instance[0].span()));
            return Ok(());
        }
        _ => return Err(unknown(option, span)),
    };
    call.settings.push((setting, span));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Call {
        Call::parse(format!("{text} source").parse().unwrap(), None)
    }

    #[test]
    fn each_options_example_is_accepted() {
        for (_, example) in OPTIONS {
            let set = if example.contains("T: Real") { "#![types(Real: float)]" } else { "" };
            assert!(parse(&format!("#![{example}] {set}")).errors.is_empty(), "{example}");
        }
    }

    #[test]
    fn values_are_cuda_text() {
        let call = parse(
            "#![define(A = 1 << 3, B, P = pair<int, float>, C = 1.f, S = \"a, b\", SQ(x) = x*x, E =)]",
        );
        let defines: Vec<String> =
            call.request.defines.iter().map(|(name, value)| format!("{name} {value}")).collect();
        let expected =
            ["A 1 << 3", "B 1", "P pair<int, float>", "C 1.f", "S \"a, b\"", "SQ(x) x*x", "E "];
        assert_eq!(defines, expected);
    }

    #[test]
    fn instances_keep_their_commas() {
        let call = parse("#![instantiate(a = k<float, 4>, r#in = ns::k<v<int, 2>, (1 > 0)>,)]");
        let expected = [("a", "k<float, 4>"), ("in", "ns::k<v<int, 2>, (1 > 0)>")];
        assert_eq!(call.request.instances, expected.map(|(a, b)| (a.to_owned(), b.to_owned())));
    }

    #[test]
    fn checked_covers_every_kernel_or_those_listed() {
        let listed = parse("#![checked(a, ns::r#in,)] #![checked(c)]").request.checked;
        assert_eq!(listed.paths, ["a", "ns::in", "c"]);
        assert!(!listed.all && parse("#![checked]").request.checked.all);
        assert!(!parse("").request.checked.is_given());
    }

    #[test]
    fn each_malformed_option_is_one_error() {
        for (option, message) in [
            ("#![fiel(\"a\")]", "write `file`"),
            ("#![zzzzzz(1)]", "`requires`, `unsafe(trust)`"),
            ("#[arch(sm_80)]", "needs a `!`"),
            ("#![file = \"a\"]", "in parentheses"),
            ("#![file(a)]", "string literals"),
            ("#![include(format!(\"a\"))]", "or `concat!` and `env!`"),
            ("#![flags(concat!(\"-DA\", '\\0'))]", "no NUL"),
            ("#![arch(sm_80.., sm_90)]", "only after its last"),
            ("#![arch(80)]", "names such as"),
            ("#![compiler(nvcc, nvrtc)]", "one compiler"),
            ("#![define(A = \"a\n#include <b>\")]", "one line"),
            ("#![instantiate(k<int>)]", "name = kernel"),
            ("#![allow(unused)]", "only `warnings`"),
            ("#![checked()]", "lists no kernel"),
            ("#![checked(,)]", "lists no kernel"),
            ("#![checked = true]", "in parentheses"),
            ("#![checked(ns::)]", "names of kernels"),
            ("#![checked(a b)]", "names of kernels"),
            ("#![checked(k<int>)]", "names of kernels"),
            ("#[checked]", "needs a `!`"),
            ("#![trust(k)]", "unsafe(trust"),
            ("#![export(A = 1)]", "names of constants"),
            ("#![export(\"A\")]", "names of constants"),
        ] {
            let errors = parse(option).errors;
            assert_eq!(errors.len(), 1, "{option}");
            assert!(errors[0].text.contains(message), "{option}: {}", errors[0].text);
        }
    }
}
