//! Reductions and prefix sums.
//!
//! Each instance adds to every user's build, so types share them: signed integers add as unsigned
//! ones, and one reduction for each width finds every minimum and maximum.

use cuda_runtime::__private::{refuse_in_capture, require_same_length};
use cuda_runtime::{Result, Stream, View, ViewMut, bf16, f16};

use crate::number::{KeyOrder, Kind, Number};

mod kernels {
    cuda_runtime::cuda_kernel! {
        #![file("src/sums/operators.cu")]
        #![types(Bits: uint8_t, uint16_t, uint32_t, uint64_t)]
        #![types(Summand: uint8_t, uint16_t, uint32_t, uint64_t, float, double)]
        #![reduce(sum = add<T: Summand>, sum_of_halves = add<float>(from_half))]
        #![reduce(least = lesser<T: Bits>(ordered<T>))]
        #![scan(prefix_sums = add<T: Summand>)]
        #![scan(prefix_sums_of_f16 = to_f16(add<float>(from_f16)))]
        #![scan(prefix_sums_of_bf16 = to_bf16(add<float>(from_bf16)))]
    }
}

/// Evaluates `$body` with `$bits` as the unsigned integer of the size of `$number`.
macro_rules! with_bits {
    ($number:ty as $bits:ident => $body:expr) => {
        with_bits!($bits => $body, size_of::<$number>(); 1 => u8, 2 => u16, 4 => u32, _ => u64)
    };
    ($bits:ident => $body:expr, $size:expr; $($pattern:pat => $type:ty),+) => {
        match $size {
            $($pattern => {
                type $bits = $type;
                $body
            })+
        }
    };
}

pub(crate) fn sum<T: Number>(stream: &Stream, x: View<'_, T>) -> Result<T> {
    refuse_in_capture(stream, "`sum`")?;
    // -0.0 is the one float that changes no sum.
    let zero: f32 = if x.is_empty() { 0.0 } else { -0.0 };
    let of_halves = |is_bf16| kernels::sum_of_halves(stream, zero, x.cast::<u16>()?, is_bf16);
    Ok(T::__from_low_bits(match T::__KIND {
        Kind::Unsigned | Kind::Signed => {
            with_bits!(T as Bits => kernels::sum::<Bits>(stream, 0, x.cast::<Bits>()?)? as _)
        }
        Kind::F16 => f16::from_f32(of_halves(false)?).to_bits().into(),
        Kind::Bf16 => bf16::from_f32(of_halves(true)?).to_bits().into(),
        Kind::F32 => kernels::sum(stream, zero, x.cast::<f32>()?)?.to_bits().into(),
        Kind::F64 => kernels::sum(stream, f64::from(zero), x.cast::<f64>()?)?.to_bits(),
    }))
}

pub(crate) fn min<T: Number>(stream: &Stream, x: View<'_, T>) -> Result<Option<T>> {
    refuse_in_capture(stream, "`min`")?;
    least(stream, x, 0)
}

pub(crate) fn max<T: Number>(stream: &Stream, x: View<'_, T>) -> Result<Option<T>> {
    refuse_in_capture(stream, "`max`")?;
    least(stream, x, u64::MAX)
}

/// The first element in the order of `sort`, or in the opposite order if `reverse` is all ones.
fn least<T: Number>(stream: &Stream, x: View<'_, T>, reverse: u64) -> Result<Option<T>> {
    let KeyOrder { sign, magnitude } = KeyOrder::of::<T>();
    let flip = sign ^ reverse;
    let ordered: u64 = with_bits!(T as Bits => {
        let (x, magnitude, flip) = (x.cast::<Bits>()?, magnitude as Bits, flip as Bits);
        kernels::least::<Bits>(stream, Bits::MAX, x, magnitude, flip)? as _
    });
    let bits = ordered ^ flip;
    let bits = if bits & sign == 0 { bits } else { bits ^ magnitude };
    Ok((!x.is_empty()).then(|| T::__from_low_bits(bits)))
}

pub(crate) fn inclusive_sum<T: Number>(
    stream: &Stream,
    mut out: ViewMut<'_, T>,
    x: View<'_, T>,
) -> Result<()> {
    require_same_length("inclusive_sum", ("x", x.len()), ("out", out.len()))?;
    match T::__KIND {
        Kind::Unsigned | Kind::Signed => with_bits!(T as Bits => {
            kernels::prefix_sums::<Bits>(stream, out.cast_mut::<Bits>()?, x.cast::<Bits>()?)
        }),
        Kind::F16 => kernels::prefix_sums_of_f16(stream, out.cast_mut::<u16>()?, x.cast::<u16>()?),
        Kind::Bf16 => {
            kernels::prefix_sums_of_bf16(stream, out.cast_mut::<u16>()?, x.cast::<u16>()?)
        }
        Kind::F32 => kernels::prefix_sums(stream, out.cast_mut::<f32>()?, x.cast::<f32>()?),
        Kind::F64 => kernels::prefix_sums(stream, out.cast_mut::<f64>()?, x.cast::<f64>()?),
    }
}

pub(crate) fn exclusive_sum<T: Number>(
    stream: &Stream,
    mut out: ViewMut<'_, T>,
    x: View<'_, T>,
) -> Result<()> {
    require_same_length("exclusive_sum", ("x", x.len()), ("out", out.len()))?;
    let (first, rest) = out.split_at_mut(x.len().min(1));
    let all_but_last = x.slice(..rest.len());
    // The scan goes first, so that `out` is unchanged if it is refused.
    inclusive_sum(stream, rest, all_but_last)?;
    stream.fill(first, T::__from_low_bits(0))
}
