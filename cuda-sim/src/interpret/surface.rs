//! Loads and stores through surfaces.
//!
//! The coordinates become addresses in the array's allocation. From there on the access is like one of
//! global memory, so the race check and the check of undefined values see it.

use super::batch::Batch;
use super::context::Interpreter;
use crate::error::FaultKind;
use crate::fault::{Fault, Outcome};
use crate::lanes::{Lanes, assign, first, members};
use crate::program::{Action, SurfaceAccess};
use crate::texture::{Array, ObjectKind, SurfaceFault, count_bytes};

impl Interpreter<'_, '_> {
    /// Runs `suld` or `sust` for `lanes`, which may name different surfaces.
    #[inline(never)]
    pub(super) fn access_surface(&mut self, op: &SurfaceAccess, lanes: Lanes) -> Outcome {
        if op.access.shows_work {
            self.warp.note_work(self.group.pc, lanes);
        }
        self.for_each_handle(op.handle, lanes, |this, handle, lanes| {
            this.access_array(op, handle, lanes)
        })
    }

    fn access_array(&mut self, op: &SurfaceAccess, handle: u64, lanes: Lanes) -> Outcome {
        let (access, lane) = (&op.access, first(lanes));
        let (start, array) = self.surface(lane, handle)?;
        if op.dimensions != array.dimensions() {
            return Err(self.wrong_geometry(lane, op, array));
        }
        let region = (self.texel_region(start, array.bytes()))
            .ok_or_else(|| self.freed(lane, ObjectKind::Surface, "image"))?;
        let (mut addresses, mut inside, len) = ([0; 32], 0, op.len());
        for lane in members(lanes) {
            let place = op.coordinates.map(|it| self.warp.row(self.program, it)[lane] as i32);
            let found = array.locate(place, len, op.boundary);
            if let Some(offset) = found.map_err(|why| self.stray(lane, op, array, place, why))? {
                addresses[lane] = start + offset;
                inside |= 1 << lane;
            }
        }
        if let Action::Load = access.action {
            for element in &access.elements {
                assign(&mut self.warp.registers[element.result as usize], lanes & !inside, |_| 0);
                self.warp.undefined.define(element.result, lanes & !inside);
            }
        }
        if inside == 0 {
            return Ok(());
        }
        let batch = Batch { access, addresses: &addresses, len, lanes: inside, region };
        self.execute(&batch).map_err(|fault| self.explain(fault, region.storage))
    }

    /// A GPU does not fault on this, but nearly always reads zeros and drops the write.
    #[cold]
    fn wrong_geometry(&self, lane: usize, op: &SurfaceAccess, array: Array) -> Box<Fault> {
        let (verb, named, own) = (op.verb(), op.dimensions, array.dimensions());
        let message = format!("{named}-D {verb} of a surface whose image is {own}-D, of {array}");
        self.fault(lane, FaultKind::Texture, message).note(format!("help: use `surf{own}D{verb}`"))
    }

    #[cold]
    fn stray(
        &self,
        lane: usize,
        op: &SurfaceAccess,
        array: Array,
        place: [i32; 3],
        why: SurfaceFault,
    ) -> Box<Fault> {
        let named = ["x", "y", "z"].iter().zip(place).take(op.dimensions);
        let place: Vec<_> = named.map(|(axis, at)| format!("{axis} = {at}")).collect();
        let (verb, len, place) = (op.verb(), op.len(), place.join(", "));
        let access =
            format!("{verb} of {} at {place} of a surface, of {array}", count_bytes(len as u64));
        let SurfaceFault::Outside { axis } = why else {
            return (self.fault(lane, FaultKind::Misaligned, format!("misaligned {access}")))
                .note(format!("help: x counts bytes, so multiply the column by {len}"));
        };
        let mut message = format!("out-of-bounds {access}");
        if axis == 0 {
            message += &format!("; x counts bytes, and a row has {}", array.surface_size()[0]);
        }
        self.fault(lane, FaultKind::OutOfBounds, message).note(
            "help: test the coordinates first, or pass `cudaBoundaryModeZero` or `cudaBoundaryModeClamp`",
        )
    }
}
