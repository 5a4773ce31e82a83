//! Finds the texture or the surface behind a handle, and the memory that it stands for.

use super::context::Interpreter;
use crate::bounds::{Region, Storage};
use crate::error::FaultKind;
use crate::fault::{Fault, Outcome};
use crate::lanes::{Lanes, first, lanes_where, members};
use crate::program::{Register, Source};
use crate::texture::{Array, Object, ObjectKind, Texture};

impl Interpreter<'_, '_> {
    /// Calls `visit` for each distinct value of `handle` among `lanes`, with the lanes that hold it.
    pub(super) fn for_each_handle(
        &mut self,
        handle: Source,
        mut lanes: Lanes,
        mut visit: impl FnMut(&mut Self, u64, Lanes) -> Outcome,
    ) -> Outcome {
        let handles = *self.warp.row(self.program, handle);
        while lanes != 0 {
            let handle = handles[first(lanes)];
            let alike = lanes_where(lanes, |it| handles[it] == handle);
            visit(self, handle, alike)?;
            lanes &= !alike;
        }
        Ok(())
    }

    pub(super) fn texture(&self, lane: usize, handle: u64) -> Outcome<Texture> {
        match self.grid.memory.objects.get(handle) {
            Some(Object::Texture(texture)) => Ok(texture),
            _ => Err(self.bad_handle(lane, handle, ObjectKind::Texture)),
        }
    }

    /// The address and the description of a surface's array.
    pub(super) fn surface(&self, lane: usize, handle: u64) -> Outcome<(u64, Array)> {
        match self.grid.memory.objects.get(handle) {
            Some(Object::Surface { address, array }) => Ok((address, array)),
            _ => Err(self.bad_handle(lane, handle, ObjectKind::Surface)),
        }
    }

    /// Runs `txq` or `suq` for `lanes`.
    #[inline(never)]
    pub(super) fn read_size(
        &mut self,
        result: Register,
        (kind, handle): (ObjectKind, Source),
        axis: usize,
        lanes: Lanes,
    ) -> Outcome {
        for lane in members(lanes) {
            let handle = self.warp.row(self.program, handle)[lane];
            let extent = match kind {
                ObjectKind::Texture => self.texture(lane, handle)?.shape.extent(),
                ObjectKind::Surface => self.surface(lane, handle)?.1.extent,
            };
            self.warp.registers[result as usize][lane] = extent[axis].into();
        }
        Ok(())
    }

    /// The `bytes` bytes of an object's texels. Whatever the launch's arguments, an access may touch them
    /// all. `None` if they have been freed.
    pub(super) fn texel_region(&self, start: u64, bytes: u64) -> Option<Region> {
        let memory = &*self.grid.memory;
        let (index, _) = memory.locate(start, bytes).ok()?;
        let base = memory.allocations[index].address;
        Some(Region::new(start..start + bytes, base, Storage::Global(index)))
    }

    /// The fault for a use of an object whose `owner`, a buffer or an image, is gone.
    #[cold]
    pub(super) fn freed(&self, lane: usize, kind: ObjectKind, owner: &str) -> Box<Fault> {
        let message = format!("use of a {kind} whose {owner} has been freed");
        self.fault(lane, FaultKind::OutOfBounds, message)
            .note(format!("help: keep the {owner} alive for as long as kernels use the {kind}"))
    }

    #[cold]
    fn bad_handle(&self, lane: usize, handle: u64, kind: ObjectKind) -> Box<Fault> {
        let (owner, source) = match kind {
            ObjectKind::Texture => (
                "the `Texture` or the `Image`",
                "the `handle()` of a `Texture`, or the `texture(..)` of an `Image`",
            ),
            ObjectKind::Surface => ("the `Image`", "the `surface()` of an `Image`"),
        };
        let (objects, mut help) = (&self.grid.memory.objects, format!("help: pass {source}"));
        let message = match objects.get(handle) {
            Some(other) => format!("use of the handle of a {} as a {kind}", other.kind()),
            None if objects.has_issued(handle) => {
                help = format!(
                    "help: keep {owner} alive until the last launch or graph that uses its handle"
                );
                format!("use of the {kind} {}, which has been destroyed", handle as u32)
            }
            None => {
                format!(
                    "use of {handle:#x} as a {kind}, but no {kind} of this device has that handle"
                )
            }
        };
        self.fault(lane, FaultKind::Texture, message).note(help)
    }
}
