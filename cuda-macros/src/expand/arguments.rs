//! Generates the trait bounds of a launcher's pointer parameters.
//!
//! The runtime's traits decide which arguments are accepted. Each parameter gets a subtrait of its
//! own with a blanket impl, only so that rustc's error can name the parameter and the fix.

use std::collections::BTreeMap;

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
    /// A value that the function of an operation reads, for each element.
    Operand,
}

impl Direction {
    /// The name of the trait that an argument must have.
    pub(super) fn trait_name(self) -> &'static str {
        match self {
            Direction::Read => "Input",
            Direction::Either => "InputOrOutput",
            Direction::Written | Direction::MaybeWritten => "Output",
            Direction::Operand => "Operand",
        }
    }
}

/// All that the trait for one parameter depends on.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Bound {
    pub(super) declaration: String,
    pub(super) name: String,
    pub(super) direction: Direction,
    /// Whether the argument must know its length.
    pub(super) needs_length: bool,
    pub(super) element: ElementType,
    /// The note about another type of the element's name.
    pub(super) twin: Option<String>,
}

/// What a parameter points to.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ElementType {
    Void,
    /// As messages spell it.
    Fixed(String),
    /// A launcher's type parameter, which rustc is to infer from the argument.
    Parameter,
    Associated,
}

/// The traits of one call. Parameters that are alike share one.
#[derive(Default)]
pub(super) struct Traits(BTreeMap<Bound, usize>);

impl Traits {
    /// The path, from the call's private module, of the trait for `bound`.
    pub(super) fn path(&mut self, bound: Bound) -> TokenStream {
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
            (Direction::Operand, _) => quote!(__private::Operand),
            (Direction::Read, true) => quote!(Input),
            (Direction::Read, false) => quote!(__private::RawInput),
            (Direction::Either, true) => quote!(__private::Tracked),
            (Direction::Either, false) => quote!(__private::Argument),
            (_, true) => quote!(Output),
            (_, false) => quote!(__private::RawOutput),
        };
        // Braces in these attributes are placeholders.
        let (name, declaration) = (&self.name, self.declaration.replace(['{', '}'], ""));
        let element = match &self.element {
            ElementType::Void => None,
            ElementType::Fixed(text) => Some(text.replace(['{', '}'], "")),
            ElementType::Parameter | ElementType::Associated => Some("{T}".to_owned()),
        };
        let of = element.as_ref().map_or(String::new(), |element| format!(" of `{element}`"));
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
            Direction::Operand => (
                "an input or one value",
                format!("the function reads `{declaration}`"),
                "`In(&data)` or `&buffer`",
            ),
        };
        let message = format!("`{name}` takes {what}{of}, not `{{Self}}`");
        let elements =
            element.map_or(String::new(), |element| format!(", with `{element}` elements"));
        let mut notes = vec![format!("pass {forms}{elements}")];
        if self.direction == Direction::MaybeWritten {
            notes.push("if the kernel only reads it, declare it `const`".to_owned());
        }
        if self.direction == Direction::Operand {
            notes.push("or pass one value for all elements, or `Indices` for a number".to_owned());
        } else if self.needs_length {
            notes.push("its length must be known, which rules out a `DevicePtr`".to_owned());
        }
        notes.extend(self.twin.clone());
        let wording = quote!(#[diagnostic::on_unimplemented(message = #message, label = #label, #(note = #notes),*)]);
        let (wording, quiet) =
            has_prelude.then(|| (wording, quote!(#[diagnostic::do_not_recommend]))).unzip();
        let (module, kind) = (format_ident!("p{index}"), self.kind());
        let inference = (self.element == ElementType::Parameter).then(|| {
            let elements = match self.direction {
                Direction::Operand => quote!(#runtime::__private::OperandElements<A>),
                _ => quote!(<A as #runtime::__private::Holds>::__Elements),
            };
            quote!(where #elements: #runtime::__private::Suggests<T, Unit = ()>)
        });
        quote! {
            pub mod #module {
                #wording
                pub trait #kind<T>: #runtime::#bound<T> {}
                #quiet
                impl<T, A: #runtime::#bound<T>> #kind<T> for A #inference {}
            }
        }
    }
}
