//! The typed model of a PTX module, which the parser, the printer, the analyses and the simulator
//! share.
//!
//! The model holds everything that matters to `ptxas`, and drops only comments and spacing. Syntax
//! that no pass looks into, such as a debug section or a `.pragma`, is kept as its source text.
//!
//! Inside a function, operands refer to registers, labels and variables by number, and never by
//! position in the body. So a pass can insert and remove statements without renumbering anything.

mod function;
mod instruction;
mod keywords;
mod matrix;
mod modifier;
mod module;
mod opcode;
mod texture;
mod variable;

pub use function::{Bounds, Function, Location, Position, Registers, Statement};
pub use instruction::{Guard, Instruction, Name, Operand};
pub use matrix::{MatrixFlag, MatrixLayout, MatrixRole, MatrixShape, MatrixType};
pub use modifier::*;
pub use module::{Item, Module, SourceFile};
pub use opcode::Opcode;
pub use texture::{BoundaryMode, Component, Geometry, Mipmap, SurfaceFormat, TextureQuery};
pub use variable::{Initial, Linkage, Pointee, Variable};
