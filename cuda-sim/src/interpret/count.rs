//! Counts an operation for a profile, just before it runs.

use super::context::Interpreter;
use crate::count::Request;
use crate::lanes::{Lanes, first, lanes_where};
use crate::memory::address::{LOCAL_WINDOW, LOW_HALF, SHARED_WINDOW};
use crate::program::{Action, Kind, Op};

impl Interpreter<'_, '_> {
    /// `enabled` are the running lanes for which the operation's guard holds.
    pub(super) fn count(&mut self, op: &Op, enabled: Lanes) {
        let (meter, active) = (self.program.meters[self.group.pc as usize], self.group.lanes);
        if !meter.is_instruction && meter.span.is_none() {
            return;
        }
        let line = op.line.or_else(|| self.line(first(active)));
        let counts = &mut self.grid.counts[line.map_or(0, |line| line as usize + 1)];
        if meter.is_instruction {
            counts.instructions += 1;
            counts.active_lanes += u64::from(active.count_ones());
            counts.double_instructions += u64::from(meter.computes_doubles);
            counts.double_data += u64::from(meter.has_double_data);
            let indices = &self.grid.thread_indices[self.warp.index];
            let divergence = &mut self.warp.history.get_or_insert_default().divergence;
            let idle = divergence.idle_lanes(self.group.pc, active, self.warp.lanes, indices);
            counts.idle_lanes += u64::from(idle);
        }
        let (Some(span), Kind::Access(access)) = (meter.span, &op.kind) else { return };
        let addresses = super::access::addresses(access, self.warp.row(self.program, access.base))
            .map(|address| address.wrapping_add_signed(span.start.into()));
        let in_window = |window| lanes_where(enabled, |lane| addresses[lane] & !LOW_HALF == window);
        let (shared, local) = (in_window(SHARED_WINDOW), in_window(LOCAL_WINDOW));
        let request = |lanes| {
            (lanes != 0).then_some(Request {
                addresses: &addresses,
                lanes,
                bytes: span.bytes.into(),
            })
        };
        let kind = match access.action {
            Action::Load => 0,
            Action::Store => 1,
            Action::Update(_) | Action::CompareAndSwap { .. } => 2,
        };
        if let Some(request) = request(enabled & !shared & !local) {
            let recent = &mut self.warp.history.get_or_insert_default().sectors[kind];
            let touch = |&sector: &u64| counts.reused_sectors += u64::from(recent.touch(sector));
            counts.global[kind].add(request.sectors(touch));
        }
        if let Some(request) = request(shared) {
            let ((actual, ideal), is_strided) = request.wavefronts(meter.repeats);
            counts.shared[kind].add((actual, ideal));
            counts.strided_conflicts += if is_strided { actual - ideal } else { 0 };
        }
        counts.local_sectors += request(local).map_or(0, |request| request.local_sectors());
    }
}
