//! The arguments of a launch, as a backend takes them.

/// A launch's arguments as raw bytes. They stay readable until the backend's call returns.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "sim"), allow(dead_code))]
pub(crate) struct RawArgs<'a> {
    /// A pointer to the bytes of each argument, like `kernelParams` of `cuLaunchKernel`.
    pub params: &'a [*const u8],
    /// Describes the argument at an index. This is a function so that a launch on a GPU, where
    /// nothing reads the descriptions, does not pay for them.
    pub info: &'a dyn Fn(usize) -> ArgInfo,
    /// Whether the last argument is the hidden parameter of a checked kernel.
    pub is_checked: bool,
}

/// What the simulator needs to copy an argument, and to check the accesses through it.
#[cfg_attr(not(feature = "sim"), allow(dead_code))]
pub(crate) struct ArgInfo {
    /// The size of the argument itself. Padding among these bytes may be uninitialised.
    pub size: usize,
    /// For a pointer, the bytes that it may reach, where that is known.
    pub extent: Option<usize>,
    /// Whether it points to memory that the caller lent for reading only.
    pub is_read_only: bool,
}
