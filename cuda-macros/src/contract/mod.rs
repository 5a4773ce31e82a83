//! Parses the `requires` and `trust` options into a [`Contract`] for each kernel, and checks them
//! against that kernel's parameters.

mod condition;
mod expr;
mod scope;

use cuda_build::__private::{
    Call, Interface, Kernel, Param, Report, Type, Unit, flatten, is_punct, split_label,
};
use proc_macro2::{Span, TokenStream, TokenTree};

pub(crate) use condition::Condition;
pub(crate) use expr::Expr;
use scope::Scope;

/// The conditions that a kernel's launcher checks, and whether `trust` makes the launcher safe.
#[derive(Default)]
pub(crate) struct Contract {
    pub(crate) conditions: Vec<Condition>,
    pub(crate) trusted: bool,
}

impl Contract {
    /// Whether the argument for a parameter must have a known length.
    pub(crate) fn needs_length(&self, param: usize) -> bool {
        self.trusted || self.conditions.iter().any(|it| it.expr.uses_length(param))
    }
}

/// One contract for each kernel, in order. `advice` explains a constant that is not exported.
pub(crate) fn read(
    call: &Call,
    unit: &Unit,
    interface: &Interface,
    advice: &dyn Fn(&str) -> Option<String>,
) -> Result<Vec<Contract>, Vec<Report>> {
    let mut variants = vec![(&[][..], &[][..]); interface.kernels.len()];
    for generic in &interface.generics {
        for (&index, values) in generic.instances.iter().zip(generic.variants.iter().cycle()) {
            variants[index] = (&generic.fields, values);
        }
    }
    let scope = |&index: &usize| Scope {
        unit,
        interface,
        kernel: &interface.kernels[index],
        variant: variants[index],
        advice,
    };
    let mut contracts: Vec<Contract> =
        interface.kernels.iter().map(|_| Contract::default()).collect();
    let mut errors = Vec::new();
    for list in &call.requires {
        // The kernels that the conditions belong to. It is `None` before the first kernel's name,
        // and `Some(None)` after an unknown name, whose conditions cannot be checked.
        let mut current = None;
        for entry in entries(list) {
            let (name, condition) = split_label(&entry);
            if !name.is_empty() {
                current = Some(find(interface, name).map_err(|error| errors.push(error)).ok());
            }
            match &current {
                Some(Some(indices)) => {
                    match condition::read(condition, entry[0].span(), indices.iter().map(scope)) {
                        Ok(each) => indices
                            .iter()
                            .zip(each)
                            .for_each(|(&index, it)| contracts[index].conditions.push(it)),
                        Err(error) => errors.push(error),
                    }
                }
                Some(None) => {}
                None => {
                    let text = "`requires` starts with a kernel's name and a colon\n\
                                help: for example `#![requires(saxpy: x.len() >= n)]`";
                    errors.push(Report::new(entry[0].span(), text));
                    current = Some(None);
                }
            }
        }
    }
    for (_, list) in &call.trusts {
        for name in entries(list) {
            let trust = |index: usize| {
                contracts[index].trusted = true;
                check_trust(interface, index, name[0].span())
            };
            errors.extend(
                find(interface, &name).and_then(|all| all.into_iter().try_for_each(trust)).err(),
            );
        }
    }
    if errors.is_empty() { Ok(contracts) } else { Err(errors) }
}

fn entries(list: &TokenStream) -> Vec<Vec<TokenTree>> {
    let tokens: Vec<TokenTree> = list.clone().into_iter().collect();
    tokens.split(|it| is_punct(it, ',')).filter(|it| !it.is_empty()).map(<[_]>::to_vec).collect()
}

fn find(interface: &Interface, name: &[TokenTree]) -> Result<Vec<usize>, Report> {
    let parts: Vec<String> = flatten(name.to_vec()).iter().map(ToString::to_string).collect();
    let path = parts.concat().replace("r#", "");
    let error = |text: String| Report::new(name[0].span(), text);
    let found = interface.find_kernels(&path).map_err(|it| error(it.text()))?;
    match &interface.kernels[found[0]].operation {
        None => Ok(found),
        Some(operation) => Err(error(format!(
            "`{path}` comes from `{}`, and this option is for `__global__` kernels\n\
             note: its launcher is safe already, and compares the lengths of its arguments\n\
             help: remove it here, and `assert` any other condition in the function",
            operation.kind.name()
        ))),
    }
}

/// Checks that `trust` can give the kernel `index` a safe launcher. It must not write through a `const`
/// pointer. Safe code can make any address or handle, so none may reach it inside a value, a buffer
/// or a variable.
fn check_trust(interface: &Interface, index: usize, span: Span) -> Result<(), Report> {
    let kernel @ Kernel { item, params, .. } = &interface.kernels[index];
    if kernel.is_checked {
        let text = format!(
            "`{}` cannot be both checked and trusted\n\
             note: `checked` gives it a safe launcher already\n\
             help: remove it from `trust`, or list only the other kernels in `#![checked(...)]`",
            item.path()
        );
        return Err(Report::new(span, text));
    }
    let casts_const_away =
        |it: &&Param| it.written && matches!(it.ty, Type::Pointer { is_const: true, .. });
    if let Some(param) = params.iter().find(casts_const_away) {
        let text = format!(
            "`{}` cannot be trusted, because it writes through `{}`\nhelp: remove that `const`",
            item.path(),
            param.declaration
        );
        return Err(Report::new(span, text));
    }
    // Released programs trust kernels beside a variable of function pointers, so `expand/kernel.rs` makes
    // that read-only instead.
    let writable = interface.globals.iter().filter(|it| !interface.leads_to_function(&it.ty));
    match interface.address_routes(kernel, writable).next() {
        None => Ok(()),
        Some(way) if interface.leads_to_function(way.ty()) => Err(Report::new(
            span,
            format!(
                "`{}` cannot be trusted, because a function pointer can get in through {way}\n\
                 note: safe code can make any address, and no condition can check one\n\
                 help: pass a number that chooses the function, or launch it in `unsafe`",
                item.path()
            ),
        )),
        Some(way) if interface.leads_to_handle(way.ty()) => Err(Report::new(
            span,
            format!(
                "`{}` cannot be trusted, because a handle can get in through {way}\n\
                 note: safe code can make any handle, and no condition can check one\n\
                 help: use `#![checked]`, whose kernels take the handles of an `Image` as parameters, \
                 or launch it in `unsafe`",
                item.path()
            ),
        )),
        Some(way) => Err(Report::new(
            span,
            format!(
                "`{}` cannot be trusted, because an address or a handle can get in through {way}\n\
                 note: safe code can make any address, and no condition can check one\n\
                 help: pass buffers as pointer parameters and use indices, or launch it in `unsafe`",
                item.path()
            ),
        )),
    }
}
