//! The expansion under rust-analyzer: a call's items without compiled GPU code, and never an error.

use cuda_build::__private::{Call, Context, Kernel, module_for_editor};
use proc_macro2::TokenStream;

use crate::bindings::Bindings;
use crate::caller::Caller;
use crate::contract::{self, Contract};
use crate::expand;

pub(crate) fn items(caller: &Caller, call: &Call, mut context: Context) -> TokenStream {
    let Some((unit, module)) = module_for_editor(&mut context, call) else {
        return TokenStream::new();
    };
    let contracts =
        contract::read(call, &unit, &module.interface, &|_| None).unwrap_or_else(|_| {
            // A half-typed condition does not parse. Keep the kernels in `trust` safe meanwhile, so
            // that the editor does not ask their callers for `unsafe`.
            let lists: Vec<String> = call.trusts.iter().map(|(_, list)| list.to_string()).collect();
            let lists = lists.join(",").replace(' ', "").replace("r#", "");
            let listed: Vec<usize> =
                lists.split(',').flat_map(|it| module.interface.named(it)).collect();
            let contract = |(index, kernel): (usize, &Kernel)| Contract {
                trusted: !kernel.is_checked && listed.contains(&index),
                ..Contract::default()
            };
            module.interface.kernels.iter().enumerate().map(contract).collect()
        });
    let bindings = Bindings::for_editor(call, &unit, &module.interface);
    expand::module(caller, call, &unit, &module, &contracts, &bindings)
}
