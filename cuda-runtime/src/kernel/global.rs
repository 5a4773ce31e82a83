//! `__constant__` and `__device__` variables.

use std::fmt;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use crate::code::{Kernel, Module, Signature};
use crate::device::Device;
use crate::element::{DevicePtr, Element};
use crate::error::{Error, Result};
use crate::order::Access;
use crate::staging;
use crate::staging::DeviceRange;
use crate::stream::{MemoryUse, UncapturedWork, WorkKind};

/// A `__constant__` or `__device__` variable. Each device has a value of its own.
///
/// Reads and writes take effect in program order with the launches of the same `cuda_kernel!`,
/// on whichever streams those run.
pub struct Global<T> {
    module: &'static Module,
    /// Its number among the module's variables.
    index: usize,
    name: &'static str,
    symbol: &'static str,
    is_const: bool,
    value: PhantomData<fn() -> T>,
}

/// Describes a variable.
///
/// # Safety
///
/// `T` has the layout of the variable `symbol`, and `is_const` is true if that is `const`.
pub const unsafe fn global<T: Element>(
    module: &'static Module,
    index: usize,
    name: &'static str,
    symbol: &'static str,
    is_const: bool,
) -> Global<T> {
    Global { module, index, name, symbol, is_const, value: PhantomData }
}

impl<T: Element> Global<T> {
    /// Its value on `device`, after the launches made so far.
    pub fn read(&self, device: &Device) -> Result<T> {
        self.check_against_captures(device, "`read`", false)?;
        let mut value = MaybeUninit::<T>::zeroed();
        // SAFETY: the range is a whole `T`, and a download leaves a valid one.
        unsafe {
            staging::download(device, value.as_mut_ptr(), self.locate(device)?)?;
            Ok(value.assume_init())
        }
    }

    /// Sets its value on `device`, for the launches made from now on. A `const` variable cannot be
    /// set, because the compiler has built its value into the kernels.
    pub fn write(&self, device: &Device, value: &T) -> Result<()> {
        if self.is_const {
            let reason = format!(
                "`{}` is const, so its value is built into the kernels\nhelp: remove `const` to set it",
                self.name
            );
            return Err(Error::InvalidValue { reason });
        }
        self.check_against_captures(device, "`write`", true)?;
        // SAFETY: the range is a whole `T`.
        unsafe { staging::upload(device, self.locate(device)?, value) }
    }

    /// Its address on `device`.
    pub fn as_ptr(&self, device: &Device) -> Result<DevicePtr<T>> {
        Ok(DevicePtr::from_address(self.locate(device)?.address))
    }

    /// Fails if this thread has captured a launch that uses the variable, since the access would
    /// run ahead of that launch.
    fn check_against_captures(
        &self,
        device: &Device,
        call: &'static str,
        writes: bool,
    ) -> Result<()> {
        let conflicts = |kernel: &Kernel| {
            let Signature { may_use, may_write, .. } = kernel.signature;
            let variables = if writes { may_use } else { may_write };
            std::ptr::eq(kernel.module, self.module) && variables.contains(&self.index)
        };
        let kind = WorkKind::Variable(&conflicts);
        device.check_against_captures(&UncapturedWork {
            call,
            name: Some(self.name),
            kind,
            accesses: &[],
        })
    }

    fn locate(&self, device: &Device) -> Result<DeviceRange<'static>> {
        let context = device.context();
        let module = self.module.load(context, self.name)?;
        match context.call(|backend| backend.variable(module.id, self.symbol))? {
            // Even a read counts as a write, so that it waits for every launch.
            Some((address, bytes)) if bytes == size_of::<T>() => Ok(DeviceRange {
                address,
                bytes,
                used: Some(MemoryUse {
                    access: Access::whole(module.variables, true),
                    owner: None,
                }),
                in_one_copy: true,
            }),
            _ => {
                let problem = format!(
                    "it runs the {}, which has no such variable of {} bytes",
                    module.image,
                    size_of::<T>()
                );
                Err(self.module.failure(
                    context,
                    self.name,
                    &problem,
                    "define the variable alike for every `__CUDA_ARCH__`",
                ))
            }
        }
    }
}

impl<T> fmt::Debug for Global<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Global({})", self.name)
    }
}
