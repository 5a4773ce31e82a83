//! The C++ in a call's options that is compiled after its source.

use super::generic::{Argument, MAX_INSTANCES};
use super::options::Request;
use crate::diagnostic::Setting;

/// What the options demand of the source.
#[derive(Default)]
pub(crate) struct Demands {
    /// Those of `instantiate`, and then those of each generic.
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
    /// The entry of `instantiate` or `generic` that asks for it.
    pub(crate) setting: Setting,
    pub(crate) expression: String,
    pub(crate) name: InstanceName,
}

pub(crate) enum InstanceName {
    /// Its launcher's name, from `instantiate`.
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

impl Demands {
    pub(crate) fn of(request: &Request) -> Demands {
        let named = request.instances.iter().enumerate();
        let mut instances: Vec<Instance> = named
            .map(|(index, (name, expression))| Instance {
                setting: Setting::Instance(index),
                expression: expression.clone(),
                name: InstanceName::Own(name.clone()),
            })
            .collect();
        let mut values = Vec::new();
        for (index, generic) in request.generics.iter().enumerate() {
            debug_assert!(generic.instance_count(&request.sets) <= MAX_INSTANCES);
            instances.extend(generic.instances(&request.sets).into_iter().map(|arguments| {
                Instance {
                    setting: Setting::Generic(index),
                    expression: format!("{}{arguments}", generic.path),
                    name: InstanceName::Generic {
                        path: generic.path.clone(),
                        arguments,
                        values: generic.fields().map(|(at, _)| at).collect(),
                    },
                }
            }));
            for argument in &generic.arguments {
                if let Argument::Values { rows, .. } = argument {
                    values.extend(rows.iter().flatten().cloned());
                }
            }
        }
        let members = request.sets.iter().flat_map(|it| it.members.clone()).collect();
        Demands { instances, members, values, exports: request.exports.clone() }
    }

    /// Each piece of C++ other than an instance, with its place among the options.
    pub(crate) fn fragments(&self) -> impl Iterator<Item = (Setting, &str)> {
        let members = (0..).map(Setting::Member).zip(&self.members);
        let values = (0..).map(Setting::Value).zip(&self.values);
        let exports = (0..).map(Setting::Export).zip(&self.exports);
        members.chain(values).chain(exports).map(|(setting, text)| (setting, text.as_str()))
    }
}
