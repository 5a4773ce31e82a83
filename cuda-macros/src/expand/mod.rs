//! Generates the Rust items for a compiled module: launchers, variables, types and the embedded
//! code.
//!
//! Everything goes into one private module, from which the user's names are re-exported. That also
//! works for a call in a function body, where `super::` could not reach the items around the call.

mod alignment;
mod arguments;
mod associated;
mod checks;
mod complex;
mod derives;
mod docs;
mod expander;
mod exports;
mod facts;
mod fields;
mod function_pointer;
mod generic;
mod kernel;
mod launcher;
pub(crate) mod offsets;
mod operation;
mod pod;
mod scope;
mod sets;
mod shadowable;
mod shared;
mod signature;
mod std_module;
mod types;
mod used;

use std::ops::Range;

use cuda_build::__private::{
    ARCH, Alias, Call, CompilerKind, Environment, Interface, LINE_INFO, Module, NVCC_VARIABLES,
    Report, SURVEY, Shape, TOOLKIT, Type, Unit, taken_from_program,
};
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{quote, quote_spanned};

use crate::bindings::Bindings;
use crate::caller::Caller;
use crate::contract::Contract;
use crate::names;
use checks::CheckTables;
use expander::Expander;
use scope::Scope;
use shared::Shared;

/// The signature of each kernel's launcher, as text. That of a generic says which instance it is.
pub(crate) fn signatures(
    caller: &Caller,
    interface: &Interface,
    contracts: &[Contract],
    bindings: &Bindings,
) -> Vec<String> {
    let mut root = Scope::root();
    let mut expander = Expander::new(caller, interface, bindings, &mut root);
    expander.name_incidental(&mut root);
    let mut texts = vec![String::new(); interface.kernels.len()];
    for (launcher, name) in expander.launchers.iter().zip(&expander.launcher_names) {
        let signature = expander.signature(launcher, contracts, &mut root);
        let text = expander.signature_text(name, &signature, launcher.first);
        for &index in &launcher.indices {
            let instance =
                launcher.generic.map(|_| format!("  // {}", interface.kernels[index].label()));
            texts[index] = format!("{text}{}", instance.unwrap_or_default());
        }
    }
    texts
}

/// The whole expansion of a call. `contracts` has one entry for each kernel.
pub(crate) fn module(
    caller: &Caller,
    call: &Call,
    unit: &Unit,
    module: &Module,
    contracts: &[Contract],
    bindings: &Bindings,
) -> TokenStream {
    let (interface, mut root) = (&module.interface, Scope::root());
    let mut expander = Expander::new(caller, interface, bindings, &mut root);
    let [wanted, incidental] = expander.definition_ranges();
    let has_trust = contracts.iter().any(|it| it.trusted);
    for (index, (global, name)) in interface.globals.iter().zip(&expander.global_names).enumerate()
    {
        root.add(&global.item, expander.global(index, global, name, has_trust));
    }
    let for_shadowable = expander.only_for_shadowable(wanted.clone());
    add_definitions(&expander, wanted.clone().filter(|it| !for_shadowable.contains(it)), &mut root);
    expander.add_exports(&mut root);
    root.items.push(expander.sets(call.has_prelude()));

    // The names from here on are exported through a glob, so that the program's own items shadow them.
    let spare = expander.withdraw_used(&mut root);
    let shadowable = expander.withdraw_shadowable(&for_shadowable, &mut root);
    let named = root.claimed.len();
    root.claimed.extend(spare.into_iter().chain(shadowable));
    add_definitions(&expander, for_shadowable.into_iter(), &mut root);
    add_shadowable_names(&expander, wanted, &mut root);
    let earlier = root.claimed.len();
    expander.name_incidental(&mut root);
    add_definitions(&expander, incidental.clone(), &mut root);
    for index in incidental.clone().filter(|&it| bindings.use_of(&Type::Defined(it)).is_some()) {
        root.withdraw(&expander.definition_paths[index]);
    }
    add_shadowable_names(&expander, incidental, &mut root);

    let mut shared = Shared::default();
    for (launcher, name) in expander.launchers.iter().zip(&expander.launcher_names) {
        let signature = expander.signature(launcher, contracts, &mut root);
        root.add(
            &launcher.first.item,
            expander.launcher(launcher, name, &signature, contracts, &mut shared),
        );
    }
    leave_to_the_program(call, &mut root.claimed, earlier);
    let yielding = root.spare_name("__yielding");
    let (exported, shadowable) = root.claimed.split_at(named);
    let [exported, shadowable] =
        [exported, shadowable].map(|it| std_module::without_clash(it, call, &root));
    let private = match &exported[..] {
        // Two calls in one module may both have only shadowable names, and even the same ones.
        [] => names::private_module((module.fingerprint(), call.span().start().line)),
        _ => names::private_module(exported.iter().map(Ident::to_string).collect::<Vec<_>>()),
    };
    let mut tables = CheckTables::default();
    let (images, tables, items, shared, seals) = (
        images(caller, module, &mut tables),
        tables.definitions(&caller.runtime),
        root.tokens(),
        shared.definitions(&caller.runtime, call.has_prelude()),
        expander.seals(),
    );
    let (uses, use_impls, derived) =
        (expander.use_modules(), expander.use_impls(&private), expander.derived_impls(&private));
    let (inputs, lints) = (inputs(call, unit, module), lints(call, unit, module));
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
        mod #private { #images #items pub mod __parameters { #shared #tables #uses #seals } #inputs #inner }
        pub use #private::{#(#exported),*};
        #outer
        #use_impls
        #derived
        #lints
    }
}

/// Removes those of `exports`, from the index `first` on, that a glob would take from the program. It may
/// have been written when the source's own instances had no launchers.
fn leave_to_the_program(call: &Call, exports: &mut Vec<Ident>, first: usize) {
    let names: Vec<String> = exports[first..].iter().map(Ident::to_string).collect();
    if !names.is_empty() {
        let taken = taken_from_program(call, &Environment::current().manifest_dir(), &names);
        let is_taken = |name: &str| taken.contains(name) || names::is_in_prelude(name);
        exports.extract_if(first.., |it| is_taken(&it.to_string())).for_each(drop);
    }
}

/// Adds the structs and enums among the definitions `indices`, and the typedefs beside them.
fn add_definitions(
    expander: &Expander<'_>,
    indices: impl Iterator<Item = usize>,
    root: &mut Scope,
) {
    for (index, definition) in expander.generated_definitions(indices) {
        let Some(name) = expander.definition_paths[index].last() else { continue };
        let (scope, _) = root.enter(&definition.item.scope);
        scope.items.push(expander.definition(definition, name));
        for alias in &definition.aliases {
            if let Alias::Sibling(alias) = alias {
                scope.alias(alias, &definition.item.name, &quote!(#name));
            }
        }
    }
}

/// For the definitions `indices`, adds the typedefs that signatures use, the paths without inline
/// namespaces, and the enums without enumerators. A glob import would shadow the prelude, so the prelude's names are left out.
fn add_shadowable_names(expander: &Expander<'_>, indices: Range<usize>, root: &mut Scope) {
    let hides_prelude = |scope: &[String], name| scope.is_empty() && names::is_in_prelude(name);
    for (index, definition) in expander.generated_definitions(indices) {
        for alias in &definition.aliases {
            if let Alias::Scoped { scope, name } = alias
                && !hides_prelude(scope, name)
            {
                let ty = expander.ty(&Type::Defined(index), scope.len());
                root.enter(scope).0.alias(name, &definition.item.name, &ty);
            }
        }
        let item = &definition.item;
        let written = names::written_scope(&item.scope);
        if written != item.scope && !matches!(definition.shape, Shape::EmptyEnum(_)) {
            let ty = expander.ty(&Type::Defined(index), written.len());
            root.enter(&written).0.alias(&item.name, &item.path(), &ty);
        }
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
        let named = module.interface.globals.iter().map(|it| &it.symbol);
        let hidden = module.hidden_variables();
        Some(quote!(.with_device_variables(&[#(#named),*], &[#(#hidden),*])))
    } else {
        module.interface.globals.is_empty().then(|| quote!(.without_variables()))
    };
    quote! {
        static __MODULE: #runtime::__private::Module =
            #runtime::__private::Module::new(#compiler, &unsafe { [#(#runtime::__private::Image::#images),*] }) #variables;
    }
}

/// Makes Cargo rebuild the crate when a file or a variable that the call depends on changes.
fn inputs(call: &Call, unit: &Unit, module: &Module) -> TokenStream {
    let files = unit.inputs().filter_map(|path| path.to_str());
    // This variable is never set. sccache hashes the names of the variables that a crate reads, so a
    // name that depends on the code keeps it from serving a build made with another toolkit.
    let code = format!("CUDA_KERNEL_CODE_{}", module.fingerprint());
    let mut variables = vec![ARCH, TOOLKIT, SURVEY, LINE_INFO, &code];
    variables.extend(call.request.variables());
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
