//! The output under rust-analyzer: a call's items with no code in them, and never an error.

use cuda_build::__private::{Call, Context, module_for_editor};
use proc_macro2::TokenStream;

use crate::contract::{self, Contract};
use crate::expand;
use crate::front::Front;

pub(crate) fn items(front: &Front, call: &Call, mut context: Context) -> TokenStream {
    let Some((unit, module)) = module_for_editor(&mut context, call) else {
        return TokenStream::new();
    };
    let contracts = contract::read(call, &module.interface).unwrap_or_else(|_| {
        // While a condition is being typed, the callers of a trusted kernel need no `unsafe`.
        let lists: Vec<String> = call.trusts.iter().map(|(_, list)| list.to_string()).collect();
        let is_listed =
            |name: &str| lists.iter().any(|it| it.split([',', ':', ' ']).any(|word| word == name));
        module
            .interface
            .kernels
            .iter()
            .map(|it| Contract { trusted: is_listed(&it.item.name), ..Contract::default() })
            .collect()
    });
    expand::module(front, call, &unit, &module, &contracts)
}
