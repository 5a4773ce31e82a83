//! What sets the kernel of `map`, `reduce`, `scan` or `filter` apart from others.
//!
//! Its parameters are a pointer for each operand, a value for each that stands in where the pointer is
//! null, and then the result, a reduction's initial value, and five that only the runtime deals with.
//! `compiler/operations/kernel.h` declares them.

use serde::{Deserialize, Serialize};

use super::interface::Param;
use super::types::Type;
use crate::request::OperationKind;

/// How an operation's launcher calls its kernel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Operation {
    /// Its option.
    pub kind: OperationKind,
    /// One for each parameter of the function that gets the elements.
    pub operands: Vec<Operand>,
    /// False for the `map` of a function that returns nothing.
    pub has_result: bool,
    /// How it divides the elements.
    pub tiling: Tiling,
}

/// What a function does with a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operand {
    /// `T` or `const T &`: it reads an element.
    Read,
    /// `T &`: it may write an element.
    Written,
    /// `const T *`: it gets a whole buffer.
    Lookup,
}

/// The shape of an operation's launches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Tiling {
    /// The threads of a block.
    pub threads: usize,
    /// The elements that a block takes.
    pub tile: usize,
    /// The size of what a block tells later ones, or 0 if it tells them nothing.
    pub partial_bytes: usize,
}

impl Operation {
    /// The number of the kernel's parameters that are not for an operand.
    pub(crate) const OWN_PARAMETERS: usize = 7;

    /// Whether a kernel with these `params` can be this operation's.
    pub(crate) fn fits(&self, params: &[Param]) -> bool {
        let is_const = |index: usize| match params[index].ty {
            Type::Pointer { is_const, .. } => Some(is_const),
            _ => None,
        };
        let has_pointer = |(index, operand): (usize, &Operand)| {
            is_const(index) == Some(*operand != Operand::Written)
        };
        let Tiling { threads, tile, partial_bytes } = self.tiling;
        let is_map = self.kind == OperationKind::Map;
        // The kernel has one bit for each operand.
        self.operands.len() <= u32::BITS as usize
            && params.len() == self.result() + Self::OWN_PARAMETERS
            && self.operands.iter().enumerate().all(has_pointer)
            && [self.result(), self.kept()].map(is_const) == [Some(false); 2]
            && (self.has_result || is_map)
            && threads > 0
            && tile > 0
            && (partial_bytes == 0) == is_map
    }

    /// The index of the result among the kernel's parameters.
    pub fn result(&self) -> usize {
        2 * self.operands.len()
    }

    /// The index of a reduction's initial value.
    pub fn initial(&self) -> usize {
        self.result() + 1
    }

    /// The index of the pointer to the number of elements that a filter has kept.
    pub fn kept(&self) -> usize {
        self.result() + 2
    }
}
