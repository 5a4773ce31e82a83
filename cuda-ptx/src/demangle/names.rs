//! The parts of a name, from which Rust paths and messages are made.

/// The namespaces of `symbol` and then its own name. A name that is not mangled is its own path.
pub fn path(symbol: &str) -> Vec<String> {
    let parts = symbol.strip_prefix("_Z").map(type_path).unwrap_or_default();
    if parts.is_empty() { vec![symbol.to_owned()] } else { parts }
}

/// The last part of [`path`].
pub fn name(symbol: &str) -> String {
    path(symbol).pop().unwrap_or_default()
}

/// The namespaces and the name in the `encoding` of a type, up to its first template arguments. An
/// unnamed type ends in an empty part, and a function counts as a namespace of what is local to it.
pub fn type_path(encoding: &str) -> Vec<String> {
    split_path(encoding).0
}

/// The names and numbers among the template arguments in the `encoding` of a type. The debug
/// information is no source for them: compilers spell them differently there, or leave them out.
pub fn template_arguments(encoding: &str) -> Vec<String> {
    let mut rest = split_path(encoding).1.strip_prefix('I').unwrap_or_default();
    let mut words = Vec::new();
    while let Some(code) = rest.chars().next() {
        if let Some((name, after)) = split_name(rest) {
            words.extend((!is_invisible(name)).then(|| name.to_owned()));
            rest = after;
            continue;
        }
        rest = &rest[code.len_utf8()..];
        // A value is its type and its digits up to `E`. A repeated name is a number up to `_`.
        let is_value = code == 'L' && rest.starts_with(|c: char| c.is_ascii_lowercase());
        if is_value && let Some((value, after)) = rest[1..].split_once('E') {
            words.push(value.to_owned());
            rest = after;
        } else if code == 'S' && !rest.starts_with('t') {
            rest = rest.split_once('_').map_or("", |(_, after)| after);
        } else {
            let word = fundamental(code).map(|(word, _)| word).or((code == 'P').then_some("ptr"));
            words.extend(word.map(str::to_owned));
        }
    }
    words
}

/// For the `code` of a fundamental type, its word in a Rust name, and its name in C++.
pub(super) fn fundamental(code: char) -> Option<(&'static str, &'static str)> {
    Some(match code {
        'b' => ("bool", "bool"),
        'c' => ("char", "char"),
        'a' => ("schar", "signed char"),
        'h' => ("uchar", "unsigned char"),
        's' => ("short", "short"),
        't' => ("ushort", "unsigned short"),
        'i' => ("int", "int"),
        'j' => ("uint", "unsigned"),
        'l' => ("long", "long"),
        'm' => ("ulong", "unsigned long"),
        'x' => ("longlong", "long long"),
        'y' => ("ulonglong", "unsigned long long"),
        'f' => ("float", "float"),
        'd' => ("double", "double"),
        _ => return None,
    })
}

/// Splits `3foo...` after `foo`.
pub(super) fn split_name(encoding: &str) -> Option<(&str, &str)> {
    let (digits, rest) = encoding.split_at(encoding.bytes().take_while(u8::is_ascii_digit).count());
    rest.split_at_checked(digits.parse().ok()?)
}

/// Whether the compiler made up this namespace, for an unnamed one or for internal linkage.
pub(super) fn is_invisible(namespace: &str) -> bool {
    namespace.starts_with("_GLOBAL__N") || namespace.starts_with("_INTERNAL_")
}

/// The parts of the name at the start of `encoding`, and what follows them.
fn split_path(encoding: &str) -> (Vec<String>, &str) {
    let nested = encoding.starts_with(['N', 'Z']);
    let mut rest = encoding.trim_start_matches(['Z', 'N', 'K']);
    let mut parts = Vec::new();
    loop {
        rest = rest.strip_prefix('L').unwrap_or(rest);
        if let Some(after) = rest.strip_prefix("St") {
            parts.push("std".to_owned());
            rest = after;
        }
        if rest.starts_with("Ut") {
            parts.push(String::new());
        }
        let Some((part, after)) = split_name(rest) else { break };
        if !is_invisible(part) {
            parts.push(part.to_owned());
        }
        rest = after;
        if !nested {
            break;
        }
    }
    (parts, rest)
}

/// The name of a variable that is local to a function, such as `_ZZ6mirrorE5stage`. Of any other,
/// its [`name`].
pub fn variable_name(symbol: &str) -> String {
    let local =
        symbol.match_indices('E').filter(|_| symbol.starts_with("_ZZ")).find_map(|(at, _)| {
            let rest = &symbol[at + 1..];
            let name = type_path(rest).pop()?;
            let after = rest.strip_prefix(&format!("{}{name}", name.len()))?;
            (after.is_empty() || after.starts_with('_')).then_some(name)
        });
    local.unwrap_or_else(|| name(symbol))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_leave_out_what_has_no_name_in_the_source() {
        for (symbol, expected) in [
            ("plain", "plain"),
            ("_Z4fill6Layout", "fill"),
            ("_Z1tIiLi4EEvPT_m", "t"),
            ("_ZN2ns3in21kENS0_1PE", "ns::in2::k"),
            ("_ZN13_INTERNAL_abc2ns12_GLOBAL__N_12avE", "ns::av"),
            ("_ZN2ns1PUt0_E", "ns::P::"),
            ("_Z99short", "_Z99short"),
        ] {
            assert_eq!(path(symbol).join("::"), expected);
        }
        assert_eq!(template_arguments("N2ns3VecIfLi3EPNS_1PEEE"), ["float", "3", "ptr", "P"]);
    }

    #[test]
    fn a_variable_has_its_own_name_in_any_scope() {
        for (symbol, expected) in [
            ("_ZZN2ns1kEPiE6tilE2x_0", "tilE2x"),
            ("_ZZ1kILi4EEvPfE4tile", "tile"),
            ("_ZN2ns5tableE", "table"),
            ("_ZL4data", "data"),
            ("$str", "$str"),
        ] {
            assert_eq!(variable_name(symbol), expected);
        }
    }
}
