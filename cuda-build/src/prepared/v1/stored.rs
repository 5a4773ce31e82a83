//! The types in a body of format 1. Fields are stored in the order in which they are declared.

use super::codec::{Bytes, Decode};

/// Declares structs, and decodes each as its fields.
macro_rules! structs {
    ($($type:ident { $($(#[$doc:meta])* $field:ident: $stored:ty,)* })*) => {$(
        pub(super) struct $type { $($(#[$doc])* pub(super) $field: $stored,)* }

        impl Decode for $type {
            fn decode(bytes: &mut &[u8]) -> Option<$type> {
                Some($type { $($field: Decode::decode(bytes)?,)* })
            }
        }
    )*};
}

/// Declares enums, and decodes each as a tag and the fields of that variant.
macro_rules! enums {
    ($($type:ident {
        $($(#[$doc:meta])* $tag:literal => $variant:ident $({ $($field:ident: $stored:ty),* })?,)*
    })*) => {$(
        pub(super) enum $type { $($(#[$doc])* $variant $({ $($field: $stored),* })?,)* }

        impl Decode for $type {
            fn decode(bytes: &mut &[u8]) -> Option<$type> {
                match u64::decode(bytes)? {
                    $($tag => Some($type::$variant $({ $($field: Decode::decode(bytes)?),* })?),)*
                    _ => None,
                }
            }
        }
    )*};
}

structs! {
    Body {
        computed: Vec<String>,
        digest: Bytes,
        /// Each file's label, and for each of its lines an offset and a number.
        files: Vec<(String, Vec<(usize, usize)>)>,
        /// For example `NVRTC 13.0`.
        compiler: String,
        images: Vec<Image>,
        kernels: Vec<Kernel>,
        globals: Vec<Global>,
        definitions: Vec<Definition>,
        device_variables: bool,
    }
    Image {
        /// For example `sm_90a`.
        arch: String,
        cubin: Bytes,
        ptx: String,
    }
    Item {
        scope: Vec<String>,
        name: String,
        /// One more than the index of its file, or 0 for the call as a whole.
        file: usize,
        /// Where it stands in the normalised text of that file.
        offset: usize,
    }
    Kernel {
        item: Item,
        symbol: String,
        declaration: String,
        params: Vec<Param>,
        /// The named architectures that have it, which the PTX says too.
        _archs: Vec<String>,
    }
    Param {
        name: String,
        declaration: String,
        ty: Type,
        written: bool,
    }
    Global {
        item: Item,
        symbol: String,
        declaration: String,
        ty: Type,
        is_const: bool,
    }
    Definition {
        item: Item,
        /// One that starts with `::` is a whole path.
        aliases: Vec<String>,
        size: u64,
        align: u64,
        holds_address: bool,
        shape: Shape,
    }
    Field {
        name: String,
        offset: u64,
        ty: Type,
        role: Role,
    }
}

enums! {
    Type {
        0 => Void,
        /// A Rust primitive.
        1 => Primitive { name: String },
        2 => Long { signed: bool, size: u64 },
        /// A type that `cuda-runtime` exports.
        3 => Provided { name: String, size: u64 },
        4 => Defined { index: usize },
        5 => Array { element: Box<Type>, length: u64 },
        6 => Pointer { to: Box<Type>, is_const: bool },
    }
    Shape {
        0 => Struct { fields: Vec<Field>, packing: Packing },
        /// `repr` is a Rust primitive.
        1 => Enum { repr: String, values: Vec<(String, i64)> },
    }
    Packing {
        0 => Natural,
        1 => Aligned,
        2 => Packed,
    }
    Role {
        0 => Member { declaration: String },
        1 => Bytes { description: String },
        2 => Gap,
    }
}
