//! Collects the associated types of a call's sets: the types in generic signatures that follow from a
//! type parameter, such as `Acc<T>::type`.
//!
//! Kernels that compute the same types share one, so generic code can pass one's output to the other. A
//! type that follows from several parameters belongs to the first one's set, and is generic over the rest.
//! For each member of that set, it forwards to a hidden associated type of the second one's set.

use cuda_build::__private::{Generic, GenericType, Interface, Type};
use proc_macro2::Ident;

use crate::names::{self, Names};

pub(super) struct Associated {
    pub(super) name: Ident,
    /// What it stands for in CUDA, if that has a name.
    origin: Option<String>,
    /// The set that it belongs to, and then the set of each of its own parameters.
    pub(super) sets: Vec<usize>,
    /// The type for each choice from those sets. The last changes fastest.
    pub(super) types: Vec<Type>,
    /// With several sets, the index of the associated type that each member of the first forwards to.
    pub(super) parts: Vec<usize>,
    /// The kernel and the parameter that first use it. `None` for a hidden one.
    pub(super) user: Option<(String, String)>,
}

pub(super) struct AssociatedTypes {
    pub(super) list: Vec<Associated>,
    /// The names that are taken in each set.
    names: Vec<Names>,
}

fn sets_of(generic: &Generic, parameters: &[usize]) -> Vec<usize> {
    parameters.iter().map(|&it| generic.types[it].1).collect()
}

impl AssociatedTypes {
    pub(super) fn new(interface: &Interface) -> Self {
        let mut all = AssociatedTypes {
            list: Vec::new(),
            names: vec![Names::default(); interface.sets.len()],
        };
        for generic in &interface.generics {
            let kernel = &interface.kernels[generic.instances[0]];
            for (index, param) in kernel.params.iter().enumerate() {
                if let Ok(GenericType::Associated { name, parameters, types }) =
                    interface.generic_type(generic, index)
                    && all.find(generic, &name, &parameters, &types).is_none()
                {
                    let user = Some((kernel.item.path(), names::of_parameter(param, index)));
                    all.add(interface, name, user, &sets_of(generic, &parameters), &types);
                }
            }
        }
        all
    }

    /// The associated type for a [`GenericType::Associated`] of `generic`.
    pub(super) fn find(
        &self,
        generic: &Generic,
        name: &Option<String>,
        parameters: &[usize],
        types: &[Type],
    ) -> Option<&Associated> {
        let sets = sets_of(generic, parameters);
        self.list.iter().find(|it| {
            it.user.is_some()
                && it.sets == sets
                && it.types == types
                && (name.is_none() || it.origin == *name)
        })
    }

    fn add(
        &mut self,
        interface: &Interface,
        origin: Option<String>,
        user: Option<(String, String)>,
        sets: &[usize],
        types: &[Type],
    ) -> usize {
        let each = types.chunks(types.len() / interface.sets[sets[0]].members.len());
        let parts = each
            .filter(|_| sets.len() > 1)
            .map(|it| self.add(interface, None, None, &sets[1..], it))
            .collect();
        let capitalized = |word: &str| {
            word.chars()
                .take(1)
                .flat_map(char::to_uppercase)
                .chain(word.chars().skip(1))
                .collect::<String>()
        };
        let of_parameter =
            user.as_ref().map(|(_, parameter)| parameter.split('_').map(capitalized).collect());
        let name = origin.clone().or(of_parameter).unwrap_or_else(|| "__Part".to_owned());
        let name = self.names[sets[0]].claim(&name);
        self.list.push(Associated {
            name,
            origin,
            sets: sets.to_vec(),
            types: types.to_vec(),
            parts,
            user,
        });
        self.list.len() - 1
    }
}
