//! From a request to a module: through the cache, or through a compiler.

use crate::arch::{self, Arch, Newer};
use crate::compiler::flags::Flags;
use crate::compiler::program::Repairs;
use crate::compiler::{self, Compiler, Goal, Job, Output};
use crate::context::{Context, in_parallel};
use crate::diagnose::{self, Diagnosis};
use crate::diagnostic::{Diagnostic, Place, Setting, deduplicate};
use crate::environment::ARCH;
use crate::module::{Image, Module};
use crate::reflect::{self, Reading, Sighting};
use crate::request::{CompilerKind, Request};
use crate::source::{self, Unit, header_names};
use crate::store::Key;
use crate::toolkit::{Toolkit, native};

/// What a request came to.
#[derive(Debug)]
pub struct Build {
    /// The texts that the diagnostics' places refer to.
    pub unit: Unit,
    /// The module, or at least one error.
    pub outcome: Result<Module, Vec<Diagnostic>>,
}

/// Builds `request`.
pub fn build(context: &Context, request: &Request) -> Build {
    let mut unit = Unit::default();
    let mut outcome = Flags::sort(request).and_then(|flags| {
        unit.load(request, &flags.folders, &context.manifest)?;
        cached(context, request, &flags, &mut unit)
    });
    if let Ok(module) = &mut outcome {
        let bare = request.inline.as_ref().is_some_and(|inline| inline.bare);
        source::comment::attach(&unit, bare, &mut module.interface);
    }
    Build { unit, outcome }
}

/// Why a compile gave no module.
enum Failure {
    Errors(Diagnosis),
    /// The compiler could not find this header. The diagnosis holds if there is none.
    Header(String, Diagnosis),
}

impl<T: Into<Vec<Diagnostic>>> From<T> for Failure {
    fn from(errors: T) -> Failure {
        Failure::Errors(Diagnosis { errors: errors.into(), ..Diagnosis::default() })
    }
}

fn cached(
    context: &Context,
    request: &Request,
    flags: &Flags,
    unit: &mut Unit,
) -> Result<Module, Vec<Diagnostic>> {
    let toolkit = context.search.toolkit.as_ref().ok_or_else(|| context.search.failure())?;
    let newer = newer(context, request)?;
    loop {
        let key = key(context, toolkit, request, &newer, unit);
        if let Some(module) = context.cache.module(key) {
            return Ok(module);
        }
        // Where a header's name is computed, the entry holds that name, and the header is part of
        // the next key.
        if context.cache.fact::<String>(key).is_some_and(|header| unit.add_computed(&header)) {
            continue;
        }
        match (Plan { context, toolkit, request, flags, unit, newer: &newer }).compile() {
            Ok(module) => {
                context.cache.put_module(key, &module);
                return Ok(module);
            }
            Err(Failure::Header(name, _)) if unit.add_computed(&name) => {
                context.cache.put_fact(key, &name)
            }
            Err(Failure::Header(_, diagnosis) | Failure::Errors(diagnosis)) => {
                return Err(diagnosis.errors);
            }
        }
    }
}

fn newer(context: &Context, request: &Request) -> Result<Newer, Diagnostic> {
    let usual = if context.profile.debug { "native" } else { "all" };
    let value = context.environment.get(ARCH).map_or(usual.into(), |it| it.to_string_lossy());
    let native = || native::archs(&context.environment, &context.cache);
    Newer::parse(if request.closed { "" } else { &value }, context.profile.aarch64, native).map_err(
        |name| {
            Diagnostic::new(
                Place::Call,
                format!("{ARCH} has `{name}`, which is not an architecture"),
            )
            .help("set it to `all`, to `native`, or to a list such as `sm_86,sm_90`")
        },
    )
}

fn key(context: &Context, toolkit: &Toolkit, request: &Request, newer: &Newer, unit: &Unit) -> Key {
    let profile = context.profile;
    let mut key = compiler::identify(Key::builder("module"), context, toolkit);
    key = key.value(&(request, newer, profile.debug, profile.simulator, &unit.computed));
    if profile.debug {
        // The machine code's line information names the sources by their whole paths.
        key = key.bytes(context.manifest.as_os_str().as_encoded_bytes());
    }
    for file in &unit.files {
        key = key.bytes(&file.text).value(&(&file.label, &file.includes));
        let of_toolkit = header_names(file)
            .into_iter()
            .filter_map(|it| toolkit.header(&file.text[it.start + 1..it.end - 1]));
        key = of_toolkit.fold(key, |key, header| key.file(&header));
    }
    key.finish()
}

#[derive(Clone, Copy)]
struct Plan<'a> {
    context: &'a Context,
    toolkit: &'a Toolkit,
    request: &'a Request,
    flags: &'a Flags,
    unit: &'a Unit,
    newer: &'a Newer,
}

/// One piece of work that can run beside the others.
#[derive(Clone, Copy, PartialEq)]
enum Task {
    Image(Arch),
    /// PTX with line information, for the simulator in a build whose machine code must have none.
    Lines(Arch),
    Read(Arch),
}

enum Done {
    Compiled(Output),
    Read(Option<Reading>),
}

impl Plan<'_> {
    /// Chooses the compiler.
    fn compile(self) -> Result<Module, Failure> {
        let find = |kind| Compiler::find(self.context, self.toolkit, kind);
        let forced = self.request.compiler;
        let first = forced
            .map_or_else(|| find(CompilerKind::Nvrtc).or_else(|| find(CompilerKind::Nvcc)), find);
        let mut compiler = first.ok_or_else(|| self.absent())??;
        loop {
            let failure = match self.compile_with(&compiler) {
                Ok(module) => return Ok(module),
                Err(failure) => failure,
            };
            let (Failure::Errors(diagnosis) | Failure::Header(_, diagnosis)) = &failure;
            if compiler.kind == CompilerKind::Nvcc {
                return Err(failure);
            } else if diagnosis.unmarked_constexpr && !compiler.unmarked_is_device {
                compiler.unmarked_is_device = true;
            } else if let Failure::Header(name, _) = &failure
                && self.unit.has_header(name)
            {
                return Err(failure);
            } else if let Some(Ok(nvcc)) = (diagnosis.nvcc_may_help && forced.is_none())
                .then(|| find(CompilerKind::Nvcc))
                .flatten()
            {
                compiler = nvcc;
            } else {
                return Err(failure);
            }
        }
    }

    fn absent(&self) -> Diagnostic {
        let (name, help) = match self.request.compiler {
            Some(CompilerKind::Nvcc) => {
                ("nvcc", "run `cargo cuda setup --nvcc`, or remove this option")
            }
            _ => ("NVRTC", "run `cargo cuda setup`, or remove this option"),
        };
        Diagnostic::new(
            Setting::Compiler,
            format!("the toolkit in {} has no {name}", self.toolkit.root.display()),
        )
        .help(help)
    }

    fn named_archs(&self, compiler: &Compiler<'_>) -> Result<Vec<Arch>, Diagnostic> {
        let (named, supported) = (&self.request.archs, &compiler.facts.archs);
        let known = |arch: &Arch| {
            let first = match arch.suffix {
                Some('a') => 90,
                Some(_) => 100,
                None => 0,
            };
            supported.contains(&arch.number) && arch.number >= first
        };
        if let Some(index) = named.iter().position(|arch| !known(arch)) {
            let list: Vec<String> =
                supported.iter().map(|&it| Arch::plain(it).to_string()).collect();
            let message = format!("{} cannot compile for {}", compiler.name(), named[index]);
            return Err(Diagnostic::new(Setting::Arch(index), message)
                .help(format!("it knows {}", list.join(", "))));
        }
        Ok(if named.is_empty() { vec![arch::default(supported)] } else { named.clone() })
    }

    fn compile_with(&self, compiler: &Compiler<'_>) -> Result<Module, Failure> {
        let (unit, profile) = (self.unit, self.context.profile);
        let named = self.named_archs(compiler)?;
        let (added, unknown): (Vec<Arch>, Vec<Arch>) = self
            .newer
            .after(&named, &compiler.facts.archs)
            .into_iter()
            .partition(|arch| compiler.facts.archs.contains(&arch.number));
        let mut warnings: Vec<Diagnostic> = unknown
            .iter()
            .map(|&arch| skipped(arch, &format!("{} does not know it", compiler.name())))
            .collect();
        let all: Vec<Arch> = named.iter().chain(&added).copied().collect();
        // Unless the source looks at the architecture, one reading holds for all.
        let varies = unit.mentions("__CUDA_ARCH")
            || self.flags.directives.iter().any(|(it, _)| it.contains("__CUDA_ARCH"));
        let peeks = if varies && self.request.archs.is_empty() {
            thresholds(unit, named[0], compiler)
        } else {
            Vec::new()
        };

        let mut tasks: Vec<Task> = named.iter().map(|&it| Task::Image(it)).collect();
        tasks
            .extend(all.iter().take(if varies { usize::MAX } else { 1 }).map(|&it| Task::Read(it)));
        tasks.extend(added.iter().map(|&it| Task::Image(it)));
        tasks.extend(
            named.iter().filter(|_| profile.simulator && !profile.debug).map(|&it| Task::Lines(it)),
        );
        tasks.extend(peeks.iter().filter(|it| !all.contains(it)).map(|&it| Task::Read(it)));

        let (repairs, instances) = (&Repairs::default(), &self.request.instances[..]);
        let job = |arch| Job {
            compiler,
            unit,
            flags: self.flags,
            instances,
            arch,
            goal: Goal::MachineCode,
            line_info: profile.debug,
            repairs,
            probes: "",
        };
        let done = in_parallel(&tasks, self.context.slots.count, |task| match *task {
            Task::Image(arch) => job(arch).run().map(Done::Compiled),
            Task::Lines(arch) => {
                Job { goal: Goal::Ptx, line_info: true, ..job(arch) }.run().map(Done::Compiled)
            }
            Task::Read(arch) => reflect::read(job(arch)).map(Done::Read),
        });
        let (mut outputs, mut readings, mut lines) = (Vec::new(), Vec::new(), Vec::new());
        for (task, done) in tasks.into_iter().zip(done) {
            match (task, done?) {
                (Task::Image(arch), Done::Compiled(output)) => outputs.push((arch, output)),
                (_, Done::Compiled(output)) => lines.push(output.ptx),
                (Task::Read(arch), Done::Read(Some(reading))) => readings.push((arch, reading)),
                (_, Done::Read(_)) => {}
            }
        }
        let reading =
            |arch: Arch| readings.iter().find(|(it, _)| !varies || *it == arch).map(|(_, it)| it);

        let (mut images, mut outlines) = (Vec::new(), Vec::new());
        let mut lines = lines.into_iter();
        for (arch, output) in outputs {
            let is_named = named.contains(&arch);
            let output = if output.success && reading(arch).is_none() {
                Job { goal: Goal::DebugInfo, ..job(arch) }.run()?
            } else {
                output
            };
            if !output.success || reading(arch).is_none() {
                let errors = diagnose::log::errors(&output.log);
                if is_named {
                    let header =
                        errors.iter().find_map(diagnose::missing_header).map(str::to_owned);
                    let diagnosis = diagnose::errors(job(arch), output);
                    return Err(match header {
                        Some(name) => Failure::Header(name, diagnosis),
                        None => Failure::Errors(diagnosis),
                    });
                }
                warnings.push(skipped(
                    arch,
                    errors.first().map_or("it does not compile", |it| &it.text),
                ));
                continue;
            }
            if is_named {
                let impossible = diagnose::impossible_bounds(unit, &output.ptx);
                if !impossible.is_empty() {
                    return Err(impossible.into());
                }
                warnings.extend(diagnose::warnings(job(arch), &output));
            }
            let unreadable = |error| {
                Diagnostic::new(
                    Place::Call,
                    format!("the PTX of {} cannot be read: {error}", compiler.name()),
                )
            };
            outlines.push(cuda_ptx::outline(&output.ptx).map_err(unreadable)?);
            let ptx = if is_named {
                lines.next().filter(|it| !it.is_empty()).unwrap_or(output.ptx)
            } else {
                String::new()
            };
            images.push(Image { arch, cubin: output.cubin, ptx });
        }

        let mut hidden = hidden_kernels(named[0], &peeks, &readings);
        let sightings: Vec<Sighting<'_>> = images
            .iter()
            .zip(&outlines)
            .filter_map(|(image, outline)| {
                Some(Sighting {
                    arch: image.arch,
                    named: named.contains(&image.arch),
                    reading: reading(image.arch)?,
                    outline,
                })
            })
            .collect();
        let interface = reflect::bind(unit, &sightings, &mut hidden).map_err(|mut errors| {
            deduplicate(&mut errors);
            errors
        })?;
        warnings.append(&mut hidden);
        deduplicate(&mut warnings);
        Ok(Module { compiler: compiler.name(), images, interface, warnings })
    }
}

fn skipped(arch: Arch, reason: &str) -> Diagnostic {
    Diagnostic::new(Place::Call, format!("there is no machine code for {arch}: {reason}"))
        .note("such a GPU compiles the PTX when the program first launches a kernel")
}

/// The architectures at which `__CUDA_ARCH__` may uncover a kernel: those that the source compares
/// it with, and the newest.
fn thresholds(unit: &Unit, base: Arch, compiler: &Compiler<'_>) -> Vec<Arch> {
    let newer = compiler.facts.archs.iter().copied().filter(|&number| number > base.number);
    let compared = |number: &u32| {
        let text = format!("{number}0");
        unit.occurrences(&text).any(|(file, at)| unit.files[file].tokens()[at].in_directive)
    };
    let mut numbers: Vec<u32> = newer.clone().filter(compared).chain(newer.last()).collect();
    numbers.dedup();
    numbers.into_iter().map(Arch::plain).collect()
}

/// A warning for each of the `peeks` that has kernels which no older architecture has.
fn hidden_kernels(base: Arch, peeks: &[Arch], readings: &[(Arch, Reading)]) -> Vec<Diagnostic> {
    let items = |arch: Arch| {
        readings.iter().filter(move |(it, _)| *it == arch).flat_map(|(_, it)| it.kernel_items())
    };
    let mut seen: std::collections::HashSet<String> = items(base).map(|item| item.path()).collect();
    let warn = |&arch: &Arch| {
        let hidden: Vec<_> = items(arch).filter(|item| seen.insert(item.path())).collect();
        let first = hidden.first()?;
        let message = format!(
            "`{}` gets no launcher, because `__CUDA_ARCH__` hides it on {base}",
            first.path()
        );
        let mut warning = Diagnostic::new(first.place.clone(), message);
        if hidden.len() > 1 {
            warning =
                warning.note(format!("it is one of {} such kernels that {arch} has", hidden.len()));
        }
        Some(warning.help(format!(
            "add `#![arch({base}, {arch}..)]`, or `#![arch({base}..)]` to go without it"
        )))
    };
    peeks.iter().filter_map(warn).collect()
}
