//! The spare threads that a strict simulator adds to a launch from `Stream::threads`.
//!
//! Where the count fills its blocks exactly, a kernel that never tests its index works by luck. One
//! more block along that axis exposes it. The block itself stays as it is on a GPU.

use super::arg::Arg;
use super::config::Launch;
use super::sizes::Sizes;
use super::{condition, shape};
use crate::code::Signature;
use crate::context::Function;
use crate::descriptor::Shape;

/// The shape to launch, given the one that covers the count. A larger grid passes all the checks of a
/// launch or is left out, so strict mode changes neither which launches are refused nor their errors.
#[inline(never)]
pub(super) fn add_threads(
    launch: &Launch<'_>,
    covering: Shape,
    signature: &Signature,
    function: &Function,
    args: &[Arg<'_>],
) -> Shape {
    let Sizes::Valid(count) = launch.extent else { return covering };
    let holds = |shape: &Shape| condition::check(signature, shape, args).is_ok();
    if !launch.stream.context().backend.is_strict() || !holds(&covering) {
        return covering;
    }
    let cluster = covering.cluster.or(function.info.cluster).unwrap_or([1; 3]);
    // A kernel need not look at an axis of one thread, where spare ones would repeat its work.
    let is_indexed = |&axis: &usize| count[axis] > 1 || (axis == 0 && count == [1; 3]);
    (0..3).filter(is_indexed).fold(covering, |shape, axis| {
        let [mut grid, block] = [shape.grid, shape.block].map(|sizes| sizes.map(u64::from));
        if grid[axis] * block[axis] > count[axis] {
            return shape;
        }
        grid[axis] += u64::from(cluster[axis]);
        let larger =
            Launch { extent: Sizes::Valid(grid), block: Some(Sizes::Valid(block)), ..*launch };
        let resolved = shape::resolve(larger, signature.name, function).ok().flatten();
        resolved.filter(holds).unwrap_or(shape)
    })
}
