//! Finds the memory behind a generic address, and checks the bounds of shared and local memory.
//!
//! The address's upper half gives the state space, and its slot gives the variable or the frame, as
//! `memory/address.rs` lays out. Global addresses go to `GlobalBounds`.

use super::context::Interpreter;
use crate::bounds::{Region, Request, Storage, Violation, byte_overrun, wild_access};
use crate::fault::Outcome;
use crate::memory::address::{
    FRAME_PARAMS, LOCAL_WINDOW, LOW_HALF, RANK_SHIFT, SHARED_SLOTS, SHARED_WINDOW, WITHIN_BLOCK,
    find_frame,
};
use crate::program::{DYNAMIC_SLOT, Space};

impl Interpreter<'_, '_> {
    /// The region around an access, or the fault if the access is not allowed.
    pub(super) fn resolve(
        &mut self,
        lane: usize,
        space: Space,
        request: Request,
    ) -> Outcome<Region> {
        let result = match request.address & !LOW_HALF {
            SHARED_WINDOW if space != Space::Global => self.resolve_shared(request),
            LOCAL_WINDOW if space != Space::Global => self.resolve_local(lane, request),
            _ => self.grid.bounds.resolve(request, self.grid.memory),
        };
        result.map_err(|violation| self.stray_access(lane, request, violation))
    }

    fn resolve_shared(&self, request: Request) -> Result<Region, Violation> {
        let rank =
            ((request.address & LOW_HALF) >> RANK_SHIFT).checked_sub(1).map(|rank| rank as u8);
        let found = self.shared.get(rank.map_or(self.block.rank, usize::from)).and_then(|shared| {
            let (slot, offset) = SHARED_SLOTS.find(request.address & WITHIN_BLOCK)?;
            Some((shared.is_live, slot, offset, shared.variables.get(slot)?))
        });
        let Some((is_live, slot, offset, variable)) = found else {
            return Err(wild_access(
                request,
                "which is in no shared variable of the block or its cluster",
            ));
        };
        if !is_live {
            return Err(wild_access(
                request,
                "in the shared memory of a block that has exited; sync the cluster before it exits",
            ));
        }
        let start = request.address.wrapping_sub(offset as u64);
        let range = start..start + variable.bytes.len() as u64;
        if request.is_within(&range) {
            return Ok(Region::new(range, start, Storage::Shared { rank, slot }));
        }
        let (kind, message) = byte_overrun(request, &range, &self.shared_name(slot));
        let help =
            if slot == DYNAMIC_SLOT { "; its size is the launch's `shared_bytes`" } else { "" };
        Err((kind, message + help))
    }

    fn resolve_local(&self, lane: usize, request: Request) -> Result<Region, Violation> {
        let found = find_frame(request.address & LOW_HALF).and_then(|(depth, offset)| {
            Some((offset, self.warp.stacks.get(lane)?.frames.get(depth)?))
        });
        let Some((offset, frame)) = found else {
            return Err(wild_access(
                request,
                "which is in the local memory of no running function",
            ));
        };
        let function = &self.program.functions[frame.function];
        let (on_stack, len) = match request.address & FRAME_PARAMS != 0 {
            true => (frame.params(self.program), function.param_bytes),
            false => (frame.base, function.local_bytes),
        };
        let start = request.address.wrapping_sub(offset as u64);
        let range = start..start + len as u64;
        if request.is_within(&range) {
            return Ok(Region::new(range, start - on_stack as u64, Storage::Local));
        }
        Err(byte_overrun(request, &range, "the function's local memory"))
    }

    /// All the bytes of a storage. `lane` matters only for local memory.
    pub(super) fn bytes(&mut self, storage: Storage, lane: usize) -> &mut [u8] {
        match storage {
            Storage::Global(index) => &mut self.grid.memory.allocations[index].bytes,
            Storage::Shared { rank, slot } => {
                &mut self.shared[rank.map_or(self.block.rank, usize::from)].variables[slot].bytes
            }
            Storage::Local => &mut self.warp.stacks[lane].bytes,
        }
    }

    pub(super) fn shared_name(&self, slot: usize) -> String {
        format!("the shared variable `{}`", self.program.shared[slot].name)
    }

    /// Names what an allowed access touches, such as `x[3]`.
    pub(super) fn describe(&self, region: Region, request: Request) -> String {
        let offset = region.offset(request.address);
        match region.storage {
            Storage::Global(index) => self.grid.bounds.element(request).unwrap_or_else(|| {
                self.grid.memory.allocations[index].describe_byte(offset as u64)
            }),
            Storage::Shared { slot, .. } => format!("byte {offset} of {}", self.shared_name(slot)),
            Storage::Local => "local memory".to_owned(),
        }
    }
}
