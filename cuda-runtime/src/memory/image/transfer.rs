//! Moves texels to and from an image's array.
//!
//! A kernel may use an image through a handle while another thread copies it. So each of these is one
//! operation on the array, which no launch can see half done.

use super::size::describe;
use crate::backend::{Command, Place};
use crate::element::Element;
use crate::error::{Error, Result};
use crate::memory::region::same_length;
use crate::memory::{Buffer, Region};
use crate::staging::{self, SyncGuard};
use crate::stream::{ArrayBlock, Stream};

/// The driver has no `memset` for arrays, so they are filled from a buffer of at most this size.
const PATTERN_BYTES: usize = 8 << 20;
/// Up to this many bytes of ordinary host memory pass through a buffer, to which the runtime's own
/// staging copies faster than the driver's.
const STAGED_BYTES: usize = 1 << 30;

impl<'a> Region<'a> {
    pub(super) fn array(self) -> &'a ArrayBlock {
        self.allocation.array().expect("the region is an image")
    }

    fn place(self) -> Place {
        match (self.allocation.array(), self.on_host()) {
            (Some(array), _) => Place::Array(array.id),
            (_, Some(start)) => Place::Host(start),
            (None, None) => Place::Device(self.address()),
        }
    }

    pub(crate) fn is_image(self) -> bool {
        self.allocation.array().is_some()
    }
}

/// The command for a copy of which at least one side is an image.
pub(in crate::memory) fn copy_command(from: Region<'_>, to: Region<'_>) -> Command<'static> {
    let rows = if from.is_image() { from } else { to }.array().layout.rows();
    Command::CopyRows { to: to.place(), from: from.place(), rows }
}

/// Fails unless the sides of a copy are equally long, and of one size if both are images. Each side is
/// its array, if it is an image, and its length.
pub(in crate::memory) fn same_size(
    (from, source): (Option<&ArrayBlock>, usize),
    (to, target): (Option<&ArrayBlock>, usize),
) -> Result<()> {
    let size = |it: &ArrayBlock| describe(&it.layout);
    let whole = |len| {
        format!(
            "help: a copy takes the whole image, with no padding between rows, so give the other side a length of {len}"
        )
    };
    let reason = match (from, to) {
        (Some(from), Some(to)) if from.layout.size != to.layout.size => {
            let help = if source == target {
                "to give the texels another shape, copy them through a `Buffer`"
            } else {
                "a copy takes whole images, so scale or crop one with a kernel"
            };
            let (from, to) = (size(from), size(to));
            format!("cannot copy an image of {from} texels to one of {to}\nhelp: {help}")
        }
        (Some(from), None) if source != target => {
            let (from, help) = (size(from), whole(source));
            format!("cannot copy an image of {from} texels into {target} elements\n{help}")
        }
        (None, Some(to)) if source != target => {
            let (to, help) = (size(to), whole(target));
            format!("cannot copy {source} elements into an image of {to} texels\n{help}")
        }
        _ => return same_length(source, target),
    };
    Err(if source == target {
        Error::InvalidValue { reason }
    } else {
        Error::LengthMismatch { source, target, reason: Some(reason.into()) }
    })
}

impl Stream {
    /// Enqueues filling the image `target`, of this device, from a buffer of equal elements that
    /// `pattern` makes with the given length.
    pub(crate) fn fill_image<T: Element>(
        &self,
        target: Region<'_>,
        pattern: impl FnOnce(usize) -> Result<Buffer<T>>,
    ) -> Result<()> {
        let parts = target.array().layout.parts(PATTERN_BYTES);
        let pattern = pattern(parts[0].bytes().div_ceil(size_of::<T>()))?;
        let (source, to) = (pattern.region(), target.place());
        let copy = |rows| Command::CopyRows { to, from: source.place(), rows };
        let uses = [source.memory_use(false), target.memory_use(true)];
        // SAFETY: both are this device's, and the pattern is as long as the largest part.
        unsafe {
            self.enqueue(
                uses.into_iter().flatten(),
                &[],
                &Vec::from_iter(parts.into_iter().map(copy)),
            )
        }
    }

    /// A buffer of this device with a copy of `image`, which is this device's too.
    pub(in crate::memory) fn read_image(&self, image: Region<'_>) -> Result<Buffer<u8>> {
        // SAFETY: the copy writes all its bytes, and both sides are this device's.
        unsafe {
            let buffer = self.uninit(image.bytes)?;
            self.copy_texels(image, buffer.region())?;
            Ok(buffer)
        }
    }

    /// Overwrites `image` with a buffer, both of this device.
    ///
    /// # Safety
    ///
    /// If `fill` succeeds, it has enqueued a write of all the bytes that it is given.
    pub(in crate::memory) unsafe fn write_image(
        &self,
        image: Region<'_>,
        fill: impl FnOnce(Region<'_>) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: the caller vouches that the buffer is written, and both sides are this device's.
        unsafe {
            let buffer = self.uninit::<u8>(image.bytes)?;
            fill(buffer.region())?;
            self.copy_texels(buffer.region(), image)
        }
    }

    /// Unlike `Stream::copy`, it takes on no failed check.
    ///
    /// # Safety
    ///
    /// The sides are an image and a buffer of this device, with equally many bytes.
    unsafe fn copy_texels(&self, from: Region<'_>, to: Region<'_>) -> Result<()> {
        let uses = [from.memory_use(false), to.memory_use(true)].into_iter().flatten();
        // SAFETY: the caller vouches for both sides.
        unsafe { self.enqueue(uses, &[], &[copy_command(from, to)]) }
    }
}

/// Copies host memory to `image`, and returns when that is done.
///
/// # Safety
///
/// `from` is readable for the image's bytes, which are all initialised.
pub(super) unsafe fn upload(image: Region<'_>, from: *const u8) -> Result<()> {
    let (home, rows) = (image.home(), image.array().layout.rows());
    let command = Command::CopyRows { to: image.place(), from: Place::Host(from.cast_mut()), rows };
    // SAFETY: the caller vouches for the bytes, and the upload writes the whole buffer.
    unsafe {
        transfer(image, from, true, command, || {
            home.write_image(image, |buffer| {
                staging::upload(home, buffer.device_range(true), from)
            })?;
            home.wait_until_idle()
        })
    }
}

/// Copies `image` to host memory. It fails if a launch that wrote the image failed a check.
///
/// # Safety
///
/// `to` is writable for the image's bytes.
pub(super) unsafe fn download(image: Region<'_>, to: *mut u8) -> Result<()> {
    let (home, rows) = (image.home(), image.array().layout.rows());
    let command = Command::CopyRows { to: Place::Host(to), from: image.place(), rows };
    // SAFETY: the caller vouches for the bytes, and the buffer has as many.
    unsafe {
        transfer(image, to, false, command, || {
            staging::download(home, to, home.read_image(image)?.region().device_range(false))
        })
    }?;
    image.context().collect_failures_of_writers(image.access(false))
}

/// Runs `through_buffer` where that is faster and the device has room, and otherwise `direct`.
///
/// # Safety
///
/// `direct` copies between `image` and the bytes at `host`, which stay valid until this returns.
unsafe fn transfer(
    image: Region<'_>,
    host: *const u8,
    writes: bool,
    direct: Command<'_>,
    through_buffer: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let (stream, context) = (image.home(), image.context());
    if !context.pinned.contains(host, image.bytes) {
        match (image.bytes <= STAGED_BYTES).then(through_buffer) {
            None | Some(Err(Error::OutOfMemory { .. })) => {}
            Some(result) => return result,
        }
        // The driver's own staging blocks until the stream gets to the copy. Wait here instead,
        // where the stream's lock is not held.
        context.wait_for(image.access(writes))?;
        stream.wait_until_idle()?;
    }
    let mut sync_guard = SyncGuard { stream, busy: true };
    // SAFETY: the caller vouches for the host's bytes, and the stream is idle before this returns.
    unsafe { stream.enqueue(image.memory_use(writes), &[], &[direct]) }?;
    sync_guard.wait()
}
