//! What the macro knows about the crate that calls it.
//!
//! A procedural macro is compiled for the host, and cannot see the calling crate's `cfg`. So the
//! `macro_rules!` wrapper in `cuda-runtime` passes these facts as the first tokens of the input.

use cuda_build::__private::Profile;
use proc_macro2::TokenTree;

pub(crate) struct Caller {
    /// `$crate`: the path of `cuda-runtime`, even if the user has renamed the dependency.
    pub(crate) runtime: TokenTree,
    pub(crate) profile: Profile,
    /// The size of the target's `c_long`.
    pub(crate) long_size: u64,
}

impl Caller {
    /// Reads `$crate`, the kind of target, and `debug` or `release`.
    pub(crate) fn parse(tokens: &mut impl Iterator<Item = TokenTree>) -> Option<Caller> {
        let runtime = tokens.next()?;
        let (target, profile) = (tokens.next()?.to_string(), tokens.next()?.to_string());
        Some(Caller {
            runtime,
            profile: Profile {
                debug: profile == "debug",
                aarch64: target == "aarch64",
                simulator: cfg!(feature = "sim"),
            },
            long_size: if target == "windows" { 4 } else { 8 },
        })
    }
}
