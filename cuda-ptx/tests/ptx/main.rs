//! The parser, the printer and the analyses, on PTX in the shapes that compilers emit.

mod facts;
mod flow;
mod print;
mod syntax;
mod written;
