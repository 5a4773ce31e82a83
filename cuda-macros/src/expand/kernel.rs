//! Generates each kernel's launcher function and `KERNEL` static, and each variable's `GLOBAL`
//! static.

use cuda_build::__private::{Global, Handle, Kernel, Param, Type};
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;

use super::arguments::{Bound, Direction, ElementType};
use super::docs::{Docs, inline};
use super::expander::{Expander, LongSpelling};
use super::fields::data_runs;
use super::launcher::Launcher;
use super::scope::path_to_root;
use super::shared::Shared;
use super::signature::{RustParam, RustType, Signature};
use crate::contract::{Contract, Expr};

impl<'a> Expander<'a> {
    /// The function `name`, and the module of the same name that holds its kernels.
    pub(super) fn launcher(
        &self,
        launcher: &Launcher<'a>,
        name: &Ident,
        signature: &Signature<'_>,
        contracts: &[Contract],
        shared: &mut Shared<'a>,
    ) -> TokenStream {
        let (runtime, first) = (&self.caller.runtime, launcher.first);
        let (depth, contract) = (first.item.scope.len(), &contracts[launcher.indices[0]]);
        let Signature { is_safe, launch, variant, params, .. } = signature;
        let mut kernels = launcher.indices.iter().map(|&index| {
            let is_shared = launcher.indices.len() > 1;
            self.kernel(
                &self.interface.kernels[index],
                &contracts[index],
                params,
                is_shared,
                shared,
            )
        });
        let about = format!(
            "The kernel {}: its name, its PTX and its attributes.",
            inline(&first.item.path())
        );
        let about = Docs::new("", &about).attribute();
        let items = match launcher.generic {
            None => {
                let kernel = kernels.next();
                quote!(#about pub static KERNEL: #runtime::Kernel = #kernel;)
            }
            Some(generic) => self.generic_items(generic, signature, &kernels.collect::<Vec<_>>()),
        };
        if let Some(operation) = &first.operation {
            let (main, to) = self.operation_functions(launcher, operation, name, signature, shared);
            return quote!(#main #about pub mod #name { #items #to });
        }

        let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
        for (index, param) in params.iter().enumerate() {
            let needs_length = first.is_checked || contract.needs_length(index);
            parameters.push(self.parameter(param, needs_length, depth, shared));
            arguments.push(self.argument(launcher, signature, index, depth));
        }
        let kernel = chosen_kernel(launcher, signature, &quote!(self::#name));
        let docs = launcher_docs(first, contract, &self.generic_docs(name, signature)).attribute();
        let (safety, generics) =
            ((!is_safe).then(|| quote!(unsafe)), self.generics(signature, depth));
        let variant = variant.as_ref().map(|it| quote!(#it: self::#name::Variant,));
        let entry = if first.is_checked { quote!(launch_checked) } else { quote!(launch) };
        quote! {
            #docs
            #[track_caller]
            pub #safety fn #name #generics(#launch: #runtime::Launch<'_>, #variant #(#parameters),*) -> #runtime::Result<()> {
                unsafe { #runtime::__private::#entry(#launch, #kernel, &mut [#(#arguments),*]) }
            }

            #about
            pub mod #name { #items }
        }
    }

    /// `name: Type` for `param`, in a module at `depth`.
    pub(super) fn parameter(
        &self,
        param: &RustParam<'_>,
        needs_length: bool,
        depth: usize,
        shared: &mut Shared<'a>,
    ) -> TokenStream {
        let (name, ty) = (&param.name, self.rust_type(&param.ty, depth));
        match self.bound(param, needs_length) {
            Some(bound) => {
                let (root, bound) = (path_to_root(depth), shared.traits.path(bound));
                quote!(#name: impl #root #bound<#ty>)
            }
            None => quote!(#name: #ty),
        }
    }

    /// What the trait for a pointer parameter depends on. `None` for a value.
    fn bound(&self, param: &RustParam<'_>, needs_length: bool) -> Option<Bound> {
        let (direction, text) =
            (param.direction?, self.rust_type_text(&param.ty, LongSpelling::Integer));
        let name = param.name.unraw().to_string();
        let generic = |element| {
            let is_const = matches!(param.param.ty, Type::Pointer { is_const: true, .. });
            let declaration = match direction {
                Direction::Operand => format!("{text} {name}"),
                _ => format!("{}{text} *{name}", if is_const { "const " } else { "" }),
            };
            (declaration, element, None)
        };
        let declaration = param.param.declaration.clone();
        let (declaration, element, twin) = match &param.ty {
            RustType::Fixed(Type::Void) => (declaration, ElementType::Void, None),
            RustType::Fixed(ty) => {
                (declaration, ElementType::Fixed(text.clone()), self.twin_note(ty))
            }
            RustType::Parameter(_) => generic(ElementType::Parameter),
            RustType::Associated(..) => generic(ElementType::Associated),
        };
        Some(Bound { declaration, name, direction, needs_length, element, twin })
    }

    /// The runtime's `Arg` for the parameter `index`, in a module at `depth`.
    pub(super) fn argument(
        &self,
        launcher: &Launcher<'_>,
        signature: &Signature<'_>,
        index: usize,
        depth: usize,
    ) -> TokenStream {
        let (runtime, RustParam { name, ty, direction, .. }) =
            (&self.caller.runtime, &signature.params[index]);
        if direction.is_none() {
            let constructor = match ty {
                RustType::Fixed(Type::Handle(Handle::Texture)) => quote!(texture),
                RustType::Fixed(Type::Handle(Handle::Surface)) => quote!(surface),
                _ => quote!(value),
            };
            return quote!(#runtime::__private::Arg::#constructor(&#name));
        }
        let ty = self.rust_type(ty, depth);
        let argument = quote!(#runtime::__private::pointer::<#ty, _>(#name));
        let checked = self.alignment_check(launcher, signature, index, depth, &argument);
        checked.map_or(argument, |it| quote!(#it?))
    }

    /// A `Result` with `argument`, the pointer for the parameter `index`, if its address is aligned. `None`
    /// unless the Rust type of its elements may be less aligned than CUDA's.
    pub(super) fn alignment_check(
        &self,
        launcher: &Launcher<'_>,
        signature: &Signature<'_>,
        index: usize,
        depth: usize,
        argument: &TokenStream,
    ) -> Option<TokenStream> {
        let (runtime, RustParam { name, ty, .. }) =
            (&self.caller.runtime, &signature.params[index]);
        let one_of_each_type =
            launcher.indices.iter().step_by(launcher.generic.map_or(1, |it| it.variants.len()));
        let element = |&at: &usize| self.interface.kernels[at].params[index].ty.chosen();
        let alignments: Vec<u64> =
            one_of_each_type.map(|at| self.doubtful_alignment(element(at))).collect();
        if alignments.iter().all(|&it| it == 1) {
            return None;
        }
        let (ty, choice) = (self.rust_type(ty, depth), self.choice_of_types(signature, depth));
        let (kernel, name) = (launcher.first.item.path(), name.unraw().to_string());
        Some(
            quote!(#runtime::__private::binding::aligned::<#ty>(#argument, const { [#(#alignments),*][#choice] }, #kernel, #name)),
        )
    }

    /// The runtime's `Kernel` for `kernel`, as it is written in the launcher's module. `is_shared` says
    /// that other instances may have the same parameters and conditions.
    fn kernel(
        &self,
        kernel: &'a Kernel,
        contract: &Contract,
        names: &[RustParam<'_>],
        is_shared: bool,
        shared: &mut Shared<'a>,
    ) -> TokenStream {
        let (runtime, root) = (&self.caller.runtime, path_to_root(kernel.item.scope.len() + 1));
        let params = kernel.params.iter().enumerate().map(|(index, param)| {
            // A failed check names an operation's handle by the value that stands in for its pointer.
            let operands = kernel.operation.as_ref().map_or(0, |it| it.operands.len());
            let operand = index
                .checked_sub(operands)
                .filter(|&it| it < operands && kernel.handle(it).is_some());
            self.description(param, &names[operand.unwrap_or(index)].name)
        });
        let conditions = contract.conditions.iter().map(|condition| {
            let (text, expr) = (&condition.text, expression(&condition.expr));
            quote!({
                use #runtime::__private::{Condition, Expr, Member, Op};
                Condition { text: #text, expr: #expr }
            })
        });
        let mut slice = |ty: TokenStream, items: Vec<TokenStream>| {
            if !is_shared || items.is_empty() {
                return quote!(&[#(#items),*]);
            }
            let path = shared.array(&quote!(#runtime::__private::#ty), &items);
            quote!(&#root #path)
        };
        let (params, conditions) = (
            slice(quote!(Param), params.collect()),
            slice(quote!(Condition), conditions.collect()),
        );
        let fields = kernel.params.iter().enumerate().filter_map(|(index, param)| {
            let Type::Pointer { to, is_const: false } = &param.ty else { return None };
            let runs = data_runs(self.interface, to)?.into_iter().map(|run| {
                let [start, end] = [run.start, run.end].map(Literal::u64_unsuffixed);
                quote!(::core::ops::Range { start: #start, end: #end })
            });
            Some(quote!((#index, &[#(#runs),*])))
        });
        let (label, symbol, trusted) = (kernel.label(), &kernel.symbol, contract.trusted);
        let facts = shared.facts.path(kernel);
        quote! {
            #runtime::__private::kernel(
                &#root __MODULE,
                #runtime::__private::Signature {
                    name: #label,
                    symbol: #symbol,
                    facts: &#root #facts,
                    params: #params,
                    fields: &[#(#fields),*],
                    conditions: #conditions,
                    trusted: #trusted,
                },
            )
        }
    }

    /// The runtime's `Param` for `param`.
    fn description(&self, param: &Param, name: &Ident) -> TokenStream {
        let (runtime, name) = (&self.caller.runtime, name.unraw().to_string());
        let description = match (&param.ty, param.ty.signedness()) {
            (Type::Pointer { to, is_const }, _) => {
                let size = Literal::u64_unsuffixed(self.interface.size_of(to));
                quote!(Pointer { name: #name, element_size: #size, is_const: #is_const })
            }
            (_, Some(true)) => quote!(Signed { name: #name }),
            (_, Some(false)) => quote!(Unsigned { name: #name }),
            (_, None) => quote!(Value { name: #name }),
        };
        quote!(#runtime::__private::Param::#description)
    }

    /// `has_trust` says that the call has a trusted kernel, which safe code must give no function to call.
    pub(super) fn global(
        &self,
        index: usize,
        global: &Global,
        name: &Ident,
        has_trust: bool,
    ) -> TokenStream {
        let runtime = &self.caller.runtime;
        let depth = global.item.scope.len() + 1;
        let (root, ty) = (path_to_root(depth), self.ty(&global.ty, depth));
        let (path, symbol, is_const) = (global.item.path(), &global.symbol, global.is_const);
        let mut summary =
            format!("The variable {}, of which each device has its own.", inline(&path));
        let mut value = quote!(unsafe { #runtime::__private::global(&#root __MODULE, #index, #path, #symbol, #is_const) });
        if has_trust && self.interface.leads_to_function(&global.ty) {
            summary.push_str(
                " Rust cannot write it, because a trusted kernel may call what it holds.",
            );
            value = quote!(#runtime::__private::callable_by_trusted(#value));
        }
        let docs = Docs::new(&global.item.comment, &summary).code(&global.declaration).attribute();
        quote! {
            #docs
            pub mod #name {
                #docs
                pub static GLOBAL: #runtime::Global<#ty> = #value;
            }
        }
    }
}

/// The `&Kernel` that a launcher's types and variant choose. `module` is the path of the launcher's module.
pub(super) fn chosen_kernel(
    launcher: &Launcher<'_>,
    signature: &Signature<'_>,
    module: &TokenStream,
) -> TokenStream {
    if launcher.generic.is_none() {
        return quote!(&#module::KERNEL);
    }
    let Signature { types, variant, .. } = signature;
    let (names, checked) = (types.iter().map(|it| &it.0), variant.as_ref().map(|_| quote!(?)));
    quote!(#module::kernel::<#(#names),*>(#variant) #checked)
}

/// The tokens that build `expr` at run time. The runtime's `Expr`, `Member` and `Op` must be in scope.
fn expression(expr: &Expr) -> TokenStream {
    match expr {
        Expr::Int(value) => quote!(Expr::Int(#value)),
        Expr::Param(index) => quote!(Expr::Param(#index)),
        Expr::Len(index) => quote!(Expr::Len(#index)),
        Expr::Threads => quote!(Expr::Threads),
        Expr::Grid(axis) => quote!(Expr::Grid(#axis)),
        Expr::Block(axis) => quote!(Expr::Block(#axis)),
        Expr::SharedBytes => quote!(Expr::SharedBytes),
        Expr::Named(name, value) => quote!(Expr::Named(#name, #value)),
        Expr::Member { text, param, offset, scalar } => {
            let (offset, size) = (expression(offset), Literal::u64_unsuffixed(scalar.size()));
            let signed = scalar.signedness() == Some(true);
            quote!(Expr::Member(&Member { text: #text, param: #param, offset: #offset, size: #size, signed: #signed }))
        }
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

/// Adds what a checked kernel takes for its handles, if it has any.
pub(super) fn with_handles(docs: Docs, kernel: &Kernel) -> Docs {
    if (0..kernel.params.len()).all(|it| kernel.handle(it).is_none()) {
        return docs;
    }
    docs.markdown(
        "Each texture and surface must come from an `Image` of the launch's device that is still alive. \
         Any other handle is an error.",
    )
}

/// `generic` is Markdown about the type parameters and the variant, or empty.
fn launcher_docs(kernel: &Kernel, contract: &Contract, generic: &str) -> Docs {
    let summary = format!("Launches the kernel {}.", inline(&kernel.item.path()));
    let mut docs = Docs::new(&kernel.item.comment, &summary);
    if !generic.is_empty() {
        docs = docs.markdown(generic);
    }
    docs = docs.code(&kernel.declaration);
    if kernel.is_checked {
        docs = docs.markdown(
            "The kernel is *checked*: it accesses no memory out of bounds, whatever the arguments.",
        );
        docs = with_handles(docs, kernel).markdown(
            "# Errors\n\n\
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
             that no other work is using in a conflicting way;\n\
             - call or store a function pointer only if it came from this call's code on the same device.",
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
            launcher_docs(&kernel, &Contract { trusted, ..Contract::default() }, "")
                .attribute()
                .to_string()
        };
        for words in [
            "# Safety",
            "within each buffer",
            "data race",
            "`In`",
            "`DevicePtr`",
            "function pointer",
        ] {
            assert!(docs(false).contains(words) && !docs(true).contains(words), "{words}");
        }
    }

    #[test]
    fn a_checked_launcher_names_its_error_and_has_no_obligations() {
        let item = Item::new(Vec::new(), "k".into(), Place::Call);
        let kernel = Kernel::new(item, String::new(), String::new(), Vec::new());
        let docs = launcher_docs(&Kernel { is_checked: true, ..kernel }, &Contract::default(), "");
        let docs = docs.attribute().to_string();
        assert!(docs.contains("CheckFailed") && !docs.contains("# Safety"), "{docs}");
    }
}
