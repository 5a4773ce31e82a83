//! Generates the constants and the type aliases of the `export` option.

use cuda_build::__private::{Export, Scalar, Shape, Type};
use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote};

use super::docs::{Docs, inline};
use super::expander::Expander;
use super::scope::Scope;

impl Expander<'_> {
    /// Call it after the definitions have their names: an exported type mostly is one of those.
    pub(super) fn add_exports(&self, root: &mut Scope) {
        let exports = self.interface.exports.iter();
        let constants = exports.clone().filter_map(|it| Some((it, it.value.as_ref()?)));
        for ((export, bytes), name) in constants.zip(&self.constant_names) {
            let depth = export.item.scope.len();
            let (ty, value) = (self.ty(&export.ty, depth), self.constant(&export.ty, bytes, depth));
            let summary = format!("The CUDA constant {}.", inline(&export.spelling));
            let docs = Docs::new(&export.item.comment, &summary).attribute();
            root.add(&export.item, quote!(#docs pub const #name: #ty = #value;));
        }
        for Export { item, spelling, ty, .. } in exports.filter(|it| it.value.is_none()) {
            let is_empty_enum =
                self.interface.definitions.iter().any(|it| {
                    matches!(it.shape, Shape::EmptyEnum(_)) && it.item.path() == item.path()
                });
            let is_instance = spelling.ends_with('>') && matches!(ty, Type::Defined(_));
            if !is_empty_enum && !is_instance && self.bindings.use_of(ty).is_none() {
                let ty = self.ty(ty, item.scope.len());
                root.enter(&item.scope).0.alias(&item.name, spelling, &ty);
            }
        }
    }

    /// A constant expression of `ty` with these `bytes`, for a module at `depth`.
    pub(super) fn constant(&self, ty: &Type, bytes: &[u8], depth: usize) -> TokenStream {
        let path = self.ty(ty, depth);
        let literal = self.interface.primitive(ty).and_then(|it| literal(it, bytes));
        match literal.filter(|_| self.bindings.use_of(ty).is_none()) {
            Some(literal) if matches!(ty, Type::Defined(_)) => quote!(#path(#literal)),
            Some(literal) => literal,
            // rustc checks that the bytes of a constant are enough, and a valid value.
            None => {
                let bytes = Literal::byte_string(bytes);
                quote!(unsafe { #bytes.as_ptr().cast::<#path>().read_unaligned() })
            }
        }
    }
}

/// `None` for a float that is not finite.
fn literal(scalar: Scalar, bytes: &[u8]) -> Option<TokenStream> {
    Some(match scalar {
        Scalar::Bool => (bytes != [0]).to_token_stream(),
        Scalar::F32 => {
            let value =
                Some(f32::from_le_bytes(bytes.try_into().ok()?)).filter(|it| it.is_finite())?;
            Literal::f32_unsuffixed(value).to_token_stream()
        }
        Scalar::F64 => {
            let value =
                Some(f64::from_le_bytes(bytes.try_into().ok()?)).filter(|it| it.is_finite())?;
            Literal::f64_unsuffixed(value).to_token_stream()
        }
        _ => Literal::i128_unsuffixed(scalar.read(bytes)?).to_token_stream(),
    })
}
