//! Awaiting an [`Event`].

use super::completion::Completion;
use crate::error::Result;
use crate::stream::Event;

/// Waits for the event as [`Event::synchronize`] does, but without blocking the thread.
///
/// # Errors
///
/// - [`Error::CheckFailed`](crate::Error::CheckFailed) if a checked launch before the event has
///   failed. Every future that waits for that launch returns the error.
/// - The [common errors](crate::Error#common-errors).
///
/// # Examples
///
/// ```
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> cuda_runtime::Result<()> {
/// # let device = cuda_runtime::Device::auto()?;
/// let (buffer, mut host) = (device.upload(&[1, 2])?, device.pinned(2)?);
/// device.copy(&buffer, &mut host)?;
/// device.record()?.await?;
/// // The copy is done, so reading `host` does not block.
/// assert_eq!(*host, [1, 2]);
/// # Ok(())
/// # }
/// ```
impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = Completion<()>;

    fn into_future(self) -> Completion<()> {
        Completion::of(self)
    }
}

/// The same, and the event is kept, for example for [`Event::elapsed_since`]. The future does not
/// borrow it.
impl IntoFuture for &Event {
    type Output = Result<()>;
    type IntoFuture = Completion<()>;

    fn into_future(self) -> Completion<()> {
        Completion::of(self.share())
    }
}
