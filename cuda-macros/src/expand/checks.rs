//! Generates the statics from which the runtime words a failed check.
//!
//! A call's images mostly have the same tables, so each distinct one is written once.

use cuda_build::__private::Checks;
use proc_macro2::{Literal, TokenStream, TokenTree};
use quote::{format_ident, quote};

/// The distinct tables of one call's images.
#[derive(Default)]
pub(super) struct CheckTables<'a>(Vec<&'a Checks>);

impl<'a> CheckTables<'a> {
    /// The path, from the call's private module, of the static with the tables in `checks`.
    pub(super) fn path(&mut self, checks: &'a Checks) -> TokenStream {
        let tables = |it: &'a Checks| (&it.sites, &it.lines, &it.variables);
        let known = self.0.iter().position(|it| tables(it) == tables(checks));
        let name = format_ident!("C{}", known.unwrap_or(self.0.len()));
        self.0.extend(known.is_none().then_some(checks));
        quote!(__parameters::#name)
    }

    /// The statics, for the module `__parameters`.
    pub(super) fn definitions(&self, runtime: &TokenTree) -> TokenStream {
        let statics = self.0.iter().enumerate().map(|(index, checks)| {
            let (name, sites) = (format_ident!("C{index}"), &checks.sites);
            let lines = checks.lines.iter().map(|(file, number)| quote!((#file, #number)));
            let variables = checks.variables.iter().map(|(name, size)| {
                let size = Literal::u64_unsuffixed(*size);
                quote!((#name, #size))
            });
            quote! {
                pub static #name: #runtime::__private::CheckTable = #runtime::__private::CheckTable {
                    sites: #sites,
                    lines: &[#(#lines),*],
                    variables: &[#(#variables),*],
                };
            }
        });
        statics.collect()
    }
}
