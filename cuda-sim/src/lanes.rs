//! The 32 lanes of a warp: sets of them, and one value for each.

/// One register of a whole warp. Bits above a value's type mean nothing, so readers drop them.
pub(crate) type Row = [u64; 32];

/// A set of lanes, one bit for each.
pub(crate) type Lanes = u32;

/// The members of a set, lowest first.
#[inline]
pub(crate) fn members(mut lanes: Lanes) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (lanes != 0).then(|| first(lanes));
        lanes &= lanes.wrapping_sub(1);
        lane
    })
}

/// The lowest member of a set that is not empty.
#[inline]
pub(crate) fn first(lanes: Lanes) -> usize {
    lanes.trailing_zeros() as usize % 32
}

/// The lanes in which a predicate holds.
#[inline]
pub(crate) fn where_true(predicate: &Row) -> Lanes {
    let mut lanes = 0;
    for (lane, value) in predicate.iter().enumerate() {
        lanes |= (*value as u32 & 1) << lane;
    }
    lanes
}

/// Sets some lanes of a row. A whole warp takes a loop that the compiler can vectorise.
#[inline(always)]
pub(crate) fn assign(row: &mut Row, lanes: Lanes, value: impl Fn(usize) -> u64) {
    if lanes == Lanes::MAX {
        for (lane, slot) in row.iter_mut().enumerate() {
            *slot = value(lane);
        }
    } else {
        for lane in members(lanes) {
            row[lane] = value(lane);
        }
    }
}

/// A pure function of up to four rows, which fills the given lanes of a fifth.
pub(crate) type Apply = Box<dyn Fn([&Row; 4], Lanes, &mut Row) + Send + Sync>;

/// Lifts a function of one lane to a warp, so that a warp pays for one indirect call.
pub(crate) fn each(function: impl Fn([u64; 4]) -> u64 + Send + Sync + 'static) -> Apply {
    Box::new(move |[a, b, c, d], lanes, result| {
        assign(result, lanes, |lane| function([a[lane], b[lane], c[lane], d[lane]]));
    })
}
