//! Generates the Rust items for a compiled module: launchers, variables, types and the embedded
//! code.
//!
//! Everything goes into one private module, from which the user's names are re-exported. That also
//! works for a call in a function body, where `super::` could not reach the items around the call.

mod arguments;
mod checks;
mod docs;
mod expander;
mod facts;
mod kernel;
mod scope;
mod signature;
mod types;

use cuda_build::__private::{
    ARCH, Alias, Call, CompilerKind, Interface, Module, NVCC_VARIABLES, Report, SURVEY, Shape,
    TOOLKIT, Type, Unit,
};
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{quote, quote_spanned};

use crate::caller::Caller;
use crate::contract::Contract;
use crate::names;
use arguments::Traits;
use checks::CheckTables;
use expander::Expander;
use facts::FactTable;
use scope::Scope;

/// The signature of each kernel's launcher, as text.
pub(crate) fn signatures(
    caller: &Caller,
    interface: &Interface,
    contracts: &[Contract],
) -> Vec<String> {
    let expander = Expander::new(caller, interface, &mut Scope::root());
    let kernels = interface.kernels.iter().zip(&expander.kernel_names).zip(contracts);
    let text = |((kernel, name), contract)| {
        expander.signature_text(name, &expander.signature(kernel, contract))
    };
    kernels.map(text).collect()
}

/// The whole expansion of a call. `contracts` has one entry for each kernel.
pub(crate) fn module(
    caller: &Caller,
    call: &Call,
    unit: &Unit,
    module: &Module,
    contracts: &[Contract],
) -> TokenStream {
    let (interface, mut root) = (&module.interface, Scope::root());
    let (mut traits, mut facts) = (Traits::default(), FactTable::default());
    let expander = Expander::new(caller, interface, &mut root);
    let kernels = interface.kernels.iter().zip(&expander.kernel_names);
    for ((kernel, name), contract) in kernels.zip(contracts) {
        root.add(&kernel.item, expander.kernel(kernel, name, contract, &mut traits, &mut facts));
    }
    for (index, (global, name)) in interface.globals.iter().zip(&expander.global_names).enumerate()
    {
        root.add(&global.item, expander.global(index, global, name));
    }
    for (definition, path) in interface.definitions.iter().zip(&expander.definition_paths) {
        let Some(name) = path.last() else { continue };
        let (scope, _) = root.enter(&definition.item.scope);
        scope.items.push(expander.definition(definition, name));
        for alias in &definition.aliases {
            if let Alias::Sibling(alias) = alias {
                scope.alias(alias, definition, &quote!(#name));
            }
        }
    }

    let named = root.claimed.len();
    add_shadowable_names(&expander, &mut root);
    let yielding = root.spare_name("__yielding");
    let (exported, shadowable) = root.claimed.split_at(named);
    let private = names::private_module(exported.iter().map(Ident::to_string).collect::<Vec<_>>());
    let mut tables = CheckTables::default();
    let (images, tables, items, facts, traits) = (
        images(caller, module, &mut tables),
        tables.definitions(&caller.runtime),
        root.tokens(),
        facts.definitions(&caller.runtime),
        traits.definitions(&caller.runtime, call.has_prelude()),
    );
    let (inputs, lints) = (inputs(unit, module), lints(call, unit, module));
    let (inner, outer) = (!shadowable.is_empty())
        .then(|| {
            (
                quote!(pub mod #yielding { pub use super::{#(#shadowable),*}; }),
                quote!(pub use #private::#yielding::*;),
            )
        })
        .unzip();
    // rustc's lints skip the tokens of another crate's macro, so only clippy's are allowed here.
    // Allowing one of rustc's would be an error in a crate that forbids it.
    quote! {
        #[allow(clippy::all, clippy::pedantic, clippy::nursery)]
        mod #private { #images #items pub mod __parameters { #traits #facts #tables } #inputs #inner }
        pub use #private::{#(#exported),*};
        #outer
        #lints
    }
}

/// Adds the typedefs that signatures use, and the enums without enumerators.
///
/// These names are exported through a glob, so that the user's own item of the same name shadows
/// them. A glob import would itself shadow the prelude, so the prelude's names are left out.
fn add_shadowable_names(expander: &Expander<'_>, root: &mut Scope) {
    let hides_prelude = |scope: &[String], name| scope.is_empty() && names::is_in_prelude(name);
    for (index, definition) in expander.interface.definitions.iter().enumerate() {
        for alias in &definition.aliases {
            if let Alias::Scoped { scope, name } = alias
                && !hides_prelude(scope, name)
            {
                let ty = expander.ty(&Type::Defined(index), scope.len());
                root.enter(scope).0.alias(name, definition, &ty);
            }
        }
        let item = &definition.item;
        if matches!(definition.shape, Shape::EmptyEnum(_))
            && !hides_prelude(&item.scope, &item.name)
        {
            let (_, name) = root.name(item);
            root.add(item, expander.definition(definition, &name));
        }
    }
}

/// The static that embeds the machine code and the PTX.
fn images<'a>(caller: &Caller, module: &'a Module, tables: &mut CheckTables<'a>) -> TokenStream {
    let (runtime, compiler) = (&caller.runtime, module.compiler.to_string());
    let images = module.images.iter().flat_map(|image| {
        let (arch, cubin, ptx) =
            (image.arch.to_string(), Literal::byte_string(&image.cubin), &image.ptx);
        let prints = image.prints.then(|| quote!(.with_printf()));
        let checks = image.checks.as_ref().map(|it| tables.path(it));
        let checks = checks.map(|table| quote!(.with_checks(&#table)));
        [
            Some(quote!(cubin(#arch, #cubin) #prints #checks)),
            (!ptx.is_empty()).then(|| quote!(ptx(#arch, #ptx) #prints #checks)),
        ]
    });
    let images = images.flatten();
    let variables = if module.interface.device_variables {
        Some(quote!(.with_device_variables()))
    } else {
        module.interface.globals.is_empty().then(|| quote!(.without_variables()))
    };
    quote! {
        static __MODULE: #runtime::__private::Module =
            #runtime::__private::Module::new(#compiler, &unsafe { [#(#runtime::__private::Image::#images),*] }) #variables;
    }
}

/// Makes Cargo rebuild the crate when a file or a variable that the call depends on changes.
fn inputs(unit: &Unit, module: &Module) -> TokenStream {
    let files = unit.inputs().filter_map(|path| path.to_str());
    // This variable is never set. sccache hashes the names of the variables that a crate reads, so a
    // name that depends on the code keeps it from serving a build made with another toolkit.
    let code = format!("CUDA_KERNEL_CODE_{}", module.fingerprint());
    let mut variables = vec![ARCH, TOOLKIT, SURVEY, &code];
    if module.compiler.kind == CompilerKind::Nvcc {
        variables.extend(NVCC_VARIABLES);
    }
    quote! {
        const _: () = {
            #(let _ = ::core::include_bytes!(#files);)*
            #(let _ = ::core::option_env!(#variables);)*
        };
    }
}

/// Code that shows the CUDA compiler's warnings, and makes the `unsafe_code` lint apply to each
/// `trust`. A stable macro cannot emit a warning, so each is the note of a deprecated constant.
fn lints(call: &Call, unit: &Unit, module: &Module) -> TokenStream {
    let warnings = module.warnings.iter().filter(|_| !call.allow_warnings).map(|warning| {
        let Report { span, text } = call.report(unit, warning);
        let name = Ident::new("CUDA_WARNING", span);
        quote!(const _: () = { #[deprecated(note = #text)] const CUDA_WARNING: () = (); #name };)
    });
    // `unsafe_code` skips a macro's own tokens, so this one has the span of the user's `unsafe`.
    let trusts = call.trusts.iter().map(|(span, _)| {
        let marker = quote_spanned!(*span=> const unsafe fn _trusted() {});
        quote!(const _: () = { #marker };)
    });
    warnings.chain(trusts).collect()
}
