//! Runs the Rust code in the manual as doctests.
//!
//! The tutorial is not listed, because its code blocks are files of one crate and edits to them.
//! `tests/user/tutorial.rs` follows that page step by step.

macro_rules! pages {
    ($($name:ident $path:literal)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!(concat!("../", $path))]
        mod $name {}
    )*};
}

pages! {
    readme "README.md"
    algorithms "docs/algorithms.md"
    r#async "docs/async.md"
    ecosystem "docs/ecosystem.md"
    generics "docs/generics.md"
    images "docs/images.md"
    r#macro "docs/macro.md"
    migrating "docs/migrating.md"
    profiling "docs/profiling.md"
    runtime "docs/runtime.md"
    safety "docs/safety.md"
    testing "docs/testing.md"
    tuning "docs/tuning.md"
    types "docs/types.md"
}
