//! Words why a function does not fit `map`, `reduce`, `scan` or `filter`, on its name in the option.

use std::collections::{BTreeMap, HashSet};

use super::assembler::ADD_THE_OTHER_FILE;
use super::{locate, rules};
use crate::compiler::Job;
use crate::compiler::demands::is_about;
use crate::compiler::log::{Kind, Message};
use crate::compiler::operations::{self, Uncallable};
use crate::diagnostic::{Diagnostic, Place, Setting};
use crate::request::{Callee, Demands, Instance, OperationKind, Stage};
use crate::source::{File, Unit};

/// The function of an operation that a message is about.
#[derive(Clone, Copy)]
pub(super) struct Culprit<'a> {
    kind: OperationKind,
    instance: &'a Instance,
    callee: &'a Callee,
}

impl<'a> Culprit<'a> {
    /// Each function of each instance, after the index of the instance.
    fn all(demands: &'a Demands) -> impl Iterator<Item = (usize, Culprit<'a>)> {
        demands.instances.iter().enumerate().flat_map(|(at, instance)| {
            instance.operation.iter().flat_map(move |(kind, callees)| {
                callees.iter().map(move |callee| (at, Culprit { kind: *kind, instance, callee }))
            })
        })
    }

    /// `None` unless `message` arose in the code of an operation.
    pub(super) fn of(demands: &'a Demands, message: &Message) -> Option<Culprit<'a>> {
        let all = || Culprit::all(demands);
        let named = operations::named_function(message);
        let on_line = |it: &Culprit<'_>| is_about(message, it.setting());
        // All instances of an entry share its functions' lines, and the excerpt tells them apart.
        let is_shown = |it: &Culprit<'_>| {
            let address = format!("&{})", it.callee.expression);
            message.excerpt.as_ref().is_some_and(|it| it.0.contains(&address))
        };
        let found = all()
            .find(|(at, it)| on_line(it) && (is_shown(it) || named.is_some_and(|it| it.1 == *at)))
            .or_else(|| all().find(|(_, it)| on_line(it)))
            .or_else(|| all().find(|(at, it)| named == Some((it.callee.index, *at))))
            .or_else(|| all().find(|(at, _)| is_about(message, Setting::Instance(*at))))
            .or_else(|| {
                all().find(|(_, it)| {
                    operations::is_inside(message) || is_about(message, it.instance.setting)
                })
            });
        found.map(|it| it.1)
    }

    fn setting(self) -> Setting {
        Setting::Function(self.callee.index)
    }

    /// An error on the function's name in its entry. `words` follow that name.
    fn error(self, words: &str) -> Diagnostic {
        Diagnostic::new(self.setting(), format!("`{}` {words}", self.callee.expression))
    }

    fn what_fits(self) -> &'static str {
        what_fits(self.kind, self.callee.stage)
    }

    /// The help for something that can be called, and is no plain function of the source's.
    fn wrap(self) -> String {
        let (path, example) = (
            &self.callee.path,
            match self.callee.stage {
                Stage::Operator => ["float a, float b", "a, b"],
                Stage::Each | Stage::Finish => ["float x", "x"],
            },
        );
        let [parameters, arguments] = example;
        format!(
            "name a function that calls it, like `__device__ float own({parameters}) {{ return {path}({arguments}); }}`"
        )
    }

    /// The error for one of CUDA's functions, which have no debug information.
    fn foreign(self) -> Diagnostic {
        self.error("is not a function that the source defines").help(self.wrap())
    }

    fn kernel(self) -> Diagnostic {
        let words =
            format!("is a kernel, and `{}` takes a `__device__` function", self.kind.name());
        self.error(&words).help(self.what_fits())
    }

    /// The error for a name whose address is not that of one function. The source's tokens tell why.
    fn not_one_function(self, unit: &Unit, message: &Message) -> Diagnostic {
        let declared = declarations(unit, self.callee.name());
        let has = |word: &str| declared.iter().any(|it| it.has(unit, word));
        let functions = declared.iter().filter(|it| it.is_function(unit)).count();
        if declared.is_empty() {
            self.foreign()
        } else if functions == 0 {
            self.error("is not a function").help(self.what_fits())
        } else if has("template") && self.callee.argument_count == 0 {
            let name = &self.callee.path;
            self.error("is a template")
                .help(format!("give it its arguments, as in `{name}<float>` or `{name}<T: Real>`"))
        } else if functions > 1 {
            self.error("has several overloads").help("give the one that you mean a name of its own")
        } else if has("template") {
            self.error("is not an instance of that template").help(
                "give it an argument of the right kind for each of its parameters, in their order",
            )
        } else if message.is(Kind::Unusable) {
            self.error("is private or deleted").help(self.what_fits())
        } else if declared.iter().any(|it| it.is_member(unit)) {
            self.error("needs an object to be called on")
                .help("make it `static`, or move it out of its class")
        } else {
            self.error("does not have a fixed list of parameters").help(self.what_fits())
        }
    }

    fn explain(self, unit: &Unit, message: &Message) -> Diagnostic {
        let (name, misfit) = (self.callee.name(), operations::misfit(message));
        if misfit == Some("dialect") {
            let text = format!("`{}` needs C++17 or later", self.kind.name());
            return Diagnostic::new(self.instance.setting, text)
                .help("remove the flag `-std`, or move this function into a call of its own");
        }
        let is_on_line = self.is_on_line(message);
        let unknown = message.undefined_name().or(message.missing_member());
        // The compiler does not say which namespace it lacks.
        let namespace = || {
            let mut parts = self.callee.path.split("::");
            parts.find(|it| {
                message.is(Kind::NotTypeOrNamespace) && unit.occurrences(it).next().is_none()
            })
        };
        let declared = declarations(unit, name);
        if let Some(unknown) = unknown.or_else(namespace).filter(|_| is_on_line) {
            let is_macro = unit
                .occurrences(unknown)
                .any(|(file, at)| unit.files[file].spelling(at.wrapping_sub(1)) == "define");
            return match is_macro && unknown == name {
                true => self.error("is a macro").help(self.wrap()),
                false => rules::unknown_in_option(unit, self.setting(), unknown, false),
            };
        }
        if message.is(Kind::KernelCall)
            || matches!(&declared[..], [only] if only.has(unit, "__global__"))
        {
            return self.kernel();
        }
        let operator = self.instance.callees().iter().find(|it| it.stage == Stage::Operator);
        if let Some(key) = misfit
            && let Some(reason) = reason(key, operator.map_or("", |it| &it.expression))
        {
            return self.error(&reason).help(remedy(key).unwrap_or(self.what_fits()));
        }
        if message.is(Kind::HostUseInDeviceCode)
            && message.subject().is_some_and(|it| it.contains(name))
        {
            return match declared.first() {
                Some(it) => {
                    rules::needs_qualifier(unit.place(it.file, it.token), name, "__device__", true)
                }
                None => self.error("is not a `__device__` function").help(self.what_fits()),
            };
        }
        if is_on_line {
            return self.not_one_function(unit, message);
        }
        let error = self.error(&format!("cannot be called by `{}`", self.kind.name()));
        let is_readable = !operations::is_mentioned_in(&message.text);
        let reason = is_readable.then(|| locate::restyle(&message.text));
        (reason.into_iter().fold(error, Diagnostic::note))
            .help("its parameters and its result must be plain values that device code can copy")
    }

    /// Whether `message` is about the function's name itself, and not about a use of it.
    fn is_on_line(self, message: &Message) -> bool {
        is_about(message, self.setting()) && message.backtrace.is_empty()
    }
}

/// A token outside the bodies of functions that seems to declare a name.
struct Declaration {
    file: usize,
    token: usize,
}

impl Declaration {
    fn is_function(&self, unit: &Unit) -> bool {
        unit.files[self.file].spelling(self.token + 1) == "("
    }

    fn is_member(&self, unit: &Unit) -> bool {
        !unit.files[self.file].at_namespace_scope()[self.token]
    }

    /// Whether `word` stands in front of the name.
    fn has(&self, unit: &Unit, word: &str) -> bool {
        let file = &unit.files[self.file];
        (file.statement(self.token).start..self.token).any(|at| file.spelling(at) == word)
    }
}

/// The declarations of `name`. Where a function has a definition, those without a body are left out.
fn declarations(unit: &Unit, name: &str) -> Vec<Declaration> {
    let declares = |&(file, at): &(usize, usize)| {
        let (file, before) = (&unit.files[file], at.wrapping_sub(1));
        (file.is_word(before) || matches!(file.spelling(before), "*" | "&" | ">"))
            && !file.tokens()[at].in_directive
            && !is_in_body(file, at)
    };
    let mut found: Vec<_> = unit.occurrences(name).take(200).filter(declares).collect();
    let has_body = |&(file, at): &(usize, usize)| {
        let file = &unit.files[file];
        file.spelling(at + 1) == "(" && file.spelling(file.statement(at).end - 1) == "{"
    };
    if found.iter().any(has_body) {
        found.retain(has_body);
    }
    found.into_iter().map(|(file, token)| Declaration { file, token }).collect()
}

/// Whether the token `at` is in the body of a function at namespace scope.
fn is_in_body(file: &File, at: usize) -> bool {
    let open = (file.declaration(at).start..at).find(|&it| file.spelling(it) == "{");
    open.is_some_and(|it| matches!(file.spelling(it.wrapping_sub(1)), ")" | "noexcept"))
}

/// Whether a mistake at `place` may have changed or lost the type of a function.
fn may_change_types(unit: &Unit, place: &Place) -> bool {
    match place {
        Place::Text { file, range } => {
            let file = &unit.files[*file];
            let at = file.tokens_in(range.clone()).start;
            let mut head = file.declaration(at).take_while(|&it| file.spelling(it) != "{");
            let is_function_name = file.is_word(at.wrapping_sub(1)) && file.spelling(at + 1) == "(";
            !(is_function_name || is_in_body(file, at))
                || head.any(|it| file.spelling(it) == "auto")
        }
        Place::Setting(Setting::Function(_)) => false,
        Place::Call | Place::Setting(_) => true,
    }
}

/// The functions that have had their error, by their paths.
#[derive(Default)]
pub(super) struct Blamed {
    all: HashSet<String>,
    /// Those whose types the compiler does not know, so that it cannot judge others beside them.
    untyped: HashSet<String>,
}

impl Blamed {
    /// The error for `message`, unless it repeats one of the `earlier` errors or follows from it.
    pub(super) fn judge(
        &mut self,
        job: Job<'_>,
        earlier: &[Diagnostic],
        culprit: Culprit<'_>,
        message: &Message,
    ) -> Option<Diagnostic> {
        let is_among = |set: &HashSet<String>| {
            culprit.instance.callees().iter().any(|it| set.contains(&it.path))
        };
        let is_on_line = culprit.is_on_line(message);
        let is_independent = match operations::misfit(message) {
            Some(_) => !is_among(&self.untyped),
            None if is_on_line || message.is(Kind::HostUseInDeviceCode) => true,
            None => earlier.is_empty(),
        };
        let path = &culprit.callee.path;
        self.untyped.extend(is_on_line.then(|| path.clone()));
        let is_new = is_independent
            && !earlier.iter().any(|it| may_change_types(job.unit, &it.place))
            && self.all.insert(path.clone());
        let error = is_new.then(|| culprit.explain(job.unit, message));
        error.filter(|error| earlier.iter().all(|it| it.message != error.message))
    }
}

/// An error for each of the `functions`, which are by [`Setting::Function`].
pub(crate) fn uncallable(job: Job<'_>, functions: &BTreeMap<usize, Uncallable>) -> Vec<Diagnostic> {
    let (unit, mut seen) = (job.unit, HashSet::new());
    let error = |(_, culprit): (usize, Culprit<'_>)| {
        let Culprit { callee, .. } = culprit;
        let why = functions.get(&callee.index).filter(|_| seen.insert(callee.path.clone()))?;
        Some(match (why, declarations(unit, callee.name()).first()) {
            (Uncallable::Kernel, _) => culprit.kernel(),
            (Uncallable::Undefined, Some(it)) => {
                let text = format!("`{}` is declared and never defined", callee.path);
                Diagnostic::new(unit.place(it.file, it.token), text).help(ADD_THE_OTHER_FILE)
            }
            (Uncallable::Undefined, None) => culprit.foreign(),
        })
    };
    Culprit::all(job.demands).filter_map(error).collect()
}

/// What fits the place of `callee`.
fn what_fits(kind: OperationKind, stage: Stage) -> &'static str {
    match (kind, stage) {
        (_, Stage::Operator) => {
            "an operator takes two values of one type and returns that type, as `float add(float a, float b)` does"
        }
        (_, Stage::Finish) => {
            "the function around an operator takes its result and returns a value, as `float root(float x)` does"
        }
        (OperationKind::Filter, Stage::Each) => {
            "`filter` takes a function like `bool keep(float x, float limit)`, whose first parameter is the element"
        }
        (OperationKind::Map, Stage::Each) => {
            "`map` takes a function that returns a value or writes a `T &`, with parameters `T`, `const T &`, `T &` or `const T *`"
        }
        (_, Stage::Each) => {
            "the function inside an operator returns the operator's type, with parameters `T`, `const T &`, `T &` or `const T *`"
        }
    }
}

/// The words after a function's name for a `key` of `compiler/operations/signatures.h`.
fn reason(key: &str, operator: &str) -> Option<String> {
    Some(match key {
        "pointer" => "takes a pointer that is not a `const T *`".into(),
        "types" => "takes or returns something that cannot be an element, such as a pointer, an array or an incomplete type".into(),
        "copy" => "takes or returns a type that cannot be copied, or that has a destructor".into(),
        "too many" => "has more than 32 parameters".into(),
        "too large" => "has parameters of more than 2048 bytes together".into(),
        "too large to combine" => "has elements of more than 256 bytes, which only `map` can take".into(),
        "no result" => "returns nothing, and has no parameter that it can write".into(),
        "no value" => format!("returns nothing for `{operator}` to combine"),
        "no elements" => "has no parameter for an element".into(),
        "no bool" => "does not return a `bool`".into(),
        "first" => "does not start with the element to keep, as a `T` or a `const T &`".into(),
        "operator arity" => "does not have two parameters".into(),
        "operator types" => "does not have one type for its parameters and its result".into(),
        "other type" => format!("does not return the type that `{operator}` combines"),
        "finish" => format!("does not take just the result of `{operator}` and return a value"),
        _ => return None,
    })
}

/// The way out for a `key`, where the function has the right form.
fn remedy(key: &str) -> Option<&'static str> {
    Some(match key {
        "pointer" => "take a `T &` to write one element, or a `const T *` to read a whole buffer",
        "copy" => "elements move as plain bytes, so use a struct of numbers",
        "too many" => "group some of them in a struct",
        "too large" => "take a large one as a `const T *`, which gets a whole buffer",
        "too large to combine" => {
            "work on the elements' indices, and look them up through a `const T *`"
        }
        _ => return None,
    })
}
