//! The operations that access memory.

use super::{Register, Source};
use crate::texture::{Boundary, Lookup};

/// How a value is kept in memory.
#[derive(Clone, Copy)]
pub(crate) struct Scalar {
    pub bytes: usize,
    pub is_signed: bool,
}

impl Scalar {
    #[inline]
    pub fn extend(self, value: u64) -> u64 {
        let spare = 64 - 8 * self.bytes as u32;
        if self.is_signed { ((value << spare) as i64 >> spare) as u64 } else { value }
    }
}

/// A state space. Constants and the kernel's parameters are in global memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Space {
    Generic,
    Global,
    Shared,
    Local,
}

/// A load, a store or an atomic at `base + offset`.
pub(crate) struct Access {
    pub space: Space,
    pub base: Source,
    pub offset: i64,
    pub scalar: Scalar,
    pub action: Action,
    /// One for a scalar, more for a vector.
    pub elements: Vec<Element>,
    /// An index into [`Program::sites`].
    pub site: usize,
    /// The kernel's parameter that the address provably comes from.
    pub origin: Option<usize>,
    /// Whether this access shows that the thread still takes part in the kernel's work, and is not
    /// on an early return. The barrier check uses that.
    pub shows_work: bool,
    /// Whether it is the store of a `cp.async`.
    pub is_async: bool,
    /// Where such a store's bytes come from, if the copy reads all of them.
    pub copies_from: Option<(Source, i64)>,
    /// Whether it is an atomic that only swaps values.
    pub is_exchange: bool,
    /// Whether it goes through a surface, whose rows may start at any offset.
    pub is_surface: bool,
}

pub(crate) struct Element {
    /// Receives the value that was in memory.
    pub result: Register,
    pub value: Source,
}

/// What happens to a thread's `cp.async` copies after they have started.
#[derive(Clone, Copy)]
pub(crate) enum AsyncStep {
    /// Those that are in no group become one.
    Commit,
    /// All groups complete but the latest few.
    Wait { groups_left: u64 },
    /// The `mbarrier` at this address will wait for them.
    Attach((Source, i64)),
    /// The thread has seen a phase of the `mbarrier` at this address end.
    Observe((Source, i64)),
}

/// Makes an atomic's new value from the old value, the operand, and whether the memory is global.
pub(crate) type Update = Box<dyn Fn(u64, u64, bool) -> u64 + Send + Sync>;

pub(crate) enum Action {
    Load,
    Store,
    Update(Update),
    CompareAndSwap { expected: Source },
}

/// `tex` or `tld4`. Which texels it loads, and their type, depend on the texture behind the handle.
pub(crate) struct TextureRead {
    pub handle: Source,
    /// Zero on the axes that the instruction does not name.
    pub coordinates: [Source; 3],
    pub lookup: Lookup,
    pub wants_floats: bool,
    pub results: [Register; 4],
    /// Loads of 1, 2 and 4 bytes of a texel into a scratch register. The read supplies the addresses.
    pub loads: [Access; 3],
}

/// `suld` or `sust`.
pub(crate) struct SurfaceAccess {
    pub handle: Source,
    /// x counts bytes. Zero on the axes that the instruction does not name.
    pub coordinates: [Source; 3],
    pub dimensions: usize,
    pub boundary: Boundary,
    /// The load or the store, whose addresses follow from the coordinates.
    pub access: Access,
}

impl SurfaceAccess {
    /// The bytes that each lane moves.
    pub fn len(&self) -> usize {
        self.access.scalar.bytes * self.access.elements.len()
    }

    pub fn verb(&self) -> &'static str {
        if let Action::Load = self.access.action { "read" } else { "write" }
    }
}
