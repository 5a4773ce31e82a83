//! The embedded code of one `cuda_kernel!`.

use super::image::Image;
use super::key::TableKey;

/// The images of one source. A module is loaded on first use, once for each device.
pub struct Module {
    pub(crate) compiler: &'static str,
    pub(crate) images: &'static [Image],
    /// Whether the kernels may write the module's variables. `None` if the host cannot write one
    /// either, so that launches need no ordering for them.
    pub(crate) writes_variables: Option<bool>,
    pub(crate) symbols: Symbols,
    pub(crate) key: TableKey,
}

/// The variables of a module whose kernels may write one.
#[derive(Clone, Copy)]
pub(crate) struct Symbols {
    /// Those that have a `Global`, by their index.
    pub named: &'static [&'static str],
    /// Those that have none. Any kernel may write them.
    pub hidden: &'static [&'static str],
}

impl Module {
    /// `compiler` names the compiler in messages, as in `NVRTC 13.0`.
    pub const fn new(compiler: &'static str, images: &'static [Image]) -> Module {
        let symbols = Symbols { named: &[], hidden: &[] };
        Module { compiler, images, writes_variables: Some(false), symbols, key: TableKey::new() }
    }

    /// Says that kernels may write the module's variables, which puts its launches in order. `named`
    /// has the symbol of each `Global`, and `hidden` those of the other variables.
    pub const fn with_device_variables(
        mut self,
        named: &'static [&'static str],
        hidden: &'static [&'static str],
    ) -> Module {
        self.symbols = Symbols { named, hidden };
        self.writes_variables = Some(true);
        self
    }

    /// Says that no `Global` names a variable of the module, and that its kernels write none.
    pub const fn without_variables(mut self) -> Module {
        self.writes_variables = None;
        self
    }
}
