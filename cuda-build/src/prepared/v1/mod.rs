//! Format 1. It is released, so what this folder computes must never change.
//!
//! | File | Job |
//! |---|---|
//! | `lexer.rs`, `identity.rs` | The name of a call's file, and the digest that shows it to be current |
//! | `codec.rs`, `stored.rs` | The bytes of the body, and the types that they hold |
//! | `upgrade.rs` | The conversion to today's model |
//!
//! Only `upgrade.rs` uses anything outside this folder, and only it needs editing when the model
//! changes. `prepared/pinned_names.rs` pins the names, and `cuda-build/tests/fixtures` holds real files.

mod codec;
mod identity;
mod lexer;
mod stored;
mod upgrade;

pub(super) use identity::{Identity, NormalizedText, Options, SourceFile};
pub(super) use upgrade::read;
