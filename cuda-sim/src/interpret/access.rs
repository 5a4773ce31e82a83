//! Loads, stores and atomics.
//!
//! An access is split into [`Batch`]es of lanes whose addresses are in one region. Usually there is
//! one batch, and its region is cached from the last time that the instruction ran. For each batch
//! the interpreter:
//!
//! 1. checks bounds and alignment,
//! 2. moves the data, lowest lane first, and notes which bytes changed,
//! 3. moves the shadows of undefined values along with it,
//! 4. passes the access and the changed bytes to the race detector.

use super::batch::Batch;
use super::context::Interpreter;
use crate::bounds::Storage;
use crate::error::FaultKind;
use crate::fault::{Fault, Outcome};
use crate::lanes::{Lanes, Row, assign, first, members};
use crate::memory::address::{LOCAL_WINDOW, LOW_HALF, SHARED_WINDOW};
use crate::memory::{load, store};
use crate::program::{Access, Action, Source, Space};
use crate::undefined::low_bits;

/// Each lane's generic address.
#[inline(always)]
pub(super) fn addresses(access: &Access, bases: &Row) -> Row {
    let (prefix, mask) = match access.space {
        Space::Shared => (SHARED_WINDOW, LOW_HALF),
        Space::Local => (LOCAL_WINDOW, LOW_HALF),
        Space::Generic | Space::Global => (0, u64::MAX),
    };
    let mut addresses = *bases;
    for address in &mut addresses {
        *address = prefix | (address.wrapping_add_signed(access.offset) & mask);
    }
    addresses
}

impl Interpreter<'_, '_> {
    /// Runs a load, a store or an atomic for `lanes`.
    pub(super) fn access(&mut self, access: &Access, mut lanes: Lanes) -> Outcome {
        let addresses = addresses(access, self.warp.row(self.program, access.base));
        if access.shows_work {
            self.warp.note_work(self.group.pc, lanes);
        }
        let len = access.scalar.bytes * access.elements.len();
        let mut batch = Batch {
            access,
            addresses: &addresses,
            len,
            lanes,
            region: self.grid.regions[access.site],
        };
        while lanes != 0 {
            let lane = first(lanes);
            if !batch.region.holds(addresses[lane], len) || batch.region.storage == Storage::Local {
                batch.region = self.resolve(lane, access.space, batch.request(lane))?;
                // Other regions are not cached: a frame or another block can end at any time.
                if let Storage::Global(_) | Storage::Shared { rank: None, .. } =
                    batch.region.storage
                {
                    self.grid.regions[access.site] = batch.region;
                }
            }
            batch.lanes = self.lanes_in_region(&batch, lanes);
            if batch.lanes & (1 << lane) == 0 {
                return Err(self.misaligned(&batch, lane));
            }
            self.execute(&batch).map_err(|fault| self.explain(fault, batch.region.storage))?;
            lanes &= !batch.lanes;
        }
        Ok(())
    }

    /// The members of `lanes` whose addresses are aligned and in the batch's region.
    #[inline]
    fn lanes_in_region(&self, batch: &Batch<'_>, lanes: Lanes) -> Lanes {
        // Inside a call, the same local address may be at a different offset on each lane's stack.
        let lanes = if batch.region.storage == Storage::Local && self.group.depth > 0 {
            1 << first(lanes)
        } else {
            lanes
        };
        let fits = |address: u64| {
            batch.region.holds(address, batch.len) && address & (batch.len as u64 - 1) == 0
        };
        if members(lanes).all(|lane| fits(batch.addresses[lane])) {
            return lanes;
        }
        members(lanes).filter(|&lane| fits(batch.addresses[lane])).map(|lane| 1 << lane).sum()
    }

    /// Runs a batch whose bounds and alignment have been checked.
    pub(super) fn execute(&mut self, batch: &Batch<'_>) -> Outcome {
        let Batch { access, lanes, .. } = *batch;
        let site = self.program.sites[access.site];
        // For each lane, a bit for each byte that it changes.
        let mut changed = [0u32; 32];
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
            if !site.may_wait() {
                continue;
            }
            if Some(batch.addresses[first(lanes)]) == self.grid.status_address {
                // A checked kernel's look at its status is no part of the program's own waiting.
                self.grid.has_failed |= site.writes;
            } else {
                members(lanes).for_each(|lane| {
                    self.warp.spin_detector.note(batch.addresses[lane].rotate_left(32) ^ old[lane])
                });
            }
        }
        if access.is_async {
            return self.start_copies(batch, changed);
        }
        if site.writes {
            self.check_own_copies(batch, &changed)?;
        }
        self.follow_access(batch, &mut changed)?;
        if access.is_surface {
            return self.record_in_pieces(batch, &changed);
        }
        self.record_access(batch, &changed)
    }

    /// Records an access that is aligned only within the rows of an image. The race check needs aligned
    /// accesses, so it gets this one in pieces that are.
    #[inline(never)]
    fn record_in_pieces(&mut self, batch: &Batch<'_>, changed: &[u32; 32]) -> Outcome {
        let offsets = members(batch.lanes).fold(batch.len, |all, lane| all | batch.offset(lane));
        let len = 1 << offsets.trailing_zeros();
        (0..batch.len).step_by(len).try_for_each(|start| {
            let addresses = &batch.addresses.map(|address| address + start as u64);
            let changed = changed.map(|bytes| (bytes >> start) & low_bits(len) as u32);
            self.record_access(&Batch { addresses, len, ..*batch }, &changed)
        })
    }

    /// Shows an access to the checks that compare it with those of other threads.
    #[inline]
    pub(super) fn record_access(&mut self, batch: &Batch<'_>, changed: &[u32; 32]) -> Outcome {
        if batch.region.storage == Storage::Local {
            return Ok(());
        }
        let writes = !matches!(batch.access.action, Action::Load);
        self.grid.memory_version += u64::from(writes && *changed != [0; 32]);
        if self.grid.launch.settings.check_races && !self.grid.has_failed {
            self.check_races(batch, changed)?;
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
        let (access, storage) = (batch.access, batch.region.storage);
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
                    update(old[lane], values[lane], matches!(storage, Storage::Global(_)))
                }
                (_, Some(expected)) if expected[lane] & mask != old[lane] => old[lane],
                _ => values[lane],
            };
            store(bytes, new);
            changed[lane] |= if new & mask == old[lane] { 0 } else { own_bytes };
        });
        old
    }

    /// Calls `visit` with each lane's bytes of the element at `index`.
    #[inline(always)]
    fn for_each_lane<const BYTES: usize>(
        &mut self,
        batch: &Batch<'_>,
        index: usize,
        mut visit: impl FnMut(usize, &mut [u8]),
    ) {
        let (storage, start) = (batch.region.storage, |lane| batch.offset(lane) + index * BYTES);
        if storage == Storage::Local {
            members(batch.lanes).for_each(|lane| {
                visit(lane, &mut self.bytes(storage, lane)[start(lane)..][..BYTES])
            });
        } else {
            let bytes = self.bytes(storage, 0);
            members(batch.lanes).for_each(|lane| visit(lane, &mut bytes[start(lane)..][..BYTES]));
        }
    }

    #[cold]
    fn misaligned(&self, batch: &Batch<'_>, lane: usize) -> Box<Fault> {
        let (request, len) = (batch.request(lane), batch.len);
        let message = format!(
            "misaligned {} of {len} bytes at {}",
            request.verb(),
            self.describe(batch.region, request)
        );
        self.fault(lane, FaultKind::Misaligned, message).note(format!(
            "help: the address must be a multiple of {len}, and is {} past one",
            request.address % len as u64
        ))
    }
}
