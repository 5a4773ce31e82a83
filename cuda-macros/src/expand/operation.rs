//! Generates the functions that launch an entry of `map`, `reduce`, `scan` or `filter`.

use cuda_build::__private::{Kernel, Operand, Operation, OperationKind};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::docs::{Docs, inline};
use super::expander::Expander;
use super::kernel::{chosen_kernel, with_handles};
use super::launcher::{Form, Launcher};
use super::shared::Shared;
use super::signature::Signature;

impl<'a> Expander<'a> {
    /// The function `name`, and for a reduction or a filter the function `to` of its module.
    pub(super) fn operation_functions(
        &self,
        launcher: &Launcher<'a>,
        operation: &Operation,
        name: &Ident,
        signature: &Signature<'_>,
        shared: &mut Shared<'a>,
    ) -> (TokenStream, Option<TokenStream>) {
        let (runtime, main) = (&self.caller.runtime, Form::main(operation));
        let mut function = |form: &Form, is_to: bool| {
            let depth = launcher.first.item.scope.len() + usize::from(is_to);
            let (own_name, module) = if is_to {
                (&format_ident!("to"), quote!(self))
            } else {
                (name, quote!(self::#name))
            };
            let parameters = form
                .params
                .iter()
                .map(|&it| self.parameter(&signature.params[it], true, depth, shared));
            let variant = signature.variant.as_ref().map(|it| quote!(#it: #module::Variant,));
            let returned = form.returned.map(|it| self.rust_type(&signature.params[it].ty, depth));
            let returned = returned.unwrap_or_else(|| quote!(()));

            let count = operation.operands.len();
            let operands =
                (0..count).map(|it| self.operand(launcher, operation, signature, it, depth));
            let ends = form.params[..form.params.len() - count].iter();
            let ends = ends.map(|&it| self.argument(launcher, signature, it, depth));
            let finish = match (operation.kind, is_to) {
                (OperationKind::Reduce, false) => quote!(reduce(#(#ends),*)),
                (OperationKind::Reduce, true) => quote!(reduce_to(#(#ends),*)),
                (OperationKind::Filter, false) => quote!(filter(#(#ends),*)),
                (OperationKind::Filter, true) => quote!(filter_to(#(#ends),*)),
                _ if operation.has_result => quote!(each(::core::option::Option::Some(#(#ends),*))),
                _ => quote!(each(::core::option::Option::None)),
            };
            let (stream, generics) = (&signature.launch, self.generics(signature, depth));
            let (kernel, total) =
                (chosen_kernel(launcher, signature, &module), signature.params.len());
            let docs = docs(launcher.first, operation, is_to, &self.generic_docs(name, signature))
                .attribute();
            quote! {
                #docs
                #[track_caller]
                pub fn #own_name #generics(#stream: &#runtime::Stream, #variant #(#parameters),*) -> #runtime::Result<#returned> {
                    unsafe { #runtime::__private::Operation::<#count, #total>::new(#stream, #kernel, [#(#operands),*]).#finish }
                }
            }
        };
        (function(&main, false), main.to().map(|it| function(&it, true)))
    }

    /// The runtime's `OperandArg` for the parameter `index` of the user's function.
    fn operand(
        &self,
        launcher: &Launcher<'_>,
        operation: &Operation,
        signature: &Signature<'_>,
        index: usize,
        depth: usize,
    ) -> TokenStream {
        let (runtime, param) = (&self.caller.runtime, &signature.params[index]);
        let pointer = || self.argument(launcher, signature, index, depth);
        let operand = match operation.operands[index] {
            Operand::Written => [quote!(written), pointer()],
            Operand::Lookup => [quote!(lookup), pointer()],
            Operand::Read if param.direction.is_none() => [quote!(handle), pointer()],
            Operand::Read => {
                let (name, ty) = (&param.name, self.rust_type(&param.ty, depth));
                let operand = quote!(#runtime::__private::OperandArg::new::<#ty>(#name, &mut ::core::option::Option::None));
                let check = self.alignment_check(launcher, signature, index, depth, &quote!(#name));
                return check.map_or_else(
                    || operand.clone(),
                    |it| quote!(#operand.check_pointer(|#name| #it)?),
                );
            }
        };
        let [constructor, pointer] = operand;
        quote!(#runtime::__private::OperandArg::#constructor(#pointer))
    }
}

/// `generic` is Markdown about the type parameters and the variant, or empty.
fn docs(kernel: &Kernel, operation: &Operation, is_to: bool, generic: &str) -> Docs {
    let summary = match (operation.kind, is_to) {
        (OperationKind::Map, _) => "Calls a function for each element.".to_owned(),
        (OperationKind::Scan, _) => {
            "Sets each element of `result` to the combination of all up to and including it.".to_owned()
        }
        (OperationKind::Reduce, false) => {
            "Combines `initial` and all elements in order, and waits for the result.".to_owned()
        }
        (OperationKind::Filter, false) => {
            "Copies the elements that pass a test to the start of `result`, in order, and waits for their number."
                .to_owned()
        }
        (_, true) => format!(
            "As {}, but it leaves that function's result in a buffer of one element, and so need not wait.",
            inline(&kernel.item.path())
        ),
    };
    let mut docs = Docs::new(if is_to { "" } else { &kernel.item.comment }, &summary);
    if !generic.is_empty() {
        docs = docs.markdown(generic);
    }
    with_handles(docs.code(&kernel.declaration), kernel).markdown(
        "For a parameter that is read, pass a buffer, a view, `In`, one value for all elements, or `Indices`.\n\n\
         # Errors\n\n\
         - `Error::LengthMismatch` if the arguments differ in length.\n\
         - `Error::CheckFailed` if a function goes out of bounds or fails an `assert`. It comes from the first \
         call that waits for this one.\n\
         - The errors of any launch.",
    )
}
