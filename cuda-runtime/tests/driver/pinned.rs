//! Pinned memory as an argument: when a kernel gets the host's memory itself, and when a copy.

use cuda_runtime::{Device, Element, Error, Pinned, Result};

use crate::copy;
use crate::harness::{calls, count, with_fake};

/// The uploads and the downloads that `work` makes.
fn transfers(work: impl FnOnce() -> Result<()>) -> Result<[usize; 2]> {
    let made = calls(work)?;
    assert!(!made.iter().any(|call| call.ends_with("Synchronize")), "{made:?}");
    Ok(["cuMemcpyHtoDAsync_v2", "cuMemcpyDtoHAsync_v2"].map(|name| count(&made, name)))
}

fn transfers_of_a_launch() -> Result<[usize; 2]> {
    let device = Device::gpu(0)?;
    let (mut from, mut to) = (device.pinned::<u8>(4)?, device.pinned::<u8>(4)?);
    from.copy_from_slice(&[1, 2, 3, 4]);
    let made =
        transfers(|| copy::<u8>(device.launch(1, 1), to.slice_mut(2..), from.slice(1..), 2))?;
    assert_eq!(*to, [0, 0, 2, 3]);
    Ok(made)
}

#[test]
fn a_kernel_works_on_the_hosts_memory() {
    with_fake(&[], || transfers_of_a_launch().map(|made| assert_eq!(made, [0, 0])));
}

#[test]
fn a_gpu_that_cannot_map_host_memory_gets_a_copy() {
    with_fake(&[("FAKE_MAP", "1")], || {
        transfers_of_a_launch().map(|made| assert_eq!(made, [2, 1]))
    });
}

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Gappy(u8, u16);

#[test]
fn padding_is_zeroed_in_place_unless_a_reference_may_be_live() {
    with_fake(&[], || {
        let device = Device::gpu(0)?;
        let (mut x, mut seen) = (device.pinned::<Gappy>(1)?, device.pinned::<u8>(4)?);
        // SAFETY: every bit pattern is a `Gappy`.
        let smudge = |x: &mut Pinned<Gappy>| unsafe { x.as_mut_ptr().write_bytes(7, 1) };
        // SAFETY: `smudge` and the runtime leave every byte initialised.
        let padding = |x: &[Gappy]| unsafe { x.align_to::<u8>().1[1] };
        let mut uploads = |x: &Pinned<Gappy>| {
            let made = transfers(|| copy::<Gappy>(device.launch(1, 1), &mut seen, x, 4))?;
            assert_eq!(*seen, [7, 0, 7, 7]);
            Ok::<_, Error>(made[0])
        };
        smudge(&mut x);
        assert_eq!((uploads(&x)?, padding(&x), uploads(&x)?), (0, 0, 0));

        smudge(&mut x);
        let borrowed: &[Gappy] = &x;
        assert_eq!((uploads(&x)?, padding(borrowed)), (1, 7));
        // An exclusive borrow shows that the reference has ended.
        x.slice_mut(..);
        assert_eq!((uploads(&x)?, padding(&x)), (0, 0));
        Ok(())
    });
}
