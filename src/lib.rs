//! Makes the Rust code of the manual part of the tests.

macro_rules! pages {
    ($($name:ident $path:literal)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!(concat!("../", $path))]
        mod $name {}
    )*};
}

pages! {
    readme "README.md"
    ecosystem "docs/ecosystem.md"
    r#macro "docs/macro.md"
    migrating "docs/migrating.md"
    runtime "docs/runtime.md"
    safety "docs/safety.md"
    types "docs/types.md"
}
