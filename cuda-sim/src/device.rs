//! The simulated device, which owns the memory, loads modules and runs launches.

use crate::code::Code;
use crate::count::LineCounts;
use crate::error::{Error, Report};
use crate::launch::Launch;
use crate::memory::{Memory, Purpose};
use crate::module::{Kernel, Module};
use crate::run;
use crate::texture::{Array, Object, Sampling, Shape, Texture};
use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A simulated GPU. Calls from several host threads run one at a time.
#[derive(Default)]
pub struct Device {
    memory: Mutex<Memory>,
    warnings: Mutex<Vec<Report>>,
}

impl Device {
    /// A device with nothing allocated.
    pub fn new() -> Device {
        Device::default()
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        // Only the caller's `printed` writer can panic under the lock, and the memory stays valid.
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Allocates zeroed memory, and returns its address.
    pub fn alloc(&self, bytes: u64) -> Result<u64, Error> {
        self.memory().alloc(bytes, Purpose::Buffer)
    }

    /// Allocates memory that a kernel must not use until something has written it.
    pub fn alloc_unwritten(&self, bytes: u64) -> Result<u64, Error> {
        self.memory().alloc_unwritten(bytes)
    }

    /// Allocates a CUDA array, which counts as unwritten, and returns the address of its first texel.
    /// Copies and fills take that address as they take a buffer's.
    pub fn alloc_array(&self, array: Array) -> Result<u64, Error> {
        self.memory().alloc_array(array)
    }

    /// Frees what [`Device::alloc`], [`Device::alloc_unwritten`] or [`Device::alloc_array`] returned.
    pub fn free(&self, address: u64) -> Result<(), Error> {
        self.memory().free(address, &Purpose::Buffer)
    }

    /// How much more can be allocated.
    pub fn free_bytes(&self) -> u64 {
        self.memory().free_bytes()
    }

    /// The size of the heap for `malloc`.
    pub fn heap_bytes(&self) -> u64 {
        self.memory().heap.size
    }

    /// Sets the size of the heap, which does not shrink below what is allocated.
    pub fn set_heap_bytes(&self, bytes: u64) {
        let heap = &mut self.memory().heap;
        heap.size = bytes.max(heap.used);
    }

    /// Copies from the device.
    pub fn read(&self, address: u64, into: &mut [u8]) -> Result<(), Error> {
        into.copy_from_slice(self.memory().read(address, into.len() as u64)?);
        Ok(())
    }

    /// Copies to the device.
    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<(), Error> {
        self.memory().bytes(address, bytes.len() as u64)?.copy_from_slice(bytes);
        Ok(())
    }

    /// Sets `len` bytes to `byte`.
    pub fn fill(&self, address: u64, byte: u8, len: u64) -> Result<(), Error> {
        self.memory().bytes(address, len)?.fill(byte);
        Ok(())
    }

    /// Copies within the device. The ranges may overlap.
    pub fn copy(&self, to: u64, from: u64, len: u64) -> Result<(), Error> {
        self.memory().copy(to, from, len)
    }

    /// Creates a texture object, and returns its handle. The description must be one that CUDA's
    /// driver would accept.
    pub fn create_texture(&self, texture: Texture) -> u64 {
        self.memory().objects.create(Object::Texture(texture))
    }

    /// Creates a texture object over the array at `address`, and returns its handle. The sampling must be
    /// one that CUDA's driver would accept.
    pub fn create_array_texture(&self, address: u64, sampling: Sampling) -> Result<u64, Error> {
        let Array { extent, channel, channels } = self.memory().array(address)?;
        let shape = Shape::Array { extent };
        Ok(self.create_texture(Texture { address, shape, channel, channels, sampling }))
    }

    /// Creates a surface object over the array at `address`, and returns its handle.
    pub fn create_surface(&self, address: u64) -> Result<u64, Error> {
        let memory = &mut *self.memory();
        Ok(memory.objects.create(Object::Surface { address, array: memory.array(address)? }))
    }

    /// Destroys a texture or a surface object.
    pub fn destroy_texture(&self, handle: u64) {
        self.memory().objects.destroy(handle);
    }

    /// Parses a module, and gives its variables their memory and their initial values.
    pub fn load<'p>(&self, ptx: &'p str) -> Result<Module<'p>, Error> {
        Module::load(Code::parse(ptx)?, &mut self.memory())
    }

    /// As [`Device::load`], but all devices of the process share the parsing and the decoding. Each
    /// load still has variables of its own.
    pub fn load_static(&self, ptx: &'static str) -> Result<Module<'static>, Error> {
        Module::load(Code::shared(ptx)?, &mut self.memory())
    }

    /// Runs a kernel of a module that this device loaded, to its end or to the first failed check.
    /// What the kernel prints goes to `printed`. The device stays usable after an error.
    pub fn launch(
        &self,
        kernel: &Kernel,
        launch: &Launch<'_>,
        printed: &mut dyn Write,
    ) -> Result<(), Error> {
        self.count(kernel, launch, printed).map(drop)
    }

    /// As [`Device::launch`]. It also returns the counts, if the kernel is from [`Module::counted_kernel`] and has
    /// passed its own checks.
    pub fn count(
        &self,
        kernel: &Kernel,
        launch: &Launch<'_>,
        printed: &mut dyn Write,
    ) -> Result<Option<LineCounts>, Error> {
        launch.validate(kernel)?;
        run::launch(kernel, launch, &mut self.memory(), printed, &mut self.warnings())
    }

    fn warnings(&self) -> MutexGuard<'_, Vec<Report>> {
        self.warnings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The warnings of the launches since the last call. A launch gives one of a kind for each line.
    pub fn take_warnings(&self) -> Vec<Report> {
        std::mem::take(&mut self.warnings())
    }
}

impl std::fmt::Debug for Device {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Device").finish_non_exhaustive()
    }
}
