//! Generates the statics that hold what the build found in each kernel's PTX.
//!
//! Most kernels of a call have the same facts, and rustc's time goes with the number of expressions.
//! So each distinct value is written once.

use std::collections::{BTreeMap, BTreeSet};

use cuda_build::__private::{Kernel, KernelCode, Param, Tiling, Type};
use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{format_ident, quote};

/// Mirrors the runtime's type of the same name.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Facts<'a> {
    code: &'a [KernelCode],
    may_use: &'a BTreeSet<usize>,
    may_write: &'a BTreeSet<usize>,
    tiling: Option<Tiling>,
    numbers: u32,
}

/// The distinct facts of one call's kernels, each with the name of its static.
#[derive(Default)]
pub(super) struct FactTable<'a>(BTreeMap<Facts<'a>, Ident>);

impl<'a> FactTable<'a> {
    /// The path, from the call's private module, of the static with the facts of `kernel`.
    pub(super) fn path(&mut self, kernel: &'a Kernel) -> TokenStream {
        let Kernel { code, may_use, may_write, operation, .. } = kernel;
        let (next, tiling) = (self.0.len(), operation.as_ref().map(|it| it.tiling));
        let operands = &kernel.params[..operation.as_ref().map_or(0, |it| it.operands.len())];
        let is_number = |it: &Param| matches!(it.ty.chosen(), Type::Scalar(_) | Type::Long(_));
        let numbers = operands.iter().rfold(0, |mask, it| mask << 1 | u32::from(is_number(it)));
        let entry = self.0.entry(Facts { code, may_use, may_write, tiling, numbers });
        let name = entry.or_insert_with(|| format_ident!("F{next}"));
        quote!(__parameters::#name)
    }

    /// The statics, for the module `__parameters`.
    pub(super) fn definitions(&self, runtime: &TokenTree) -> TokenStream {
        let statics = self.0.iter().map(|(&Facts { code, may_use, may_write, tiling, numbers }, name)| {
            let tiling = tiling.map_or(quote!(None), |Tiling { threads, tile, partial_bytes }| {
                quote!(Some(#runtime::__private::Tiling { threads: #threads, tile: #tile, partial_bytes: #partial_bytes, numbers: #numbers }))
            });
            let code = code.iter().map(kernel_code);
            quote! {
                pub static #name: #runtime::__private::Facts = #runtime::__private::Facts {
                    code: &[#(#runtime::__private::#code),*],
                    may_use: &[#(#may_use),*],
                    may_write: &[#(#may_write),*],
                    tiling: ::core::option::Option::#tiling,
                };
            }
        });
        statics.collect()
    }
}

fn kernel_code(&KernelCode { arch, launch_bounds, is_straight_line }: &KernelCode) -> TokenStream {
    let (arch, bounds) =
        (arch.to_string(), launch_bounds.map_or(quote!(None), |it| quote!(Some(#it))));
    quote!(KernelCode {
        arch: #arch,
        launch_bounds: ::core::option::Option::#bounds,
        is_straight_line: #is_straight_line,
    })
}

#[cfg(test)]
mod tests {
    use cuda_build::__private::{Item, Place};

    use super::*;

    #[test]
    fn only_kernels_with_equal_facts_share_a_static() {
        let kernel = |may_use: &[usize], may_write: &[usize]| {
            let item = Item::new(Vec::new(), "k".into(), Place::Call);
            Kernel {
                may_use: may_use.iter().copied().collect(),
                may_write: may_write.iter().copied().collect(),
                ..Kernel::new(item, String::new(), String::new(), Vec::new())
            }
        };
        let kernels = [kernel(&[0], &[]), kernel(&[0], &[0]), kernel(&[], &[]), kernel(&[0], &[])];
        let mut table = FactTable::default();
        let paths = kernels.each_ref().map(|it| table.path(it).to_string().replace(' ', ""));
        assert_eq!(
            paths,
            ["__parameters::F0", "__parameters::F1", "__parameters::F2", "__parameters::F0"]
        );
    }
}
