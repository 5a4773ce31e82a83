//! The handles of all live images, so that a launch can tell what a handle stands for.
//!
//! The driver numbers its handles from 1 on each device, and reuses the numbers. So the handle that a
//! program gets also has a serial number in its high half, which is unique in the process. A launch
//! passes the driver's own handle to the kernel. A GPU reads only the low half, so the program's
//! handle also works where no launch sees it: in a struct, a buffer or a variable.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use crate::descriptor::{ArrayLayout, HandleKind};
use crate::lock::lock;
use crate::memory::Region;
use crate::stream::Allocation;

/// The first serial number. It is far from the high half of any small number, any address and -1.
const FIRST_SERIAL: u32 = 0x1000_0000;

static REGISTRY: Mutex<Registry> = Mutex::new(Registry { live: BTreeMap::new(), issued: 0 });

struct Registry {
    /// By serial number.
    live: BTreeMap<u32, ImageHandle>,
    /// How many serial numbers have been given out.
    issued: u64,
}

/// A texture or a surface object of an image. It keeps both alive.
#[derive(Clone)]
pub(crate) struct ImageHandle {
    pub kind: HandleKind,
    /// The backend's handle.
    pub raw: u64,
    pub layout: ArrayLayout,
    pub(super) allocation: Arc<Allocation>,
}

/// Why a value is no handle of a live image.
pub(crate) enum UnknownHandle {
    Dropped,
    /// No image ever gave it. It may be another library's.
    Foreign,
}

fn serial_of(public: u64) -> u32 {
    (public >> 32) as u32
}

impl ImageHandle {
    pub fn find(public: u64) -> Result<Self, UnknownHandle> {
        let (registry, serial) = (lock(&REGISTRY), serial_of(public));
        let was_issued = u64::from(serial.wrapping_sub(FIRST_SERIAL)) < registry.issued;
        match registry.live.get(&serial) {
            Some(handle) if handle.raw as u32 == public as u32 => Ok(handle.clone()),
            None if was_issued && serial != 0 => Err(UnknownHandle::Dropped),
            _ => Err(UnknownHandle::Foreign),
        }
    }

    pub fn region(&self) -> Region<'_> {
        Region { allocation: &self.allocation, offset: 0, bytes: self.layout.rows().bytes() }
    }

    /// Makes the handle known until `unregister`, and returns the value for the program.
    pub(super) fn register(self) -> u64 {
        let registry = &mut *lock(&REGISTRY);
        // After 2^32 handles the numbers repeat, and a stale one may then name another live image.
        let serial = loop {
            let serial = FIRST_SERIAL.wrapping_add(registry.issued as u32);
            registry.issued += 1;
            if serial != 0 && !registry.live.contains_key(&serial) {
                break serial;
            }
        };
        let public = u64::from(serial) << 32 | u64::from(self.raw as u32);
        registry.live.insert(serial, self);
        public
    }

    /// The caller owns the allocation too, so that it is not freed while the registry is locked.
    pub(super) fn unregister(public: u64) {
        lock(&REGISTRY).live.remove(&serial_of(public));
    }
}
