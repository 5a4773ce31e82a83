//! Passes accesses to the race detector, and words the report of a race.

use super::batch::Batch;
use super::context::Interpreter;
use crate::bounds::{Request, Storage};
use crate::error::FaultKind;
use crate::fault::Fault;
use crate::lanes::members;
use crate::program::{Action, Strength};
use crate::race::{CurrentAccess, Epoch, ShadowMemory};
use std::cell::Cell;

impl Interpreter<'_, '_> {
    /// Records a batch in shadow memory. `changed` has, for each lane, a bit for each byte that the
    /// lane changed. Fails with a lane, and the earlier access that it races with.
    pub(super) fn check_races(
        &mut self,
        batch: &Batch<'_>,
        changed: &[u32; 32],
    ) -> Result<(), (usize, Epoch)> {
        let (grid, clocks, warp) = (&mut *self.grid, &mut self.block.clocks, self.warp.index);
        let shadow = match batch.region.storage {
            Storage::Shared { rank, slot } => {
                &mut self.shared[rank.map_or(self.block.rank, usize::from)].variables[slot].shadow
            }
            Storage::Global(index) => {
                grid.shadows.resize_with(grid.shadows.len().max(index + 1), ShadowMemory::default);
                &mut grid.shadows[index]
            }
            Storage::Local => return Ok(()),
        };
        let (sites, layout) = (&self.program.sites[..], grid.epoch_layout);
        let site = sites[batch.access.site];
        if site.strength != Strength::Plain {
            let reads = !matches!(batch.access.action, Action::Store);
            for lane in members(batch.without_repeats(1)) {
                shadow.release_and_acquire(batch.offset(lane), clocks, warp, reads, site.writes);
            }
        }
        let first_epoch = layout.pack(clocks.thread(warp, 0), batch.access.site, clocks.time());
        let (happens_before, depends_on_lane) = (clocks.happens_before(warp), Cell::new(false));
        let mut current =
            CurrentAccess { happens_before, layout, sites, site, epoch: 0, depends_on_lane };
        // A cell keeps only two readers, so of adjacent lanes that read one address, two are
        // enough. The rest are checked in a second pass if the verdict turns out to depend on the
        // lane.
        let mut lanes = if site.writes { batch.lanes } else { batch.without_repeats(2) };
        let mut skipped = batch.lanes & !lanes;
        while lanes != 0 {
            for lane in members(lanes) {
                current.epoch = first_epoch + lane as u64;
                shadow
                    .record(batch.offset(lane), batch.len, changed[lane], &current)
                    .map_err(|earlier| (lane, earlier))?;
            }
            lanes = if current.depends_on_lane.get() { std::mem::take(&mut skipped) } else { 0 };
        }
        Ok(())
    }

    #[cold]
    pub(super) fn race_fault(&self, batch: &Batch<'_>, lane: usize, earlier: Epoch) -> Box<Fault> {
        let (request, layout) = (batch.request(lane), self.grid.epoch_layout);
        let (other, site) = (layout.thread(earlier), self.program.sites[layout.site(earlier)]);
        let within_block = other.wrapping_sub(self.block.clocks.thread(0, 0)) / 32;
        let help = match within_block as usize {
            warp if warp == self.warp.index => {
                "put `__syncwarp()` or `__syncthreads()` between them, or make both atomic"
            }
            warp if warp < self.grid.warps_per_block => {
                "put `__syncthreads()` between them, or make both atomic"
            }
            _ => "make both atomic, or order them with `__threadfence()` and an atomic flag",
        };
        let message = format!(
            "data race on a {} of {}",
            request.verb(),
            self.describe(batch.region, request)
        );
        let role =
            format!("the other access is a {}", Request { writes: site.writes, ..request }.verb());
        self.fault(lane, FaultKind::Race, message)
            .with_other(role, other, site.line)
            .note(format!("help: {help}"))
            .note("note: CUDA_KERNEL_SIM_RACES=0 turns this check off")
    }
}
