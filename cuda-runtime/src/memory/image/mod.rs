//! Images: CUDA arrays, with their texture and surface objects.

mod handles;
mod size;
mod transfer;

use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use super::region::Region;
use super::texture::Texel;
use crate::descriptor::{HandleKind, Sampling};
use crate::device::Device;
use crate::dims::Dims;
use crate::element::opaque::{SurfaceObject, TextureObject};
use crate::error::Result;
use crate::lock::lock;
use crate::staging::fill_new_vec;
use crate::stream::{Allocation, ArrayBlock, ArrayObject, Backing, Stream, WorkKind};

pub(crate) use handles::{ImageHandle, UnknownHandle};
pub(super) use transfer::{copy_command, same_size};

/// A CUDA array: a 1-D, 2-D or 3-D grid of texels, which kernels read through a
/// [texture](Self::texture), and read and write through a [surface](Self::surface).
/// [`Stream::image`] makes one.
///
/// A launch recognises an image's handles among its arguments, so operations on an image take effect
/// in program order, as those on a [`Buffer`](crate::Buffer) do. A texture counts as a read of the whole
/// image, and a surface as a write. The handles borrow nothing and stay valid until the image is
/// dropped, so you can upload new texels between two launches.
///
/// Dropping an image blocks, on a GPU until all the device's streams are idle. So reuse an image from
/// frame to frame.
///
/// # Examples
///
/// ```
/// use cuda_runtime::{Device, Sampling, cuda_kernel};
///
/// cuda_kernel! {
///     #![checked]
///     __global__ void transpose(cudaSurfaceObject_t to, cudaTextureObject_t from) {
///         int x = threadIdx.x, y = threadIdx.y;
///         surf2Dwrite(tex2D<float>(from, y, x), to, x * sizeof(float), y);
///     }
/// }
///
/// let device = Device::auto()?;
/// let (mut wide, tall) = (device.image::<f32>((3, 2))?, device.image::<f32>((2, 3))?);
/// let (texture, surface) = (wide.texture(Sampling::default())?, tall.surface()?);
/// wide.copy_from_slice(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0])?;
/// transpose(device.launch(1, (2, 3)), surface, texture)?;
/// assert_eq!(tall.to_vec()?, [1.0, 4.0, 2.0, 5.0, 3.0, 6.0]);
/// # Ok::<(), cuda_runtime::Error>(())
/// ```
pub struct Image<T> {
    allocation: Arc<Allocation>,
    pub(super) len: usize,
    texel: PhantomData<T>,
}

impl Stream {
    /// Allocates an image of zeros, like `cudaMalloc3DArray`.
    ///
    /// The image has as many dimensions as `size` has axes: `64` is 1-D, `(64, 1)` is 2-D, and
    /// `(64, 1, 1)` and any [`Dim3`](crate::Dim3) are 3-D. On the stream of a [capture](Self::capture),
    /// the image is allocated once, and each replay of the graph zeroes it again.
    ///
    /// # Errors
    ///
    /// - [`Error::InvalidValue`](crate::Error::InvalidValue), with the limit, if an axis is less than 1 or over the device's limit
    ///   for textures.
    /// - [`Error::OutOfMemory`](crate::Error::OutOfMemory) if the device has too little free memory.
    /// - The [common errors](crate::Error#common-errors).
    ///
    /// # Examples
    ///
    /// ```
    /// # let device = cuda_runtime::Device::auto()?;
    /// let volume = device.image::<u8>((4, 3, 2))?;
    /// assert_eq!((volume.width(), volume.height(), volume.depth()), (4, 3, 2));
    /// assert_eq!(volume.to_vec()?, vec![0; volume.len()]);
    /// # Ok::<(), cuda_runtime::Error>(())
    /// ```
    pub fn image<T: Texel>(&self, size: impl Dims) -> Result<Image<T>> {
        let context = self.context();
        context.check_fault()?;
        let layout = size::layout::<T>(context, size)?;
        let bytes = layout.rows().bytes();
        let requested = bytes as u128;
        let id = context.allocate_with(requested, requested, |it| it.create_array(&layout))?;
        let backing = Backing::Array(ArrayBlock { id, layout, objects: Mutex::default() });
        let (allocation, len) = (Allocation::new(self, backing), bytes / size_of::<T>());
        let mut image = Image { allocation, len, texel: PhantomData };
        self.outside_capture().zero_region(image.region())?;
        if self.is_capturing() {
            self.zero(&mut image)?;
        }
        Ok(image)
    }
}

impl<T> Image<T> {
    pub(crate) fn region(&self) -> Region<'_> {
        Region { allocation: &self.allocation, offset: 0, bytes: self.len * size_of::<T>() }
    }

    fn array(&self) -> &ArrayBlock {
        self.region().array()
    }
}

#[expect(clippy::len_without_is_empty, reason = "an image has at least one texel")]
impl<T: Texel> Image<T> {
    /// The number of texels along x. [`Stream::image`] has an example.
    pub fn width(&self) -> usize {
        self.array().layout.size[0]
    }

    /// The number of texels along y, which is 1 in a 1-D image.
    pub fn height(&self) -> usize {
        self.array().layout.size[1]
    }

    /// The number of texels along z, which is 1 unless the image is 3-D.
    pub fn depth(&self) -> usize {
        self.array().layout.size[2]
    }

    /// The number of texels in the whole image, which is never 0.
    pub fn len(&self) -> usize {
        self.len
    }

    /// The device that holds the image.
    pub fn device(&self) -> Device {
        self.allocation.home.device()
    }

    /// The value to pass for a `cudaTextureObject_t` parameter, through which a kernel reads the image
    /// with `tex1D`, `tex2D` or `tex3D`.
    ///
    /// The handle is valid until the image is dropped. The same `sampling` gives the same handle again.
    /// [`Image`] has an example.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidValue`](crate::Error::InvalidValue) if `sampling` breaks a rule of [`Sampling`], and the
    /// [common errors](crate::Error#common-errors).
    pub fn texture(&self, sampling: Sampling) -> Result<TextureObject> {
        sampling.check(T::CHANNEL)?;
        self.handle(HandleKind::Texture, sampling).map(TextureObject)
    }

    /// The value to pass for a `cudaSurfaceObject_t` parameter, through which a kernel reads and writes
    /// the image with functions such as `surf2Dread` and `surf2Dwrite`.
    ///
    /// The handle is valid until the image is dropped, and each call gives the same one. [`Image`] has an
    /// example.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidValue`](crate::Error::InvalidValue), with the limit, if the image is over the device's limit for surfaces.
    /// Also the [common errors](crate::Error#common-errors).
    pub fn surface(&self) -> Result<SurfaceObject> {
        size::require_surface(self.region().context(), &self.array().layout)?;
        self.handle(HandleKind::Surface, Sampling::default()).map(SurfaceObject)
    }

    fn handle(&self, kind: HandleKind, sampling: Sampling) -> Result<u64> {
        let (context, &ArrayBlock { id, layout, ref objects }) =
            (self.region().context(), self.array());
        context.check_fault()?;
        let objects = &mut *lock(objects);
        if let Some(known) = objects.iter().find(|it| (it.kind, it.sampling) == (kind, sampling)) {
            return Ok(known.public);
        }
        let raw = context.call(|backend| match kind {
            HandleKind::Texture => backend.create_array_texture(id, &layout, sampling),
            HandleKind::Surface => backend.create_surface(id),
        })?;
        let public =
            ImageHandle { kind, raw, layout, allocation: self.allocation.clone() }.register();
        objects.push(ArrayObject { kind, sampling, raw, public });
        Ok(public)
    }

    /// Overwrites the image with `source`, in which x changes fastest and z slowest. Blocks until the
    /// copy is done. [`Stream::copy`] from a [`Pinned`](crate::Pinned) does not block.
    ///
    /// [`Image`] has an example.
    ///
    /// # Errors
    ///
    /// - [`Error::LengthMismatch`](crate::Error::LengthMismatch) if `source` has a different length.
    /// - [`Error::Capture`](crate::Error::Capture) inside a [capture](Stream::capture) whose work so far uses the image.
    /// - The [common errors](crate::Error#common-errors).
    pub fn copy_from_slice(&mut self, source: &[T]) -> Result<()> {
        same_size((None, source.len()), (Some(self.array()), self.len))?;
        let region = self.region();
        region.check_against_captures("`copy_from_slice`", WorkKind::Host, true)?;
        // SAFETY: both sides are `len` texels, which have no padding.
        unsafe { transfer::upload(region, source.as_ptr().cast()) }
    }

    /// Waits for pending writes to the image, and copies its texels into a new `Vec`, in which x changes
    /// fastest and z slowest.
    ///
    /// [`Image`] has an example.
    ///
    /// # Errors
    ///
    /// - [`Error::OutOfHostMemory`](crate::Error::OutOfHostMemory) if the `Vec` cannot be allocated.
    /// - [`Error::Capture`](crate::Error::Capture) inside a [capture](Stream::capture) whose work so far writes the image.
    /// - [`Error::CheckFailed`](crate::Error::CheckFailed) if a checked launch that wrote the image has failed.
    /// - The [common errors](crate::Error#common-errors).
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let region = self.region();
        region.check_against_captures("`to_vec`", WorkKind::Host, false)?;
        // SAFETY: the download writes `len` texels, and any bytes are a texel.
        unsafe { fill_new_vec(self.len, |to: *mut T| transfer::download(region, to.cast())) }
    }
}

impl<T> Drop for Image<T> {
    /// A graph, or a launch that has found a handle, may keep the array itself alive for longer.
    fn drop(&mut self) {
        lock(&self.array().objects)
            .iter()
            .for_each(|object| ImageHandle::unregister(object.public));
    }
}

impl<T> fmt::Debug for Image<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (texel, size) = (std::any::type_name::<T>(), size::describe(&self.array().layout));
        write!(f, "Image([{texel}; {size}] on {})", self.region().context())
    }
}
