//! What an operation counts as in a profile.

/// One instruction may decode to several operations, or stand for none on a GPU.
#[derive(Clone, Copy, Default)]
pub(crate) struct Meter {
    /// Whether it is the first operation of an instruction that counts.
    pub is_instruction: bool,
    /// Whether that instruction computes in double precision.
    pub computes_doubles: bool,
    /// Whether that instruction shows the kernel's data to be `double`.
    pub has_double_data: bool,
    /// For an access that counts: what each lane of a GPU would touch.
    pub span: Option<Span>,
    pub repeats: Repeats,
}

/// Some bytes around the address of an access.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Span {
    pub start: i8,
    pub bytes: u8,
}

/// What the lanes of an access to shared memory gain from having the same address.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Repeats {
    /// They share a wavefront, if they are in one phase.
    #[default]
    Shared,
    /// The same, and a phase has twice as many lanes if these come in pairs. That holds for loads.
    Paired,
    /// Nothing, as for an atomic.
    Serial,
    /// Nothing, unless all have one address. ptxas then combines an integer atomic's operands beforehand.
    SerialUnlessUniform,
}
