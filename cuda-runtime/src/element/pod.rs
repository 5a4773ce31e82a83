//! bytemuck's traits for the types of this crate that are nothing but numbers.

/// Makes `Pod` each listed type, whose fields must be numbers that add up to the size of `$numbers`.
macro_rules! pod {
    ($numbers:ty: $($name:ident),+) => {$(
        #[cfg(feature = "bytemuck")]
        const _: () = {
            assert!(size_of::<$name>() == size_of::<$numbers>());
            // SAFETY: its fields are numbers.
            unsafe impl bytemuck::Zeroable for $name {}
            // SAFETY: its fields are public numbers, and the assertion leaves no room for padding.
            unsafe impl bytemuck::Pod for $name {}
        };
    )+};
}
pub(super) use pod;
