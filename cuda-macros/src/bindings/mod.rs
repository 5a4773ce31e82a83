//! Parses the options `use` and `derive`, and checks their names against a call's types. What depends
//! on a Rust type is checked by the code that `expand/used.rs` writes.

mod catalog;
mod derives;
mod list;
mod uses;

use cuda_build::__private::{Call, Interface, Report, Type, Unit};

use catalog::Catalog;
pub(crate) use derives::Derive;
pub(crate) use uses::{Use, used_names};

/// What a call says about the Rust side of its types.
#[derive(Default)]
pub(crate) struct Bindings {
    pub(crate) uses: Vec<Use>,
    pub(crate) derives: Vec<Derive>,
    /// Whether rustc is to check each `use`. An editor only needs the types.
    pub(crate) is_checked: bool,
}

impl Bindings {
    /// The options of a call that is being built.
    pub(crate) fn read(
        call: &Call,
        unit: &Unit,
        interface: &Interface,
    ) -> Result<Bindings, Vec<Report>> {
        let mut errors = Vec::new();
        let bindings = Bindings::valid(call, unit, interface, &mut errors);
        if errors.is_empty() { Ok(Bindings { is_checked: true, ..bindings }) } else { Err(errors) }
    }

    /// The options of a call that is being edited, without the entries that are half typed.
    pub(crate) fn for_editor(call: &Call, unit: &Unit, interface: &Interface) -> Bindings {
        Bindings::valid(call, unit, interface, &mut Vec::new())
    }

    fn valid(call: &Call, unit: &Unit, interface: &Interface, errors: &mut Vec<Report>) -> Self {
        if call.uses.is_empty() && call.derives.is_empty() {
            return Bindings::default();
        }
        let catalog = Catalog::new(unit, interface);
        let uses = uses::read(call, &catalog, errors);
        let derives = derives::read(call, &catalog, &uses, errors);
        Bindings { uses, derives, is_checked: false }
    }

    /// The index of the `use` for `ty` itself.
    pub(crate) fn use_of(&self, ty: &Type) -> Option<usize> {
        self.uses.iter().position(|it| it.target.as_ref() == Some(ty))
    }
}

/// `ty` without the arrays around it.
pub(crate) fn innermost(ty: &Type) -> &Type {
    match ty {
        Type::Array(element, _) => innermost(element),
        _ => ty,
    }
}

/// `ty` without the arrays and the pointers around it.
pub(crate) fn named_type(ty: &Type) -> &Type {
    match ty {
        Type::Array(inner, _) | Type::Pointer { to: inner, .. } => named_type(inner),
        _ => ty,
    }
}
