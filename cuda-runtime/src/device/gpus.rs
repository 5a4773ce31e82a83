//! The GPUs that this process has opened, and the handler that finishes their work when it exits.

use std::ffi::c_int;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use super::handle::Device;

/// How long the exit waits for a GPU's checked launches. They, or work behind them, may never end.
const EXIT_WAIT: Duration = Duration::from_secs(3);

/// The GPUs that are open. They stay open, because their modules hold the values of variables.
pub(super) static GPUS: Mutex<Vec<Device>> = Mutex::new(Vec::new());

unsafe extern "C" {
    pub(crate) fn atexit(handler: extern "C" fn()) -> c_int;
}

/// The process that opened the GPUs. A forked child must leave them alone.
static PROCESS: OnceLock<u32> = OnceLock::new();

/// Call once the driver has started, so that the handler runs before the driver's own.
pub(super) fn register_exit_handler() {
    PROCESS.get_or_init(|| {
        // SAFETY: the handler never unwinds.
        unsafe { atexit(finish_at_exit) };
        std::process::id()
    });
}

extern "C" fn finish_at_exit() {
    // A logger may panic this late, when its thread-locals are gone.
    let _ = std::panic::catch_unwind(|| {
        let Ok(gpus) = GPUS.try_lock() else { return };
        for gpu in gpus.iter().filter(|_| PROCESS.get() == Some(&std::process::id())) {
            let context = gpu.context();
            // Kernels that print or are checked must finish, or their text or their errors are lost.
            // Others need not hold up the exit.
            let is_sanitized = context.backend.description().checks_bounds;
            if is_sanitized || context.loaded.prints() {
                let _ = context.wait_for_all().and_then(|()| gpu.wait_until_idle());
            }
            context.print_uncollected_failures(Some(Instant::now() + EXIT_WAIT));
            // The system takes this memory back anyway, but compute-sanitizer would report a leak.
            if is_sanitized {
                context.staging.release();
                context.downloads.release();
                context.uploads.release();
                gpu.release_slots();
                gpu.release_logs();
            }
        }
    });
}
