//! Hints from a kernel's PTX: they word an error, pick a faster path, and narrow a capture's check.
//!
//! None decides what a launch computes, so a look at the compilers' line layout does, and programs
//! need not carry a PTX parser.

/// The text from a kernel's parameter list to the end of its body.
pub(super) fn find<'p>(ptx: &'p str, symbol: &str) -> Option<&'p str> {
    let (_, rest) = ptx.split_once(&format!(".entry {symbol}("))?;
    // Inline assembly may close a scope in the first column too, so go on to the next function.
    let end = [".entry ", ".func ", ".section"].iter().filter_map(|next| rest.find(next)).min();
    Some(&rest[..end.unwrap_or(rest.len())])
}

pub(super) fn launch_bounds(entry: &str) -> Option<u64> {
    let (head, _) = entry.split_once('{')?;
    let sizes = head.lines().find_map(|line| line.trim().strip_prefix(".maxntid"))?;
    sizes.split(',').try_fold(1u64, |threads, size| threads.checked_mul(size.trim().parse().ok()?))
}

/// Whether the kernel has no loop, no call, no atomic and no asynchronous or matrix access.
pub(super) fn is_straight(entry: &str) -> bool {
    const COSTLY: [&str; 8] = ["atom", "red", "call", "brx", "cp", "wmma", "multimem", "tensormap"];
    let mut labels = std::collections::HashSet::new();
    entry.lines().map(|line| line.split("//").next().unwrap_or_default()).all(|line| {
        let mut words = line.split([' ', '\t', ';', '{', '}']).filter(|word| !word.is_empty());
        while let Some(word) = words.next() {
            let opcode = word.split('.').next().unwrap_or_default();
            if let Some(label) = word.strip_suffix(':') {
                labels.insert(label);
            } else if COSTLY.contains(&opcode)
                || opcode == "bra" && words.next().is_none_or(|to| labels.contains(to))
            {
                return false;
            }
        }
        true
    })
}

/// Whether the kernel may reach the variable: by name, in a function that it may call, or through
/// another variable that starts out with its address. With `to_write`, a plain load does not count.
pub(super) fn may_use(ptx: &str, kernel: &str, variable: &str, to_write: bool) -> bool {
    let Some(entry) = find(ptx, kernel) else { return false };
    let is_load =
        |line: &str| line.split_whitespace().next().is_some_and(|it| it.starts_with("ld."));
    let mut lines = reachable(ptx, entry).into_iter().flat_map(str::lines);
    let mut initialisers = declarations(ptx).filter_map(|line| Some(line.split_once('=')?.1));
    lines.any(|line| mentions(line, variable) && !(to_write && is_load(line)))
        || initialisers.any(|value| mentions(value, variable))
}

/// The text of `entry`, and that of each function that it may call.
fn reachable<'p>(ptx: &'p str, entry: &'p str) -> Vec<&'p str> {
    fn name(function: &str) -> &str {
        let after_result =
            function.trim_start().strip_prefix('(').and_then(|it| it.split_once(')'));
        let rest = after_result.map_or(function, |(_, rest)| rest).trim_start();
        rest.split(['(', ';', ' ', '\n']).next().unwrap_or(rest)
    }
    // A debug section names every variable, and the declarations after a prototype name their own.
    let parts = ptx.split(".entry ").flat_map(|part| part.split(".section"));
    let functions = parts.flat_map(|part| part.split(".func ").skip(1));
    let mut others: Vec<&str> = functions
        .filter(|it| it.split(';').next().is_some_and(|head| head.contains('{')))
        .collect();
    let (mut reached, mut next) = (vec![entry], 0);
    while let Some(&caller) = reached.get(next) {
        let is_indirect = caller.contains(".callprototype") || caller.contains(".calltargets");
        reached.extend(others.extract_if(.., |it| is_indirect || mentions(caller, name(it))));
        next += 1;
    }
    reached
}

/// Whether the variable is `__constant__`.
pub(super) fn is_constant(ptx: &str, variable: &str) -> bool {
    let declared = |line: &&str| mentions(line.split('=').next().unwrap_or(line), variable);
    declarations(ptx).find(declared).is_some_and(|line| line.contains(".const "))
}

fn declarations(ptx: &str) -> impl Iterator<Item = &str> {
    let is_variable = |line: &str| line.contains(".global ") || line.contains(".const ");
    ptx.lines().filter(move |line| line.starts_with('.') && is_variable(line))
}

/// Whether the text has `name` as an opcode or an operand, outside comments.
fn mentions(text: &str, name: &str) -> bool {
    let is_separator = |c: char| !(c.is_alphanumeric() || matches!(c, '_' | '$' | '%' | '.'));
    let mut words =
        text.lines().flat_map(|line| line.split("//").next().unwrap_or(line).split(is_separator));
    words.any(|word| word.split('.').next() == Some(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    const PTX: &str = "
.visible .entry guarded(.param .u64 p)
.maxntid 64, 2, 1
{
\t@%p1 bra \t$L__BB0_2; // no call
\tst.global.f32 [%rd1], %f1;
$L__BB0_2:
\tret;
}
.visible .entry guarded_loop(.param .u64 p)
{
$L__BB1_1:
\t@%p1 bra.uni \t$L__BB1_1;
}
.visible .entry counts(.param .u64 p)
{
\t{ atom.global.add.u32 %r1, [%rd1], 1; }
}";

    #[test]
    fn loops_and_atomics_are_not_straight() {
        let straight = |symbol| find(PTX, symbol).map(is_straight);
        assert_eq!(
            ["guarded", "guarded_loop", "counts", "guard"].map(straight),
            [Some(true), Some(false), Some(false), None]
        );
    }

    #[test]
    fn a_kernel_uses_the_variables_that_it_can_reach() {
        let ptx = "
.const .align 4 .u32 x;
.global .align 4 .u32 called;
.global .align 4 .u32 pointed_to;
.global .align 8 .u64 pointer = generic(pointed_to);
.func helper()
{
\tld.global.u32 %r1, [called];
}
.func  (.param .b32 result) stranger(
)
{
\tst.global.u32 [pointer], %r1;
}
.visible .entry indirect()
{
\tprototype : .callprototype ()_ ();
}
.visible .entry direct()
{
\tld.const.u32 %r1, [x+4];
}
.visible .entry caller()
{
\tmov.u32 %r1, %tid.x; // x
\tcall.uni helper, ();
}
.section .debug_info { .b64 x }";
        let used = |kernel| {
            ["x", "called", "pointed_to", "pointer"].map(|it| may_use(ptx, kernel, it, false))
        };
        assert_eq!(used("direct"), [true, false, true, false]);
        assert_eq!(used("caller"), [false, true, true, false]);
        assert_eq!(used("indirect"), [false, true, true, true]);
        assert_eq!(
            ["called", "pointer"].map(|it| may_use(ptx, "indirect", it, true)),
            [false, true]
        );
        assert_eq!(["x", "called"].map(|variable| is_constant(ptx, variable)), [true, false]);
    }

    #[test]
    fn bounds_are_the_product_of_their_axes() {
        assert_eq!(launch_bounds(find(PTX, "guarded").unwrap()), Some(128));
        assert_eq!(launch_bounds(find(PTX, "counts").unwrap()), None);
    }
}
