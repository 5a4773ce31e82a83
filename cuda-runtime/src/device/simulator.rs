//! The simulator as a device, and its settings.

use std::any::Any;
use std::io::Write;
use std::sync::{Arc, Mutex, Once, OnceLock, Weak};

use cuda_sim::__private::Settings;

use super::gpus::atexit;
use super::handle::Device;
use crate::backend::sim::SimBackend;
use crate::context::Context;
use crate::lock::lock;

impl Device {
    /// Creates a simulated device, which shares nothing with any other. Needs the feature `sim`.
    ///
    /// The simulator has an H100's limits. It runs each kernel on the CPU during the launch, and
    /// reports mistakes such as an out-of-bounds access or a data race as an
    /// [`Error::Fault`](crate::Error::Fault).
    ///
    /// # Examples
    ///
    /// ```
    /// use cuda_runtime::Device;
    ///
    /// let simulator = Device::simulator();
    /// assert!(simulator.is_simulator());
    /// assert_ne!(simulator, Device::simulator());
    /// ```
    pub fn simulator() -> Device {
        simulator(false)
    }

    /// Turns the simulator's check for data races on or off, for later launches. This does nothing
    /// on a GPU.
    ///
    /// The check is on by default, unless the environment variable `CUDA_KERNEL_SIM_RACES` is `0`.
    ///
    /// # Examples
    ///
    /// ```
    /// use cuda_runtime::{Device, Out, cuda_kernel};
    ///
    /// cuda_kernel! {
    ///     #![checked]
    ///     __global__ void last_wins(int *out) { *out = blockIdx.x; }
    /// }
    ///
    /// for check in [true, false] {
    ///     let simulator = Device::simulator();
    ///     simulator.set_race_check(check);
    ///     let result = last_wins(simulator.launch(2, 1), Out(&mut [0]));
    ///     assert_eq!(result.is_err(), check);
    /// }
    /// ```
    pub fn set_race_check(&self, on: bool) {
        self.configure(|settings| settings.check_races = on);
    }

    /// Makes the simulator's warnings errors, for later launches. This does nothing on a GPU.
    ///
    /// The simulator warns of code that CUDA leaves undefined, but that usually works on a GPU. In
    /// strict mode `threads(n)` also launches spare threads, to show a missing `if (i < n)`.
    ///
    /// Strict mode is off by default, unless the environment variable `CUDA_KERNEL_SIM_STRICT` is `1`.
    ///
    /// # Examples
    ///
    /// ```
    /// use cuda_runtime::{Device, Out, cuda_kernel};
    ///
    /// cuda_kernel! {
    ///     #![checked]
    ///     // This atomic is atomic only among the threads of one block.
    ///     __global__ void count(int *total) { atomicAdd_block(total, 1); }
    /// }
    ///
    /// for strict in [true, false] {
    ///     let simulator = Device::simulator();
    ///     simulator.set_strict(strict);
    ///     let result = count(simulator.launch(2, 1), Out(&mut [0]));
    ///     assert_eq!(result.is_err(), strict);
    /// }
    /// ```
    pub fn set_strict(&self, on: bool) {
        self.configure(|settings| settings.is_strict = on);
    }

    /// Sets how many warp instructions the simulator runs without a block finishing, before it
    /// stops the kernel with [`FaultKind::Timeout`](crate::FaultKind::Timeout). This does nothing
    /// on a GPU.
    ///
    /// The environment variable `CUDA_KERNEL_SIM_STEPS` sets the default.
    ///
    /// # Examples
    ///
    /// ```
    /// use cuda_runtime::{Device, Error, FaultKind, Out, cuda_kernel};
    ///
    /// cuda_kernel! {
    ///     #![checked]
    ///     __global__ void count(volatile int *x) { while (*x < 1000000) *x = *x + 1; }
    /// }
    ///
    /// let simulator = Device::simulator();
    /// simulator.set_step_limit(1000);
    /// let result = count(simulator.launch(1, 1), Out(&mut [0]));
    /// assert!(matches!(result, Err(Error::Fault { kind: FaultKind::Timeout, .. })));
    /// ```
    pub fn set_step_limit(&self, steps: u64) {
        self.configure(|settings| settings.step_limit = steps);
    }

    fn configure(&self, change: impl FnOnce(&mut Settings)) {
        if let Some(backend) = self.simulated() {
            change(&mut lock(&backend.settings));
        }
    }

    pub(super) fn simulated(&self) -> Option<&SimBackend> {
        (&*self.context().backend as &dyn Any).downcast_ref()
    }
}

/// A simulator that runs work as late as the rules allow, to test the runtime's ordering.
pub fn lazy_simulator() -> Device {
    simulator(true)
}

fn simulator(lazy: bool) -> Device {
    let device = Device::new(Arc::new(SimBackend::new(default_settings(), lazy)))
        .expect("the simulator always has another stream");
    PROCESS.get_or_init(|| {
        // SAFETY: the handler never unwinds.
        unsafe { atexit(print_failures_at_exit) };
        std::process::id()
    });
    let mut simulators = lock(&SIMULATORS);
    simulators.retain(|simulator| simulator.strong_count() > 0);
    simulators.push(Arc::downgrade(device.context()));
    device
}

/// A simulator prints its uncollected errors when it is dropped. These may still be alive at exit.
static SIMULATORS: Mutex<Vec<Weak<Context>>> = Mutex::new(Vec::new());
/// The process that made the simulators. A forked child must leave them alone.
static PROCESS: OnceLock<u32> = OnceLock::new();

extern "C" fn print_failures_at_exit() {
    let _ = std::panic::catch_unwind(|| {
        if PROCESS.get() == Some(&std::process::id()) {
            let simulators = std::mem::take(&mut *lock(&SIMULATORS));
            for context in simulators.iter().filter_map(Weak::upgrade) {
                context.print_uncollected_failures(None);
            }
        }
    });
}

/// The one simulator of `Device::auto`.
pub(super) fn shared() -> Device {
    static SHARED: OnceLock<Device> = OnceLock::new();
    let open = || {
        let device = Device::simulator();
        device.context().fault.mark_shared_simulator();
        device
    };
    SHARED.get_or_init(open).clone()
}

/// Says why a program gets the simulator, the first time that it does.
pub(super) fn announce(why: &str) {
    static ANNOUNCED: Once = Once::new();
    ANNOUNCED.call_once(|| {
        let _ =
            writeln!(std::io::stderr(), "note: kernels run on the CPU simulator, because {why}");
    });
}

fn default_settings() -> Settings {
    static DEFAULT: OnceLock<Settings> = OnceLock::new();
    *DEFAULT.get_or_init(|| {
        let mut settings = Settings::default();
        let switch =
            |name| variable(name, "0 or 1", |number| number <= 1).map(|number| number == 1);
        settings.check_races = switch("CUDA_KERNEL_SIM_RACES").unwrap_or(settings.check_races);
        settings.is_strict = switch("CUDA_KERNEL_SIM_STRICT").unwrap_or(settings.is_strict);
        let steps =
            variable("CUDA_KERNEL_SIM_STEPS", "a positive whole number", |number| number > 0);
        settings.step_limit = steps.unwrap_or(settings.step_limit);
        settings
    })
}

/// Reads a number from the environment. `Device::simulator` cannot fail, so a wrong value only gets
/// a warning, and the default applies.
fn variable(name: &str, expected: &str, valid: fn(u64) -> bool) -> Option<u64> {
    let value = std::env::var_os(name).filter(|value| !value.is_empty())?;
    let number =
        value.to_str().and_then(|text| text.trim().parse().ok()).filter(|&number| valid(number));
    if number.is_none() {
        let _ =
            writeln!(std::io::stderr(), "warning: ignoring {name}={value:?}: set it to {expected}");
    }
    number
}
