//! Structs as elements, with operators that do not commute.

use cuda_runtime::{Indices, Result, cuda_kernel};

use crate::{Framed, device, lengths, running};

cuda_kernel! {
    #![reduce(compose_all = compose, span_of = join(span_at))]
    #![scan(compose_each = compose, spans = join(span_at), tables = then)]
    #![filter(is_odd)]

    // The function `x -> factor * x + term`, and how many it is made of. It has 12 bytes.
    struct Affine { unsigned factor, term, count; };
    __device__ Affine compose(const Affine &first, const Affine &second) {
        return {second.factor * first.factor, second.factor * first.term + second.term, first.count + second.count};
    }
    __device__ bool is_odd(Affine f) { return f.term % 2; }

    // Only neighbours can be joined, so no call is made on an element that does not exist.
    struct Span {
        const int start, end;
        __device__ Span(int start, int end) : start(start), end(end) {}
    };
    __device__ Span span_at(int i, char) { return Span(i, i + 1); }
    __device__ Span join(Span left, Span right) {
        assert(left.start < left.end && left.end == right.start && right.start < right.end);
        return Span(left.start, right.end);
    }

    // As large as an element can be.
    struct Table { Affine affine; unsigned latest[61]; };
    __device__ Table then(const Table &first, Table second) {
        second.affine = compose(first.affine, second.affine);
        return second;
    }
}

fn composed(first: Affine, second: Affine) -> Affine {
    Affine {
        factor: second.factor.wrapping_mul(first.factor),
        term: second.factor.wrapping_mul(first.term).wrapping_add(second.term),
        count: first.count + second.count,
    }
}

fn affine(rng: &mut fastrand::Rng) -> Affine {
    Affine { factor: rng.u32(..) | 1, term: rng.u32(..), count: 1 }
}

#[test]
fn elements_are_combined_and_kept_in_order() -> Result<()> {
    let (device, rng) = (device(), &mut fastrand::Rng::with_seed(7));
    // The longest have over 32 tiles, and on a GPU the scan of tables has over 1,024.
    for length in lengths(&device, 8192).into_iter().chain([32 << 10, 48 << 10, (50 << 10) + 1]) {
        let (values, initial) = (Vec::from_iter((0..length).map(|_| affine(rng))), affine(rng));
        let mut framed = || Framed::new(&device, rng, &values, initial);
        let (x, mut scanned, mut filtered) = (framed()?, framed()?, framed()?);
        let total = values.iter().copied().fold(initial, composed);
        assert_eq!(compose_all(&device, initial, x.view())?, total, "{length} elements");
        compose_each(&device, scanned.view_mut(), x.view())?;
        scanned.assert_starts_with(&running(values.iter().copied(), composed));
        let odd = Vec::from_iter(values.iter().copied().filter(|it| it.term % 2 == 1));
        assert_eq!(is_odd(&device, filtered.view_mut(), x.view())?, odd.len());
        filtered.assert_starts_with(&odd);
    }
    Ok(())
}

#[test]
fn an_operator_sees_only_neighbours() -> Result<()> {
    let device = device();
    for length in lengths(&device, 8192) {
        let (any, mut out, end) = (device.zeros(length)?, device.zeros(length)?, length as i32);
        let whole = span_of(&device, Span { start: -1, end: 0 }, Indices, &any)?;
        assert_eq!(whole, Span { start: -1, end });
        spans(&device, &mut out, Indices, &any)?;
        assert_eq!(out.to_vec()?, Vec::from_iter((1..=end).map(|end| Span { start: 0, end })));
    }
    Ok(())
}

#[test]
fn the_largest_elements_are_scanned() -> Result<()> {
    let (device, rng) = (device(), &mut fastrand::Rng::with_seed(8));
    let length = if device.is_simulator() { 4300 } else { 300_000 };
    let table = |_| Table { affine: affine(rng), latest: std::array::from_fn(|_| rng.u32(..)) };
    let (values, mut out) = (Vec::from_iter((0..length).map(table)), device.zeros(length)?);
    tables(&device, &mut out, &device.upload(&values)?)?;
    let expected = running(values, |a, b| Table { affine: composed(a.affine, b.affine), ..b });
    assert!(out.to_vec()? == expected);
    Ok(())
}
