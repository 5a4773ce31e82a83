//! The GPUs that this process has opened, and the handler that finishes their work when it exits.

use std::ffi::c_int;
use std::sync::{Mutex, OnceLock};

use super::handle::Device;

/// The GPUs that are open. They stay so, because their modules hold the values of variables.
pub(super) static GPUS: Mutex<Vec<Device>> = Mutex::new(Vec::new());

unsafe extern "C" {
    fn atexit(handler: extern "C" fn()) -> c_int;
}

/// The process that opened the GPUs. A forked child must leave them alone.
static PROCESS: OnceLock<u32> = OnceLock::new();

/// Call once the driver has started, so that the handler runs before the driver's own.
pub(super) fn register_exit_handler() {
    PROCESS.get_or_init(|| {
        // SAFETY: the handler never unwinds.
        unsafe { atexit(finish) };
        std::process::id()
    });
}

extern "C" fn finish() {
    // A logger may panic this late, when its thread-locals are gone.
    let _ = std::panic::catch_unwind(|| {
        let Ok(gpus) = GPUS.try_lock() else { return };
        for gpu in gpus.iter().filter(|_| PROCESS.get() == Some(&std::process::id())) {
            let context = gpu.context();
            // Kernels that print must finish, or their text is lost. Others need not hold up the exit.
            let watched = context.backend.description().checks_bounds;
            if watched || context.loaded.prints() {
                let _ = context.wait_for_all().and_then(|()| gpu.synchronize());
            }
            // The system takes the staging memory back anyway, but a checker would call it a leak.
            if watched {
                context.staging.release();
            }
        }
    });
}
