//! Reads what the launch passes to a checked kernel, in one more parameter after the kernel's own.
//!
//! That parameter is an array of 64-bit words. Prepared crates store code that reads it, so its layout
//! must stay as the runtime's `check/parameter.rs` has it.

use cuda_ptx::__private::{Name, Operand, Space, Type, Variable};

use super::writer::Writer;
use crate::analysis::{Place, RegionId};
use crate::code::Width::{self, Narrow, Wide};
use crate::code::{MARK, int, register, to_generic};
use crate::interface::Parameter;
use crate::known::special::{GRID_WORKSPACE, TILE_SCRATCH};

/// The address of two words in device memory: the id of the latest launch that failed, and the workspace
/// of a grid-wide sync.
pub(super) const STATUS: usize = 0;
/// The address of the log, to which a failure is added.
pub(super) const LOG: usize = 1;
/// The launch's id, which is never zero. Its highest bit is set if the launch is cooperative.
pub(super) const ID: usize = 2;
/// The words that a record repeats, from which the runtime knows the launch.
pub(super) const TAGS: std::ops::Range<usize> = 3..7;
/// From here on, each pointer and each handle has a *slot* of two words. A pointer's has its readable and its
/// writable bytes. A handle's has `bytes of a row | height << 32`, and `depth | rank << 32 | bytes of a texel << 40`.
const SLOTS: usize = 7;

/// The parameter, for a kernel with this many slots.
pub(super) fn parameter<'a>(slots: usize) -> Variable<'a> {
    Variable {
        stated_align: Some(8),
        dimensions: vec![Some(8 * (SLOTS + 2 * slots) as u64)],
        ..Variable::new(format!("{MARK}_launch"), Space::Param, Type::B8)
    }
}

fn special<'a>(name: &'a str) -> Operand<'a> {
    Operand::Name(Name::Outer(name), 0)
}

impl<'a> Writer<'_, '_, 'a> {
    pub(super) fn load_param(&mut self, variable: usize, offset: usize) -> u32 {
        let address = Operand::Address(Some(Name::Variable(variable as u32)), offset as i64);
        self.code.compute(Type::B64, "ld.param.u64", &[address])
    }

    pub(super) fn word(&mut self, index: usize) -> u32 {
        self.load_param(self.flat.function.variables.len(), 8 * index)
    }

    pub(super) fn special(&mut self, name: &'a str) -> Operand<'a> {
        self.code.narrow("mov.u32", &[special(name)])
    }

    /// The address of a region. Only an address in its own space, other than the global, can be narrow.
    pub(super) fn start(
        &mut self,
        region: RegionId,
        is_generic: bool,
        width: Width,
    ) -> Operand<'a> {
        let region = &self.arithmetic.regions.all[region];
        let own = match region.place {
            Place::Argument { param, .. } => return register(self.load_param(param, 0)),
            Place::GridWorkspace => return self.workspace(),
            Place::Variable(name) => {
                self.code.sized(width, ["mov.u32", "mov.u64"], &[Operand::Name(name, 0)])
            }
            Place::TileScratch => {
                let narrow = self.special(TILE_SCRATCH);
                if width == Narrow { narrow } else { self.code.wide("cvt.u64.u32", &[narrow]) }
            }
        };
        if is_generic { self.code.wide(to_generic(region.space), &[own]) } else { own }
    }

    /// The bytes of a region that may be read, or written.
    pub(super) fn length(&mut self, region: RegionId, writes: bool) -> Operand<'a> {
        let region = &self.arithmetic.regions.all[region];
        match (region.place, region.bytes) {
            _ if writes && !region.may_write => int(0),
            (_, Some(bytes)) => Operand::Int(bytes),
            (Place::Argument { slot, kind, .. }, _) => {
                // With one length for both, the assembler can merge more.
                let is_writable = writes || kind == Parameter::Output;
                register(self.word(SLOTS + 2 * slot + usize::from(is_writable)))
            }
            _ => {
                let bytes = self.special("%dynamic_smem_size");
                self.code.wide("cvt.u64.u32", &[bytes])
            }
        }
    }

    /// The words that describe the image in `slot`.
    pub(super) fn image_words(&mut self, slot: usize) -> [u32; 2] {
        [0, 1].map(|it| self.word(SLOTS + 2 * slot + it))
    }

    fn workspace(&mut self) -> Operand<'a> {
        let status = register(self.word(STATUS));
        self.code.add(Wide, status, int(8))
    }

    /// What stands in for a half of the address of the driver's workspace for grid-wide syncs. A launch
    /// that fails leaves that workspace in the middle of a sync, so a checked launch has its own.
    /// It is null unless the launch is cooperative, which the driver's registers do not reliably say.
    pub(super) fn workspace_half(&mut self, name: &str) -> Operand<'a> {
        let id = register(self.word(ID));
        let is_cooperative = register(self.code.test("setp.lt.s64", &[id, int(0)]));
        let own = self.workspace();
        let address = self.code.wide("selp.b64", &[own, int(0), is_cooperative]);
        let half = self
            .code
            .wide("shr.u64", &[address, int(if name == GRID_WORKSPACE[0] { 32 } else { 0 })]);
        self.code.narrow("cvt.u32.u64", &[half])
    }
}
