//! Groups a call's kernels by the Rust function that launches them.

use cuda_build::__private::{Generic, Interface, Kernel, Naming, Operation, OperationKind};

/// A plain kernel, or all the instances of a generic.
pub(super) struct Launcher<'a> {
    /// The index of each kernel, in the generic's order.
    pub(super) indices: Vec<usize>,
    /// The first of them. All have its name, and are checked and trusted as it is.
    pub(super) first: &'a Kernel,
    pub(super) generic: Option<&'a Generic>,
}

impl<'a> Launcher<'a> {
    /// The launchers of `interface`, in the order of its kernels.
    pub(super) fn all(interface: &'a Interface) -> Vec<Launcher<'a>> {
        let launcher = |(index, first): (usize, &'a Kernel)| match first.naming {
            Naming::Own | Naming::Source { .. } => {
                Some(Launcher { indices: vec![index], first, generic: None })
            }
            Naming::Generic { .. } => {
                let generic = interface.generics.iter().find(|it| it.instances[0] == index)?;
                Some(Launcher { indices: generic.instances.clone(), first, generic: Some(generic) })
            }
        };
        interface.kernels.iter().enumerate().filter_map(launcher).collect()
    }

    /// Whether it is an instance that the source makes itself, so that nobody asked for its name.
    pub(super) fn is_incidental(&self) -> bool {
        matches!(self.first.naming, Naming::Source { .. })
    }
}

/// One Rust function that launches an operation, in terms of the indices of the kernel's parameters.
pub(super) struct Form {
    /// The parameters that it takes after the stream, in its order.
    pub(super) params: Vec<usize>,
    /// The pointer whose one element it waits for and returns.
    pub(super) returned: Option<usize>,
}

impl Form {
    /// The function that has the operation's name.
    pub(super) fn main(operation: &Operation) -> Form {
        let (leading, returned) = match operation.kind {
            OperationKind::Reduce => (Some(operation.initial()), Some(operation.result())),
            OperationKind::Filter => (Some(operation.result()), Some(operation.kept())),
            OperationKind::Map | OperationKind::Scan => {
                (operation.has_result.then(|| operation.result()), None)
            }
        };
        Form { params: leading.into_iter().chain(0..operation.operands.len()).collect(), returned }
    }

    /// The function `to`, which takes a buffer for what this one returns.
    pub(super) fn to(&self) -> Option<Form> {
        Some(Form { params: [&[self.returned?][..], &self.params].concat(), returned: None })
    }
}
