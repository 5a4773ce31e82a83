//! Copies and zeroing on a stream.

use super::buffer::Buffer;
use super::image::{self, Image};
use super::pinned::Pinned;
use super::region::Region;
use super::view::{View, ViewMut};
use crate::backend::{Command, Gpu};
use crate::element::Element;
use crate::error::{Error, Result};
use crate::staging;
use crate::staging::DeviceRange;
use crate::stream::{PinnedBlock, Stream, WorkKind};

/// A copy between devices without peer access goes through this much host memory at a time.
const HOST_PIECE_BYTES: usize = 16 << 20;

/// The orphan rule lets another crate implement one of these public traits for a type of this
/// crate, if `T` is that crate's own. So each public trait has a private supertrait of its own,
/// which takes `T` too.
mod sealed {
    pub trait Elements<T> {
        /// The memory, and how many elements it holds.
        fn elements(&self) -> (super::Region<'_>, usize);
    }

    #[diagnostic::on_unimplemented(message = "only cuda-runtime can implement `CopySource`")]
    pub trait Source<T>: Elements<T> {}

    #[diagnostic::on_unimplemented(message = "only cuda-runtime can implement `CopyTarget`")]
    pub trait Target<T>: Elements<T> {}
}
use sealed::{Elements, Source, Target};

/// What [`Stream::copy`] can read: a `&`[`Buffer`], a [`View`], a reference to either kind of view,
/// an `&`[`Image`] or a `&`[`Pinned`]. Other crates cannot implement this trait.
///
/// # Examples
///
/// ```
/// use cuda_runtime::{Buffer, CopySource, Result, Stream};
///
/// fn pair(stream: &Stream, from: impl CopySource<i32>) -> Result<Buffer<i32>> {
///     let mut pair = stream.zeros(2)?;
///     stream.copy(from, &mut pair)?;
///     Ok(pair)
/// }
///
/// # let device = cuda_runtime::Device::auto()?;
/// let numbers = device.upload(&[1, 2, 3])?;
/// assert_eq!(pair(&device, numbers.slice(1..))?.to_vec()?, [2, 3]);
/// assert_eq!(pair(&device, &device.pinned(2)?)?.to_vec()?, [0, 0]);
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`copy` cannot read `{Self}`",
    label = "not a `&Buffer`, a view, an `&Image` or a `&Pinned`",
    note = "for a part of a `Pinned`, use `pinned.slice(range)`; for other host memory, call `copy_from_slice` on the target"
)]
pub trait CopySource<T>: Source<T> {}

/// What [`Stream::copy`] can write: a `&mut` [`Buffer`], a [`ViewMut`] by value or by `&mut`, a
/// `&mut` [`Image`] or a `&mut` [`Pinned`]. Other crates cannot implement this trait.
///
/// # Examples
///
/// ```
/// use cuda_runtime::{CopyTarget, Result, Stream};
///
/// fn set_ones(stream: &Stream, to: impl CopyTarget<i32>) -> Result<()> {
///     stream.copy(&stream.upload(&[1, 1])?, to)
/// }
///
/// # let device = cuda_runtime::Device::auto()?;
/// let (mut buffer, mut pinned) = (device.zeros(3)?, device.pinned(2)?);
/// set_ones(&device, buffer.slice_mut(1..))?;
/// set_ones(&device, &mut pinned)?;
/// assert_eq!(buffer.to_vec()?, [0, 1, 1]);
/// assert_eq!(*pinned, [1, 1]);
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`copy`, `zero` and `fill` cannot write `{Self}`",
    label = "not a `&mut Buffer`, a `ViewMut`, a `&mut Image` or a `&mut Pinned`",
    note = "for a part of a `Pinned`, use `pinned.slice_mut(range)`; for other host memory, call `to_vec` or `copy_to_slice` on the source"
)]
pub trait CopyTarget<T>: Target<T> {}

macro_rules! sides {
    ($side:ident, $seal:ident: $($type:ty),*) => {$(
        impl<T: Element> Elements<T> for $type {
            fn elements(&self) -> (Region<'_>, usize) {
                (self.region(), self.len)
            }
        }

        impl<T: Element> $seal<T> for $type {}
        impl<T: Element> $side<T> for $type {}
    )*};
}
sides!(CopySource, Source: &Buffer<T>, View<'_, T>, &View<'_, T>, &ViewMut<'_, T>, &Pinned<T>,
    &Image<T>);
sides!(CopyTarget, Target: &mut Buffer<T>, ViewMut<'_, T>, &mut ViewMut<'_, T>, &mut Pinned<T>,
    &mut Image<T>);

impl Stream {
    /// Enqueues a copy between two buffers, views or [images](Image), or between one of them and
    /// [`Pinned`] memory or a part of it, like `cudaMemcpyAsync`. An image's texels are taken with x
    /// changing fastest.
    ///
    /// If neither side is `Pinned`, one may belong to another device. If the two devices have no
    /// peer access, that copy goes through the host and blocks until it is done.
    ///
    /// # Errors
    ///
    /// - [`Error::LengthMismatch`] if the two sides differ in length.
    /// - [`Error::InvalidValue`] if both sides are `Pinned` and not empty, or images of different
    ///   sizes.
    /// - [`Error::WrongDevice`] if neither side belongs to this stream's device, or if one side is
    ///   `Pinned` and either belongs to another device.
    /// - [`Error::Capture`] if a copy between devices is [captured](Self::capture), or if the copy
    ///   is not captured and conflicts with work that is.
    /// - The [common errors](crate::Error#common-errors).
    ///
    /// # Examples
    ///
    /// ```
    /// # let device = cuda_runtime::Device::auto()?;
    /// let numbers = device.upload(&[1, 2, 3, 4])?;
    /// let mut tail = device.zeros(2)?;
    /// device.copy(numbers.slice(2..), &mut tail)?;
    /// assert_eq!(tail.to_vec()?, [3, 4]);
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    pub fn copy<T: Element>(&self, from: impl CopySource<T>, to: impl CopyTarget<T>) -> Result<()> {
        let ((from, source_len), (to, target_len)) = (from.elements(), to.elements());
        image::same_size(
            (from.allocation.array(), source_len),
            (to.allocation.array(), target_len),
        )?;
        // SAFETY: the sides hold as many elements, and the target is borrowed exclusively.
        unsafe { self.copy_region(from, to) }
    }

    /// # Safety
    ///
    /// The sides are equally long and hold the same elements, and `to` is held exclusively.
    pub(crate) unsafe fn copy_region(&self, from: Region<'_>, to: Region<'_>) -> Result<()> {
        let (context, bytes) = (self.context(), from.bytes);
        if !self.is_capturing() {
            from.check_against_captures("`copy`", WorkKind::Transfer, false)?;
            to.check_against_captures("`copy`", WorkKind::Transfer, true)?;
        }
        if bytes == 0 {
            // Either side may be another device's, but not both.
            return context
                .require_same_device(from.context(), String::new)
                .or_else(|_| {
                    context.require_same_device(to.context(), || "the target of the copy".into())
                })
                .and_then(|()| context.check_fault());
        }
        let command = match (from.on_host(), to.on_host()) {
            (None, None) if !std::ptr::eq(from.context(), to.context()) => {
                return self.copy_between_devices(from, to);
            }
            _ if from.is_image() || to.is_image() => image::copy_command(from, to),
            (None, None) => Command::Copy { to: to.address(), from: from.address(), bytes },
            (Some(from), None) => Command::Upload { to: to.address(), from, bytes },
            (None, Some(to)) => Command::Download { to, from: from.address(), bytes },
            (Some(_), Some(_)) => {
                let reason = "both sides of the copy are on the host\n\
                              help: use the slice's own `copy_from_slice`";
                return Err(Error::InvalidValue { reason: reason.into() });
            }
        };
        context.require_same_device(from.context(), || "the source of the copy".into())?;
        context.require_same_device(to.context(), || "the target of the copy".into())?;
        // Pinned memory crosses as it is, now or at each replay, so its padding is zeroed on arrival.
        let padding = from.pinned().map(|block| block.padding(bytes)).unwrap_or_default();
        let _held = from.pinned().or(to.pinned()).map(PinnedBlock::hold);
        let zeroing = padding.iter().map(|&rows| Command::ZeroRows { to: to.address(), rows });
        // SAFETY: both sides are this device's and have `bytes` bytes, which hold the padding. The
        // target is borrowed exclusively, so it does not overlap the source.
        unsafe {
            self.enqueue_with(
                [from.memory_use(false), to.memory_use(true)].into_iter(),
                &[],
                &[],
                || [command].into_iter().chain(zeroing).try_for_each(|step| self.submit(step)),
            )
        }
    }

    /// Enqueues filling a buffer, a view or an image with zeros, like `cudaMemsetAsync`.
    ///
    /// # Errors
    ///
    /// - [`Error::WrongDevice`] if `target` belongs to another device.
    /// - [`Error::InvalidValue`] if `target` is [`Pinned`] or a part of one. Use the slice's `fill`
    ///   for that, or [`fill`](Self::fill) to enqueue it.
    /// - [`Error::Capture`] if the call is not [captured](Self::capture), and captured work uses
    ///   `target`.
    /// - The [common errors](crate::Error#common-errors).
    ///
    /// # Examples
    ///
    /// ```
    /// # let device = cuda_runtime::Device::auto()?;
    /// let mut buffer = device.upload(&[1, 2])?;
    /// device.zero(&mut buffer)?;
    /// assert_eq!(buffer.to_vec()?, [0, 0]);
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    pub fn zero<T: Element>(&self, target: impl CopyTarget<T>) -> Result<()> {
        let (target, _) = target.elements();
        self.check_memset_target(target, "`zero`")?;
        if target.is_pinned() {
            let reason = "the memory to zero is on the host\n\
                          help: use the slice's own `fill`, or `Stream::fill` to enqueue it";
            return Err(Error::InvalidValue { reason: reason.into() });
        }
        self.zero_region(target)
    }

    /// Fails unless `call` may overwrite `target` on this stream now.
    pub(crate) fn check_memset_target(&self, target: Region<'_>, call: &'static str) -> Result<()> {
        let verb = call.trim_matches('`');
        let noun = if target.is_image() { "image" } else { "buffer" };
        self.context().require_same_device(target.context(), || format!("the {noun} to {verb}"))?;
        if self.is_capturing() {
            return Ok(());
        }
        target.check_against_captures(call, WorkKind::Transfer, true)
    }

    /// `target` is device memory or an image of this device, which the caller holds exclusively.
    pub(super) fn zero_region(&self, target: Region<'_>) -> Result<()> {
        if target.is_image() {
            return self.fill_image(target, |bytes| self.zeros::<u8>(bytes));
        }
        let Some(used) = target.memory_use(true) else {
            return self.context().check_fault();
        };
        // SAFETY: the bytes are this device's, and borrowed exclusively.
        unsafe {
            self.enqueue(
                [used],
                &[],
                &[Command::Zero { to: target.address(), bytes: target.bytes }],
            )
        }
    }

    fn copy_between_devices(&self, from: Region<'_>, to: Region<'_>) -> Result<()> {
        self.refuse_in_capture("a copy between devices")?;
        let is_local = |region: Region<'_>| std::ptr::eq(region.context(), &**self.context());
        if !is_local(from) {
            self.context().require_same_device(to.context(), || "the target of the copy".into())?;
        }
        // Each side is handled by a stream of its own device: this one, and the other's home.
        let (reader, writer) = if is_local(from) { (self, to.home()) } else { (from.home(), self) };
        if from.is_image() {
            return self.copy_between_devices(reader.read_image(from)?.region(), to);
        }
        if to.is_image() {
            // SAFETY: the copy writes all the bytes of its target.
            return unsafe { writer.write_image(to, |to| self.copy_between_devices(from, to)) };
        }
        match from.context().gpu() {
            Some(peer) if to.context().has_peer_access(from.context()) => {
                copy_directly(reader, from, writer, to, peer)
            }
            _ => copy_through_host(reader, from, writer, to),
        }
    }
}

/// Each device has a ledger of its own, so events carry the order from one to the other and back.
fn copy_directly(
    reader: &Stream,
    from: Region<'_>,
    writer: &Stream,
    to: Region<'_>,
    peer: Gpu,
) -> Result<()> {
    let (readable, copied) = (reader.new_event()?, writer.new_event()?);
    let copy =
        Command::CopyFromPeer { to: to.address(), from: from.address(), bytes: from.bytes, peer };
    // SAFETY: the source stays borrowed until the last step has put its read in the ledger, with a
    // ticket that comes after the copy.
    unsafe {
        reader.enqueue(from.memory_use(false), &[], &[Command::Record(readable.id())])?;
        writer.enqueue(
            to.memory_use(true),
            &[],
            &[Command::Wait(readable.id()), copy, Command::Record(copied.id())],
        )?;
        reader.enqueue(from.memory_use(false), &[], &[Command::Wait(copied.id())])
    }
}

fn copy_through_host(
    reader: &Stream,
    from: Region<'_>,
    writer: &Stream,
    to: Region<'_>,
) -> Result<()> {
    let mut host = vec![0u8; from.bytes.min(HOST_PIECE_BYTES)];
    (0..from.bytes).step_by(HOST_PIECE_BYTES).try_for_each(|offset| {
        let bytes = HOST_PIECE_BYTES.min(from.bytes - offset);
        let piece = |range| DeviceRange::part(range, offset, bytes);
        // SAFETY: the piece lies within both regions, and fits in `host`.
        unsafe {
            staging::download(reader, host.as_mut_ptr(), piece(from.device_range(false)))?;
            staging::upload(writer, piece(to.device_range(true)), host.as_ptr())
        }
    })
}
