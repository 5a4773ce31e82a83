//! Global memory: the allocations of one device.
//!
//! Each allocation is a `Vec` on the host, with a range of simulated addresses that `address` keeps
//! far from all others. Host buffers, module variables and `malloc` all allocate here.

use super::address::{GAP, GLOBAL};
use super::heap::Heap;
use crate::error::Error;
use crate::limits::LIMITS;
use crate::texture::{Array, Objects};
use crate::undefined::UndefinedBytes;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;

/// What an allocation is for. Freeing must name the same purpose, so a kernel cannot free a buffer
/// and the host cannot free a variable.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// An allocation by the host.
    #[default]
    Buffer,
    /// A `__device__` or `__constant__` variable.
    Variable { name: String, is_const: bool, align: usize },
    /// A kernel's `malloc`.
    Heap,
    /// The parameters of the running launch.
    Params,
    /// The counter behind the running launch's grid-wide barrier.
    GridBarrier,
}

#[derive(Default)]
pub(crate) struct Allocation {
    pub address: u64,
    pub bytes: Vec<u8>,
    pub undefined: UndefinedBytes,
    pub purpose: Purpose,
    /// What the bytes are, if the host has allocated them as a CUDA array.
    pub array: Option<Array>,
}

impl Allocation {
    pub fn range(&self) -> Range<u64> {
        self.address..self.address + self.bytes.len() as u64
    }

    /// Names one byte for a report. In an array that is the texel which holds it.
    pub fn describe_byte(&self, offset: u64) -> String {
        match self.array {
            Some(array) => format!("{} of {self}", array.texel_at(offset)),
            None => format!("byte {offset} of {self}"),
        }
    }
}

impl fmt::Display for Allocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(array) = self.array {
            return write!(f, "an image of {array}");
        }
        match &self.purpose {
            Purpose::Variable { name, .. } => write!(f, "`{name}`"),
            Purpose::Buffer | Purpose::GridBarrier => {
                write!(f, "the buffer at {:#x}", self.address)
            }
            Purpose::Heap => f.write_str("memory from `malloc`"),
            Purpose::Params => f.write_str("the kernel's parameter block"),
        }
    }
}

#[derive(Default)]
pub(crate) struct Memory {
    /// A running kernel refers to an allocation by its index here. A freed one is left empty.
    pub allocations: Vec<Allocation>,
    /// The texture and surface objects, each of which describes part of an allocation.
    pub objects: Objects,
    /// The indices of freed allocations, for reuse.
    vacant: Vec<usize>,
    by_address: BTreeMap<u64, usize>,
    /// Addresses are not reused until they run out, so a dangling pointer finds no allocation.
    next_address: u64,
    used: u64,
    /// The allocations whose shadows have origins in the running launch.
    with_origins: BTreeSet<usize>,
    pub heap: Heap,
}

/// The least that one `malloc` takes from the heap. On a GPU it takes about 90 bytes.
const MIN_HEAP_CHARGE: u64 = 64;

impl Memory {
    pub fn free_bytes(&self) -> u64 {
        LIMITS.memory_bytes - self.used
    }

    /// The counter that an allocation is charged to, its limit, and the charge.
    fn budget(&mut self, bytes: u64, purpose: &Purpose) -> (&mut u64, u64, u64) {
        match purpose {
            Purpose::Heap => (&mut self.heap.used, self.heap.size, bytes.max(MIN_HEAP_CHARGE)),
            Purpose::Params | Purpose::GridBarrier => (&mut self.used, LIMITS.memory_bytes, 0),
            _ => (&mut self.used, LIMITS.memory_bytes, bytes),
        }
    }

    /// Allocates zeros. Those on the heap count as unwritten.
    pub fn alloc(&mut self, bytes: u64, purpose: Purpose) -> Result<u64, Error> {
        let (&mut used, limit, charge) = self.budget(bytes, &purpose);
        let full = Error::OutOfMemory { requested: bytes, free: limit - used };
        // `vec!` gets zero pages lazily, but aborts if the host refuses them: ask first.
        if charge > limit - used || Vec::<u8>::new().try_reserve_exact(bytes as usize).is_err() {
            return Err(full);
        }
        let address = self.claim_addresses(bytes).ok_or(full)?;
        *self.budget(bytes, &purpose).0 += charge;
        let index = self.vacant.pop().unwrap_or_else(|| {
            self.allocations.push(Allocation::default());
            self.allocations.len() - 1
        });
        let undefined = UndefinedBytes::new(bytes as usize, purpose != Purpose::Heap);
        self.allocations[index] =
            Allocation { address, bytes: vec![0; bytes as usize], undefined, purpose, array: None };
        self.by_address.insert(address, index);
        Ok(address)
    }

    /// Allocates a buffer that counts as unwritten.
    pub fn alloc_unwritten(&mut self, bytes: u64) -> Result<u64, Error> {
        let address = self.alloc(bytes, Purpose::Buffer)?;
        self.allocations[self.by_address[&address]].undefined.reset(bytes as usize);
        Ok(address)
    }

    /// Allocates a CUDA array that counts as unwritten.
    pub fn alloc_array(&mut self, array: Array) -> Result<u64, Error> {
        let address = self.alloc_unwritten(array.bytes())?;
        self.allocations[self.by_address[&address]].array = Some(array);
        Ok(address)
    }

    /// The CUDA array that starts at an address.
    pub fn array(&self, address: u64) -> Result<Array, Error> {
        let found = self.by_address.get(&address).and_then(|&index| self.allocations[index].array);
        found.ok_or(Error::BadRange { address, bytes: 0 })
    }

    /// Finds free addresses with a gap on both sides: from `next_address` on, or else from the
    /// start.
    fn claim_addresses(&mut self, bytes: u64) -> Option<u64> {
        let end_of = |address: u64, bytes: u64| address + bytes.next_multiple_of(GAP) + GAP;
        for mut address in [self.next_address.max(GLOBAL.start), GLOBAL.start] {
            while end_of(address, bytes) <= GLOBAL.end {
                let taken = self.at_or_below(end_of(address, bytes) - 1).map(|(_, other)| other);
                match taken.map(|other| end_of(other.address, other.bytes.len() as u64)) {
                    Some(end) if end > address => address = end,
                    _ => {
                        self.next_address = end_of(address, bytes);
                        return Some(address);
                    }
                }
            }
        }
        None
    }

    pub fn free(&mut self, address: u64, purpose: &Purpose) -> Result<(), Error> {
        match self.by_address.get(&address) {
            Some(&index) if self.allocations[index].purpose == *purpose => {
                let bytes = std::mem::take(&mut self.allocations[index]).bytes.len() as u64;
                let (used, _, charge) = self.budget(bytes, purpose);
                *used -= charge;
                self.by_address.remove(&address);
                self.vacant.push(index);
                Ok(())
            }
            _ => Err(Error::BadRange { address, bytes: 0 }),
        }
    }

    fn at_or_below(&self, address: u64) -> Option<(usize, &Allocation)> {
        let (_, &index) = self.by_address.range(..=address).next_back()?;
        Some((index, &self.allocations[index]))
    }

    /// The allocation that holds an address or is within half a gap of it, and its index.
    pub fn near(&self, address: u64) -> Option<(usize, &Allocation)> {
        let found = self.at_or_below(address.saturating_add(GAP / 2))?;
        (address < found.1.range().end + GAP / 2).then_some(found)
    }

    /// The index of the allocation that holds a whole range, and the offsets of the range in it.
    pub fn locate(&self, address: u64, bytes: u64) -> Result<(usize, Range<usize>), Error> {
        match self.at_or_below(address) {
            Some((index, found)) if address.saturating_add(bytes) <= found.range().end => {
                let start = (address - found.address) as usize;
                Ok((index, start..start + bytes as usize))
            }
            _ => Err(Error::BadRange { address, bytes }),
        }
    }

    pub fn read(&self, address: u64, len: u64) -> Result<&[u8], Error> {
        if len == 0 {
            return Ok(&[]);
        }
        let (index, range) = self.locate(address, len)?;
        Ok(&self.allocations[index].bytes[range])
    }

    /// Bytes for the caller to write, which are defined from now on.
    pub fn bytes(&mut self, address: u64, len: u64) -> Result<&mut [u8], Error> {
        if len == 0 {
            return Ok(&mut []);
        }
        let (index, range) = self.locate(address, len)?;
        self.allocations[index].undefined.define_range(range.clone());
        Ok(&mut self.allocations[index].bytes[range])
    }

    pub fn copy(&mut self, to: u64, from: u64, len: u64) -> Result<(), Error> {
        if len == 0 {
            return Ok(());
        }
        let ((target, to), (source, from)) = (self.locate(to, len)?, self.locate(from, len)?);
        let shadow = self.allocations[source].undefined.slice(from.clone());
        self.allocations[target].undefined.paste(to.start, &shadow);
        match self.allocations.get_disjoint_mut([target, source]) {
            Ok([target, source]) => target.bytes[to].copy_from_slice(&source.bytes[from]),
            Err(_) => self.allocations[target].bytes.copy_within(from, to.start),
        }
        Ok(())
    }

    /// Notes that the running launch has stored an origin in the shadow of an allocation.
    pub fn note_origins(&mut self, index: usize) {
        self.with_origins.insert(index);
    }

    /// Ends a launch, without which its origins mean nothing.
    pub fn forget_origins(&mut self) {
        for index in std::mem::take(&mut self.with_origins) {
            self.allocations[index].undefined.forget_origins();
        }
    }
}
