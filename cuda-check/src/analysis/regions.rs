//! The memory that a kernel may access, as a list of *regions*: ranges of bytes that belong to one thing.

use std::collections::HashMap;

use cuda_ptx::__private::{Name, Opcode, Operand, Space, Variable};

use super::values::Values;
use crate::interface::{Handle, Kernel, Parameter};
use crate::known::special::{GRID_WORKSPACE, TILE_SCRATCH, TILE_SCRATCH_BYTES};
use crate::symbols::{Symbols, is_memory};

/// An index into [`Regions::all`].
pub(crate) type RegionId = usize;

/// Where a region's address and length come from.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Place<'a> {
    /// The buffer of the parameter `param`, which has the slot `slot` in the hidden parameter.
    Argument { param: usize, slot: usize, kind: Parameter, element_size: u64 },
    /// A variable, or the bytes of a parameter.
    Variable(Name<'a>),
    /// The shared memory that cooperative groups use for tiles of several warps.
    TileScratch,
    /// The counter of a grid-wide sync.
    GridWorkspace,
}

pub(crate) struct Region<'a> {
    pub place: Place<'a>,
    pub space: Space,
    /// `None` if the launch decides.
    pub bytes: Option<u64>,
    pub may_write: bool,
    /// Its address is a multiple of this.
    pub align: u64,
    /// The contents of a string literal.
    pub text: Option<Vec<u8>>,
}

impl Region<'_> {
    /// Whether its length is a multiple of `bytes` in every launch.
    pub fn is_multiple_of(&self, bytes: u64) -> bool {
        match self.place {
            Place::Argument { element_size, .. } => element_size.is_multiple_of(bytes),
            _ => self.bytes.is_some_and(|it| it.is_multiple_of(bytes)),
        }
    }
}

/// A set of regions. Those from number 127 on share a bit, so the set may hold more than was put in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct RegionSet(u128);

impl RegionSet {
    pub const EMPTY: Self = RegionSet(0);

    pub fn of(region: RegionId) -> Self {
        RegionSet(1 << region.min(127))
    }

    pub fn union(self, other: Self) -> Self {
        RegionSet(self.0 | other.0)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn contains(self, region: RegionId) -> bool {
        self.0 & Self::of(region).0 != 0
    }
}

/// A parameter that is a handle. An image has no address, and so is no region.
#[derive(Clone, Copy)]
pub(crate) struct ImageParameter {
    pub kind: Handle,
    /// Its index among the kernel's parameters, and its slot in the hidden one.
    pub param: usize,
    pub slot: usize,
}

#[derive(Default)]
pub(crate) struct Regions<'a> {
    pub all: Vec<Region<'a>>,
    pub images: Vec<ImageParameter>,
    /// The slots of the hidden parameter: one for each pointer and each handle, in their order.
    pub slots: usize,
    by_name: HashMap<Name<'a>, RegionId>,
    /// The buffer of each parameter that is a pointer.
    arguments: Vec<Option<RegionId>>,
    /// Whether the kernel makes a generic address of a parameter. If not, it cannot have one.
    pub has_generic_params: bool,
}

impl<'a> Regions<'a> {
    pub fn of(values: &Values<'_, 'a>, kernel: &Kernel<'_>, symbols: &Symbols<'_, 'a>) -> Self {
        let mut regions = Regions::default();
        for (param, &kind) in kernel.params.iter().enumerate() {
            let element_size = kernel.element_sizes.get(param).copied().unwrap_or(1);
            let slot = regions.slots;
            regions.slots += usize::from(kind != Parameter::Value);
            let region = match kind {
                Parameter::Value => None,
                Parameter::Image(kind) => {
                    regions.images.push(ImageParameter { kind, param, slot });
                    None
                }
                Parameter::Input | Parameter::InputOrOutput | Parameter::Output => {
                    let place = Place::Argument { param, slot, kind, element_size };
                    Some(regions.push(place, Space::Global, None, kind != Parameter::Input))
                }
            };
            regions.arguments.push(region);
        }
        let own = &values.flat.function.variables;
        for (_, instruction, _) in &values.instructions {
            regions.has_generic_params |=
                instruction.opcode == Opcode::Cvta && instruction.space() == Some(Space::Param);
            for operand in &instruction.operands {
                if let Operand::Name(name @ (Name::Variable(_) | Name::Outer(_)), _) = *operand {
                    regions.add(name, own, symbols);
                }
            }
        }
        symbols.escaped.iter().for_each(|&name| regions.add(Name::Outer(name), own, symbols));
        regions
    }

    fn push(
        &mut self,
        place: Place<'a>,
        space: Space,
        bytes: Option<u64>,
        may_write: bool,
    ) -> RegionId {
        self.all.push(Region { place, space, bytes, may_write, align: 1, text: None });
        self.all.len() - 1
    }

    fn add(&mut self, name: Name<'a>, own: &[Variable<'a>], symbols: &Symbols<'_, 'a>) {
        if self.by_name.contains_key(&name) {
            return;
        }
        let variable = match name {
            Name::Variable(index) => own.get(index as usize),
            Name::Outer(symbol) => symbols.variable(symbol).filter(|it| is_memory(it)),
            _ => None,
        };
        let region = match (variable, name) {
            (Some(variable), _) => {
                let bytes = match (variable.is_extern(), variable.space) {
                    (true, Space::Shared) => None,
                    (true, _) => Some(0),
                    (false, _) => Some(variable.size()),
                };
                let may_write = !symbols.is_read_only(variable);
                let region = self.push(Place::Variable(name), variable.space, bytes, may_write);
                self.all[region].align = variable.align();
                self.all[region].text = symbols.text(variable);
                region
            }
            (None, Name::Outer(TILE_SCRATCH)) => {
                self.push(Place::TileScratch, Space::Shared, Some(TILE_SCRATCH_BYTES), true)
            }
            (None, Name::Outer(half)) if half == GRID_WORKSPACE[0] => {
                self.push(Place::GridWorkspace, Space::Global, Some(8), true);
                // The register is only half of its address.
                self.by_name.insert(name, RegionId::MAX);
                return;
            }
            _ => return,
        };
        self.by_name.insert(name, region);
    }

    /// The region that starts at the address which `name` stands for.
    pub fn named(&self, name: Name<'a>) -> Option<RegionId> {
        self.by_name.get(&name).copied().filter(|&it| it != RegionId::MAX)
    }

    /// The buffer whose address an `ld.param` of 64 bits from `address` gives.
    pub fn loaded_from(&self, address: &Operand<'_>) -> Option<RegionId> {
        let Operand::Address(Some(Name::Variable(param)), 0) = *address else { return None };
        *self.arguments.get(param as usize)?
    }
}
