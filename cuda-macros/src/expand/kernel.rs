//! Generates each kernel's launcher function and `KERNEL` static, and each variable's `GLOBAL`
//! static.

use cuda_build::__private::{Global, Kernel, Type};
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

use super::arguments::Traits;
use super::docs::{Docs, inline};
use super::expander::{Expander, LongSpelling};
use super::facts::FactTable;
use super::scope::path_to_root;
use super::signature::{ParamKind, Signature};
use crate::contract::{Contract, Expr};

impl Expander<'_> {
    /// The launcher `name`, and the module of the same name that holds its `KERNEL`.
    pub(super) fn kernel<'k>(
        &self,
        kernel: &'k Kernel,
        name: &Ident,
        contract: &Contract,
        traits: &mut Traits,
        facts: &mut FactTable<'k>,
    ) -> TokenStream {
        let runtime = &self.caller.runtime;
        let depth = kernel.item.scope.len();
        let root = path_to_root(depth);
        let Signature { is_safe, launch, params } = self.signature(kernel, contract);
        let (mut parameters, mut arguments, mut descriptions) =
            (Vec::new(), Vec::new(), Vec::new());
        for (index, (ident, param, kind)) in params.into_iter().enumerate() {
            let text = ident.to_string().replace("r#", "");
            match kind {
                ParamKind::Buffer { element, is_const, direction } => {
                    let shown = (*element != Type::Void)
                        .then(|| self.type_text(element, LongSpelling::Integer));
                    let needs_length = kernel.is_checked || contract.needs_length(index);
                    let bound = traits.path(param, &ident, direction, needs_length, shown);
                    let size = Literal::u64_unsuffixed(self.interface.size_of(element));
                    let element = self.ty(element, depth);
                    parameters.push(quote!(#ident: impl #root #bound<#element>));
                    arguments.push(quote!(#runtime::__private::pointer::<#element, _>(#ident)));
                    descriptions.push(
                        quote!(Pointer { name: #text, element_size: #size, is_const: #is_const }),
                    );
                }
                ParamKind::Value => {
                    let ty = self.ty(&param.ty, depth);
                    parameters.push(quote!(#ident: #ty));
                    arguments.push(quote!(#runtime::__private::Arg::value(&#ident)));
                    descriptions.push(match param.ty.signedness() {
                        Some(true) => quote!(Signed { name: #text }),
                        Some(false) => quote!(Unsigned { name: #text }),
                        None => quote!(Value { name: #text }),
                    });
                }
            }
        }

        let (path, symbol, trusted) = (kernel.item.path(), &kernel.symbol, contract.trusted);
        let facts = facts.path(kernel);
        let conditions = contract.conditions.iter().map(|condition| {
            let (text, expr) = (&condition.text, expression(&condition.expr));
            quote!({
                use #runtime::__private::{Condition, Expr, Op};
                Condition { text: #text, expr: #expr }
            })
        });
        let docs = launcher_docs(kernel, contract).attribute();
        let about = Docs::new(
            "",
            &format!("The kernel {}: its name, its PTX and its attributes.", inline(&path)),
        )
        .attribute();
        let safety = (!is_safe).then(|| quote!(unsafe));
        let entry = if kernel.is_checked { quote!(launch_checked) } else { quote!(launch) };
        quote! {
            #docs
            #[track_caller]
            pub #safety fn #name(#launch: #runtime::Launch<'_>, #(#parameters),*) -> #runtime::Result<()> {
                unsafe { #runtime::__private::#entry(#launch, &self::#name::KERNEL, &mut [#(#arguments),*]) }
            }

            #about
            pub mod #name {
                #about
                pub static KERNEL: #runtime::Kernel = #runtime::__private::kernel(
                    &super::#root __MODULE,
                    #runtime::__private::Signature {
                        name: #path,
                        symbol: #symbol,
                        facts: &super::#root #facts,
                        params: &[#(#runtime::__private::Param::#descriptions),*],
                        conditions: &[#(#conditions),*],
                        trusted: #trusted,
                    },
                );
            }
        }
    }

    pub(super) fn global(&self, index: usize, global: &Global, name: &Ident) -> TokenStream {
        let runtime = &self.caller.runtime;
        let depth = global.item.scope.len() + 1;
        let (root, ty) = (path_to_root(depth), self.ty(&global.ty, depth));
        let (path, symbol, is_const) = (global.item.path(), &global.symbol, global.is_const);
        let summary = format!("The variable {}, of which each device has its own.", inline(&path));
        let docs = Docs::new(&global.item.comment, &summary).code(&global.declaration).attribute();
        quote! {
            #docs
            pub mod #name {
                #docs
                pub static GLOBAL: #runtime::Global<#ty> =
                    unsafe { #runtime::__private::global(&#root __MODULE, #index, #path, #symbol, #is_const) };
            }
        }
    }
}

/// The tokens that build `expr` at run time. The runtime's `Expr` and `Op` must be in scope.
fn expression(expr: &Expr) -> TokenStream {
    match expr {
        Expr::Int(value) => quote!(Expr::Int(#value)),
        Expr::Param(index) => quote!(Expr::Param(#index)),
        Expr::Len(index) => quote!(Expr::Len(#index)),
        Expr::Threads => quote!(Expr::Threads),
        Expr::Grid(axis) => quote!(Expr::Grid(#axis)),
        Expr::Block(axis) => quote!(Expr::Block(#axis)),
        Expr::SharedBytes => quote!(Expr::SharedBytes),
        Expr::Not(operand) => {
            let operand = expression(operand);
            quote!(Expr::Not(&#operand))
        }
        Expr::Binary(op, left, right) => {
            let op = format_ident!("{}", format!("{op:?}"));
            let (left, right) = (expression(left), expression(right));
            quote!(Expr::Binary(Op::#op, &#left, &#right))
        }
    }
}

fn launcher_docs(kernel: &Kernel, contract: &Contract) -> Docs {
    let summary = format!("Launches the kernel {}.", inline(&kernel.item.path()));
    let mut docs = Docs::new(&kernel.item.comment, &summary).code(&kernel.declaration);
    if kernel.is_checked {
        docs = docs.markdown(
            "The kernel is *checked*: it accesses no memory out of bounds, whatever the arguments.\n\n\
             # Errors\n\n\
             `Error::CheckFailed` if it tries to, writes to a read-only argument or fails an `assert`. \
             Without a host slice, that error comes from the first call that waits for the launch.\n\n\
             Also if the device cannot make the launch, or the kernel faults.",
        );
    } else {
        docs = docs
            .markdown("# Errors\n\nIf the device cannot make the launch, or the kernel faults.");
    }
    if !contract.conditions.is_empty() {
        let conditions: Vec<&str> = contract.conditions.iter().map(|it| it.text.as_str()).collect();
        docs = docs.markdown("Also unless each of these holds:").code(&conditions.join("\n"));
    }
    if !contract.trusted && !kernel.is_checked {
        docs = docs.markdown(
            "# Safety\n\nWith these arguments and this launch, the kernel must:\n\n\
             - stay within each buffer, and within its shared and local memory;\n\
             - have no data race;\n\
             - write nothing that is passed as `In`, by a shared borrow or as a `View`;\n\
             - reach through a `DevicePtr` or a texture handle only memory that is still there, and \
             that no other work is using in a conflicting way.",
        );
    }
    docs
}

#[cfg(test)]
mod tests {
    use cuda_build::__private::{Item, Place};

    use super::*;

    #[test]
    fn an_unsafe_launcher_lists_every_obligation() {
        let item = Item::new(Vec::new(), "k".into(), Place::Call);
        let kernel = Kernel::new(item, String::new(), String::new(), Vec::new());
        let docs = |trusted| {
            launcher_docs(&kernel, &Contract { trusted, ..Contract::default() })
                .attribute()
                .to_string()
        };
        for words in ["# Safety", "within each buffer", "data race", "`In`", "`DevicePtr`"] {
            assert!(docs(false).contains(words) && !docs(true).contains(words), "{words}");
        }
    }

    #[test]
    fn a_checked_launcher_names_its_error_and_has_no_obligations() {
        let item = Item::new(Vec::new(), "k".into(), Place::Call);
        let kernel = Kernel::new(item, String::new(), String::new(), Vec::new());
        let docs = launcher_docs(&Kernel { is_checked: true, ..kernel }, &Contract::default());
        let docs = docs.attribute().to_string();
        assert!(docs.contains("CheckFailed") && !docs.contains("# Safety"), "{docs}");
    }
}
