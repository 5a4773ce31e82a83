//! What generic launchers need: the inference of `T` from a buffer, and the error for a wrong variant.

use std::fmt::Debug;

use crate::error::Error;

/// The most variants that an error lists.
const MAX_LISTED: usize = 32;

/// Lets rustc infer a launcher's `T` from a buffer.
///
/// `Input<T>` cannot, because a buffer of `E` is both an `Input<E>` and an `Input<c_void>`. So the
/// launcher also asks for `A::__Elements: Suggests<T, Unit = ()>`, which rules nothing out. But a buffer's
/// `__Elements` is a `dyn Suggests<E>`, and to find `Unit` rustc prefers what a trait object says by
/// itself. rustc's unstable next solver does not, and then needs the turbofish.
pub trait Suggests<T> {
    /// Always `()`.
    type Unit;
}

impl<T, A: ?Sized> Suggests<T> for A {
    type Unit = ();
}

/// Any argument for a pointer.
pub trait Holds {
    /// `dyn Suggests<E>` for elements `E`, or `()` if it has none.
    type __Elements: ?Sized
    where
        Self: Sized;
}

/// The error for a `variant` of the generic `kernel` that is not among those `built`.
#[cold]
pub fn unknown_variant<V: Debug>(kernel: &'static str, variant: V, built: &[V]) -> Error {
    let fields = |variant: &V| format!("{variant:?}").replace("Variant ", "");
    let mut list: Vec<String> = built.iter().take(MAX_LISTED).map(fields).collect();
    list.extend(
        (built.len() > MAX_LISTED).then(|| format!("and {} more", built.len() - MAX_LISTED)),
    );
    let reason = format!(
        "the variant {} was not built, only {}\n\
         help: take one from `{kernel}::VARIANTS`, or add its values to `#![generic(...)]`",
        fields(&variant),
        list.join(", ")
    );
    Error::InvalidLaunch { kernel, reason }
}
