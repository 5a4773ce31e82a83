//! The embedded code of one `cuda_kernel!`, and loading it on a device.

use std::fmt::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use super::function::Function;
use super::image::{Image, candidates};
use super::table::{Key, Table};
use crate::backend::{Failure, ModuleId};
use crate::device::Context;
use crate::error::{Error, Result};
use crate::stream::Account;

/// The images of one source. It loads on first use, once for each device.
pub struct Module {
    compiler: &'static str,
    pub(super) images: &'static [Image],
    /// Whether its kernels may write its variables. `None` if nothing can.
    pub(super) writes_variables: Option<bool>,
    key: Key,
}

pub(super) struct LoadedModule {
    pub id: ModuleId,
    pub image: &'static Image,
    /// The best PTX for the device, whichever image is loaded.
    pub ptx: &'static str,
    /// Stands for all the module's variables, because any of its kernels may use any of them.
    pub variables: Account,
}

/// What one device has loaded.
#[derive(Default)]
pub(crate) struct Loaded {
    modules: Table<LoadedModule>,
    pub(super) functions: Table<Function>,
    prints: AtomicBool,
}

impl Loaded {
    /// Whether any of it calls `printf`.
    pub fn prints(&self) -> bool {
        self.prints.load(Ordering::Relaxed)
    }
}

impl Module {
    /// `compiler` is for messages: `NVRTC 13.0`.
    pub const fn new(compiler: &'static str, images: &'static [Image]) -> Module {
        Module { compiler, images, writes_variables: Some(false), key: Key::new() }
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

    /// `name` is the kernel or the variable that needs it.
    pub(super) fn load<'c>(
        &self,
        context: &'c Context,
        name: &'static str,
    ) -> Result<&'c LoadedModule> {
        context.loaded.modules.get_or_make(&self.key, || {
            let mut images = candidates(self.images, context.limits.arch);
            images.retain(|image| context.gpu().is_some() || image.as_ptx().is_some());
            let ptx = images.iter().find_map(|image| image.as_ptx()).unwrap_or_default();
            let prints = ptx.contains("vprintf");
            context.loaded.prints.fetch_or(prints, Ordering::Relaxed);

            let mut refusals = Vec::new();
            for image in images {
                match context.reclaiming(|backend| backend.load(image.code, prints))? {
                    Ok(id) => {
                        return Ok(LoadedModule {
                            id,
                            image,
                            ptx,
                            variables: context.books().ledger.open(),
                        });
                    }
                    Err(failure @ (Failure::OutOfMemory | Failure::Fault { .. })) => {
                        return Err(context.explain(failure));
                    }
                    Err(failure) => refusals.push((image, failure)),
                }
            }
            Err(self.unloadable(context, name, &refusals))
        })
    }

    fn unloadable(
        &self,
        context: &Context,
        name: &'static str,
        refusals: &[(&Image, Failure)],
    ) -> Error {
        let arch = context.limits.arch;
        let mut problem = String::from(if refusals.is_empty() {
            "no embedded code suits it"
        } else {
            "it refuses the embedded code"
        });
        for (image, failure) in refusals {
            let _ = write!(problem, "\n  {image}: {failure}");
        }
        let add = format!("add `sm_{arch}` to the `#![arch(...)]` of the kernel");
        let fix = match (refusals, context.gpu()) {
            ([], _) => format!("{add}, with a toolkit that knows it"),
            (_, None) => "run it on a GPU".into(),
            _ if refusals.iter().all(|(image, _)| image.as_ptx().is_some()) => {
                format!("{add} or build with CUDA_KERNEL_ARCH=sm_{arch}, or update the driver to the compiler's CUDA version")
            }
            _ => "update the driver to the compiler's CUDA version, or build with an older toolkit (CUDA_KERNEL_TOOLKIT)".into(),
        };
        self.failure(context, name, &problem, &fix)
    }

    /// An error that says everything about the device and the module that a fix may hang on.
    pub(super) fn failure(
        &self,
        context: &Context,
        name: &'static str,
        problem: &str,
        fix: &str,
    ) -> Error {
        let driver = context.gpu().map_or(String::new(), |gpu| {
            format!(" with a driver for CUDA {}.{}", gpu.cuda_version.0, gpu.cuda_version.1)
        });
        let embedded: Vec<_> = self.images.iter().map(Image::to_string).collect();
        let report = format!(
            "on {context}, an sm_{}{driver}: {problem}\nnote: {} built {}\nhelp: {fix}",
            context.limits.arch,
            self.compiler,
            embedded.join(", ")
        );
        Error::Load { name, report }
    }
}
