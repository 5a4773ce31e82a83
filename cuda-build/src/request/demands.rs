//! The C++ in a call's options that is compiled after its source.

use super::generic::{Argument, GenericRequest, MAX_INSTANCES, SetRequest};
use super::operation::{OperationKind, OperationRequest, Stage};
use super::options::Request;
use crate::diagnostic::Setting;

/// What the options demand of the source.
#[derive(Default)]
pub(crate) struct Demands {
    /// Those of `instantiate`, and then those of each generic and of each operation.
    pub(crate) instances: Vec<Instance>,
    /// The types of all sets, by [`Setting::Member`].
    pub(crate) members: Vec<String>,
    /// The entries of all value lists, by [`Setting::Value`].
    pub(crate) values: Vec<String>,
    /// By [`Setting::Export`].
    pub(crate) exports: Vec<String>,
}

/// An instance of a template kernel.
pub(crate) struct Instance {
    /// The entry of an option that asks for it.
    pub(crate) setting: Setting,
    pub(crate) expression: String,
    pub(crate) name: InstanceName,
    /// For the kernel of an operation, its kind and its functions.
    pub(crate) operation: Option<(OperationKind, Vec<Callee>)>,
}

pub(crate) enum InstanceName {
    /// The path of a launcher of its own.
    Own(String),
    /// It shares a generic's launcher.
    Generic {
        path: String,
        /// For example `<float, 8>`.
        arguments: String,
        /// The positions among those of the `Variant`'s fields.
        values: Vec<usize>,
    },
}

/// One of the user's functions, as an instance of an operation calls it.
pub(crate) struct Callee {
    pub(crate) stage: Stage,
    /// Its place among the functions of all entries, by [`Setting::Function`].
    pub(crate) index: usize,
    /// Its name, with its namespaces.
    pub(crate) path: String,
    pub(crate) expression: String,
    /// How many template arguments the entry gives it.
    pub(crate) argument_count: usize,
}

impl Callee {
    /// Its name without namespaces, as its declaration has it.
    pub(crate) fn name(&self) -> &str {
        self.path.rsplit("::").next().unwrap_or_default()
    }
}

impl Instance {
    /// The functions of an operation, outermost first. Empty for any other instance.
    pub(crate) fn callees(&self) -> &[Callee] {
        self.operation.as_ref().map_or(&[], |it| &it.1)
    }
}

fn angled(arguments: &[String]) -> String {
    format!("<{}>", arguments.join(", "))
}

impl InstanceName {
    fn generic(template: &GenericRequest, arguments: &[String]) -> InstanceName {
        let values = template.fields().map(|(at, _)| at).collect();
        InstanceName::Generic { path: template.path.clone(), arguments: angled(arguments), values }
    }
}

impl Demands {
    pub(crate) fn of(request: &Request) -> Demands {
        let named = request.instances.iter().enumerate();
        let instances = named
            .map(|(index, (name, expression))| Instance {
                setting: Setting::Instance(index),
                expression: expression.clone(),
                name: InstanceName::Own(name.clone()),
                operation: None,
            })
            .collect();
        let members = request.sets.iter().flat_map(|it| it.members.clone()).collect();
        let mut demands =
            Demands { instances, members, values: Vec::new(), exports: request.exports.clone() };
        for (index, generic) in request.generics.iter().enumerate() {
            debug_assert!(generic.instance_count(&request.sets) <= MAX_INSTANCES);
            demands.instances.extend(generic.choices(&request.sets).iter().map(|it| Instance {
                setting: Setting::Generic(index),
                expression: generic.path.clone() + &angled(it),
                name: InstanceName::generic(generic, it),
                operation: None,
            }));
            demands.add_values(generic);
        }
        let mut functions = 0;
        for (index, operation) in request.operations.iter().enumerate() {
            demands.add_operation(Setting::Operation(index), operation, functions, &request.sets);
            functions += operation.functions.len();
        }
        demands
    }

    fn add_values(&mut self, generic: &GenericRequest) {
        for argument in &generic.arguments {
            if let Argument::Values { rows, .. } = argument {
                self.values.extend(rows.iter().flatten().cloned());
            }
        }
    }

    /// `first` is the number of functions in the entries before this one.
    fn add_operation(
        &mut self,
        setting: Setting,
        operation: &OperationRequest,
        first: usize,
        sets: &[SetRequest],
    ) {
        let template = operation.as_template();
        for (named, arguments) in operation.instances(sets) {
            let each = operation.functions.iter().zip(arguments).zip(first..);
            let callees = each.map(|(((stage, function), arguments), index)| {
                let list = if arguments.is_empty() { String::new() } else { angled(&arguments) };
                let (expression, argument_count) = (function.path.clone() + &list, arguments.len());
                Callee {
                    stage: *stage,
                    index,
                    path: function.path.clone(),
                    expression,
                    argument_count,
                }
            });
            self.instances.push(Instance {
                setting,
                expression: format!("__ck_kernel_{}::__ck_kernel()", self.instances.len()),
                name: match &named[..] {
                    [] => InstanceName::Own(operation.path.clone()),
                    named => InstanceName::generic(&template, named),
                },
                operation: Some((operation.kind, callees.collect())),
            });
        }
        self.add_values(&template);
    }

    /// The functions of all instances of operations.
    pub(crate) fn callees(&self) -> impl Iterator<Item = &Callee> {
        self.instances.iter().flat_map(Instance::callees)
    }

    /// Each piece of C++ other than an instance, with its place among the options.
    pub(crate) fn fragments(&self) -> impl Iterator<Item = (Setting, &str)> {
        let members = (0..).map(Setting::Member).zip(&self.members);
        let values = (0..).map(Setting::Value).zip(&self.values);
        let exports = (0..).map(Setting::Export).zip(&self.exports);
        members.chain(values).chain(exports).map(|(setting, text)| (setting, text.as_str()))
    }
}
