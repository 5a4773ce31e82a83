//! Loads a kernel on a device, and answers the questions that a launch has about it.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::backend::OptIn;
use crate::check::Source;
use crate::code::{Facts, Kernel};
use crate::context::{Context, Function, Routes};
use crate::error::Result;
use crate::order::{Access, Variables};

impl Kernel {
    #[inline]
    pub(crate) fn function<'c>(&self, context: &'c Context) -> Result<&'c Function> {
        context.loaded.functions.get_or_try_init(&self.key, || self.load(context))
    }

    #[cold]
    fn load(&self, context: &Context) -> Result<Function> {
        let (name, symbol) = (self.signature.name, self.signature.symbol);
        let module = self.module.load(context, name)?;
        let found =
            context.call_reclaiming_memory(|backend| backend.function(module.id, symbol))?;
        let Some((id, info)) = found.map_err(|failure| context.error_from(failure))? else {
            let problem = format!(
                "it runs the {}, from which `__CUDA_ARCH__` hides this kernel",
                module.image
            );
            let archs: Vec<&str> = self.signature.facts.code.iter().map(|it| it.arch).collect();
            let fix = format!(
                "the kernel exists for {}; use such a GPU, or compile the kernel for sm_{} too",
                archs.join(", "),
                context.limits.arch
            );
            return Err(self.module.failure(context, name, &problem, &fix));
        };
        if context.gpu().is_some() {
            self.list();
        }
        let Facts { may_use, may_write, .. } = *self.signature.facts;
        Ok(Function {
            id,
            info,
            variables: self.module.writes_variables.map(|writes| Variables {
                access: Access::whole(module.variables, writes),
                module: self.module.key.get(),
                may_use,
                may_write,
            }),
            routes: Routes::default(),
            image: module.image,
            code: self.signature.facts.code.iter().find(|it| Some(it.arch) == module.ptx_arch),
            has_shared_memory_opt_in: AtomicBool::new(false),
            source: Source { name, params: self.signature.params, table: module.image.checks },
        })
    }
}

impl Function {
    /// The threads that the kernel's `__launch_bounds__` allow.
    pub fn launch_bounds(&self) -> Option<u64> {
        self.code?.launch_bounds
    }

    /// Whether the kernel has no loop, call or atomic, so that each thread makes a fixed few
    /// accesses.
    pub fn is_straight_line(&self) -> bool {
        self.code.is_some_and(|it| it.is_straight_line)
    }

    /// Opts in to more shared memory than a block gets by default, if `dynamic_bytes` need that.
    #[inline]
    pub fn reserve_shared_memory(&self, context: &Context, dynamic_bytes: u64) -> Result<()> {
        let fixed = self.info.static_shared_bytes as u64;
        if fixed.saturating_add(dynamic_bytes) <= context.limits.default_shared_bytes
            || self.has_shared_memory_opt_in.load(Ordering::Acquire)
        {
            return Ok(());
        }
        self.opt_in_to_shared_memory(context)
    }

    /// Always asks for the maximum, so that threads which launch with different sizes cannot undo
    /// each other's opt-in.
    #[cold]
    fn opt_in_to_shared_memory(&self, context: &Context) -> Result<()> {
        let most =
            (context.limits.shared_bytes as usize).saturating_sub(self.info.static_shared_bytes);
        context.call(|backend| backend.opt_in(self.id, OptIn::DynamicSharedBytes(most)))?;
        self.has_shared_memory_opt_in.store(true, Ordering::Release);
        Ok(())
    }

    /// How many blocks of this size the whole device runs at once.
    pub fn resident_blocks(
        &self,
        context: &Context,
        threads: u64,
        shared_bytes: u64,
    ) -> Result<u64> {
        let shared = shared_bytes.saturating_add(self.info.static_shared_bytes as u64);
        if !(1..=self.info.max_threads.into()).contains(&threads)
            || shared > context.limits.shared_bytes
        {
            return Ok(0);
        }
        self.reserve_shared_memory(context, shared_bytes)?;
        let each = context
            .call(|backend| backend.occupancy(self.id, threads as u32, shared_bytes as usize))?;
        Ok(u64::from(each) * context.limits.multiprocessors)
    }

    /// The block that `Stream::threads` aims for.
    pub fn preferred_threads(&self) -> u32 {
        self.info.max_threads.clamp(1, 256)
    }
}
