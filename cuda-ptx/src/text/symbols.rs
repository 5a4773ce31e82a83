//! Finds declarations in the text.

/// The symbol of each kernel.
pub fn kernel_symbols(ptx: &str) -> impl Iterator<Item = &str> {
    ptx.split(".entry ").skip(1).map(first_word)
}

/// Gives each kernel for which `limit` has a number a `.maxnreg` with it, in place of any that it has.
pub fn limit_registers(ptx: &str, limit: impl Fn(&str) -> Option<u64>) -> String {
    let mut parts = ptx.split(".entry ");
    let mut limited = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        limited.push_str(".entry ");
        let Some((count, (head, body))) = limit(first_word(part)).zip(part.split_once("\n{\n"))
        else {
            limited.push_str(part);
            continue;
        };
        limited.extend(
            head.lines().filter(|it| !it.starts_with(".maxnreg")).flat_map(|it| [it, "\n"]),
        );
        limited.extend([".maxnreg ", &count.to_string(), "\n{\n", body]);
    }
    limited
}

/// For each variable whose name starts with `prefix` and which is initialised, the rest of its name
/// and the first word of its value. For a pointer to a function, that is the function's symbol.
pub fn pointer_initializers<'p>(ptx: &'p str, prefix: &str) -> Vec<(&'p str, &'p str)> {
    let initializer = |(at, _): (usize, &str)| {
        let (name, value) = ptx[at + prefix.len()..].lines().next()?.split_once(" = ")?;
        ptx[..at].ends_with(' ').then(|| (name, first_word(value)))
    };
    ptx.match_indices(prefix).filter_map(initializer).collect()
}

/// The symbol and the length of each global array that has `part` in its symbol.
pub fn global_arrays<'p>(ptx: &'p str, part: &str) -> Vec<(&'p str, u64)> {
    let declarations = ptx.split("\n.global ").skip(1).filter_map(|rest| rest.lines().next());
    declarations.filter(|line| line.contains(part)).filter_map(array).collect()
}

/// The symbol of each variable in global memory that the module defines outside any function.
pub fn global_symbols(ptx: &str) -> impl Iterator<Item = &str> {
    ptx.match_indices(".global .").filter_map(|(at, _)| {
        let linkage = ptx[..at].rsplit('\n').next()?;
        let declaration = ptx[at..].split(['[', '=', ';']).next()?;
        let is_defined = matches!(linkage, "" | ".visible " | ".weak " | ".common ");
        declaration.split_whitespace().next_back().filter(|_| is_defined)
    })
}

/// The initial bytes of the global struct or array `symbol`. `None` if it holds an address.
pub fn initial_bytes(ptx: &str, symbol: &str) -> Option<Vec<u8>> {
    let (_, rest) = ptx.split_once(&format!(".b8 {symbol}["))?;
    let (length, rest) = rest.split_once(']')?;
    let (values, _) = rest.split_once(';')?;
    let values = values.split(['=', '{', '}', ',', ' ']).filter(|it| !it.is_empty());
    let mut bytes: Vec<u8> = values.map(|it| it.parse().ok()).collect::<Option<_>>()?;
    bytes.resize(length.parse().ok()?, 0);
    Some(bytes)
}

/// The symbol and the length in the declaration of an array that has no initialiser.
fn array(declaration: &str) -> Option<(&str, u64)> {
    let (symbol, length) = declaration.rsplit(' ').next()?.strip_suffix("];")?.split_once('[')?;
    Some((symbol, length.parse().ok()?))
}

/// An array in static shared memory. They compare by size first.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SharedArray<'p> {
    /// Its size. The compilers declare every array as bytes.
    pub bytes: u64,
    /// Its mangled name.
    pub symbol: &'p str,
}

/// The arrays that the body of the kernel `symbol` names, or `None` if there is no such kernel.
pub fn shared_arrays<'p>(ptx: &'p str, symbol: &str) -> Option<Vec<SharedArray<'p>>> {
    let body = ptx.split_once(&format!(".entry {symbol}("))?.1.split("\n}").next()?;
    let declarations = ptx.lines().filter(|line| line.trim_start().starts_with(".shared"));
    let arrays =
        declarations.filter_map(array).map(|(symbol, bytes)| SharedArray { bytes, symbol });
    Some(arrays.filter(|array| body.contains(array.symbol)).collect())
}

fn first_word(text: &str) -> &str {
    text.split(['(', ';', '\n', ' ']).next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_chosen_kernel_gets_a_limit() {
        let ptx = |limit| format!(".entry a()\n{{\n}}\n.entry ab()\n.maxnreg {limit}\n{{\n}}\n");
        assert_eq!(limit_registers(&ptx(99), |it| (it == "ab").then_some(32)), ptx(32));
    }

    #[test]
    fn global_symbols_are_those_that_the_module_defines() {
        let ptx = ".global .u32 a;\n.visible .global .align 4 .b8 b[2] = {1, 2};\n.extern .global .u32 c;\n\
                   .weak .global .attribute(.managed) .u64 d = a;\n.const .u32 e;\n\
                   .entry k(\n\t.param .u64 .ptr .global .align 1 p\n)\n{\n\tld.global.u32 %r1, [a];\n}";
        assert_eq!(Vec::from_iter(global_symbols(ptx)), ["a", "b", "d"]);
    }

    #[test]
    fn declarations_are_found() {
        let ptx = ".global .u64 table_7 = second;\n.global .u64 other_table_8 = first;\n\
                   .global .b8 a_size[12];\n.global .b8 b[3] = {1, 200};\n.shared .b8 unused[4];\n.entry first(\n)\n{\n\t.shared .b8 tile[64];\n}\n\
                   .entry second()\n{\n\tld.u64 %rd1, [table_7];\n}";
        assert_eq!(Vec::from_iter(kernel_symbols(ptx)), ["first", "second"]);
        assert_eq!(pointer_initializers(ptx, "table_"), [("7", "second")]);
        assert_eq!(
            shared_arrays(ptx, "first").unwrap(),
            [SharedArray { bytes: 64, symbol: "tile" }]
        );
        assert_eq!(shared_arrays(ptx, "third"), None);
        assert_eq!(global_arrays(ptx, "size"), [("a_size", 12)]);
        assert_eq!(initial_bytes(ptx, "b").unwrap(), [1, 200, 0]);
        assert_eq!(initial_bytes(ptx, "a_size").unwrap(), [0; 12]);
    }
}
