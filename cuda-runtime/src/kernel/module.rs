//! Loads a module on a device: tries its images from the best one down, and explains a failure.

use std::fmt::Write;
use std::sync::atomic::Ordering;

use crate::backend::Failure;
use crate::code::{Image, Module, candidates};
use crate::context::{Context, LoadedModule};
use crate::error::{Error, Result};

impl Module {
    /// The module on this device, loaded on first use. `name` is the kernel or the variable that
    /// needs it, for messages.
    pub(super) fn load<'c>(
        &self,
        context: &'c Context,
        name: &'static str,
    ) -> Result<&'c LoadedModule> {
        context.loaded.modules.get_or_try_init(&self.key, || {
            let mut images = candidates(self.images, context.limits.arch);
            images.retain(|image| context.gpu().is_some() || image.as_ptx().is_some());
            let best_ptx = images.iter().copied().find(|image| image.as_ptx().is_some());
            // A prepared file of format 1 records this only for an architecture that has PTX.
            let prints = images.first().copied().into_iter().chain(best_ptx).any(|it| it.prints);
            context.loaded.prints.fetch_or(prints, Ordering::Relaxed);

            let mut refusals = Vec::new();
            for image in images {
                match context.call_reclaiming_memory(|backend| backend.load(image.code, prints))? {
                    Ok(id) => {
                        return Ok(LoadedModule {
                            id,
                            image,
                            ptx_arch: best_ptx.map(|it| it.arch),
                            variables: context.tracker().ledger.add_resource(),
                            symbols: self.symbols,
                        });
                    }
                    Err(failure @ (Failure::OutOfMemory | Failure::Fault { .. })) => {
                        return Err(context.error_from(failure));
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

    /// A load error with all the facts about the device and the module that a fix may depend on.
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
