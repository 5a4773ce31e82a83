//! Generates the trait bounds of a launcher's pointer parameters.
//!
//! The runtime's traits decide which arguments are accepted. Each parameter gets a subtrait of its
//! own with a blanket impl, only so that rustc's error can name the parameter and the fix.

use std::collections::BTreeMap;

use cuda_build::__private::Param;
use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{format_ident, quote};

/// Whether a pointer parameter is an input or an output, which decides what a caller may pass.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Direction {
    /// A `const T *`.
    Read,
    /// A `T *` through which the kernel is not known to write. The caller decides: in
    /// `unsafe`, or for a checked kernel, where a write to an input fails its check.
    Either,
    /// A `T *` through which the kernel writes.
    Written,
    /// As `Either`, but the kernel is trusted, so it must assume a write.
    MaybeWritten,
}

impl Direction {
    /// The name of the trait that an argument must have.
    pub(super) fn trait_name(self) -> &'static str {
        match self {
            Direction::Read => "Input",
            Direction::Either => "InputOrOutput",
            Direction::Written | Direction::MaybeWritten => "Output",
        }
    }
}

/// All that the trait for one parameter depends on.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Bound {
    declaration: String,
    name: String,
    direction: Direction,
    /// Whether the argument must know its length.
    needs_length: bool,
    /// The element type as messages spell it, or `None` for `void`.
    element: Option<String>,
}

/// The traits of one call. Parameters that are alike share one.
#[derive(Default)]
pub(super) struct Traits(BTreeMap<Bound, usize>);

impl Traits {
    /// The path, from the call's private module, of the trait for `param`.
    pub(super) fn path(
        &mut self,
        param: &Param,
        name: &Ident,
        direction: Direction,
        needs_length: bool,
        element: Option<String>,
    ) -> TokenStream {
        let name = name.to_string().replace("r#", "");
        let bound = Bound {
            declaration: param.declaration.clone(),
            name,
            direction,
            needs_length,
            element,
        };
        let (next, kind) = (self.0.len(), bound.kind());
        let module = format_ident!("p{}", *self.0.entry(bound).or_insert(next));
        quote!(__parameters::#module::#kind)
    }

    /// The traits, for the module `__parameters`. Under `no_implicit_prelude` rustc does not know the
    /// `diagnostic` attributes, so they are left out.
    pub(super) fn definitions(&self, runtime: &TokenTree, has_prelude: bool) -> TokenStream {
        self.0.iter().map(|(bound, index)| bound.definition(*index, runtime, has_prelude)).collect()
    }
}

impl Bound {
    fn kind(&self) -> Ident {
        format_ident!("{}", self.direction.trait_name())
    }

    fn definition(&self, index: usize, runtime: &TokenTree, has_prelude: bool) -> TokenStream {
        let bound = match (self.direction, self.needs_length) {
            (Direction::Read, true) => quote!(Input),
            (Direction::Read, false) => quote!(__private::RawInput),
            (Direction::Either, true) => quote!(__private::Tracked),
            (Direction::Either, false) => quote!(__private::Argument),
            (_, true) => quote!(Output),
            (_, false) => quote!(__private::RawOutput),
        };
        // Braces in these attributes are placeholders.
        let (name, declaration) = (&self.name, self.declaration.replace(['{', '}'], ""));
        let of = self.element.as_ref().map_or(String::new(), |element| format!(" of `{element}`"));
        let outputs = "`Out(&mut data)`, `InOut(&mut data)` or `&mut buffer`";
        let (what, label, forms) = match self.direction {
            Direction::Read => (
                "an input",
                format!("the kernel only reads `{declaration}`"),
                "`In(&data)` or `&buffer`",
            ),
            Direction::Either => (
                "a buffer",
                format!("the kernel declares `{declaration}`"),
                "`In(&data)`, `Out(&mut data)`, `InOut(&mut data)`, `&buffer` or `&mut buffer`",
            ),
            Direction::Written => {
                ("an output", format!("the kernel writes to `{declaration}`"), outputs)
            }
            Direction::MaybeWritten => {
                ("an output", format!("a trusted kernel may write to `{declaration}`"), outputs)
            }
        };
        let message = format!("`{name}` takes {what}{of}, not `{{Self}}`");
        let elements = self
            .element
            .as_ref()
            .map_or(String::new(), |element| format!(", with `{element}` elements"));
        let mut notes = vec![format!("pass {forms}{elements}")];
        if self.direction == Direction::MaybeWritten {
            notes.push("if the kernel only reads it, declare it `const`".to_owned());
        }
        if self.needs_length {
            notes.push("its length must be known, which rules out a `DevicePtr`".to_owned());
        }
        let wording = quote!(#[diagnostic::on_unimplemented(message = #message, label = #label, #(note = #notes),*)]);
        let (wording, quiet) =
            has_prelude.then(|| (wording, quote!(#[diagnostic::do_not_recommend]))).unzip();
        let (module, kind) = (format_ident!("p{index}"), self.kind());
        quote! {
            pub mod #module {
                #wording
                pub trait #kind<T>: #runtime::#bound<T> {}
                #quiet
                impl<T, A: #runtime::#bound<T>> #kind<T> for A {}
            }
        }
    }
}
