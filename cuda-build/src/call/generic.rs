//! Parses the options `types` and `generic`.

use proc_macro2::{Delimiter, Span, TokenTree};

use super::layout::one_line;
use super::model::Call;
use super::report::Report;
use super::tokens::{entries, flatten, is_punct, path, split_label};
use crate::diagnostic::Setting;
use crate::request::{Argument, GenericRequest, MAX_INSTANCES, SetRequest};
use crate::spelling::closest;

/// Makes the error that says what the option takes.
pub(super) type Expected<'a> = &'a dyn Fn(Span, &str) -> Report;

fn name(tokens: &[TokenTree]) -> Option<String> {
    path(tokens).filter(|_| tokens.len() == 1)
}

/// The comma-separated entries of `token`, if it is a group with this `delimiter`.
fn inside(token: &TokenTree, delimiter: Delimiter) -> Option<Vec<Vec<TokenTree>>> {
    let TokenTree::Group(group) = token else { return None };
    let list = || entries(&flatten(group.stream())).into_iter().map(<[_]>::to_vec).collect();
    (group.delimiter() == delimiter).then(list)
}

/// Records the span of the next entry of the kind `setting`, and returns its C++.
fn note(call: &mut Call, setting: fn(usize) -> Setting, tokens: &[TokenTree]) -> String {
    let kind = std::mem::discriminant(&setting(0));
    let index = call.settings.iter().filter(|it| std::mem::discriminant(&it.0) == kind).count();
    call.settings.push((setting(index), tokens[0].span()));
    one_line(tokens)
}

/// Reads `Real: float, double, Index: int, long`.
pub(super) fn read_sets(
    call: &mut Call,
    tokens: &[TokenTree],
    expected: Expected<'_>,
) -> Result<(), Report> {
    let first = call.request.sets.len();
    for entry in entries(tokens) {
        let malformed = || expected(entry[0].span(), "a name, a colon and a list of CUDA types");
        let member = match split_label(entry) {
            ([_], []) => return Err(malformed()),
            ([label], member) => {
                let name = name(std::slice::from_ref(label)).ok_or_else(malformed)?;
                if call.request.sets.iter().any(|it| it.name == name) {
                    return Err(expected(label.span(), "each name once"));
                }
                call.request.sets.push(SetRequest { name, members: Vec::new() });
                member
            }
            _ if call.request.sets.len() == first => return Err(malformed()),
            _ => entry,
        };
        let member = note(call, Setting::Member, member);
        if let Some(set) = call.request.sets.last_mut() {
            set.members.push(member);
        }
    }
    Ok(())
}

/// Reads `ns::gemm<T: Real, TILE: [8, 16], true>`.
pub(super) fn read_template(
    call: &mut Call,
    entry: &[TokenTree],
    expected: Expected<'_>,
) -> Result<(), Report> {
    let span = entry[0].span();
    let malformed = || expected(span, "a template's name, and its arguments in `<...>`");
    let open = entry.iter().position(|it| is_punct(it, '<')).ok_or_else(malformed)?;
    let (Some(path), [list @ .., close]) = (path(&entry[..open]), &entry[open + 1..]) else {
        return Err(malformed());
    };
    if !is_punct(close, '>') {
        return Err(malformed());
    }
    if call.request.generics.iter().any(|it| it.path == path) {
        return Err(expected(span, "each template once, with all its choices in one entry"));
    }
    let mut arguments: Vec<Argument> = Vec::new();
    let mut names = Vec::new();
    for tokens in entries(list) {
        let argument = read_argument(call, tokens, expected)?;
        for name in argument.names() {
            if names.contains(name) {
                let text = format!("`{name}` names two arguments of `{path}`\nhelp: rename one");
                return Err(Report::new(tokens[0].span(), text));
            }
            names.push(name.clone());
        }
        arguments.push(argument);
    }
    call.settings.push((Setting::Generic(call.request.generics.len()), span));
    call.request.generics.push(GenericRequest { path, arguments });
    Ok(())
}

pub(super) fn read_argument(
    call: &mut Call,
    tokens: &[TokenTree],
    expected: Expected<'_>,
) -> Result<Argument, Report> {
    let ([label], rest) = split_label(tokens) else {
        if inside(&tokens[0], Delimiter::Bracket).is_some() {
            return Err(expected(tokens[0].span(), "a name in front of each list of values"));
        }
        return Ok(Argument::Fixed(one_line(tokens)));
    };
    let malformed = |span| expected(span, "`NAME: Set`, `NAME: [values]` or `(A, B): [pairs]`");
    let tuple = inside(label, Delimiter::Parenthesis);
    let labels = tuple.clone().unwrap_or_else(|| vec![vec![label.clone()]]);
    let names: Option<Vec<String>> = labels.iter().map(|it| name(it)).collect();
    let names = names.filter(|it| !it.is_empty()).ok_or_else(|| malformed(label.span()))?;
    let [choices] = rest else { return Err(malformed(rest.first().unwrap_or(label).span())) };
    let Some(list) = inside(choices, Delimiter::Bracket) else {
        let set =
            name(rest).filter(|_| tuple.is_none()).ok_or_else(|| malformed(choices.span()))?;
        call.set_uses.push((set.clone(), choices.span()));
        return Ok(Argument::Type { name: names[0].clone(), set });
    };
    if list.is_empty() {
        return Err(expected(choices.span(), "at least one value in each list"));
    }
    if list.len() > MAX_INSTANCES {
        return Err(too_many(choices.span(), list.len()));
    }
    let mut rows = Vec::new();
    for row in list {
        let span = row[0].span();
        let values = match (&tuple, &row[..]) {
            (None, _) => Some(vec![row]),
            (Some(_), [group]) => inside(group, Delimiter::Parenthesis),
            (Some(_), _) => None,
        };
        let values = values.filter(|it| it.len() == names.len()).ok_or_else(|| {
            let text = format!(
                "each entry of this list needs a value for each of `({})`",
                names.join(", ")
            );
            Report::new(span, format!("{text}\nhelp: put {} values in parentheses", names.len()))
        })?;
        rows.push(values.iter().map(|it| note(call, Setting::Value, it)).collect());
    }
    Ok(Argument::Values { names, rows })
}

fn too_many(span: Span, count: usize) -> Report {
    let text = format!(
        "this call would have {count} template instances, and the limit is {MAX_INSTANCES}\n\
         note: the sets and lists of a generic multiply\n\
         help: list only the pairs that you need, as in `(A, B): [(1, 2), (2, 4)]`, or split the call"
    );
    Report::new(span, text)
}

/// Checks what needs all the options: that each set is declared, and the number of instances.
pub(super) fn resolve(call: &mut Call) {
    let sets = &call.request.sets;
    let names = || sets.iter().map(|it| it.name.as_str());
    let unknown = call.set_uses.iter().find(|(set, _)| names().all(|it| it != set));
    let mut error = unknown.map(|(set, span)| {
        let help = match closest(set, names()) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => "declare a set as in `#![types(Real: float, double)]`".to_owned(),
        };
        Report::new(*span, format!("this call has no set of types `{set}`\nhelp: {help}"))
    });
    let mut count = call.request.instances.len();
    for (setting, generic) in call.request.templates() {
        count = count.saturating_add(generic.instance_count(sets));
        if count > MAX_INSTANCES {
            let setting = call.settings.iter().find(|it| it.0 == setting);
            error.get_or_insert(too_many(setting.map_or(call.span(), |it| it.1), count));
            break;
        }
    }
    call.has_broken_generics |= error.is_some();
    // A malformed `types` option is the cause of an unknown set.
    if call.errors.is_empty() {
        call.errors.extend(error);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::request::Demands;

    fn parse(text: &str) -> Call {
        Call::parse(format!("{text} source").parse().unwrap(), None)
    }

    #[test]
    fn lists_multiply_and_pairs_do_not() {
        let call = parse(
            "#![generic(ns::k<(M, N): [(1, 2), (3, -4)], p<int, 2>, T: Real, B:[true]>, j<a::b>)] \
             #![types(Real: float, v<long long, 2>, Other: ::a::b)]",
        );
        assert!(call.errors.is_empty(), "{:?}", call.errors);
        let Demands { instances, members, values, .. } = Demands::of(&call.request);
        assert_eq!(
            Vec::from_iter(instances.iter().map(|it| &it.expression)),
            [
                "ns::k<1, 2, p<int, 2>, float, true>",
                "ns::k<3, -4, p<int, 2>, float, true>",
                "ns::k<1, 2, p<int, 2>, v<long long, 2>, true>",
                "ns::k<3, -4, p<int, 2>, v<long long, 2>, true>",
                "j<a::b>",
            ]
        );
        assert_eq!(members, ["float", "v<long long, 2>", "::a::b"]);
        assert_eq!(values, ["1", "2", "3", "-4", "true"]);
    }

    #[test]
    fn each_malformed_option_is_one_error() {
        let list = |count: usize| format!("{:?}", Vec::from_iter(0..count));
        assert!(parse(&format!("#![generic(k<A: {0}, B: {0}>)]", list(32))).errors.is_empty());
        for (option, message) in [
            ("#![types(float, double)] #![generic(k<T: Real>)]", "a name, a colon"),
            ("#![types(A: int)] #![types(float)]", "a name, a colon"),
            ("#![types(A:)]", "a name, a colon"),
            ("#![types(A: int, A: float)]", "each name once"),
            ("#![generic(k)]", "arguments in `<...>`"),
            ("#![generic(k<1)]", "arguments in `<...>`"),
            ("#![generic(a = k<1>)]", "arguments in `<...>`"),
            ("#![generic(k<1>, k<2>)]", "each template once"),
            ("#![generic(k<[1, 2]>)]", "a name in front"),
            ("#![generic(k<N: []>)]", "at least one value"),
            ("#![generic(k<N: 4>)]", "`NAME: [values]`"),
            ("#![generic(k<N:>)]", "`NAME: [values]`"),
            ("#![generic(k<(): [()]>)]", "`NAME: [values]`"),
            ("#![generic(k<(A, B): Real>)]", "`NAME: [values]`"),
            ("#![generic(k<(A, B): [(1, 2), 3]>)]", "each of `(A, B)`"),
            ("#![generic(k<(A, B): [(1, 2, 3)]>)]", "each of `(A, B)`"),
            ("#![generic(k<A: [1], (B, A): [(1, 2)]>)]", "names two arguments"),
            ("#![types(Real: float)] #![generic(k<T: Rael>)]", "did you mean `Real`"),
            ("#![generic(k<T: float>)]", "declare a set"),
            (&format!("#![generic(k<A: {}>)]", list(1025)), "1025 template instances"),
            (&format!("#![generic(k<A: {0}, B: {0}>, j<1>)]", list(32)), "1025 template instances"),
        ] {
            let errors = parse(option).errors;
            assert_eq!(errors.len(), 1, "{option}");
            assert!(errors[0].text.contains(message), "{option}: {}", errors[0].text);
        }
    }
}
