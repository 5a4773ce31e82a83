//! The parser and the analyses, on PTX in the shapes that compilers emit.

mod facts;
mod syntax;
mod written;
