//! Chooses a device, and opens each one once.

use std::sync::Arc;

use super::gpus::{GPUS, register_exit_handler};
use super::handle::Device;
use crate::backend::driver::{self, DriverBackend};
use crate::error::{Error, Result};
use crate::lock::lock;

const VARIABLE: &str = "CUDA_KERNEL_DEVICE";

#[derive(Debug, PartialEq)]
enum Choice {
    Any,
    Gpu(usize),
    Simulator,
}

/// Which simulator a call gets, if it gets one.
enum Simulator {
    Shared,
    New,
}

fn parse(value: &str) -> Result<Choice> {
    Ok(match value.trim() {
        "" => Choice::Any,
        "gpu" => Choice::Gpu(0),
        "sim" => Choice::Simulator,
        other => Choice::Gpu(other.strip_prefix("gpu:").and_then(|index| index.parse().ok()).ok_or_else(|| {
            Error::InvalidValue {
                reason: format!("{VARIABLE} is {value:?}\nhelp: set it to `gpu`, `gpu:<index>` or `sim`, or unset it"),
            }
        })?),
    })
}

impl Device {
    /// Opens the first GPU, or falls back to the simulator.
    ///
    /// The fallback needs the feature `sim`, and applies where there is no driver or no GPU. It
    /// prints a note on stderr, and every call gets the same simulator. In tests, use
    /// [`for_test`](Self::for_test).
    ///
    /// The environment variable `CUDA_KERNEL_DEVICE` overrides the choice. Set it to `gpu`, to
    /// `gpu:` and an index, or to `sim`.
    ///
    /// # Errors
    ///
    /// - The errors of [`Device::gpu`], unless the fallback applies.
    /// - [`Error::InvalidValue`] if `CUDA_KERNEL_DEVICE` has any other value.
    /// - [`Error::Unsupported`] if that variable is `sim` and the feature `sim` is off.
    ///
    /// # Examples
    ///
    /// ```
    /// use cuda_runtime::Device;
    ///
    /// let device = Device::auto()?;
    /// println!("running on {}", device.name());
    /// assert_eq!(device, Device::auto()?);
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    pub fn auto() -> Result<Device> {
        Self::choose(Simulator::Shared)
    }

    /// Opens the device for one test: as [`auto`](Self::auto), but each call that falls back to the
    /// simulator gets a new one.
    ///
    /// A kernel that faults then stops only its own test, and each test has its own variables and
    /// settings. A GPU cannot be opened twice, so there the tests of one process share a device.
    ///
    /// # Errors
    ///
    /// The same as for [`auto`](Self::auto).
    ///
    /// # Examples
    ///
    /// ```
    /// use cuda_runtime::Device;
    ///
    /// let (first, second) = (Device::for_test()?, Device::for_test()?);
    /// assert_eq!(first != second, first.is_simulator());
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    pub fn for_test() -> Result<Device> {
        Self::choose(Simulator::New)
    }

    fn choose(simulator: Simulator) -> Result<Device> {
        match parse(&std::env::var_os(VARIABLE).unwrap_or_default().to_string_lossy())? {
            Choice::Gpu(index) => Self::gpu(index),
            Choice::Simulator => simulator.open(None),
            Choice::Any => match Self::gpu(0) {
                Err(Error::NoDriver { reason }) if cfg!(feature = "sim") => {
                    simulator.open(Some(&format!("there is no usable NVIDIA driver: {reason}")))
                }
                Err(Error::NoDevice { .. }) if cfg!(feature = "sim") => {
                    simulator.open(Some("the driver finds no GPU"))
                }
                opened => opened,
            },
        }
    }

    /// Opens the GPU with this index. It never falls back to the simulator.
    ///
    /// # Errors
    ///
    /// - [`Error::NoDriver`] if the NVIDIA driver is missing, too old or does not start.
    /// - [`Error::NoDevice`] if there is no GPU with this index.
    /// - [`Error::Driver`] or [`Error::Unsupported`] if the GPU exists but cannot be opened.
    ///
    /// # Examples
    ///
    /// ```
    /// use cuda_runtime::{Device, Error};
    ///
    /// match Device::gpu(0) {
    ///     Ok(gpu) => assert_eq!(gpu.index(), Some(0)),
    ///     Err(Error::NoDriver { .. } | Error::NoDevice { .. }) => println!("no GPU here"),
    ///     Err(other) => return Err(other),
    /// }
    /// # Ok::<(), Error>(())
    /// ```
    pub fn gpu(index: usize) -> Result<Device> {
        let mut gpus = lock(&GPUS);
        if let Some(open) = gpus.iter().find(|gpu| gpu.index() == Some(index)) {
            return Ok(open.clone());
        }
        let device = Self::new(Arc::new(DriverBackend::open(index)?))?;
        register_exit_handler();
        gpus.push(device.clone());
        Ok(device)
    }

    /// Opens every GPU. The list is empty where the driver finds none.
    ///
    /// # Errors
    ///
    /// [`Error::NoDriver`] if the NVIDIA driver is missing, too old or does not start, and the
    /// error of [`Device::gpu`] if one of the GPUs cannot be opened.
    ///
    /// # Examples
    ///
    /// ```
    /// let gpus = cuda_runtime::Device::all().unwrap_or_default();
    /// assert!(gpus.iter().all(|gpu| !gpu.is_simulator()));
    /// ```
    pub fn all() -> Result<Vec<Device>> {
        (0..driver::gpu_count()?).map(Self::gpu).collect()
    }
}

impl Simulator {
    #[cfg(not(feature = "sim"))]
    fn open(self, _why: Option<&str>) -> Result<Device> {
        let reason = format!(
            "{VARIABLE} is `sim`, but this program has no simulator\nhelp: turn on cuda-runtime's feature `sim`"
        );
        Err(Error::Unsupported { reason })
    }

    /// `why` is `None` if the user asked for the simulator.
    #[cfg(feature = "sim")]
    fn open(self, why: Option<&str>) -> Result<Device> {
        why.inspect(|why| super::simulator::announce(why));
        Ok(match self {
            Self::Shared => super::simulator::shared(),
            Self::New => Device::simulator(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_variable_names_a_device() {
        assert_eq!(parse(""), Ok(Choice::Any));
        assert_eq!(parse("gpu"), Ok(Choice::Gpu(0)));
        assert_eq!(parse(" gpu:12 "), Ok(Choice::Gpu(12)));
        assert_eq!(parse("sim"), Ok(Choice::Simulator));
        for wrong in ["cpu", "gpu:", "gpu:-1", "1", "gpu:99999999999999999999999"] {
            assert!(parse(wrong).unwrap_err().to_string().contains(wrong));
        }
    }
}
