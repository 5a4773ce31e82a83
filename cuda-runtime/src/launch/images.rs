//! Finds the images behind the texture and surface objects among a launch's arguments.

use super::arg::{Arg, Source};
use super::call::Call;
use super::checked::describe_image;
use crate::descriptor::HandleKind;
use crate::error::{Error, Result};
use crate::memory::{ImageHandle, UnknownHandle};
use crate::stream::MemoryUse;

/// The images of a launch. They stay alive until it is in the ledger, even if another thread drops them.
pub(super) struct Images(Vec<ImageHandle>);

impl Images {
    /// Gives each image's handle in `args` the backend's value, and its size a place in `hidden`. That is
    /// empty unless the kernel is checked, and then the launch takes no other handle.
    #[inline]
    pub fn find(call: &Call<'_>, args: &mut [Arg<'_>], hidden: &mut [u64]) -> Result<Self> {
        let mut images = Vec::new();
        for index in 0..args.len() {
            if let Source::Handle(kind) = args[index].source
                && let Some(image) =
                    find(call, index, kind, args[index].address, !hidden.is_empty())?
            {
                args[index].address = image.raw;
                if !hidden.is_empty() {
                    describe_image(&args[..index], &image.layout, hidden);
                }
                images.push(image);
            }
        }
        Ok(Self(images))
    }

    /// The accesses that the launch adds to the ledger for its images and its other `args`.
    #[inline]
    pub fn uses_with<'a>(
        &'a self,
        args: &'a [Arg<'a>],
    ) -> impl Iterator<Item = Option<MemoryUse<'a>>> + Clone {
        let of_image =
            |image: &'a ImageHandle| image.region().memory_use(image.kind == HandleKind::Surface);
        args.iter().map(Arg::memory_use).chain(self.0.iter().map(of_image))
    }
}

/// The image for the parameter `index`, or `None` if an `unsafe` launch passes the value as it is.
#[inline(never)]
fn find(
    call: &Call<'_>,
    index: usize,
    kind: HandleKind,
    value: u64,
    is_checked: bool,
) -> Result<Option<ImageHandle>> {
    let (kernel, noun) = (call.kernel.name(), kind.noun());
    let param = call.kernel.signature.params.get(index).map_or("?", |param| param.name());
    let problem = match ImageHandle::find(value) {
        Ok(image) if image.kind == kind => {
            let what = || format!("the image for `{param}` of `{kernel}`");
            call.stream.context().require_same_device(image.region().context(), what)?;
            return Ok(Some(image));
        }
        Err(UnknownHandle::Foreign) if !is_checked => return Ok(None),
        Ok(image) => format!(
            "is an image's {}, and not its {noun}\nhelp: take the handle from `Image::{noun}`",
            image.kind.noun()
        ),
        Err(UnknownHandle::Dropped) => "is the handle of an image that has been dropped\n\
             help: keep the `Image` for as long as you launch with its handles"
            .to_owned(),
        Err(UnknownHandle::Foreign) => format!(
            "is {value:#x}, which is no {noun} of an `Image`\n\
             help: a checked kernel takes only a handle from `Image::{noun}`; \
             make an image with `Stream::image`, and `copy` a buffer to it"
        ),
    };
    Err(Error::InvalidLaunch { kernel, reason: format!("`{param}` {problem}") })
}
