//! Builds sources with the toolkit that the environment selects, or with one that is installed here.

mod cache;
mod cases;
mod checked;
mod editor;
mod exports;
mod fallback;
mod files;
mod generated;
mod generics;
mod headers;
mod host_code;
mod includes;
mod interface;
mod language;
mod limits;
mod linking;
mod messages;
mod operations;
mod prepared;
mod system_headers;

use std::path::{Path, PathBuf};
use std::sync::Once;

use cuda_build::__private::{
    Build, Call, Compiler, Context, Diagnostic, Edition, Environment, Module, Place, Profile,
    Search, build,
};

/// A crate's folder, with a cache of its own.
struct Project {
    folder: tempfile::TempDir,
    variables: Vec<(&'static str, PathBuf)>,
    debug: bool,
}

/// The result of building one call.
struct Outcome {
    call: Call,
    build: Build,
}

impl Project {
    fn new() -> Project {
        static INSTALL: Once = Once::new();
        INSTALL.call_once(|| {
            if Search::run(&Environment::current()).wants_install {
                Edition::Cuda13.install(&Environment::current(), false).unwrap();
            }
            // This writes to the cache, so it gets a project of its own.
            let scratch = Project::empty();
            Compiler::usual(&scratch.context()).unwrap().unwrap().provide_assembler(false).unwrap();
        });
        Project::empty()
    }

    fn empty() -> Project {
        // The compilers do not repeat such a name as it is.
        let folder = tempfile::TempDir::with_prefix("é倍").unwrap();
        let variables = vec![
            ("CARGO_MANIFEST_DIR", folder.path().to_owned()),
            ("CUDA_KERNEL_CACHE", folder.path().join("cache")),
            ("CUDA_KERNEL_ARCH", "sm_75".into()),
        ];
        Project { folder, variables, debug: true }
    }

    /// A project in which nvcc's host compiler is the shell `script`.
    fn with_host_compiler(script: &str) -> Project {
        let mut project = Project::new();
        let host = project.folder.path().join("g++");
        project.write("g++", format!("#!/bin/sh\n{script}\n"));
        #[cfg(unix)]
        std::fs::set_permissions(&host, std::os::unix::fs::PermissionsExt::from_mode(0o755))
            .unwrap();
        project.variables.push(("NVCC_CCBIN", host));
        project
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Project {
        let path = self.folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
        self
    }

    fn context(&self) -> Context {
        let own = self.variables.iter().map(|(name, value)| (name.into(), value.into()));
        let environment =
            Environment::new(std::env::vars_os().chain(own), Path::new("/"), cfg!(windows));
        Context::new(environment, Profile { debug: self.debug, aarch64: false, simulator: false })
    }

    /// Builds `cuda_kernel! { tokens }`.
    fn call(&self, tokens: &str) -> Outcome {
        self.call_in(&self.context(), tokens)
    }

    fn call_in(&self, context: &Context, tokens: &str) -> Outcome {
        let call =
            Call::parse(tokens.parse().unwrap(), Some(&self.folder.path().join("src/main.rs")));
        assert!(call.errors.is_empty(), "{:?}", call.errors);
        Outcome { build: build(context, &call.request), call }
    }
}

/// Builds `cuda_kernel! { tokens }` in a new project.
fn call(tokens: &str) -> Outcome {
    Project::new().call(tokens)
}

/// Builds a file that holds `source`.
fn file(options: &str, source: &str) -> Outcome {
    Project::new().write("a.cu", source).call(&format!("#![file(\"a.cu\")] {options}"))
}

impl Outcome {
    #[track_caller]
    fn module(&self) -> &Module {
        match &self.build.outcome {
            Ok(module) => module,
            Err(_) => panic!("the build failed:\n{}", self.errors().join("\n")),
        }
    }

    #[track_caller]
    fn kernels(&self) -> Vec<String> {
        self.module().interface.kernels.iter().map(|kernel| kernel.item.path()).collect()
    }

    /// Whether the first image has the constant `value` as an operand.
    #[track_caller]
    fn stores(&self, value: i64) -> bool {
        self.module().images[0].ptx.contains(&format!(", {value};"))
    }

    /// Each error as its line, its token and its text.
    fn errors(&self) -> Vec<String> {
        self.build.outcome.as_ref().err().map_or_else(Vec::new, |errors| self.describe(errors))
    }

    #[track_caller]
    fn warnings(&self) -> Vec<String> {
        self.describe(&self.module().warnings)
    }

    fn describe(&self, diagnostics: &[Diagnostic]) -> Vec<String> {
        let describe = |diagnostic: &Diagnostic| match &diagnostic.place {
            Place::Text { file, range } => {
                let text = &self.build.unit.files[*file].text;
                let line = text[..range.start].matches('\n').count() + 1;
                format!("{line} `{}`: {}", &text[range.clone()], diagnostic.text())
            }
            place => format!("{place:?}: {}", diagnostic.text()),
        };
        diagnostics.iter().map(describe).collect()
    }
}

/// Whether there is one message for each pattern. A pattern is the start of its message, and then
/// further parts of it, each after a `|`.
fn fits(messages: &[String], patterns: &[&str]) -> bool {
    let fits = |(message, pattern): (&String, &&str)| {
        let mut parts = pattern.split('|');
        parts.next().is_some_and(|start| message.starts_with(start))
            && parts.all(|it| message.contains(it))
    };
    messages.len() == patterns.len() && messages.iter().zip(patterns).all(fits)
}

#[track_caller]
fn assert_fits(messages: &[String], patterns: &[&str]) {
    assert!(fits(messages, patterns), "expected {patterns:#?}\nfound {messages:#?}");
}
