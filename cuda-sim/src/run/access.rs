//! Carries out loads, stores and atomics, with their checks.

use super::fault::{Fault, Outcome};
use super::turn::Turn;
use super::window::{Place, Request, Window};
use crate::FaultKind;
use crate::lanes::{Lanes, Row, assign, first, members};
use crate::memory::address::{LOCAL_WINDOW, LOW_HALF, SHARED_WINDOW};
use crate::memory::{load, store};
use crate::program::{Access, Action, Source, Space, Strength};
use crate::race::{Observer, Record, Shadow};
use std::cell::Cell;

/// Some lanes of one access, whose addresses are all in one window.
pub(super) struct Batch<'b> {
    pub access: &'b Access,
    addresses: &'b Row,
    /// The bytes that each lane touches.
    len: usize,
    pub lanes: Lanes,
    window: Window,
}

impl Batch<'_> {
    #[inline]
    pub fn offset(&self, lane: usize) -> usize {
        self.window.offset(self.addresses[lane])
    }

    fn request(&self, lane: usize) -> Request {
        let (writes, origin) = (!matches!(self.access.action, Action::Load), self.access.origin);
        Request { address: self.addresses[lane], len: self.len, writes, origin }
    }

    /// The lanes, but of each run of neighbours with one address only the first `kept`.
    #[inline]
    fn without_repeats(&self, kept: u32) -> Lanes {
        let is_repeat =
            |lane: usize| u32::from(self.addresses[lane] == self.addresses[lane - 1]) << lane;
        let repeats = (1..32).map(is_repeat).sum::<Lanes>() & self.lanes & (self.lanes << 1);
        self.lanes & !(0..kept).fold(repeats, |dropped, back| dropped & (repeats << back))
    }

    /// The bits of a mask of changed bytes that belong to one element.
    pub fn bytes_of(&self, element: usize) -> u32 {
        let bytes = self.access.scalar.bytes;
        !(!0 << bytes) << (element * bytes)
    }
}

impl Turn<'_, '_> {
    pub fn access(&mut self, access: &Access, mut lanes: Lanes) -> Outcome {
        let (prefix, mask) = match access.space {
            Space::Shared => (SHARED_WINDOW, LOW_HALF),
            Space::Local => (LOCAL_WINDOW, LOW_HALF),
            Space::Generic | Space::Global => (0, u64::MAX),
        };
        let bases = self.warp.row(self.program, access.base);
        let addresses: Row = std::array::from_fn(|lane| {
            prefix | (bases[lane].wrapping_add_signed(access.offset) & mask)
        });
        if access.shows_work {
            self.warp.note_work(self.at.pc, lanes);
        }
        let len = access.scalar.bytes * access.elements.len();
        let mut batch = Batch {
            access,
            addresses: &addresses,
            len,
            lanes,
            window: self.grid.windows[access.site],
        };
        while lanes != 0 {
            let lane = first(lanes);
            if !batch.window.holds(addresses[lane], len) || batch.window.place == Place::Local {
                batch.window = self.resolve(lane, access.space, batch.request(lane))?;
                if let Place::Global(_) | Place::Shared { rank: None, .. } = batch.window.place {
                    self.grid.windows[access.site] = batch.window;
                }
            }
            batch.lanes = self.same_window(&batch, lanes);
            if batch.lanes & (1 << lane) == 0 {
                return Err(self.misaligned(&batch, lane));
            }
            self.carry_out(&batch)?;
            lanes &= !batch.lanes;
        }
        Ok(())
    }

    /// The members of `lanes` whose addresses are aligned and in the batch's window.
    #[inline]
    fn same_window(&self, batch: &Batch<'_>, lanes: Lanes) -> Lanes {
        // In a call, each lane's frames may lie differently on its stack.
        let lanes = if batch.window.place == Place::Local && self.at.depth > 0 {
            1 << first(lanes)
        } else {
            lanes
        };
        let fits = |address: u64| {
            batch.window.holds(address, batch.len) && address & (batch.len as u64 - 1) == 0
        };
        if members(lanes).all(|lane| fits(batch.addresses[lane])) {
            return lanes;
        }
        members(lanes).filter(|&lane| fits(batch.addresses[lane])).map(|lane| 1 << lane).sum()
    }

    pub fn bytes(&mut self, place: Place, lane: usize) -> &mut [u8] {
        match place {
            Place::Global(index) => &mut self.grid.memory.allocations[index].bytes,
            Place::Shared { rank, slot } => {
                &mut self.shared[rank.map_or(self.block.rank, usize::from)].variables[slot].bytes
            }
            Place::Local => &mut self.warp.stacks[lane].bytes,
        }
    }

    fn carry_out(&mut self, batch: &Batch<'_>) -> Outcome {
        let Batch { access, lanes, window, .. } = *batch;
        let site = self.program.sites[access.site];
        // For each lane, a bit for each byte that it changes.
        let mut changed = [0u32; 32];
        if let Place::Shared { rank, slot } = window.place {
            self.track_written(
                batch,
                rank.map_or(self.block.rank, usize::from),
                slot,
                &mut changed,
            )?;
        }
        for (index, element) in access.elements.iter().enumerate() {
            let old = match access.scalar.bytes {
                1 => self.transfer::<1>(batch, index, &mut changed),
                2 => self.transfer::<2>(batch, index, &mut changed),
                4 => self.transfer::<4>(batch, index, &mut changed),
                _ => self.transfer::<8>(batch, index, &mut changed),
            };
            if !matches!(access.action, Action::Store) {
                assign(&mut self.warp.registers[element.result as usize], lanes, |lane| {
                    access.scalar.extend(old[lane])
                });
            }
            if site.strength != Strength::Plain {
                members(lanes).for_each(|lane| {
                    self.warp.polling.note(batch.addresses[lane].rotate_left(32) ^ old[lane])
                });
            }
        }
        if window.place == Place::Local {
            return Ok(());
        }
        self.grid.changes += u64::from(site.writes && changed != [0; 32]);
        if self.grid.launch.settings.check_races {
            self.check_races(batch, &changed)
                .map_err(|(lane, earlier)| self.race(batch, lane, earlier))?;
        }
        Ok(())
    }

    /// Accesses one element for each lane in turn, and returns what memory held.
    #[inline]
    fn transfer<const BYTES: usize>(
        &mut self,
        batch: &Batch<'_>,
        index: usize,
        changed: &mut [u32; 32],
    ) -> Row {
        let (access, place) = (batch.access, batch.window.place);
        let operand = |source: Source| *self.warp.row(self.program, source);
        let mut old = [0; 32];
        if let Action::Load = access.action {
            self.for_each_lane::<BYTES>(batch, index, |lane, bytes| old[lane] = load(bytes));
            return old;
        }
        let (values, mask) = (operand(access.elements[index].value), u64::MAX >> (64 - 8 * BYTES));
        let expected = if let Action::CompareAndSwap { expected } = access.action {
            Some(operand(expected))
        } else {
            None
        };
        let own_bytes = batch.bytes_of(index);
        self.for_each_lane::<BYTES>(batch, index, |lane, bytes| {
            old[lane] = load(bytes);
            let new = match (&access.action, &expected) {
                (Action::Update(update), _) => {
                    update(old[lane], values[lane], matches!(place, Place::Global(_)))
                }
                (_, Some(expected)) if expected[lane] & mask != old[lane] => old[lane],
                _ => values[lane],
            };
            store(bytes, new);
            changed[lane] |= if new & mask == old[lane] { 0 } else { own_bytes };
        });
        old
    }

    #[inline(always)]
    fn for_each_lane<const BYTES: usize>(
        &mut self,
        batch: &Batch<'_>,
        index: usize,
        mut visit: impl FnMut(usize, &mut [u8]),
    ) {
        let (place, start) = (batch.window.place, |lane| batch.offset(lane) + index * BYTES);
        if place == Place::Local {
            members(batch.lanes)
                .for_each(|lane| visit(lane, &mut self.bytes(place, lane)[start(lane)..][..BYTES]));
        } else {
            let bytes = self.bytes(place, 0);
            members(batch.lanes).for_each(|lane| visit(lane, &mut bytes[start(lane)..][..BYTES]));
        }
    }

    /// Fails with a lane, and the earlier access that it races with.
    fn check_races(
        &mut self,
        batch: &Batch<'_>,
        changed: &[u32; 32],
    ) -> Result<(), (usize, Record)> {
        let (grid, order, warp) = (&mut *self.grid, &mut self.block.order, self.warp.index);
        let shadow = match batch.window.place {
            Place::Shared { rank, slot } => {
                &mut self.shared[rank.map_or(self.block.rank, usize::from)].variables[slot].shadow
            }
            Place::Global(index) => {
                grid.shadows.resize_with(grid.shadows.len().max(index + 1), Shadow::default);
                &mut grid.shadows[index]
            }
            Place::Local => return Ok(()),
        };
        let (sites, packing) = (&self.program.sites[..], grid.packing);
        let site = sites[batch.access.site];
        if site.strength != Strength::Plain {
            let reads = !matches!(batch.access.action, Action::Store);
            for lane in members(batch.without_repeats(1)) {
                shadow.exchange(batch.offset(lane), order, warp, reads, site.writes);
            }
        }
        let first_record = packing.pack(order.thread(warp, 0), batch.access.site, order.time());
        let (order, depends_on_lane) = (order.viewpoint(warp), Cell::new(false));
        let mut observer = Observer { order, packing, sites, site, record: 0, depends_on_lane };
        // Of the lanes that read one address, two mostly show all that the shadow could keep.
        let mut lanes = if site.writes { batch.lanes } else { batch.without_repeats(2) };
        let mut skipped = batch.lanes & !lanes;
        while lanes != 0 {
            for lane in members(lanes) {
                observer.record = first_record + lane as u64;
                shadow
                    .touch(batch.offset(lane), batch.len, changed[lane], &observer)
                    .map_err(|earlier| (lane, earlier))?;
            }
            lanes = if observer.depends_on_lane.get() { std::mem::take(&mut skipped) } else { 0 };
        }
        Ok(())
    }

    #[cold]
    fn race(&self, batch: &Batch<'_>, lane: usize, earlier: Record) -> Box<Fault> {
        let (request, packing) = (batch.request(lane), self.grid.packing);
        let (other, site) = (packing.thread(earlier), self.program.sites[packing.site(earlier)]);
        let within_block = other.wrapping_sub(self.block.order.thread(0, 0)) / 32;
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
            self.describe(batch.window, request)
        );
        let role =
            format!("the other access is a {}", Request { writes: site.writes, ..request }.verb());
        self.fault(lane, FaultKind::Race, message)
            .with(role, other, site.line)
            .note(format!("help: {help}"))
            .note("note: CUDA_KERNEL_SIM_RACES=0 turns this check off")
    }

    #[cold]
    fn misaligned(&self, batch: &Batch<'_>, lane: usize) -> Box<Fault> {
        let (request, len) = (batch.request(lane), batch.len);
        let message = format!(
            "misaligned {} of {len} bytes at {}",
            request.verb(),
            self.describe(batch.window, request)
        );
        self.fault(lane, FaultKind::Misaligned, message).note(format!(
            "help: the address must be a multiple of {len}, and is {} past one",
            request.address % len as u64
        ))
    }
}
