//! The expansion under rust-analyzer: a call's items without compiled GPU code, and never an error.

use cuda_build::__private::{Call, Context, module_for_editor};
use proc_macro2::TokenStream;

use crate::caller::Caller;
use crate::contract::{self, Contract};
use crate::expand;

pub(crate) fn items(caller: &Caller, call: &Call, mut context: Context) -> TokenStream {
    let Some((unit, module)) = module_for_editor(&mut context, call) else {
        return TokenStream::new();
    };
    let contracts = contract::read(call, &module.interface).unwrap_or_else(|_| {
        // A half-typed condition does not parse. Keep the kernels in `trust` safe meanwhile, so
        // that the editor does not ask their callers for `unsafe`.
        let lists: Vec<String> = call.trusts.iter().map(|(_, list)| list.to_string()).collect();
        let is_listed =
            |name: &str| lists.iter().any(|it| it.split([',', ':', ' ']).any(|word| word == name));
        module
            .interface
            .kernels
            .iter()
            .map(|it| Contract {
                trusted: !it.is_checked && is_listed(&it.item.name),
                ..Contract::default()
            })
            .collect()
    });
    expand::module(caller, call, &unit, &module, &contracts)
}
