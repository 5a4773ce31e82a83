//! What loads, stores and atomics do with undefined values.
//!
//! A store into shared memory, local memory or the heap is a copy. One into a buffer, an image or a
//! variable is a use, unless the undefined bits may be a struct's padding. They then stay undefined there.

use super::report::Use;
use crate::bounds::{Region, Storage};
use crate::fault::Outcome;
use crate::interpret::batch::Batch;
use crate::interpret::context::Interpreter;
use crate::lanes::members;
use crate::memory::Purpose;
use crate::program::{Action, Element, Strength};
use crate::state::SharedAllocation;
use crate::undefined::{Cause, Nature, Undefined, UndefinedBytes, byte_mask, low_bits};

/// The alignment that a struct is taken to have where nothing tells. No aligned run of this many
/// bytes is all padding.
const WIDEST_ALIGNMENT: usize = 16;

impl Interpreter<'_, '_> {
    #[inline]
    pub(in crate::interpret) fn shared_variable(
        &mut self,
        rank: Option<u8>,
        slot: usize,
    ) -> &mut SharedAllocation {
        &mut self.shared[rank.map_or(self.block.rank, usize::from)].variables[slot]
    }

    /// The shadow of a storage. `lane` matters only for local memory.
    #[inline]
    pub(in crate::interpret) fn undefined_bytes(
        &mut self,
        storage: Storage,
        lane: usize,
    ) -> &mut UndefinedBytes {
        match storage {
            Storage::Global(index) => &mut self.grid.memory.allocations[index].undefined,
            Storage::Shared { rank, slot } => &mut self.shared_variable(rank, slot).undefined,
            Storage::Local => &mut self.warp.stacks[lane].undefined,
        }
    }

    /// Called after a batch has moved its data. The first write to a byte is added to `changed`,
    /// whatever its value.
    #[inline]
    pub(in crate::interpret) fn follow_access(
        &mut self,
        batch: &Batch<'_>,
        changed: &mut [u32; 32],
    ) -> Outcome {
        let storage = batch.region.storage;
        if self.warp.undefined.is_empty()
            && storage != Storage::Local
            && self.undefined_bytes(storage, 0).is_empty()
        {
            return Ok(());
        }
        match batch.access.action {
            Action::Load => self.follow_load(batch),
            Action::Store => self.follow_store(batch, changed)?,
            _ => self.follow_atomic(batch, changed)?,
        }
        Ok(())
    }

    fn follow_load(&mut self, batch: &Batch<'_>) {
        let (access, storage) = (batch.access, batch.region.storage);
        for element in &access.elements {
            self.warp.undefined.define(element.result, batch.lanes);
        }
        if storage != Storage::Local && self.undefined_bytes(storage, 0).is_empty() {
            return;
        }
        for lane in members(batch.lanes) {
            let mask = self.undefined_bytes(storage, lane).mask(batch.offset(lane), batch.len);
            if mask == 0 {
                continue;
            }
            for (index, element) in access.elements.iter().enumerate() {
                let mut shadow = self.read_element(batch, index, lane);
                // A vector counts as one word.
                if let Some(Undefined { origin, .. }) = &mut shadow
                    && origin.nature == Nature::BesideData
                    && matches!(origin.cause, Cause::Unwritten { .. })
                    && access.elements.len() > 1
                    && u64::from(mask) != low_bits(batch.len)
                {
                    origin.nature = Nature::InWord;
                }
                self.warp.undefined.set(element.result, lane, shadow);
            }
        }
    }

    fn follow_store(&mut self, batch: &Batch<'_>, changed: &mut [u32; 32]) -> Outcome {
        let (elements, storage) = (&batch.access.elements, batch.region.storage);
        let undefined =
            elements.iter().fold(0, |all, it| all | self.warp.undefined.lanes(it.value));
        if undefined == 0 && storage != Storage::Local {
            let shadow = self.undefined_bytes(storage, 0);
            for lane in members(batch.lanes) {
                changed[lane] |= shadow.define(batch.offset(lane), batch.len);
            }
            return Ok(());
        }
        for lane in members(batch.lanes) {
            changed[lane] |=
                self.undefined_bytes(storage, lane).define(batch.offset(lane), batch.len);
            if (undefined >> lane) & 1 == 1 {
                (0..elements.len()).try_for_each(|index| self.write_element(batch, index, lane))?;
            }
        }
        Ok(())
    }

    /// An exchange copies both ways. Any other atomic uses the memory and its operands.
    fn follow_atomic(&mut self, batch: &Batch<'_>, changed: &mut [u32; 32]) -> Outcome {
        let (access, bytes) = (batch.access, batch.access.scalar.bytes);
        let expected = match access.action {
            Action::CompareAndSwap { expected } => Some(expected),
            _ => None,
        };
        for (index, &Element { result, value }) in access.elements.iter().enumerate() {
            for lane in members(batch.lanes) {
                let old = self.read_element(batch, index, lane);
                let shadow = self.undefined_bytes(batch.region.storage, lane);
                changed[lane] |=
                    shadow.define(batch.offset(lane) + index * bytes, bytes) << (index * bytes);
                if access.is_exchange {
                    self.write_element(batch, index, lane)?;
                    self.warp.undefined.set(result, lane, old);
                    continue;
                }
                // A compare-and-swap of a whole word stands for an atomic on a part of it, or on a
                // struct with padding. The rest of the word goes back as it was read.
                let is_spare = |it: &Undefined| {
                    let is_partial = !it.bits & low_bits(8 * bytes) != 0;
                    expected.is_some() && is_partial && it.origin.nature < Nature::Data
                };
                let operands = [Some(value), expected].into_iter().flatten();
                let shadows = operands.clone().map(|source| self.warp.undefined.get(source, lane));
                if let Some(used) = shadows.chain([old]).flatten().find(|it| !is_spare(it)) {
                    self.report_use(lane, Use::Atomic, used.origin)?;
                }
                for register in operands.filter_map(|it| it.register()).chain([result]) {
                    self.warp.undefined.define(register, 1 << lane);
                }
            }
        }
        Ok(())
    }

    fn read_element(&mut self, batch: &Batch<'_>, index: usize, lane: usize) -> Option<Undefined> {
        let scalar = batch.access.scalar;
        let address = batch.addresses[lane] + (index * scalar.bytes) as u64;
        let shadow = self.read_undefined(batch.region, address, scalar.bytes, lane)?;
        Some(Undefined { bits: scalar.extend(shadow.bits), ..shadow })
    }

    /// The shadow of the value that `lane` reads from up to 8 bytes of a region.
    pub(in crate::interpret) fn read_undefined(
        &mut self,
        region: Region,
        address: u64,
        len: usize,
        lane: usize,
    ) -> Option<Undefined> {
        let (offset, storage) = (region.offset(address), region.storage);
        let (bits, origin) = self.undefined_bytes(storage, lane).read(offset, len);
        if bits == 0 {
            return None;
        }
        if let Some(origin) = origin {
            return Some(Undefined { bits, origin });
        }
        let skipped = bits.trailing_zeros() as usize / 8;
        let (copy, align) = match storage {
            Storage::Shared { rank, slot } => (
                self.shared_variable(rank, slot).copy_into(offset + skipped),
                match self.program.shared[slot].align {
                    Some(align) => align.clamp(1, 32),
                    // Dynamic shared memory that is read by the byte most likely holds bytes.
                    None if len == 1 => 1,
                    None => WIDEST_ALIGNMENT,
                },
            ),
            _ => (None, WIDEST_ALIGNMENT),
        };
        let start = offset.saturating_sub(address as usize % align);
        let around = self.undefined_bytes(storage, lane).mask(start, align);
        let nature = match copy {
            None if bits != low_bits(8 * len) && align >= len => Nature::InWord,
            None if u64::from(around) != low_bits(align) => Nature::BesideData,
            _ => Nature::Data,
        };
        let address = address + skipped as u64;
        let cause = copy.map_or(Cause::Unwritten { address }, |pc| Cause::InFlight { address, pc });
        Some(Undefined { bits, origin: self.origin(lane, self.group.pc, cause, nature) })
    }

    /// Passes the shadow of a stored element on to memory, whose bytes have just been defined.
    fn write_element(&mut self, batch: &Batch<'_>, index: usize, lane: usize) -> Outcome {
        let (access, storage) = (batch.access, batch.region.storage);
        let (len, shadow) =
            (access.scalar.bytes, self.warp.undefined.get(access.elements[index].value, lane));
        let Some(Undefined { bits, origin }) = shadow.filter(|it| it.bits & low_bits(8 * len) != 0)
        else {
            return Ok(());
        };
        let address = batch.addresses[lane] + (index * len) as u64;
        let mut kept = Some(origin);
        if let Storage::Global(allocation) = storage {
            if self.grid.memory.allocations[allocation].purpose == Purpose::Heap {
                self.grid.memory.note_origins(allocation);
            } else if let Some(byte) =
                self.first_data(batch, lane, allocation, address, Undefined { bits, origin })
            {
                return self.report_use(lane, Use::Store(address + byte as u64), origin);
            } else {
                kept = None;
            }
        }
        self.undefined_bytes(storage, lane).write(batch.region.offset(address), len, bits, kept);
        Ok(())
    }

    /// The first undefined byte of a stored element that cannot be padding.
    fn first_data(
        &self,
        batch: &Batch<'_>,
        lane: usize,
        allocation: usize,
        address: u64,
        Undefined { bits, origin }: Undefined,
    ) -> Option<usize> {
        let (len, allocation) =
            (batch.access.scalar.bytes, &self.grid.memory.allocations[allocation]);
        let mask = byte_mask(bits & low_bits(8 * len));
        let mut bytes = (0..len).filter(|byte| (mask >> byte) & 1 == 1);
        // A texel has no padding.
        if allocation.array.is_some() {
            return bytes.next();
        }
        let request = batch.request_at(address);
        let unit = match (self.grid.bounds.element_at(request), &allocation.purpose) {
            (Some((pointer, offset)), _) => match pointer.fields {
                Some(fields) => {
                    return bytes.find(|byte| {
                        let offset = (offset + byte) % pointer.element_size.max(1);
                        fields.iter().any(|field| field.contains(&offset))
                    });
                }
                // Stores of another size show that the pointer is cast to something else.
                None if self.program.stored_sizes[pointer.param] & !pointer.element_size != 0 => 1,
                None => pointer.element_size,
            },
            (None, Purpose::Variable { align, .. }) => *align,
            (None, _) => 1,
        };
        let is_strong = self.program.sites[batch.access.site].strength != Strength::Plain;
        let has_defined_byte = |element: &Element| {
            let shadow = self.warp.undefined.get(element.value, lane);
            shadow.is_none_or(|it| u64::from(byte_mask(it.bits)) & low_bits(len) != low_bits(len))
        };
        let is_partial = batch.access.elements.iter().any(has_defined_byte);
        let may_be_padding = match origin.nature {
            Nature::Data => false,
            // Bytes may hold anything, and so may a part of an aligned unit.
            _ if unit == 1 || len < unit => true,
            // A struct is passed off as words, which may have a flag packed in for other threads.
            nature => is_partial && (nature == Nature::InWord || is_strong),
        };
        bytes.next().filter(|_| !may_be_padding)
    }
}
