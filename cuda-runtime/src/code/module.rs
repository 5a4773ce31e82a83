//! The embedded code of one `cuda_kernel!`.

use super::image::Image;
use super::key::TableKey;

/// The images of one source. It loads on first use, once for each device.
pub struct Module {
    pub(crate) compiler: &'static str,
    pub(crate) images: &'static [Image],
    /// Whether its kernels may write its variables. `None` if nothing can.
    pub(crate) writes_variables: Option<bool>,
    pub(crate) key: TableKey,
}

impl Module {
    /// `compiler` is for messages: `NVRTC 13.0`.
    pub const fn new(compiler: &'static str, images: &'static [Image]) -> Module {
        Module { compiler, images, writes_variables: Some(false), key: TableKey::new() }
    }

    /// Says that kernels may write the module's variables, which puts its launches in order.
    pub const fn with_device_variables(mut self) -> Module {
        self.writes_variables = Some(true);
        self
    }

    /// Says that no `Global` names a variable of it, and that its kernels write none.
    pub const fn without_variables(mut self) -> Module {
        self.writes_variables = None;
        self
    }
}
