//! Copies and zeroing on a stream.

use super::allocation::Region;
use super::{Buffer, Pinned, View, ViewMut};
use crate::backend::{Command, Gpu};
use crate::element::Element;
use crate::error::{Error, Result};
use crate::staging::{self, Span};
use crate::stream::{Kind, Stream};

/// A copy between devices without peer access goes through this much host memory at a time.
const RELAY_BYTES: usize = 16 << 20;

/// Another crate may implement a trait of ours for a type of ours if `T` is its own. So each public
/// trait has a seal of its own, which takes `T` too.
mod sealed {
    pub trait Elements<T> {
        /// Its bytes, and how many elements they are.
        fn elements(&self) -> (super::Region<'_>, usize);
    }

    #[diagnostic::on_unimplemented(message = "only cuda-runtime can implement `CopySource`")]
    pub trait Source<T>: Elements<T> {}

    #[diagnostic::on_unimplemented(message = "only cuda-runtime can implement `CopyTarget`")]
    pub trait Target<T>: Elements<T> {}
}
use sealed::{Elements, Source, Target};

/// What [`Stream::copy`] reads: `&`[`Buffer`], a [`View`] or `&`[`Pinned`]. It is sealed.
pub trait CopySource<T>: Source<T> {}

/// What [`Stream::copy`] writes: `&mut` [`Buffer`], a [`ViewMut`] or `&mut` [`Pinned`]. It is sealed.
pub trait CopyTarget<T>: Target<T> {}

macro_rules! sides {
    ($side:ident, $seal:ident: $($type:ty => $region:ident),*) => {$(
        impl<T: Element> Elements<T> for $type {
            fn elements(&self) -> (Region<'_>, usize) {
                (self.$region(), self.len)
            }
        }

        impl<T: Element> $seal<T> for $type {}
        impl<T: Element> $side<T> for $type {}
    )*};
}
sides!(CopySource, Source: &Buffer<T> => region, View<'_, T> => region, &View<'_, T> => region,
    &ViewMut<'_, T> => region, &Pinned<T> => source_region);
sides!(CopyTarget, Target: &mut Buffer<T> => region, ViewMut<'_, T> => region,
    &mut ViewMut<'_, T> => region, &mut Pinned<T> => region);

pub(super) fn same_length(source: usize, target: usize) -> Result<()> {
    if source == target { Ok(()) } else { Err(Error::LengthMismatch { source, target }) }
}

impl Stream {
    /// Enqueues a copy between two buffers, or between a buffer and pinned memory, of one length.
    ///
    /// One of two buffers may be another device's. Where the two devices have no peer access, that
    /// copy goes through the host, and returns when it is done. A copy from a `Pinned` whose
    /// elements hold a `bool` first waits for any copy to it.
    pub fn copy<T: Element>(&self, from: impl CopySource<T>, to: impl CopyTarget<T>) -> Result<()> {
        let ((from, source_len), (to, target_len)) = (from.elements(), to.elements());
        same_length(source_len, target_len)?;
        let (context, bytes) = (self.context(), from.bytes);
        if !self.is_capturing() {
            from.check_immediate("`copy`", Kind::Transfer, false)?;
            to.check_immediate("`copy`", Kind::Transfer, true)?;
        }
        if bytes == 0 {
            // Either side may be another device's, but not both.
            return context
                .require_own(from.context(), String::new)
                .or_else(|_| context.require_own(to.context(), || "the target of the copy".into()))
                .and_then(|()| context.check());
        }
        let on_host = |region: Region<'_>| region.allocation.pinned().map(|block| block.start());
        let command = match (on_host(from), on_host(to)) {
            (None, None) if !std::ptr::eq(from.context(), to.context()) => {
                return self.copy_between_devices(from, to);
            }
            (None, None) => Command::Copy { to: to.address(), from: from.address(), bytes },
            (Some(from), None) => Command::Upload { to: to.address(), from, bytes },
            (None, Some(to)) => Command::Download { to, from: from.address(), bytes },
            (Some(_), Some(_)) => {
                return Err(host_only("both sides of the copy are", "`copy_from_slice`"));
            }
        };
        context.require_own(from.context(), || "the source of the copy".into())?;
        context.require_own(to.context(), || "the target of the copy".into())?;
        // Pinned memory crosses as it is, now or at each replay, so its padding is zeroed on arrival.
        let padding = from.allocation.pinned().map_or(&[][..], |block| &block.padding);
        let zeroing = padding.iter().map(|&rows| Command::ZeroRows { to: to.address(), rows });
        // SAFETY: both sides are this device's and have `bytes` bytes, which hold the padding. The
        // target is borrowed exclusively, so it does not overlap the source.
        unsafe {
            self.enqueue_with([from.used(false), to.used(true)].into_iter(), None, &[], || {
                [command].into_iter().chain(zeroing).try_for_each(|step| self.submit(step, &[]))
            })
        }
    }

    /// Enqueues filling a buffer or a view with zeros.
    pub fn zero<T: Element>(&self, target: impl CopyTarget<T>) -> Result<()> {
        let (target, _) = target.elements();
        self.context().require_own(target.context(), || "the buffer to zero".into())?;
        if target.is_pinned() {
            return Err(host_only("the memory to zero is", "`fill`"));
        }
        if !self.is_capturing() {
            target.check_immediate("`zero`", Kind::Transfer, true)?;
        }
        self.zero_region(target)
    }

    /// `target` is device memory of this device, which the caller holds exclusively.
    pub(super) fn zero_region(&self, target: Region<'_>) -> Result<()> {
        let Some(used) = target.used(true) else {
            return self.context().check();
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
        let is_ours = |region: Region<'_>| std::ptr::eq(region.context(), &**self.context());
        if !is_ours(from) {
            self.context().require_own(to.context(), || "the target of the copy".into())?;
        }
        // Each side is handled by a stream of its own device: this one, and the other's home.
        let (reader, writer) = if is_ours(from) { (self, to.home()) } else { (from.home(), self) };
        match from.context().gpu() {
            Some(peer) if to.context().reaches(from.context()) => {
                copy_directly(reader, from, writer, to, peer)
            }
            _ => relay(reader, from, writer, to),
        }
    }
}

fn host_only(subject: &str, method: &str) -> Error {
    Error::InvalidValue {
        reason: format!("{subject} on the host\nhelp: use the slice's own {method}"),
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
    let (readable, copied) = (reader.new_event(false)?, writer.new_event(false)?);
    let copy =
        Command::CopyFromPeer { to: to.address(), from: from.address(), bytes: from.bytes, peer };
    // SAFETY: the source is borrowed until the last step has entered the end of the copy as its read.
    unsafe {
        reader.enqueue(from.used(false), &[], &[Command::Record(readable.id())])?;
        writer.enqueue(
            to.used(true),
            &[],
            &[Command::Wait(readable.id()), copy, Command::Record(copied.id())],
        )?;
        reader.enqueue(from.used(false), &[], &[Command::Wait(copied.id())])
    }
}

fn relay(reader: &Stream, from: Region<'_>, writer: &Stream, to: Region<'_>) -> Result<()> {
    let mut host = vec![0u8; from.bytes.min(RELAY_BYTES)];
    (0..from.bytes).step_by(RELAY_BYTES).try_for_each(|offset| {
        let bytes = RELAY_BYTES.min(from.bytes - offset);
        let piece = |span| Span::part(span, offset, bytes);
        // SAFETY: the piece lies within both regions, and fits in `host`.
        unsafe {
            staging::download(reader, host.as_mut_ptr(), piece(from.span(false)))?;
            staging::upload(writer, piece(to.span(true)), host.as_ptr())
        }
    })
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use crate::Device;
    use crate::backend::driver::DriverBackend;

    /// Two states of one GPU have two ledgers, as two GPUs do, and can reach each other's memory.
    #[test]
    #[ignore = "needs a GPU"]
    fn direct_copies_keep_their_order() -> crate::Result<()> {
        let first = Device::gpu(0)?;
        let second = Device::new(Arc::new(DriverBackend::open(0)?))?;
        assert!(crate::device::has_peer_access(&second, &first));
        let values: Vec<u32> = (1..=1 << 24).collect();
        let (original, side) = (first.upload(&values)?, first.new_stream()?);
        let (mut source, mut target) = (first.zeros(values.len())?, second.zeros(values.len())?);
        for copier in [&first, &second] {
            second.zero(&mut target)?;
            side.copy(&original, &mut source)?;
            copier.copy(&source, &mut target)?;
            side.zero(&mut source)?;
            assert!(target.to_vec()? == values);
        }
        Ok(())
    }
}
