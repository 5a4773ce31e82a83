//! `__constant__` and `__device__` variables.

use std::fmt;
use std::marker::PhantomData;

use crate::code::{Facts, Kernel, Module};
use crate::device::Device;
use crate::element::{DevicePtr, Element};
use crate::error::{Error, Result};
use crate::order::{Access, Variables};
use crate::staging;
use crate::staging::{DeviceRange, HostSlice};
use crate::stream::{MemoryUse, Stream, UncapturedWork, VariableId, WorkKind};

/// A `__constant__` or `__device__` variable. `cuda_kernel!` defines one as `name::GLOBAL` for each
/// variable `name`. Each device has a value of its own.
///
/// Reads and writes take effect in program order with the launches of the kernels in the same
/// `cuda_kernel!` call, on whichever streams those launches run.
///
/// # Examples
///
/// ```
/// cuda_runtime::cuda_kernel! {
///     #![checked]
///     __constant__ int step;
///     __device__ int total;
///     __global__ void count() { atomicAdd(&total, step); }
/// }
///
/// # let device = cuda_runtime::Device::auto()?;
/// step::GLOBAL.write(&device, &5)?;
/// count(device.launch(1, 4))?;
/// assert_eq!(total::GLOBAL.read(&device)?, 20);
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
pub struct Global<T> {
    module: &'static Module,
    /// Its number among the module's variables.
    index: usize,
    name: &'static str,
    symbol: &'static str,
    is_const: bool,
    /// Whether it holds function pointers, in a call that has a trusted kernel.
    is_callable_by_trusted: bool,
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
    Global {
        module,
        index,
        name,
        symbol,
        is_const,
        is_callable_by_trusted: false,
        value: PhantomData,
    }
}

/// Makes `global` read-only, because a trusted kernel may call a function pointer that it holds.
pub const fn callable_by_trusted<T>(global: Global<T>) -> Global<T> {
    Global { is_callable_by_trusted: true, ..global }
}

impl<T: Element> Global<T> {
    /// Waits for the launches made so far, and returns the variable's value on `device`, like
    /// `cudaMemcpyFromSymbol`.
    ///
    /// The value is returned on the stack, which a large array overflows. Read an array of more than
    /// a few hundred KiB with [`copy_to_slice`](Self::copy_to_slice).
    ///
    /// # Errors
    ///
    /// - [`Error::Load`] if the device cannot run the embedded code, or if `__CUDA_ARCH__` hides
    ///   the variable or changes its size in the code that the device runs.
    /// - [`Error::Capture`] inside a [capture](crate::Stream::capture) that has recorded work
    ///   which may write the variable.
    /// - [`Error::CheckFailed`] if a checked launch that may write the variable has failed.
    /// - The [common errors](crate::Error#common-errors).
    pub fn read(&self, device: &Device) -> Result<T> {
        // On the heap, since a debug build has a place on the stack for each move of a value.
        let mut value = Box::<T>::new_uninit();
        // SAFETY: the box has room for a `T`, and zeros are a valid one.
        let mut value = unsafe {
            value.as_mut_ptr().write_bytes(0, 1);
            value.assume_init()
        };
        self.download(device, "`read`", &mut value)?;
        Ok(*value)
    }

    /// Sets the variable's value on `device` for later launches, like `cudaMemcpyToSymbol`. It
    /// blocks until that is done, which [`Stream::write`] does not.
    ///
    /// # Errors
    ///
    /// - [`Error::InvalidValue`] if the variable is `const`, because the compiler has built its
    ///   value into the kernels. Also if it holds function pointers and its call has a trusted
    ///   kernel, which could be made to call any address.
    /// - [`Error::Load`], as for [`read`](Self::read).
    /// - [`Error::OutOfHostMemory`] if the value has padding, and the host has no room for a
    ///   temporary copy in which to zero it.
    /// - [`Error::Capture`] inside a [capture](crate::Stream::capture) that has recorded work
    ///   which uses the variable.
    /// - The [common errors](crate::Error#common-errors).
    pub fn write(&self, device: &Device, value: &T) -> Result<()> {
        self.upload(device, "`write`", value)
    }

    /// The variable's address on `device`, like `cudaGetSymbolAddress`.
    ///
    /// # Errors
    ///
    /// [`Error::Load`], as for [`read`](Self::read), and the
    /// [common errors](crate::Error#common-errors).
    pub fn as_ptr(&self, device: &Device) -> Result<DevicePtr<T>> {
        Ok(DevicePtr::from_address(self.locate(device)?.address))
    }

    fn download(&self, device: &Device, call: &'static str, value: &mut T) -> Result<()> {
        self.check_against_captures(device, call, false)?;
        let context = device.context();
        let variables = self.module.load(context, self.name)?.variables;
        // It waits for every launch, as a write would. Without an address, `time` does not put it back.
        let used = Some(MemoryUse { access: Access::whole(variables, true), owner: None });
        // SAFETY: the range is a whole `T`, and a download leaves a valid one.
        unsafe { staging::download(device, value, DeviceRange { used, ..self.locate(device)? }) }?;
        context.collect_failures_of_writers(Variables::one(variables, self.index))
    }

    fn upload(&self, device: &Device, call: &'static str, value: &T) -> Result<()> {
        self.check_write(device, call)?;
        // SAFETY: the range is a whole `T`.
        unsafe { staging::upload(device, self.locate(device)?, value) }
    }

    fn check_write(&self, stream: &Stream, call: &'static str) -> Result<()> {
        if self.is_const {
            let reason = format!(
                "`{}` is const, so its value is built into the kernels\nhelp: remove `const` to set it",
                self.name
            );
            return Err(Error::InvalidValue { reason });
        }
        if self.is_callable_by_trusted {
            let reason = format!(
                "`{}` cannot be written, because a trusted kernel may call a function pointer that it holds\n\
                 help: set it from a kernel, or remove `trust` from its call",
                self.name
            );
            return Err(Error::InvalidValue { reason });
        }
        self.check_against_captures(stream, call, true)
    }

    fn id(&self) -> VariableId {
        VariableId(std::ptr::from_ref(self.module).addr(), self.index)
    }

    /// Fails if this thread has captured work that uses the variable, since the access would run
    /// ahead of that work.
    fn check_against_captures(
        &self,
        stream: &Stream,
        call: &'static str,
        writes: bool,
    ) -> Result<()> {
        let conflicts = |kernel: &Kernel| {
            let Facts { may_use, may_write, .. } = *kernel.signature.facts;
            let variables = if writes { may_use } else { may_write };
            std::ptr::eq(kernel.module, self.module) && variables.contains(&self.index)
        };
        let kind = WorkKind::Variable(self.id(), &conflicts);
        stream.check_against_captures(&UncapturedWork {
            call,
            name: Some(self.name),
            kind,
            accesses: &[],
        })
    }

    fn locate(&self, stream: &Stream) -> Result<DeviceRange<'static>> {
        let context = stream.context();
        let module = self.module.load(context, self.name)?;
        match context.call(|backend| backend.variable(module.id, self.symbol))? {
            Some((address, bytes)) if bytes == size_of::<T>() => Ok(DeviceRange {
                address,
                bytes,
                used: Some(MemoryUse::of_variable(module.variables, address, bytes)),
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

impl<T: Element, const N: usize> Global<[T; N]> {
    /// As [`read`](Self::read), but it copies the elements into `target`, so the array may be of any
    /// size.
    ///
    /// The elements of an array of arrays are its rows, into which `as_chunks_mut` cuts a flat slice.
    ///
    /// # Errors
    ///
    /// [`Error::LengthMismatch`] if `target` has a different length, and the errors of
    /// [`read`](Self::read). After a failed check, `target` holds unspecified values.
    ///
    /// # Examples
    ///
    /// ```
    /// cuda_runtime::cuda_kernel! {
    ///     #![checked]
    ///     __device__ float field[1024][1024];
    ///     __global__ void mark() { field[2][threadIdx.x] = 1; }
    /// }
    ///
    /// # let device = cuda_runtime::Device::auto()?;
    /// let mut values = vec![0.5; 1024 * 1024];
    /// field::GLOBAL.copy_from_slice(&device, values.as_chunks().0)?;
    /// mark(device.launch(1, 1))?;
    /// field::GLOBAL.copy_to_slice(&device, values.as_chunks_mut().0)?;
    /// assert_eq!(values[2 * 1024..][..2], [1.0, 0.5]);
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    pub fn copy_to_slice(&self, device: &Device, target: &mut [T]) -> Result<()> {
        let len = target.len();
        let target = target.try_into().map_err(|_| self.mismatch(N, len, len))?;
        self.download(device, "`copy_to_slice`", target)
    }

    /// As [`write`](Self::write), but it takes the elements from a slice.
    ///
    /// [`copy_to_slice`](Self::copy_to_slice) has an example.
    ///
    /// # Errors
    ///
    /// [`Error::LengthMismatch`] if `source` has a different length, and the errors of
    /// [`write`](Self::write).
    pub fn copy_from_slice(&self, device: &Device, source: &[T]) -> Result<()> {
        let len = source.len();
        let source = source.try_into().map_err(|_| self.mismatch(len, N, len))?;
        self.upload(device, "`copy_from_slice`", source)
    }

    fn mismatch(&self, source: usize, target: usize, of_slice: usize) -> Error {
        let reason = format!(
            "`{}` has {N} elements, and the slice has {of_slice}\nhelp: pass a slice of {N} elements",
            self.name
        );
        Error::LengthMismatch { source, target, reason: Some(reason.into()) }
    }
}

impl Stream {
    /// Enqueues setting a variable on this stream's device, like `cudaMemcpyToSymbolAsync`. The
    /// launches made so far see the old value and later ones the new, on whichever streams they run.
    ///
    /// The call takes a copy of `value`, which you may then change or drop. In a
    /// [capture](Self::capture) the graph keeps that copy, and writes it on each run. The call waits for
    /// the device only to load the variable's module on first use, or if the copies for earlier writes
    /// that have yet to run take 256 MiB.
    ///
    /// # Errors
    ///
    /// - [`Error::OutOfHostMemory`] if the host cannot pin memory for the copy.
    /// - [`Error::Capture`] if the call is not captured, and captured work uses the variable.
    /// - The other errors of [`Global::write`].
    ///
    /// # Examples
    ///
    /// ```
    /// cuda_runtime::cuda_kernel! {
    ///     #![checked]
    ///     __constant__ int digit;
    ///     __global__ void append(int *number) { *number = *number * 10 + digit; }
    /// }
    ///
    /// # let device = cuda_runtime::Device::auto()?;
    /// let mut number = device.zeros(1)?;
    /// for value in [4, 2] {
    ///     device.write(&digit::GLOBAL, &value)?;
    ///     append(device.launch(1, 1), &mut number)?;
    /// }
    /// assert_eq!(number.to_vec()?, [42]);
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    pub fn write<T: Element>(&self, variable: &Global<T>, value: &T) -> Result<()> {
        let (call, name) = ("`write`", Some(variable.name));
        variable.check_write(self, call)?;
        let kind = WorkKind::Transfer;
        self.check_against_captures(&UncapturedWork { call, name, kind, accesses: &[] })?;
        let value = HostSlice::input(std::slice::from_ref(value));
        // SAFETY: the range is a whole `T`.
        unsafe { staging::enqueue_upload(self, variable.locate(self)?, value) }?;
        self.report_variable_write(variable.id());
        Ok(())
    }
}

impl<T> fmt::Debug for Global<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Global({})", self.name)
    }
}
