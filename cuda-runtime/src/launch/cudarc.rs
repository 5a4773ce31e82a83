//! Orders a launch against the streams of the cudarc slices among its arguments.
//!
//! cudarc believes that a slice is used on the slice's own stream. So a launch on another stream
//! first waits for that stream, and afterwards makes it wait for the launch.

use cudarc::driver::CudaStream;

use super::arg::{Arg, Source};
use super::call::Call;
use crate::backend::{Command, StreamId};
use crate::code::Param;
use crate::error::Result;
use crate::stream::{Event, require_context, stream_id};

/// The streams of a launch's cudarc slices, which have yet to wait for the launch.
pub(super) struct SliceStreams<'a> {
    call: &'a Call<'a>,
    args: &'a [Arg<'a>],
    event: Event,
}

/// The stream and the parameter of each cudarc slice.
fn slices<'a>(
    call: &Call<'_>,
    args: &'a [Arg<'a>],
) -> impl Iterator<Item = (&'a CudaStream, &'static Param)> + use<'a> {
    args.iter().zip(call.kernel.signature.params).filter_map(|(arg, param)| match &arg.source {
        Source::Cudarc(slice) => Some((slice.home, param)),
        _ => None,
    })
}

fn other_streams(call: &Call<'_>, args: &[Arg<'_>]) -> impl Iterator<Item = StreamId> {
    slices(call, args).map(|(home, _)| stream_id(home)).filter(|&home| home != call.stream.id())
}

impl<'a> SliceStreams<'a> {
    /// Makes the launch's stream wait for the slices' streams. `None` if none needs ordering.
    #[inline]
    pub fn before_launch(call: &'a Call<'a>, args: &'a [Arg<'a>]) -> Result<Option<Self>> {
        let stream = call.stream;
        for (home, param) in slices(call, args) {
            require_context(stream.context(), home.context(), || {
                format!("the cudarc slice for `{}` of `{}`", param.name(), call.kernel.name())
            })?;
        }
        // In a graph, the order against cudarc's streams is up to whoever replays it.
        if other_streams(call, args).next().is_none() || stream.is_capturing() {
            return Ok(None);
        }
        let streams = Self { call, args, event: stream.new_event()? };
        other_streams(call, args).try_for_each(|home| streams.order(home, stream.id()))?;
        Ok(Some(streams))
    }

    /// Makes the slices' streams wait for the launch or, failing that, blocks until it is done.
    pub fn after_launch(self) -> Result<()> {
        let stream = self.call.stream;
        other_streams(self.call, self.args)
            .try_for_each(|home| self.order(stream.id(), home))
            .or_else(|_| stream.wait_until_idle())
    }

    /// Makes `then` wait for the work that `first` has now.
    fn order(&self, first: StreamId, then: StreamId) -> Result<()> {
        // SAFETY: the commands name no memory, and the slices keep their streams alive.
        self.call.stream.context().call(|backend| unsafe {
            backend.submit(first, Command::Record(self.event.id()))?;
            backend.submit(then, Command::Wait(self.event.id()))
        })
    }
}
