//! Reads the namespaces out of a mangled name, which is the only place where the compiler gives them.

/// The namespaces of `symbol` and then its own name. A name that is not mangled is its own path.
pub(crate) fn path(symbol: &str) -> Vec<String> {
    let parts = symbol.strip_prefix("_Z").map(encoded_path).unwrap_or_default();
    if parts.is_empty() { vec![symbol.to_owned()] } else { parts }
}

/// The last part of [`path`].
pub(crate) fn name(symbol: &str) -> String {
    path(symbol).pop().unwrap_or_default()
}

/// The same for the encoding of a name, as far as its first template arguments. A type with no name
/// ends in an empty part, and what is local to a function is taken for part of it.
pub(super) fn encoded_path(encoding: &str) -> Vec<String> {
    split_path(encoding).0
}

/// The names and numbers among the template arguments in the encoding of a name. Compilers differ in
/// how their debug information spells these, and CUDA 12 leaves them out for a struct.
pub(super) fn template_arguments(encoding: &str) -> Vec<String> {
    const FUNDAMENTAL: [(char, &str); 15] = [
        ('b', "bool"),
        ('c', "char"),
        ('a', "schar"),
        ('h', "uchar"),
        ('s', "short"),
        ('t', "ushort"),
        ('i', "int"),
        ('j', "uint"),
        ('l', "long"),
        ('m', "ulong"),
        ('x', "longlong"),
        ('y', "ulonglong"),
        ('f', "float"),
        ('d', "double"),
        ('P', "ptr"),
    ];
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
            words.extend(
                FUNDAMENTAL.iter().find(|(it, _)| *it == code).map(|(_, name)| (*name).to_owned()),
            );
        }
    }
    words
}

/// Splits `3foo...` after `foo`.
fn split_name(encoding: &str) -> Option<(&str, &str)> {
    let (digits, rest) = encoding.split_at(encoding.bytes().take_while(u8::is_ascii_digit).count());
    rest.split_at_checked(digits.parse().ok()?)
}

fn is_invisible(namespace: &str) -> bool {
    namespace.starts_with("_GLOBAL__N") || namespace.starts_with("_INTERNAL_")
}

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
pub(crate) fn variable_name(symbol: &str) -> String {
    let local =
        symbol.match_indices('E').filter(|_| symbol.starts_with("_ZZ")).find_map(|(at, _)| {
            let rest = &symbol[at + 1..];
            let name = encoded_path(rest).pop()?;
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
        assert_eq!(variable_name("_ZZN2ns1kEPiE6tilE2x_0"), "tilE2x");
    }
}
