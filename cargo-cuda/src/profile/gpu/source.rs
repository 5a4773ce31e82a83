//! What a kernel's PTX knows and Nsight Compute does not: the launcher's name, which files are the user's and what
//! messages call them, and which line has called an inlined function.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use cuda_ptx::__private::{
    Function, LineTable, Modifier, Module, Opcode, Space, Statement, TOOLKIT_PREFIX, Type,
    access_origins, demangle, parse,
};
use cuda_runtime::__private::Listing;
use cuda_runtime::__private::profile::Author;

use super::report::{Launch, Line};

/// The parameter that the checks add to a kernel.
const HIDDEN_PARAMETER: &str = "__checked_launch";

/// The kernels that a program has loaded, by symbol. Two calls of the macro may use one symbol.
pub(super) struct Sources(HashMap<String, Vec<Kernel>>);

#[derive(Default)]
pub(super) struct Kernel {
    pub(super) name: String,
    pub(super) author: Author,
    pub(super) is_checked: bool,
    /// Whether it is known to have no `double` in a buffer.
    pub(super) lacks_double_data: bool,
    /// Each line of its code and of the module's functions. Empty if its PTX is unknown, or has no lines.
    lines: BTreeMap<Line, Uses>,
    files: BTreeSet<String>,
}

#[derive(Default)]
struct Uses {
    /// For a line of the toolkit: the user's lines that it is inlined into.
    users: BTreeSet<Line>,
    /// The lines that it is directly inlined into.
    callers: BTreeSet<Line>,
}

impl Sources {
    pub(super) fn of(listings: &[Listing]) -> Sources {
        let mut kernels = HashMap::<_, Vec<_>>::new();
        for listing in listings {
            let module = parse(&listing.ptx).ok();
            for (symbol, name) in &listing.kernels {
                let found = module.as_ref().and_then(|module| {
                    Some(Kernel::of(module, module.functions.iter().find(|it| it.name == symbol)?))
                });
                // The runtime's own kernels come with no PTX.
                if !listing.ptx.is_empty() {
                    let kernel = Kernel { name: name.clone(), ..found.unwrap_or_default() };
                    kernels.entry(symbol.clone()).or_default().push(kernel);
                }
            }
        }
        Sources(kernels)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The kernel of this symbol that has most of the launch's lines.
    pub(super) fn find(&self, launch: &Launch) -> Option<&Kernel> {
        let lines = BTreeSet::from_iter(launch.instructions.iter().flat_map(|it| &it.lines));
        // One source may be compiled with checks and without. A failed check claims the log in this way.
        let has_log = launch.instructions.iter().any(|it| it.text.contains(".EXCH.64"));
        self.0.get(&launch.symbol)?.iter().max_by_key(|kernel| {
            let known = lines.iter().filter(|it| kernel.lines.contains_key(&kernel.labelled(it)));
            (known.count(), kernel.is_checked == has_log)
        })
    }
}

impl Kernel {
    /// A kernel that `cuda_kernel!` has not compiled.
    pub(super) fn foreign(symbol: &str) -> Kernel {
        let author = Author::of(symbol, std::iter::empty());
        Kernel { name: demangle::path(symbol).join("::"), author, ..Kernel::default() }
    }

    fn of(module: &Module<'_>, kernel: &Function<'_>) -> Kernel {
        let files = HashMap::<_, _>::from_iter(module.files.iter().map(|it| (it.number, &it.name)));
        let line = |[file, line, _]: [u32; 3]| Some((files.get(&file)?.to_string(), line));
        let (mut table, mut lines) = (LineTable::new(&module.files), BTreeMap::<Line, Uses>::new());
        for function in module.functions.iter().filter(|it| !it.is_kernel).chain([kernel]) {
            let locations = function.body.iter().filter_map(|statement| match statement {
                Statement::Location(location) => Some(location),
                _ => None,
            });
            for (location, source) in locations.zip(table.resolve(function)) {
                let Some(uses) = line(location.position).map(|it| lines.entry(it).or_default())
                else {
                    continue;
                };
                let user = source.line.map(|it| table.lines[it as usize]);
                uses.users.extend(user.map(|(file, line)| (file.to_owned(), line)));
                uses.callers.extend(location.inlined_at.and_then(line));
            }
        }
        Kernel {
            name: String::new(),
            author: Author::of(kernel.name, module.files.iter().map(|it| &*it.name)),
            is_checked: kernel.param_variables().any(|it| it.name == HIDDEN_PARAMETER),
            lacks_double_data: !has_double_data(kernel),
            files: files.into_values().cloned().collect(),
            lines,
        }
    }

    /// The line with its file named as in the PTX. Machine code may have an absolute path.
    fn labelled(&self, (path, line): &Line) -> Line {
        let path = path.replace('\\', "/");
        let fits = |label: &&String| {
            let tail = label.trim_start_matches(TOOLKIT_PREFIX).trim_start_matches("../");
            path.strip_suffix(tail).is_some_and(|head| head.is_empty() || head.ends_with('/'))
        };
        // The user may have a `kernel.h` too.
        let label = self.files.get(&path).or_else(|| {
            let is_toolkits = |it: &String| it.starts_with(TOOLKIT_PREFIX);
            self.files
                .iter()
                .filter(fits)
                .max_by_key(|it| (is_toolkits(it) == path.contains("/include/"), it.len()))
        });
        // The PTX has all of the user's files, unless it has no lines.
        let unknown =
            || if self.files.is_empty() { path.clone() } else { format!("{TOOLKIT_PREFIX}{path}") };
        (label.cloned().unwrap_or_else(unknown), *line)
    }

    /// The innermost line that the user wrote, for each instruction of `launch`.
    pub(super) fn lines(&self, launch: &Launch) -> Vec<Option<Line>> {
        let is_users = |(file, line): &&Line| !file.starts_with(TOOLKIT_PREFIX) && *line > 0;
        let uses = |line: &Line| self.lines.get(line);
        // The position of the latest instruction that each of the user's lines has had.
        let mut latest = HashMap::<Line, usize>::new();
        let mut found = Vec::new();
        for (at, instruction) in launch.instructions.iter().enumerate() {
            let all = Vec::from_iter(instruction.lines.iter().map(|it| self.labelled(it)));
            let is_caller =
                |line: &&Line| all.iter().filter_map(uses).any(|it| it.callers.contains(*line));
            let own = all.iter().filter(is_users).min_by_key(is_caller);
            latest.extend(all.iter().filter(is_users).map(|it| (it.clone(), at)));
            // Nsight Compute does not say which call a line of the toolkit belongs to. The nearest is the likeliest.
            let callers = all.iter().filter_map(uses).flat_map(|it| &it.users);
            found.push(own.or_else(|| callers.max_by_key(|it| latest.get(*it))).cloned());
        }
        found
    }
}

/// Whether the kernel has a `double` in a buffer. The maths library has its own tables of them.
fn has_double_data(kernel: &Function<'_>) -> bool {
    let origins = access_origins(kernel);
    kernel.instructions().any(|(at, instruction)| {
        let is_data = match instruction.opcode {
            Opcode::Ld => origins[at].is_some(),
            Opcode::St | Opcode::Atom | Opcode::Red => {
                !matches!(instruction.space(), Some(Space::Local | Space::Param))
            }
            _ => false,
        };
        is_data && instruction.modifiers.contains(&Modifier::Type(Type::F64))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_prepared_module_of_cuda_algorithms_is_recognised() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../cuda-algorithms/.cuda-kernels");
        let mut recognised = 0;
        for entry in std::fs::read_dir(folder).unwrap() {
            let bytes = std::fs::read(entry.unwrap().path()).unwrap();
            let text = String::from_utf8_lossy(&bytes);
            let directives = text.lines().filter(|it| it.trim_start().starts_with(".file"));
            let files = directives.filter_map(|it| it.split('"').nth(1));
            recognised += usize::from(Author::of("k", files) == Author::Algorithms);
        }
        assert_eq!(recognised, 3);
    }
}
