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
    /// The first GPU. With the feature `sim`, where there is no driver or no GPU, it is one
    /// simulator for the whole process, and says so on stderr.
    ///
    /// `CUDA_KERNEL_DEVICE` (`gpu`, `gpu:1`, `sim`) overrides that choice.
    pub fn auto() -> Result<Device> {
        match parse(&std::env::var_os(VARIABLE).unwrap_or_default().to_string_lossy())? {
            Choice::Gpu(index) => Self::gpu(index),
            Choice::Simulator => shared_simulator(None),
            Choice::Any => match Self::gpu(0) {
                Err(Error::NoDriver { reason }) if cfg!(feature = "sim") => {
                    shared_simulator(Some(&format!("there is no usable NVIDIA driver: {reason}")))
                }
                Err(Error::NoDevice { .. }) if cfg!(feature = "sim") => {
                    shared_simulator(Some("the driver finds no GPU"))
                }
                opened => opened,
            },
        }
    }

    /// The GPU with this index, and never the simulator.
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
    pub fn all() -> Result<Vec<Device>> {
        (0..driver::gpu_count()?).map(Self::gpu).collect()
    }
}

#[cfg(not(feature = "sim"))]
fn shared_simulator(_why: Option<&str>) -> Result<Device> {
    let reason = format!(
        "{VARIABLE} is `sim`, but this program has no simulator\nhelp: turn on cuda-runtime's feature `sim`"
    );
    Err(Error::Unsupported { reason })
}

#[cfg(feature = "sim")]
fn shared_simulator(why: Option<&str>) -> Result<Device> {
    Ok(super::simulator::shared(why))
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
