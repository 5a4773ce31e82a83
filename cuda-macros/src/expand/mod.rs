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
    ARCH, Call, Definition, Interface, Item, Module, NVCC_VARIABLES, Report, SURVEY, Shape,
    TOOLKIT, Type, Unit,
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
    /// What a parameter cannot be called, because Rust would read the name as a pattern.
    patterns: Names,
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

    /// Gives `definition`, which is `ty` here, another name, if that is free.
    fn alias(&mut self, name: &str, definition: &Definition, ty: &TokenStream) {
        if self.names.is_free(name) {
            let summary = format!("Another name for {}.", inline(&definition.item.name));
            let (docs, alias) = (Docs::new("", &summary).attribute(), self.claim(name));
            self.items.push(quote!(#docs pub type #alias = #ty;));
        }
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
    let mut root = Scope {
        names: Names::reserving(&["__MODULE", "__parameters", "__yielding"]),
        ..Scope::default()
    };
    // Where names clash, a kernel keeps its own before a variable does, and that before a type.
    let kernels: Vec<Ident> = interface.kernels.iter().map(|it| root.name(&it.item).1).collect();
    let globals: Vec<Ident> = interface.globals.iter().map(|it| root.name(&it.item).1).collect();
    let patterns = Names::reserving(&["Ok", "Err", "Some", "None", "__MODULE"]);
    let definition_paths = vec![Vec::new(); interface.definitions.len()];
    let mut expander = Expander { front, interface, definition_paths, patterns };
    let mut definitions = Vec::new();
    for (index, definition) in
        interface.definitions.iter().enumerate().filter(|(_, it)| !is_bare_enum(it))
    {
        let (mut path, name) = root.name(&definition.item);
        path.push(name.clone());
        expander.definition_paths[index] = path;
        // An enum becomes a tuple struct.
        if matches!(definition.shape, Shape::Enum { .. }) {
            expander.patterns.claim(name.to_string().trim_start_matches("r#"));
        }
        definitions.push((definition, name));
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
    for (definition, name) in &definitions {
        let (scope, _) = root.of(&definition.item);
        scope.items.push(expander.definition(definition, name));
        for alias in definition.aliases.iter().filter(|it| !it.starts_with("::")) {
            scope.alias(alias, definition, &quote!(#name));
        }
    }

    // The further names come through a glob, so that a program's own item of such a name wins. A
    // glob still hides the prelude, so its names are left out.
    let firm = root.claimed.len();
    further_names(&expander, &mut root);
    let (exported, yielding) = root.claimed.split_at(firm);
    let private = names::private_module(exported.iter().map(Ident::to_string).collect::<Vec<_>>());
    let (images, items, traits) = (
        images(front, module),
        root.tokens(),
        traits.definitions(&front.runtime, call.has_prelude()),
    );
    let (inputs, lints) = (inputs(unit, module), lints(call, unit, module));
    let (inner, outer) = (!yielding.is_empty())
        .then(|| {
            (
                quote!(pub mod __yielding { pub use super::{#(#yielding),*}; }),
                quote!(pub use #private::__yielding::*;),
            )
        })
        .unzip();
    // rustc's lints pass over the tokens of another crate's macro, so they need no `allow`, which a
    // `forbid` of the user's would make an error. Some of clippy's do not.
    let all = quote! {
        #[allow(clippy::all, clippy::pedantic, clippy::nursery)]
        mod #private { #images #items #traits #inputs #inner }
        pub use #private::{#(#exported),*};
        #outer
        #lints
    };
    (all, launchers)
}

/// Adds the typedefs that signatures use, wherever they are declared, and enums without enumerators.
fn further_names(expander: &Expander<'_>, root: &mut Scope) {
    for (index, definition) in expander.interface.definitions.iter().enumerate() {
        for path in definition.aliases.iter().filter_map(|it| it.strip_prefix("::")) {
            let mut scope: Vec<String> = path.split("::").map(str::to_owned).collect();
            let name = scope.pop().unwrap_or_default();
            if scope.is_empty() && names::is_in_prelude(&name) {
                continue;
            }
            let ty = expander.ty(&Type::Defined(index), scope.len());
            root.of(&Item { scope, ..definition.item.clone() }).0.alias(&name, definition, &ty);
        }
        if let Shape::Enum { repr, .. } = &definition.shape
            && is_bare_enum(definition)
            && !(definition.item.scope.is_empty() && names::is_in_prelude(&definition.item.name))
        {
            let (_, name) = root.name(&definition.item);
            root.of(&definition.item).0.items.push(types::bare_enum(definition, &name, repr));
        }
    }
}

fn is_bare_enum(definition: &Definition) -> bool {
    matches!(&definition.shape, Shape::Enum { values, .. } if values.is_empty())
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
fn inputs(unit: &Unit, module: &Module) -> TokenStream {
    let files = unit.inputs().filter_map(|path| path.to_str());
    // Nobody sets this one. sccache hashes the names of the variables that a crate reads, and would
    // otherwise serve what another toolkit made.
    let code = format!("CUDA_KERNEL_CODE_{}", module.fingerprint());
    let mut variables = vec![ARCH, TOOLKIT, SURVEY, &code];
    if module.compiler.starts_with("nvcc") {
        variables.extend(NVCC_VARIABLES);
    }
    quote! {
        const _: () = {
            #(let _ = ::core::include_bytes!(#files);)*
            #(let _ = ::core::option_env!(#variables);)*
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
