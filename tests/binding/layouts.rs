//! For each of the seeded structs of `generate.rs`, Rust and the CUDA compiler agree on the layout,
//! and values pass through a kernel both by value and in a buffer. The same holds where `use` replaces
//! most of them with structs of the program's own.

use cuda_runtime::{Device, InOut, Out, cuda_kernel};

macro_rules! check {
    ($device:ident, $kernel:ident, $ty:ident, [$($field:ident),*], [$(($($leaf:tt)*)),*]) => {{
        /// The struct whose leaves are `factor` times 1, 2, 3 and so on.
        #[allow(unused_mut, unused_variables, clippy::field_reassign_with_default, reason = "it may have any number of leaves")]
        fn filled(factor: u8) -> $ty {
            let (mut value, mut numbers) = ($ty::default(), (1..).map(|it| it * factor));
            $(value $($leaf)* = numbers.next().unwrap() as _;)*
            value
        }
        #[inline(never)]
        fn run(device: &Device) {
            let rust = [size_of::<$ty>(), align_of::<$ty>(), $(std::mem::offset_of!($ty, $field)),*];
            let (mut cuda, mut all) = (rust.map(|_| usize::MAX), [filled(5), filled(2)]);
            // SAFETY: one thread, which uses two structs, and one number for each of `rust`.
            unsafe { $kernel(device.launch(1, 1), filled(1), InOut(&mut all), Out(&mut cuda)) }.unwrap();
            assert_eq!(rust, cuda, stringify!($ty));
            assert_eq!(all, [filled(5), filled(3)]);
        }
        run($device);
    }};
}

include!(concat!(env!("OUT_DIR"), "/layouts.rs"));

#[test]
fn seeded_layouts_agree_and_round_trip() {
    check_all(&Device::auto().unwrap());
}

mod own {
    use cuda_runtime::{Device, Element, InOut, Out, cuda_kernel};

    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    #[repr(C)]
    struct Loose<T> {
        x: T,
        y: T,
    }

    include!(concat!(env!("OUT_DIR"), "/twins.rs"));

    #[test]
    fn seeded_layouts_agree_and_round_trip() {
        check_all(&Device::auto().unwrap());
    }
}
