//! A struct's padding reaches the device as zeros, on each route, and the host's is left alone.

use std::marker::PhantomData;

use cuda_runtime::{Buffer, Device, Element, In, InOut, Out, Result, cuda_kernel};

use crate::{device, unordered_devices};

cuda_kernel! {
    // 24 bytes, which divide no piece or block of the staging.
    struct Gappy { char a; long long b; short c; };
    struct Nested { char tag; Gappy items[3]; int last; };
    struct Wide { char tag; Gappy items[150]; };
    // Larger than a slot of a staging buffer, unless the host has many cores.
    struct Huge { char tag; long long items[600000]; short last; };
    __constant__ Nested settings;
    __device__ Huge huge;

    __global__ void first_bytes(unsigned char *to, const void *from, unsigned n) {
        unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) to[i] = ((const unsigned char *)from)[i];
    }

    __global__ void untouched(void *x) {}

    __global__ void by_value(unsigned char *to, char, Nested nested, Wide wide) {
        memcpy(to, &nested, sizeof nested);
        memcpy(to + sizeof nested, &wide, sizeof wide);
    }
}

const DIRT: u8 = 0x55;

/// The bytes of a value whose members are all `DIRT`, as a kernel must see them.
trait Clean: Element {
    fn clean() -> Vec<u8>;
}

/// A member of `bytes` bytes, and the padding that fills it up to a multiple of 8.
fn member(bytes: usize) -> Vec<u8> {
    [vec![DIRT; bytes], vec![0; bytes.next_multiple_of(8) - bytes]].concat()
}

macro_rules! clean {
    ($($type:ty: $members:expr;)*) => {$(
        impl Clean for $type {
            fn clean() -> Vec<u8> {
                $members.concat()
            }
        }
    )*};
}
clean! {
    Gappy: [member(1), member(8), member(2)];
    Nested: [member(1), Gappy::clean().repeat(3), member(4)];
    Wide: [member(1), Gappy::clean().repeat(150)];
    Huge: [member(1), member(4_800_000), member(2)];
    [Gappy; 2]: [Gappy::clean(), Gappy::clean()];
}

/// Values in which every byte is `DIRT`, as in memory that the heap hands out again.
struct Dirty<T>(Vec<u64>, PhantomData<T>);

impl<T: Clean> Dirty<T> {
    fn new(len: usize) -> Self {
        Self(vec![u64::from_ne_bytes([DIRT; 8]); len * size_of::<T>() / 8], PhantomData)
    }

    fn values(&mut self) -> &mut [T] {
        // SAFETY: every bit pattern is a `T`, which has the alignment of a `u64`.
        unsafe { self.0.align_to_mut().1 }
    }

    fn bytes(&self) -> &[u8] {
        // SAFETY: only the runtime writes to the values, and it leaves every byte initialised.
        unsafe { self.0.align_to().1 }
    }
}

fn fill_padding<T: Clean>(values: &mut [T]) {
    // SAFETY: every bit pattern is a `T`.
    unsafe { values.as_mut_ptr().write_bytes(DIRT, values.len()) }
}

#[track_caller]
fn assert_clean<T: Clean>(buffer: &Buffer<T>) -> Result<()> {
    let mut back = Dirty::<T>::new(buffer.len());
    buffer.copy_to_slice(back.values())?;
    assert!(back.bytes() == T::clean().repeat(buffer.len()), "{buffer:?}");
    Ok(())
}

fn check_slices<T: Clean>(device: &Device, len: usize) -> Result<()> {
    let (mut dirty, clean) = (Dirty::<T>::new(len), T::clean().repeat(len));
    let mut buffer = device.upload(dirty.values())?;
    assert_clean(&buffer)?;
    buffer.copy_from_slice(dirty.values())?;
    assert_clean(&buffer)?;
    // Enough calls for a GPU to try mapped memory as well.
    for _ in 0..if clean.len() < 1 << 16 { 10 } else { 1 } {
        let mut seen = vec![1; clean.len().min(256)];
        let n = seen.len() as u32;
        // SAFETY: both sides have `n` bytes.
        unsafe { first_bytes(device.launch(1, n), Out(&mut seen), In(dirty.values()), n) }?;
        assert_eq!(seen, clean[..seen.len()]);
        assert!(dirty.0 == Dirty::<T>::new(len).0, "a shared borrow was written");
        // SAFETY: the kernel does nothing.
        unsafe { untouched(device.launch(1, 1), InOut(dirty.values())) }?;
        assert!(dirty.bytes() == clean, "{len} elements");
        // SAFETY: as above.
        unsafe { untouched(device.launch(1, 1), Out(dirty.values())) }?;
        assert!(dirty.bytes() == vec![0; clean.len()], "{len} elements");
        fill_padding(dirty.values());
    }
    Ok(())
}

#[test]
fn host_slices_of_every_size_arrive_clean() -> Result<()> {
    for device in unordered_devices() {
        for len in [1, 1000, 30_000, 100_000, 800_000] {
            check_slices::<Gappy>(&device, len)?;
        }
        check_slices::<Nested>(&device, 5)?;
        check_slices::<[Gappy; 2]>(&device, 5)?;
        check_slices::<Wide>(&device, 500)?;
        check_slices::<Huge>(&device, 2)?;
    }
    Ok(())
}

fn check_pinned<T: Clean>(device: &Device, len: usize) -> Result<()> {
    let (mut pinned, mut buffer) = (device.pinned::<T>(len)?, device.zeros(len)?);
    let graph = device.capture(|stream| stream.copy(&pinned, &mut buffer))?;
    fill_padding(&mut pinned);
    assert_clean(&device.upload(&pinned)?)?;
    device.new_stream()?.copy(&pinned, &mut buffer)?;
    assert_clean(&buffer)?;
    device.zero(&mut buffer)?;
    // SAFETY: no reference into `pinned` is live.
    unsafe { device.replay(&graph) }?;
    assert_clean(&buffer)?;
    // SAFETY: `fill_padding` has initialised every byte.
    let bytes = unsafe { pinned.align_to::<u8>().1 };
    assert!(bytes == vec![DIRT; bytes.len()], "a shared borrow was written");
    Ok(())
}

#[test]
fn pinned_memory_arrives_clean_from_copies_and_replays() -> Result<()> {
    for device in unordered_devices() {
        let many = if device.is_simulator() { 1000 } else { 3_000_000 };
        for len in [1, many] {
            check_pinned::<Gappy>(&device, len)?;
        }
        check_pinned::<Nested>(&device, 7)?;
        check_pinned::<Wide>(&device, 2)?;
        check_pinned::<Huge>(&device, 2)?;
    }
    Ok(())
}

#[test]
fn a_copy_of_pinned_memory_into_a_view_zeroes_nothing_beside_it() -> Result<()> {
    let device = device();
    let value = Gappy { a: 1, b: -1, c: 3 };
    let mut buffer = device.upload(&[value; 3])?;
    let mut pinned = device.pinned(1)?;
    fill_padding(&mut pinned);
    device.copy(&pinned, buffer.slice_mut(1..2))?;
    let mut back = Dirty::new(3);
    buffer.copy_to_slice(back.values())?;
    assert_eq!(back.bytes()[24..48], Gappy::clean());
    assert_eq!(back.values(), [value, pinned[0], value]);
    Ok(())
}

#[test]
fn values_arrive_clean_in_launches_and_graphs() -> Result<()> {
    let (device, clean) = (device(), [Nested::clean(), Wide::clean()].concat());
    let (mut nested, mut wide) = (Dirty::<Nested>::new(1), Dirty::<Wide>::new(1));
    let (nested, wide) = (&nested.values()[0], &wide.values()[0]);
    let (mut seen, mut buffer) = (vec![1; clean.len()], device.zeros(clean.len())?);
    // SAFETY: one thread writes the two values, for which each target has room.
    unsafe {
        by_value(device.launch(1, 1), Out(&mut seen), 0, *nested, *wide)?;
        assert_eq!(seen, clean);
        by_value(device.launch(1, 1), &mut buffer, 0, *nested, *wide)?;
        assert_eq!(buffer.to_vec()?, clean);
        device.zero(&mut buffer)?;
        let graph =
            device.capture(|it| by_value(it.launch(1, 1), &mut buffer, 0, *nested, *wide))?;
        device.replay(&graph)?;
    }
    assert_eq!(buffer.to_vec()?, clean);
    Ok(())
}

#[test]
fn variables_arrive_clean() -> Result<()> {
    let device = device();
    settings::GLOBAL.write(&device, &Dirty::new(1).values()[0])?;
    huge::GLOBAL.write(&device, &Dirty::new(1).values()[0])?;
    // SAFETY: each variable is one element, which nothing else uses.
    unsafe {
        assert_clean(&device.buffer_from_raw(settings::GLOBAL.as_ptr(&device)?, 1)?)?;
        assert_clean(&device.buffer_from_raw(huge::GLOBAL.as_ptr(&device)?, 1)?)
    }
}

// SAFETY: it is `repr(C)`, with CUDA's layout.
unsafe impl cudarc::driver::DeviceRepr for Gappy {}

#[test]
#[ignore = "needs a GPU"]
fn what_cudarc_copies_into_a_loan_is_clean_when_the_loan_ends() -> Result<()> {
    let stream = Device::gpu(0)?.new_stream()?;
    let (mut buffer, mut dirty) = (stream.zeros(5)?, Dirty::<Gappy>::new(5));
    stream.to_cudarc()?.memcpy_htod(&*dirty.values(), &mut stream.lend_mut(&mut buffer)?).unwrap();
    assert_clean(&buffer)
}
