//! The parser and the analysis of written parameters, on PTX in the shapes that compilers emit.

mod syntax;
mod written;
