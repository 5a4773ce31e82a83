//! A struct with `#[derive(Element)]` reaches the device with zeros for padding, and comes back
//! with valid `bool`s, at any depth.

use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable};
use cuda_runtime::{Device, DevicePtr, Element, Float2, In, InOut, Out, Result, cuda_kernel};
use num_complex::{Complex32, Complex64};

use crate::device;

cuda_kernel! {
    struct Generated { bool seen; short count; };

    __global__ void copy_bytes(void *to, const void *from, unsigned n) {
        for (unsigned i = 0; i < n; i++) ((char *)to)[i] = ((const char *)from)[i];
    }

    __global__ void generate(Generated) {}
}

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Flagged {
    alive: bool,
    mass: f32,
    r#type: u8,
}

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Deep(u8, [[Flagged; 2]; 1], Generated, bool);

#[derive(Clone, Copy, Element)]
#[repr(C, packed)]
struct Packed<T>(u8, T, bool);

#[derive(Clone, Copy, Element)]
#[repr(C, packed(2))]
struct HalfPacked(bool, u64, Flagged);

#[derive(Clone, Copy, Element)]
#[repr(align(8))]
#[repr(C)]
struct Aligned([bool; 3]);

#[derive(Clone, Copy, Element)]
#[repr(transparent)]
struct Wrapped<T, Tag = ()>(PhantomData<Tag>, T, [u8; 0]);

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Unit;

/// Its fields have no bytes, but two of them have an alignment.
#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Hollow(u8, [Flagged; 0], Unit, bool, [u64; 0]);

trait Precision {
    type Sum;
}

impl Precision for u8 {
    type Sum = u32;
}

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Sums<T, const N: usize>
where
    T: Precision<Sum: Copy>,
{
    terms: [T; N],
    sum: T::Sum,
    #[cfg(any())]
    absent: char,
}

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Node<T>(DevicePtr<Self>, DevicePtr<Node<T>>, T);

/// It stands for another crate's type: a `Pod` that is no `Element`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Foreign(u16);

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Mixed<T: Pod, U, const N: usize>(bool, Foreign, [[Foreign; N]; 1], T, U);

/// Its two impls disagree, which shows which of them a derived struct uses.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Both(u8);

// SAFETY: it is a byte.
unsafe impl Element for Both {
    const HAS_BOOL: bool = true;

    unsafe fn normalize(value: *mut Self) {
        // SAFETY: the caller vouches for the byte.
        unsafe { bool::normalize(value.cast()) }
    }
}

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Prefers(Both, [Both; 2]);

const LEN: usize = 5;

/// Aligned memory with `LEN` values, whose padding can be set and seen.
struct Raw<T>(Vec<u64>, PhantomData<T>);

impl<T: Element> Raw<T> {
    /// Each `bool` in `bytes` must be 0 or 1.
    fn new(bytes: &[u8]) -> Self {
        let mut words = vec![0; bytes.len().div_ceil(8)];
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        Self(words, PhantomData)
    }

    fn values(&mut self) -> &mut [T] {
        assert!(align_of::<T>() <= 8 && size_of::<[T; LEN]>() <= self.0.len() * 8);
        // SAFETY: the words are aligned, and hold that many valid values.
        unsafe { std::slice::from_raw_parts_mut(self.0.as_mut_ptr().cast(), LEN) }
    }

    /// The runtime copies bytes and not values, so it leaves the padding initialised.
    fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.0)[..size_of::<[T; LEN]>()]
    }
}

/// `layout` has a letter for each byte of a `T`: `d` for data, `b` for a `bool`, `.` for padding.
fn check<T: Element>(device: &Device, layout: &str) -> Result<()> {
    let name = std::any::type_name::<T>();
    let layout = layout.replace(' ', "").repeat(LEN).into_bytes();
    assert_eq!(layout.len(), size_of::<[T; LEN]>(), "{name}");
    assert_eq!(T::HAS_PADDING, layout.contains(&b'.'), "{name}");

    let mut random = fastrand::Rng::with_seed(layout.len() as u64);
    let any = |&letter| if letter == b'b' && random.bool() { 0 } else { random.u8(2..) };
    let noise: Vec<u8> = layout.iter().map(any).collect();
    let changed = |bytes: &[u8], letter: u8, change: fn(u8) -> u8| -> Vec<u8> {
        let byte = |(&byte, &kind)| if kind == letter { change(byte) } else { byte };
        bytes.iter().zip(&layout).map(byte).collect()
    };
    let valid = changed(&noise, b'b', |byte| u8::from(byte != 0));
    let clean = changed(&valid, b'.', |_| 0);
    let (n, one) = (noise.len() as u32, || device.launch(1, 1));
    let (mut seen, mut pinned) = (vec![0u8; noise.len()], device.pinned::<T>(LEN)?);
    let blank = || Raw::<T>::new(&vec![0; noise.len()]);

    // SAFETY: each side of each launch and copy has `n` bytes, and `valid` holds `LEN` values.
    unsafe {
        let mut dirty = Raw::<T>::new(&valid);
        copy_bytes(one(), Out(&mut seen), In(dirty.values()), n)?;
        assert_eq!(seen, clean, "{name} in an `In`");
        let mut buffer = device.upload(dirty.values())?;
        copy_bytes(one(), Out(&mut seen), &buffer, n)?;
        assert_eq!(seen, clean, "{name} in an upload");
        pinned.as_mut_ptr().cast::<u8>().copy_from(valid.as_ptr(), valid.len());
        device.zero(&mut buffer)?;
        device.copy(&pinned, &mut buffer)?;
        copy_bytes(one(), Out(&mut seen), &buffer, n)?;
        assert_eq!(seen, clean, "{name} from pinned memory");

        let mut back = [blank(), blank(), blank()];
        copy_bytes(one(), Out(back[0].values()), In(&noise), n)?;
        copy_bytes(one(), InOut(back[1].values()), In(&noise), n)?;
        copy_bytes(one(), &mut buffer, In(&noise), n)?;
        buffer.copy_to_slice(back[2].values())?;
        assert_eq!(back.each_ref().map(Raw::bytes), [&valid; 3], "{name} in host slices");
        device.copy(&buffer, &mut pinned)?;
        let bytes = std::slice::from_raw_parts(pinned.as_ptr().cast::<u8>(), valid.len());
        assert_eq!(bytes, valid, "{name} in pinned memory");
    }
    Ok(())
}

#[test]
fn padding_is_zeroed_and_bools_are_normalised_at_any_depth() -> Result<()> {
    let (device, flagged) = (&device(), "b... dddd d...");
    check::<Flagged>(device, flagged)?;
    check::<Deep>(device, &format!("d... {flagged} {flagged} b.dd b..."))?;
    check::<Packed<u32>>(device, "d dddd b")?;
    check::<Packed<Packed<Aligned>>>(device, "d d bbb..... b b")?;
    check::<HalfPacked>(device, &format!("b. dddddddd {flagged}"))?;
    check::<[Aligned; 2]>(device, "bbb..... bbb.....")?;
    check::<Wrapped<Flagged>>(device, flagged)?;
    check::<Wrapped<bool, &str>>(device, "b")?;
    check::<Hollow>(device, "d... b...")?;
    check::<Sums<u8, 3>>(device, "ddd. dddd")?;
    check::<Sums<u8, 4>>(device, "dddd dddd")?;
    check::<Node<bool>>(device, "dddddddd dddddddd b.......")?;
    check::<Packed<Complex32>>(device, "d dddddddd b")
}

#[test]
fn a_field_may_be_pod_but_an_element_comes_first() -> Result<()> {
    let device = &device();
    check::<Mixed<Foreign, bool, 2>>(device, "b. dd dddd dd b.")?;
    check::<Mixed<u8, Float2, 0>>(device, "b. dd d... dddddddd")?;
    check::<Mixed<[Foreign; 2], u8, 37>>(device, &format!("b. {} d.", "dd".repeat(40)))?;
    check::<Prefers>(device, "b bb")
}

#[test]
fn a_struct_without_bytes_makes_the_round_trip() -> Result<()> {
    let device = device();
    assert_eq!(device.upload(&[Unit; 3])?.to_vec()?.len(), 3);
    let empty = Wrapped::<[Flagged; 0]>(PhantomData, [], []);
    let mut buffer = device.upload(&[empty; 3])?;
    device.copy(&device.pinned(3)?, &mut buffer)?;
    assert_eq!(buffer.to_vec()?.len(), 3);
    Ok(())
}

#[test]
fn a_kernel_sees_complex_numbers_as_pairs() -> Result<()> {
    let (device, mut parts) = (device(), [0f64; 2]);
    let numbers = device.upload(&[Complex64::new(1.0, -2.0)])?;
    // SAFETY: both sides have 16 bytes.
    unsafe { copy_bytes(device.launch(1, 1), Out(&mut parts), &numbers, 16) }?;
    assert_eq!(parts, [1.0, -2.0]);
    Ok(())
}

/// The derive needs no prelude, no `unsafe` and no lenient lint, and takes the runtime by any path.
mod strict {
    #![no_implicit_prelude]
    #![forbid(unsafe_code)]
    #![deny(clippy::pedantic, clippy::nursery, clippy::undocumented_unsafe_blocks)]
    #![deny(unused, unused_qualifications, rust_2018_idioms, trivial_casts, single_use_lifetimes)]

    use ::core::prelude::v1::{Clone, Copy, derive, test};
    use ::cuda_runtime as gpu;

    #[derive(Clone, Copy, gpu::Element)]
    #[element(crate = gpu)]
    #[repr(C)]
    struct Pair<T>(T, Inner);

    #[derive(Clone, Copy, gpu::Element)]
    #[element(crate = "self::gpu")]
    #[repr(C)]
    struct Inner {
        kind: bool,
    }

    #[test]
    fn a_struct_in_a_function_makes_the_round_trip() {
        #[derive(Clone, Copy, gpu::Element)]
        #[repr(transparent)]
        struct Local(Pair<u32>);

        let buffer = crate::device().upload(&[Local(Pair(7, Inner { kind: true }))]).unwrap();
        let Local(Pair(number, inner)) = buffer.to_vec().unwrap()[0];
        ::core::assert_eq!((number, inner.kind), (7, true));
    }
}
