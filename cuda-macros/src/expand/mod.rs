//! Writes the Rust items for a module.
//!
//! Everything goes into one private module, from which the user's names are re-exported. That works
//! in a function body too, where `super::` could not reach the items around it.

mod arguments;
mod docs;
mod kernel;
mod types;

use std::collections::BTreeMap;

use cuda_build::__private::{
    ARCH, Call, Interface, Item, Module, Report, SURVEY, Shape, TOOLKIT, Unit,
};
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{quote, quote_spanned};

use crate::contract::Contract;
use crate::front::Front;
use crate::names::{self, Names};
use arguments::Traits;
use docs::{Docs, inline};

struct Expander<'a> {
    front: &'a Front,
    interface: &'a Interface,
    /// For each struct and enum, its path from the private module.
    definition_paths: Vec<Vec<Ident>>,
    enum_names: Names,
}

/// A namespace, which becomes a module.
#[derive(Default)]
struct Scope {
    names: Names,
    claimed: Vec<Ident>,
    items: Vec<TokenStream>,
    inner: BTreeMap<String, (Ident, Scope)>,
}

impl Scope {
    fn claim(&mut self, name: &str) -> Ident {
        let ident = self.names.claim(name);
        self.claimed.push(ident.clone());
        ident
    }

    /// The scope that holds `item`, and the path that leads there.
    fn of(&mut self, item: &Item) -> (&mut Scope, Vec<Ident>) {
        item.scope.iter().fold((self, Vec::new()), |(scope, mut path), name| {
            let known = scope.inner.get(name).map(|(ident, _)| ident.clone());
            let ident = known.unwrap_or_else(|| scope.claim(name));
            path.push(ident.clone());
            (&mut scope.inner.entry(name.clone()).or_insert((ident, Scope::default())).1, path)
        })
    }

    /// Gives `item` its Rust name, and returns its whole path.
    fn name(&mut self, item: &Item) -> (Vec<Ident>, Ident) {
        let (scope, path) = self.of(item);
        (path, scope.claim(&item.name))
    }

    fn tokens(&self) -> TokenStream {
        let items = &self.items;
        let modules = self.inner.iter().map(|(name, (ident, scope))| {
            let (docs, inner) = (
                Docs::new("", &format!("The namespace {}.", inline(name))).attribute(),
                scope.tokens(),
            );
            quote!(#docs pub mod #ident { #inner })
        });
        quote!(#(#items)* #(#modules)*)
    }
}

/// The way from a module at `depth` to the private module.
fn up(depth: usize) -> TokenStream {
    std::iter::repeat_n(quote!(super::), depth).collect()
}

/// All the items, and by themselves those of each kernel.
pub(crate) fn module(
    front: &Front,
    call: &Call,
    unit: &Unit,
    module: &Module,
    contracts: &[Contract],
) -> (TokenStream, Vec<TokenStream>) {
    let interface = &module.interface;
    let mut root = Scope::default();
    // Where names clash, a kernel keeps its own before a variable does, and that before a type.
    let kernels: Vec<Ident> = interface.kernels.iter().map(|it| root.name(&it.item).1).collect();
    let globals: Vec<Ident> = interface.globals.iter().map(|it| root.name(&it.item).1).collect();
    let definitions: Vec<(Vec<Ident>, Ident)> =
        interface.definitions.iter().map(|it| root.name(&it.item)).collect();
    let mut expander =
        Expander { front, interface, definition_paths: Vec::new(), enum_names: Names::default() };
    for (definition, (path, name)) in interface.definitions.iter().zip(&definitions) {
        expander.definition_paths.push(path.iter().chain([name]).cloned().collect());
        if matches!(definition.shape, Shape::Enum { .. }) {
            expander.enum_names.claim(name.to_string().trim_start_matches("r#"));
        }
    }

    let (mut traits, mut launchers) = (Traits::default(), Vec::new());
    for ((kernel, name), contract) in interface.kernels.iter().zip(&kernels).zip(contracts) {
        let items = expander.kernel(kernel, name, contract, &mut traits);
        root.of(&kernel.item).0.items.push(items.clone());
        launchers.push(items);
    }
    for (global, name) in interface.globals.iter().zip(&globals) {
        root.of(&global.item).0.items.push(expander.global(global, name));
    }
    for (definition, (_, name)) in interface.definitions.iter().zip(&definitions) {
        let (scope, _) = root.of(&definition.item);
        scope.items.push(expander.definition(definition, name));
        for alias in &definition.aliases {
            if scope.names.is_free(alias) {
                let docs =
                    Docs::new("", &format!("Another name for {}.", inline(&definition.item.name)))
                        .attribute();
                let alias = scope.claim(alias);
                scope.items.push(quote!(#docs pub type #alias = #name;));
            }
        }
    }

    let exported = &root.claimed;
    let private = names::private_module(exported.iter().map(Ident::to_string).collect::<Vec<_>>());
    let (images, items, traits) =
        (images(front, module), root.tokens(), traits.definitions(&front.runtime));
    let (inputs, lints) = (inputs(unit), lints(call, unit, module));
    let all = quote! {
        #[allow(dead_code, non_camel_case_types, non_snake_case, non_upper_case_globals, unused_imports)]
        #[allow(clippy::all, clippy::pedantic, clippy::nursery)]
        mod #private { #images #items #traits #inputs }
        #[allow(unused_imports)]
        pub use #private::{#(#exported),*};
        #lints
    };
    (all, launchers)
}

fn images(front: &Front, module: &Module) -> TokenStream {
    let (runtime, compiler) = (&front.runtime, &module.compiler);
    let images = module.images.iter().flat_map(|image| {
        let (arch, cubin, ptx) =
            (image.arch.to_string(), Literal::byte_string(&image.cubin), &image.ptx);
        [Some(quote!(cubin(#arch, #cubin))), (!ptx.is_empty()).then(|| quote!(ptx(#arch, #ptx)))]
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
fn inputs(unit: &Unit) -> TokenStream {
    let files = unit.dependencies().filter_map(|path| path.to_str());
    quote! {
        const _: () = {
            #(let _ = ::core::include_bytes!(#files);)*
            let _ = (::core::option_env!(#ARCH), ::core::option_env!(#TOOLKIT), ::core::option_env!(#SURVEY));
        };
    }
}

/// What makes rustc's lints speak at the user's tokens.
fn lints(call: &Call, unit: &Unit, module: &Module) -> TokenStream {
    let warnings = module.warnings.iter().filter(|_| !call.allow_warnings).map(|warning| {
        let Report { span, text } = call.report(unit, warning);
        let name = Ident::new("CUDA_WARNING", span);
        quote!(const _: () = { #[deprecated(note = #text)] const CUDA_WARNING: () = (); #name };)
    });
    // `unsafe_code` passes over a macro's own tokens, and must not pass over `trust`.
    let trusts = call.trusts.iter().map(|(span, _)| {
        let marker = quote_spanned!(*span=> const unsafe fn _trusted() {});
        quote!(const _: () = { #marker };)
    });
    warnings.chain(trusts).collect()
}
