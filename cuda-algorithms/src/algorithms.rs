//! The methods that this crate adds to a stream.

#[cfg(doc)]
use cuda_runtime::{Buffer, Device, Error, View, ViewMut};
use cuda_runtime::{Element, Result, Stream};

use crate::argument::{AsView, AsViewMut};
use crate::number::{Float, Number};
use crate::{random, sort, sums};

mod sealed {
    #[diagnostic::on_unimplemented(message = "only `Stream` can implement `Algorithms`")]
    pub trait Sealed {}
    impl Sealed for cuda_runtime::Stream {}
}

/// Algorithms on whole buffers and views, as methods of a [`Stream`], and so of a [`Device`].
/// Other crates cannot implement this trait.
///
/// For an `impl AsView<T>`, which is read, pass a [`View`], a [`ViewMut`], or a borrow of one, of a
/// [`Buffer`] or of a [`Pinned`](cuda_runtime::Pinned). For an `impl AsViewMut<T>`, which is written, pass
/// a `&mut Buffer`, a `&mut Pinned`, or a `ViewMut` by value or by `&mut`.
///
/// A method that returns no value only enqueues its work, and can be [captured](Stream::capture) in
/// a graph. The graph then keeps the method's scratch memory.
///
/// # Errors
///
/// Besides the errors that it lists, each method can return:
///
/// - [`Error::WrongDevice`] if an argument belongs to another device.
/// - [`Error::Capture`] if the call is not captured, and conflicts with work that is.
/// - [`Error::Load`] if the GPU can run none of the embedded code.
/// - The [common errors](cuda_runtime::Error#common-errors).
///
/// # Examples
///
/// ```
/// use cuda_algorithms::Algorithms;
///
/// # let device = cuda_runtime::Device::auto()?;
/// let mut x = device.zeros::<f32>(100)?;
/// let graph = device.capture(|stream| {
///     stream.fill_uniform(&mut x, 42)?;
///     stream.sort(&mut x)
/// })?;
/// device.run(&graph)?;
/// let sorted = x.to_vec()?;
/// assert!(sorted.is_sorted() && sorted[0] < sorted[99]);
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
pub trait Algorithms: sealed::Sealed {
    /// The sum of `x`, or 0 if it is empty. Blocks until the sum is known.
    ///
    /// Integers wrap. Halves are added as `f32`, and the sum is rounded once. Floats are added in a
    /// fixed tree, so the sum has the same bits on every run.
    ///
    /// # Errors
    ///
    /// - [`Error::Capture`] on the stream of a [capture](Stream::capture).
    /// - [`Error::OutOfMemory`] if there is no room for the partial results.
    /// - [`Error::CheckFailed`] if a checked launch that wrote `x`, or an earlier one of this thread
    ///   on this stream, has failed.
    /// - [The errors of every method](Algorithms#errors).
    ///
    /// # Examples
    ///
    /// ```
    /// # use cuda_algorithms::Algorithms;
    /// # let device = cuda_runtime::Device::auto()?;
    /// assert_eq!(device.sum(&device.upload(&[1.5, 2.0, 4.0])?)?, 7.5);
    /// assert_eq!(device.sum(&device.upload(&[200u8, 100])?)?, 44);
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    fn sum<T: Number>(&self, x: impl AsView<T>) -> Result<T>;

    /// The element of `x` that [`sort`](Self::sort) would put first, or `None` if `x` is empty.
    /// Blocks until it is known.
    ///
    /// Unlike [`f32::min`], this gives a NaN if `x` has one whose sign bit is set.
    ///
    /// # Errors
    ///
    /// - [`Error::Capture`] on the stream of a [capture](Stream::capture).
    /// - [`Error::OutOfMemory`] if there is no room for the partial results.
    /// - [`Error::CheckFailed`] if a checked launch that wrote `x`, or an earlier one of this thread
    ///   on this stream, has failed.
    /// - [The errors of every method](Algorithms#errors).
    ///
    /// # Examples
    ///
    /// ```
    /// # use cuda_algorithms::Algorithms;
    /// # let device = cuda_runtime::Device::auto()?;
    /// let x = device.upload(&[3, -1, 4])?;
    /// assert_eq!(device.min(&x)?, Some(-1));
    /// assert_eq!(device.min(x.slice(..0))?, None);
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    fn min<T: Number>(&self, x: impl AsView<T>) -> Result<Option<T>>;

    /// The element of `x` that [`sort`](Self::sort) would put last, or `None` if `x` is empty.
    /// Blocks until it is known.
    ///
    /// Unlike [`f32::max`], this gives a NaN if `x` has one whose sign bit is clear.
    ///
    /// # Errors
    ///
    /// - [`Error::Capture`] on the stream of a [capture](Stream::capture).
    /// - [`Error::OutOfMemory`] if there is no room for the partial results.
    /// - [`Error::CheckFailed`] if a checked launch that wrote `x`, or an earlier one of this thread
    ///   on this stream, has failed.
    /// - [The errors of every method](Algorithms#errors).
    ///
    /// # Examples
    ///
    /// ```
    /// # use cuda_algorithms::Algorithms;
    /// # let device = cuda_runtime::Device::auto()?;
    /// assert_eq!(device.max(&device.upload(&[-0.5, -2.0])?)?, Some(-0.5));
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    fn max<T: Number>(&self, x: impl AsView<T>) -> Result<Option<T>>;

    /// Enqueues setting each `out[i]` to the sum of `x[..=i]`.
    ///
    /// Integers wrap. Halves are added as `f32`, and each sum is rounded once. Floats are added in a
    /// fixed tree, so the sums have the same bits on every run.
    ///
    /// # Errors
    ///
    /// - [`Error::LengthMismatch`] if `out` and `x` differ in length.
    /// - [`Error::OutOfMemory`] if there is no room for the partial results. `out` is then unchanged.
    /// - [The errors of every method](Algorithms#errors).
    ///
    /// # Examples
    ///
    /// ```
    /// # use cuda_algorithms::Algorithms;
    /// # let device = cuda_runtime::Device::auto()?;
    /// let (counts, mut sums) = (device.upload(&[3, 1, 4])?, device.zeros(3)?);
    /// device.inclusive_sum(&mut sums, &counts)?;
    /// assert_eq!(sums.to_vec()?, [3, 4, 8]);
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    fn inclusive_sum<T: Number>(&self, out: impl AsViewMut<T>, x: impl AsView<T>) -> Result<()>;

    /// Enqueues setting each `out[i]` to the sum of `x[..i]`, so `out[0]` is 0.
    ///
    /// The sums are those of [`inclusive_sum`](Self::inclusive_sum), one place later.
    ///
    /// # Errors
    ///
    /// - [`Error::LengthMismatch`] if `out` and `x` differ in length.
    /// - [`Error::OutOfMemory`] if there is no room for the partial results. `out` is then unchanged.
    /// - [The errors of every method](Algorithms#errors).
    ///
    /// # Examples
    ///
    /// ```
    /// # use cuda_algorithms::Algorithms;
    /// # let device = cuda_runtime::Device::auto()?;
    /// let (counts, mut sums) = (device.upload(&[3, 1, 4])?, device.zeros(3)?);
    /// device.exclusive_sum(&mut sums, &counts)?;
    /// assert_eq!(sums.to_vec()?, [0, 3, 4]);
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    fn exclusive_sum<T: Number>(&self, out: impl AsViewMut<T>, x: impl AsView<T>) -> Result<()>;

    /// Enqueues sorting `keys` in ascending order.
    ///
    /// Floats are in the order of [`f32::total_cmp`], and keep their bits. So -0.0 goes before 0.0,
    /// and a NaN goes first if its sign bit is set, and otherwise last.
    ///
    /// Up to 4,096 keys take one launch and no scratch memory. More take scratch memory for a copy
    /// of the keys, and up to half a byte for each key and 20 KiB on top.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`] if there is no room for the scratch memory. The keys are then
    /// unchanged. Also [the errors of every method](Algorithms#errors).
    ///
    /// # Examples
    ///
    /// ```
    /// # use cuda_algorithms::Algorithms;
    /// # let device = cuda_runtime::Device::auto()?;
    /// let mut keys = device.upload(&[2.5, f32::INFINITY, -1.0])?;
    /// device.sort(&mut keys)?;
    /// assert_eq!(keys.to_vec()?, [-1.0, 2.5, f32::INFINITY]);
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    fn sort<K: Number>(&self, keys: impl AsViewMut<K>) -> Result<()>;

    /// Enqueues sorting `keys` as [`sort`](Self::sort) does, and moving each value with its key.
    /// The sort is stable: values with equal keys keep their order.
    ///
    /// Over 4,096 pairs take the scratch memory of `sort`, and a copy of the values. Each value then
    /// moves once for each byte of a key, and fastest if it is 4 bytes at a multiple of 4.
    ///
    /// # Errors
    ///
    /// - [`Error::LengthMismatch`] if `keys` and `values` differ in length.
    /// - [`Error::OutOfMemory`] if there is no room for the scratch memory. The keys and the values
    ///   are then unchanged.
    /// - [The errors of every method](Algorithms#errors).
    ///
    /// # Examples
    ///
    /// ```
    /// # use cuda_algorithms::Algorithms;
    /// # let device = cuda_runtime::Device::auto()?;
    /// let mut cells = device.upload(&[7u32, 3, 7])?;
    /// let mut points = device.upload(&[[0.0, 0.5], [1.0, 1.5], [2.0, 2.5]])?;
    /// device.sort_pairs(&mut cells, &mut points)?;
    /// assert_eq!(cells.to_vec()?, [3, 7, 7]);
    /// assert_eq!(points.to_vec()?, [[1.0, 1.5], [0.0, 0.5], [2.0, 2.5]]);
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    fn sort_pairs<K: Number, V: Element>(
        &self,
        keys: impl AsViewMut<K>,
        values: impl AsViewMut<V>,
    ) -> Result<()>;

    /// Enqueues filling `x` with uniform random numbers: floats from 0 up to but not including 1,
    /// and integers from their whole range.
    ///
    /// Element `i` of `x` depends only on `seed`, `i` and the type, and is the same on every device.
    /// So use a new seed for each fill that should differ. The numbers are not for cryptography.
    ///
    /// The generator is Philox4x32-10 with the key `seed`. The counters 0, 1, 2 and so on give 16
    /// bytes each, and an integer is the bytes in its own place, little-endian. A float with `p`
    /// significant bits is the top `p` bits of that integer, divided by 2<sup>`p`</sup>.
    ///
    /// # Errors
    ///
    /// [The errors of every method](Algorithms#errors).
    ///
    /// # Examples
    ///
    /// ```
    /// # use cuda_algorithms::Algorithms;
    /// # let device = cuda_runtime::Device::auto()?;
    /// let (mut long, mut short) = (device.zeros::<f32>(100)?, device.zeros::<f32>(3)?);
    /// device.fill_uniform(&mut long, 42)?;
    /// device.fill_uniform(&mut short, 42)?;
    /// assert!(long.to_vec()?.iter().all(|x| (0.0..1.0).contains(x)));
    /// assert_eq!(long.slice(..3).to_vec()?, short.to_vec()?);
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    fn fill_uniform<T: Number>(&self, x: impl AsViewMut<T>, seed: u64) -> Result<()>;

    /// Enqueues filling `x` with normal random numbers, of mean 0 and variance 1.
    ///
    /// Element `i` of `x` depends only on `seed`, `i` and the type, and has the same bits on every
    /// device. The numbers are independent of those that [`fill_uniform`](Self::fill_uniform) gives
    /// for the same seed.
    ///
    /// Each two elements are the Box–Muller transform of two words from Philox4x32-10, with counters
    /// from 2<sup>64</sup> on. The words have 64 bits for `f64`, whose magnitude is thus below 9.5,
    /// and 32 for `f32`, whose magnitude is below 6.7. Halves are the `f32` numbers, rounded.
    ///
    /// # Errors
    ///
    /// [The errors of every method](Algorithms#errors).
    ///
    /// # Examples
    ///
    /// ```
    /// # use cuda_algorithms::Algorithms;
    /// # let device = cuda_runtime::Device::auto()?;
    /// let mut x = device.zeros::<f64>(1000)?;
    /// device.fill_normal(&mut x, 42)?;
    /// let within_one = x.to_vec()?.iter().filter(|x| x.abs() < 1.0).count();
    /// assert!((640..720).contains(&within_one));
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    fn fill_normal<T: Float>(&self, x: impl AsViewMut<T>, seed: u64) -> Result<()>;
}

impl Algorithms for Stream {
    fn sum<T: Number>(&self, x: impl AsView<T>) -> Result<T> {
        sums::sum(self, x.view())
    }

    fn min<T: Number>(&self, x: impl AsView<T>) -> Result<Option<T>> {
        sums::min(self, x.view())
    }

    fn max<T: Number>(&self, x: impl AsView<T>) -> Result<Option<T>> {
        sums::max(self, x.view())
    }

    fn inclusive_sum<T: Number>(
        &self,
        mut out: impl AsViewMut<T>,
        x: impl AsView<T>,
    ) -> Result<()> {
        sums::inclusive_sum(self, out.view_mut(), x.view())
    }

    fn exclusive_sum<T: Number>(
        &self,
        mut out: impl AsViewMut<T>,
        x: impl AsView<T>,
    ) -> Result<()> {
        sums::exclusive_sum(self, out.view_mut(), x.view())
    }

    fn sort<K: Number>(&self, mut keys: impl AsViewMut<K>) -> Result<()> {
        sort::sort(self, keys.view_mut(), sort::NO_VALUES)
    }

    fn sort_pairs<K: Number, V: Element>(
        &self,
        mut keys: impl AsViewMut<K>,
        mut values: impl AsViewMut<V>,
    ) -> Result<()> {
        sort::sort(self, keys.view_mut(), Some(values.view_mut()))
    }

    fn fill_uniform<T: Number>(&self, mut x: impl AsViewMut<T>, seed: u64) -> Result<()> {
        random::fill_uniform(self, x.view_mut(), seed)
    }

    fn fill_normal<T: Float>(&self, mut x: impl AsViewMut<T>, seed: u64) -> Result<()> {
        random::fill_normal(self, x.view_mut(), seed)
    }
}
