//! Variables and parameters, with their initialisers.

use super::keywords::keywords;
use super::modifier::{Space, Type, VectorWidth};
use std::borrow::Cow;

keywords! {
    /// How a variable or a function links with other modules. Without one, it is private.
    Linkage {
        Visible = "visible": "defined here, and visible outside",
        Extern = "extern": "defined elsewhere, or in shared memory sized by the launch",
        Weak = "weak": "like `.visible`, but another definition may replace it",
        Common = "common": "several modules may define it, and the largest definition is used",
    }
}

/// A variable or a parameter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable<'a> {
    /// The symbol.
    pub name: Cow<'a, str>,
    /// How the symbol links.
    pub linkage: Option<Linkage>,
    /// Where the variable lives.
    pub space: Space,
    /// The source text of its `.attribute(..)`.
    pub attribute: Option<&'a str>,
    /// The value of its `.align`, a power of two.
    pub stated_align: Option<u32>,
    /// The width of an element that is a vector.
    pub vector: Option<VectorWidth>,
    /// The type of one scalar, and so of one entry of `initial`.
    pub ty: Type,
    /// What a kernel parameter with `.ptr` points to.
    pub pointee: Option<Pointee>,
    /// The lengths of an array, outermost first. `None` is `[]`.
    pub dimensions: Vec<Option<u64>>,
    /// The values of the leading scalars. The rest are zero.
    pub initial: Vec<Initial<'a>>,
}

impl<'a> Variable<'a> {
    /// One scalar, with no attributes and no initialiser.
    pub fn new(name: impl Into<Cow<'a, str>>, space: Space, ty: Type) -> Self {
        Variable {
            name: name.into(),
            linkage: None,
            space,
            attribute: None,
            stated_align: None,
            vector: None,
            ty,
            pointee: None,
            dimensions: Vec::new(),
            initial: Vec::new(),
        }
    }

    /// The size in bytes. An array of unstated length has the size of its initialiser, or 0.
    pub fn size(&self) -> u64 {
        let mut size = self.element_size();
        for len in &self.dimensions {
            size = size.saturating_mul(len.unwrap_or(0));
        }
        if size == 0 { self.initial.len() as u64 * self.ty.size() } else { size }
    }

    /// The alignment in bytes.
    pub fn align(&self) -> u64 {
        self.stated_align.map_or(self.element_size(), u64::from)
    }

    /// Whether the variable is only declared here.
    pub fn is_extern(&self) -> bool {
        matches!(self.linkage, Some(Linkage::Extern))
    }

    /// The size of the scalar or the vector that an array repeats.
    pub(crate) fn element_size(&self) -> u64 {
        match self.vector {
            Some(width) => self.ty.size() * width.count() as u64,
            None => self.ty.size(),
        }
    }
}

/// What `.ptr` promises about the memory behind a parameter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pointee {
    /// The state space, or `None` for a generic address.
    pub space: Option<Space>,
    /// The alignment in bytes.
    pub align: Option<u32>,
}

/// One scalar of an initialiser.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Initial<'a> {
    /// A number, as the bits that are stored.
    Bits(u64),
    /// The address of a variable or a function.
    Address {
        /// The variable or the function.
        symbol: &'a str,
        /// Whether the address is generic, and not relative to the symbol's state space.
        is_generic: bool,
        /// Added to the address.
        offset: i64,
        /// Selects one byte of the sum. A packed struct spells a pointer one byte at a time.
        mask: Option<u64>,
    },
}
