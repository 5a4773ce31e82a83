//! The modules and kernels that one device has loaded. The layer `kernel` fills this state in.

use std::sync::atomic::{AtomicBool, Ordering};

use super::routes::Routes;
use super::table::Table;
use crate::backend::{FunctionId, FunctionInfo, ModuleId};
use crate::check::Source;
use crate::code::{Image, KernelCode, Symbols};
use crate::order::{ResourceId, Variables};

/// What one device has loaded.
#[derive(Default)]
pub(crate) struct Loaded {
    pub modules: Table<LoadedModule>,
    pub functions: Table<Function>,
    pub prints: AtomicBool,
}

impl Loaded {
    /// Whether any loaded module calls `printf`.
    pub fn prints(&self) -> bool {
        self.prints.load(Ordering::Relaxed)
    }
}

pub(crate) struct LoadedModule {
    pub id: ModuleId,
    pub image: &'static Image,
    /// The architecture of the best PTX for the device, whichever image is loaded.
    pub ptx_arch: Option<&'static str>,
    /// One resource for all the module's variables, because any of its kernels may use any of them.
    pub variables: ResourceId,
    pub symbols: Symbols,
}

/// A kernel as one device has loaded it.
pub(crate) struct Function {
    pub id: FunctionId,
    pub info: FunctionInfo,
    /// What each launch does to the module's variables, if it has any.
    pub variables: Option<Variables>,
    /// The timings from which a launch with host slices chooses its route.
    pub routes: Routes,
    pub image: &'static Image,
    /// What the build found in the best PTX for the device.
    pub code: Option<&'static KernelCode>,
    pub has_shared_memory_opt_in: AtomicBool,
    /// What puts a failed check of the kernel into words.
    pub source: Source,
}
