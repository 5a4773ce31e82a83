//! Two hints from a kernel's PTX: one words an error and one picks a faster path.
//!
//! Neither decides what is correct, so a look at the compilers' line layout does, and programs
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
    fn bounds_are_the_product_of_their_axes() {
        assert_eq!(launch_bounds(find(PTX, "guarded").unwrap()), Some(128));
        assert_eq!(launch_bounds(find(PTX, "counts").unwrap()), None);
    }
}
