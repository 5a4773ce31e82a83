//! Parses the options `map`, `reduce`, `scan` and `filter`.

use proc_macro2::{Delimiter, TokenTree};

use super::generic::{Expected, read_argument};
use super::model::Call;
use super::report::Report;
use super::tokens::{entries, flatten, is_punct, path};
use crate::diagnostic::Setting;
use crate::request::{Argument, GenericRequest, OperationKind, OperationRequest};

/// Reads `dot = add<T: Real>(multiply<T>)`. Without a name, the launcher has its outermost function's.
pub(super) fn read(
    call: &mut Call,
    kind: OperationKind,
    entry: &[TokenTree],
    expected: Expected<'_>,
) -> Result<(), Report> {
    let span = entry[0].span();
    let (name, nested) = match entry {
        [name, equals, rest @ ..] if is_punct(equals, '=') => {
            let name = path(std::slice::from_ref(name)).filter(|_| !rest.is_empty());
            (Some(name.ok_or_else(|| expected(span, "`name = function`"))?), rest)
        }
        _ => (None, entry),
    };
    let calls = unnest(nested);
    let stages = kind.stages(calls.len()).ok_or_else(|| match kind {
        OperationKind::Map | OperationKind::Filter => expected(span, "one function in each entry"),
        _ => expected(span, "`operator`, `operator(function)` or `finish(operator(function))`"),
    })?;
    let mut functions = Vec::new();
    let mut declared = Vec::new();
    for (tokens, &stage) in calls.iter().zip(stages) {
        functions.push((stage, read_function(call, tokens, &mut declared, expected)?));
    }
    let path = name.unwrap_or_else(|| functions[0].1.path.clone());
    let (request, taken) = (&mut call.request, |name: &String| *name == path);
    if request.operations.iter().any(|it| taken(&it.path))
        || request.generics.iter().any(|it| taken(&it.path))
        || request.instances.iter().any(|it| taken(&it.0))
    {
        let text = format!(
            "two launchers would have the name `{path}`\nhelp: give this one another, as in `name = ...`"
        );
        return Err(Report::new(span, text));
    }
    let first = request.operations.iter().map(|it| it.functions.len()).sum();
    call.settings.push((Setting::Operation(request.operations.len()), span));
    call.settings.extend((first..).map(Setting::Function).zip(calls.iter().map(|it| it[0].span())));
    request.operations.push(OperationRequest { kind, path, functions });
    Ok(())
}

/// The tokens of each function in `a(b(c))`. None is empty.
fn unnest(tokens: &[TokenTree]) -> Vec<Vec<TokenTree>> {
    let mut calls = vec![tokens.to_vec()];
    while let Some(last) = calls.last_mut()
        && let [_, .., TokenTree::Group(group)] = &last[..]
        && group.delimiter() == Delimiter::Parenthesis
        && let inner = flatten(group.stream())
        && !inner.is_empty()
    {
        last.pop();
        calls.push(inner);
    }
    calls
}

/// Reads `ns::add` or `add<T: Real, 4>`. `declared` has the entry's sets and lists so far.
fn read_function(
    call: &mut Call,
    tokens: &[TokenTree],
    declared: &mut Vec<Argument>,
    expected: Expected<'_>,
) -> Result<GenericRequest, Report> {
    let malformed = || expected(tokens[0].span(), "names of `__device__` functions");
    let open = tokens.iter().position(|it| is_punct(it, '<')).unwrap_or(tokens.len());
    let path = path(&tokens[..open]).ok_or_else(malformed)?;
    let list = match &tokens[open..] {
        [] => return Ok(GenericRequest { path, arguments: Vec::new() }),
        [_, close] if is_punct(close, '>') => {
            return Ok(GenericRequest { path, arguments: vec![Argument::Fixed(String::new())] });
        }
        [_, list @ .., close] if is_punct(close, '>') => list,
        _ => return Err(malformed()),
    };
    let mut arguments = Vec::new();
    for tokens in entries(list) {
        let settings = call.settings.len();
        let argument = read_argument(call, tokens, expected)?;
        if declared.contains(&argument) {
            call.settings.truncate(settings);
            arguments.extend(argument.names().iter().cloned().map(Argument::Fixed));
            continue;
        }
        let names = argument.names().iter().enumerate();
        let mut repeated = names.filter(|(at, name)| {
            argument.names()[..*at].contains(name)
                || declared.iter().any(|it| it.names().contains(name))
        });
        if let Some((_, name)) = repeated.next() {
            let text = format!(
                "`{name}` has two meanings in this entry\nhelp: rename one, or write only `{name}` for the same"
            );
            return Err(Report::new(tokens[0].span(), text));
        }
        declared.extend((!argument.names().is_empty()).then(|| argument.clone()));
        arguments.push(argument);
    }
    Ok(GenericRequest { path, arguments })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::request::Demands;

    fn parse(text: &str) -> Call {
        Call::parse(format!("{text} source").parse().unwrap(), None)
    }

    #[test]
    fn a_name_stands_for_its_type_or_value_in_every_function() {
        let call = parse(
            "#![reduce(a = ns::f<T>(g<Acc<T>::type, 2 * N>(h<T: Real, N: [1 + 1], T1>)), b = g<T: Real>(h<T: Real>))] \
             #![map(ns::k, j<>)] #![types(Real: half)] #![generic(z<M: [7]>)]",
        );
        assert!(call.errors.is_empty(), "{:?}", call.errors);
        let Demands { instances, values, .. } = Demands::of(&call.request);
        let callees = instances.iter().flat_map(|it| it.callees()).map(|it| &it.expression);
        assert_eq!(
            Vec::from_iter(callees),
            [
                "ns::f<half>",
                "g<Acc<half>::type, 2 * (1 + 1)>",
                "h<half, 1 + 1, T1>",
                "g<half>",
                "h<half>",
                "ns::k",
                "j<>"
            ]
        );
        assert_eq!(values, ["7", "1 + 1"]);
        let launchers = call.request.operations.iter().map(|it| &it.path);
        assert_eq!(Vec::from_iter(launchers), ["a", "b", "ns::k", "j"]);
    }

    #[test]
    fn each_malformed_entry_is_one_error() {
        let list = format!("{:?}", Vec::from_iter(0..33));
        for (option, message) in [
            ("#![map]", "in parentheses"),
            ("#![map(,)]", "names of `__device__` functions"),
            ("#![map(a =)]", "`name = function`"),
            ("#![map(\"a\")]", "names of `__device__` functions"),
            ("#![map(a = b(c))]", "one function"),
            ("#![filter(a = b())]", "names of `__device__` functions"),
            ("#![reduce(a = b(c, d))]", "names of `__device__` functions"),
            ("#![reduce(a = +)]", "names of `__device__` functions"),
            ("#![scan(a = b(c(d(e))))]", "`finish(operator(function))`"),
            ("#![reduce(add)] #![scan(add)]", "two launchers"),
            ("#![map(a)] #![instantiate(a = k<1>)]", "two launchers"),
            ("#![map(a)] #![generic(a<N: [1]>)]", "two launchers"),
            ("#![map(a<T: Real>)]", "no set of types"),
            ("#![reduce(a<N: [1]>(b<N: [2]>))]", "two meanings"),
            (&format!("#![map(a<M: {list}, N: {list}>)]"), "1089 template instances"),
        ] {
            let errors = parse(option).errors;
            assert_eq!(errors.len(), 1, "{option}");
            assert!(errors[0].text.contains(message), "{option}: {}", errors[0].text);
        }
    }
}
