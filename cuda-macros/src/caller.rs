//! What the `macro_rules!` front in `cuda-runtime` tells this crate, which sees only the host.

use cuda_build::__private::Profile;
use proc_macro2::TokenTree;

pub(crate) struct Front {
    /// `$crate`: the runtime, under whatever name the user has it.
    pub(crate) runtime: TokenTree,
    pub(crate) profile: Profile,
    /// The size of the target's `c_long`.
    pub(crate) long_size: u64,
}

impl Front {
    /// Reads `$crate`, the kind of target, and `debug` or `release`.
    pub(crate) fn parse(tokens: &mut impl Iterator<Item = TokenTree>) -> Option<Front> {
        let runtime = tokens.next()?;
        let (target, profile) = (tokens.next()?.to_string(), tokens.next()?.to_string());
        Some(Front {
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
