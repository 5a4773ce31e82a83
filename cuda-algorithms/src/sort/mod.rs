//! Stable sorting: a merge sort for what fits one block, and a radix sort for the rest.

use std::ffi::c_void;

use cuda_runtime::__private::require_same_length;
use cuda_runtime::{Element, Input, Output, Result, Stream, ViewMut};

use crate::number::{KeyOrder, Number};

mod kernels {
    cuda_runtime::cuda_kernel! {
        #![file("src/sort/merge.cu", "src/sort/radix.cu")]
        #![checked]
        #![generic(merge_sort<BYTES: [4, 8]>)]
        #![generic(count_digits<BYTES: [1, 2, 4, 8]>, partition<BYTES: [1, 2, 4, 8]>)]
        #![export(MERGE_THREADS, MERGE_CAPACITY, DIGITS, TILE_LENS)]
    }
}
use kernels::{
    DIGITS, MERGE_CAPACITY, MERGE_THREADS, TILE_LENS, ValueLayout, count_digits, merge_sort,
    partition,
};

/// Enough blocks of `count_digits` to fill a large GPU. Each one more adds atomics on the totals.
const COUNTING_BLOCKS: usize = 512;

/// The values of a sort of keys alone.
pub(crate) const NO_VALUES: Option<ViewMut<'static, u8>> = None;

pub(crate) fn sort<K: Number, V: Element>(
    stream: &Stream,
    keys: ViewMut<'_, K>,
    values: Option<ViewMut<'_, V>>,
) -> Result<()> {
    let len = keys.len();
    if let Some(values) = &values {
        require_same_length("sort_pairs", ("keys", len), ("values", values.len()))?;
    }
    if len > MERGE_CAPACITY as usize {
        return radix_sort(stream, keys, values);
    }
    let (KeyOrder { sign, magnitude }, layout) = (KeyOrder::of::<K>(), value_layout(&values));
    let (launch, bytes) = (stream.launch(len.min(1), MERGE_THREADS), size_of::<K>() as u32);
    let variant = merge_sort::Variant { BYTES: bytes.max(4) as i32 };
    merge_sort(launch, variant, keys, values, len as u32, bytes, sign, magnitude, layout)
}

fn radix_sort<K: Number, V: Element>(
    stream: &Stream,
    mut keys: ViewMut<'_, K>,
    mut values: Option<ViewMut<'_, V>>,
) -> Result<()> {
    let (len, bytes, order) = (keys.len(), size_of::<K>(), KeyOrder::of::<K>());
    let tiles = len.div_ceil(TILE_LENS[bytes.ilog2() as usize] as usize);

    // All scratch memory is allocated first, so that running out of it changes no key or value.
    // SAFETY: a pass or a copy writes all of each spare buffer before the next pass reads it. Only a
    // graph that another thread runs on the keys meanwhile can leave gaps. As after a failed check, the
    // arguments then hold unspecified bits, which are valid for any `Element`.
    let (mut spare_keys, mut spare_values) = unsafe {
        (stream.uninit::<K>(len)?, values.as_ref().map(|_| stream.uninit::<V>(len)).transpose()?)
    };
    let mut counters = stream.zeros::<u64>((bytes + tiles) * DIGITS as usize + 1)?;
    let (mut starts, mut rest) = counters.split_at_mut(bytes * DIGITS as usize);
    let (statuses, tickets) = rest.split_at_mut(tiles * DIGITS as usize);

    let launch = stream.launch(tiles.min(COUNTING_BLOCKS.max(len >> 30)), DIGITS);
    let variant = count_digits::Variant { BYTES: bytes as i32 };
    count_digits(launch, variant, &mut starts, &keys, len as u64, order.sign, order.magnitude)?;

    let layout = value_layout(&values);
    let mut passes = Passes { stream, len, bytes, tiles, order, layout, starts, tickets, statuses };
    // The passes go back and forth, and the last must end in the caller's memory.
    if bytes == 1 {
        stream.copy(&keys, &mut spare_keys)?;
        values
            .as_ref()
            .zip(spare_values.as_mut())
            .map_or(Ok(()), |(from, to)| stream.copy(from, to))?;
    }
    (0..bytes).try_for_each(|pass| {
        if (bytes - pass).is_multiple_of(2) {
            passes.run(pass, (&mut spare_keys, spare_values.as_mut()), (&keys, values.as_ref()))
        } else {
            passes.run(pass, (&mut keys, values.as_mut()), (&spare_keys, spare_values.as_ref()))
        }
    })
}

/// What the passes of one radix sort share.
struct Passes<'a> {
    stream: &'a Stream,
    len: usize,
    bytes: usize,
    tiles: usize,
    order: KeyOrder,
    layout: ValueLayout,
    starts: ViewMut<'a, u64>,
    tickets: ViewMut<'a, u64>,
    statuses: ViewMut<'a, u64>,
}

impl Passes<'_> {
    /// Moves the keys and values `from` one pair of buffers `to` the other, by the byte `pass`.
    fn run(
        &mut self,
        pass: usize,
        to: (impl Output<c_void>, impl Output<c_void>),
        from: (impl Input<c_void>, impl Input<c_void>),
    ) -> Result<()> {
        partition(
            self.stream.launch(self.tiles, DIGITS),
            partition::Variant { BYTES: self.bytes as i32 },
            to.0,
            to.1,
            from.0,
            from.1,
            self.len as u64,
            pass as u32,
            &self.starts,
            &mut self.tickets,
            &mut self.statuses,
            self.order.magnitude,
            self.layout,
        )
    }
}

/// The widest words that divide the values' size and address. Scratch memory is aligned for any.
fn value_layout<V: Element>(values: &Option<ViewMut<'_, V>>) -> ValueLayout {
    let (size, address) =
        values.as_ref().map_or((0, 0), |it| (size_of::<V>() as u64, it.as_ptr().address()));
    let word_bytes: u32 = 1 << (size | address | 8).trailing_zeros();
    let words = size / u64::from(word_bytes);
    ValueLayout { words, word_bytes, log2_threads: words.clamp(1, 32).next_power_of_two().ilog2() }
}
