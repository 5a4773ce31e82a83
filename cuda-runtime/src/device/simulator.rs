//! The simulator as a device, and its settings.

use std::any::Any;
use std::io::Write;
use std::sync::{Arc, OnceLock};

use cuda_sim::__private::Settings;

use super::handle::Device;
use crate::backend::sim::SimBackend;
use crate::lock::lock;

impl Device {
    /// A new simulated device, which shares nothing with any other. It runs each kernel on the CPU
    /// as it is launched, with checks, and has an H100's limits.
    pub fn simulator() -> Device {
        simulator(false)
    }

    /// Turns the simulator's check for data races on or off, for the launches from now on. It is
    /// on unless `CUDA_KERNEL_SIM_RACES` is `0`. This does nothing on a GPU.
    pub fn set_race_check(&self, on: bool) {
        self.configure(|settings| settings.check_races = on);
    }

    /// Sets how many warp instructions the simulator runs without a block finishing before it gives
    /// up on a kernel. `CUDA_KERNEL_SIM_STEPS` sets the default. This does nothing on a GPU.
    pub fn set_step_limit(&self, steps: u64) {
        self.configure(|settings| settings.step_limit = steps);
    }

    fn configure(&self, change: impl FnOnce(&mut Settings)) {
        if let Some(backend) = (&*self.context().backend as &dyn Any).downcast_ref::<SimBackend>() {
            change(&mut lock(&backend.settings));
        }
    }
}

/// A simulator that runs work as late as the rules allow, to test the runtime's ordering.
pub fn lazy_simulator() -> Device {
    simulator(true)
}

fn simulator(lazy: bool) -> Device {
    Device::new(Arc::new(SimBackend::new(default_settings(), lazy)))
        .expect("the simulator always has another stream")
}

/// The one simulator of `Device::auto`. `why` is printed once, and is `None` if the user asked for
/// the simulator.
pub(super) fn shared(why: Option<&str>) -> Device {
    static SHARED: OnceLock<Device> = OnceLock::new();
    let announce = || {
        if let Some(why) = why {
            let _ = writeln!(
                std::io::stderr(),
                "note: kernels run on the CPU simulator, because {why}"
            );
        }
        Device::simulator()
    };
    SHARED.get_or_init(announce).clone()
}

fn default_settings() -> Settings {
    static DEFAULT: OnceLock<Settings> = OnceLock::new();
    *DEFAULT.get_or_init(|| {
        let mut settings = Settings::default();
        let races = variable("CUDA_KERNEL_SIM_RACES", "0 or 1", |number| number <= 1);
        settings.check_races = races.map_or(settings.check_races, |number| number == 1);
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
