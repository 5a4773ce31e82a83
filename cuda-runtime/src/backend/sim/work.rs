//! A command in a form that the simulator can keep and run later.

use cuda_sim::__private::{Access, Settings};

use super::counting::Counting;
use crate::backend::{Failure, FunctionId, Outcome, Word};
use crate::code::{Param, Signature};
use crate::descriptor::{RawArgs, Shape};
use crate::element::{Rows, freeze};
use crate::error::{FaultKind, LaunchSite};

/// An upload or a fill passes through the host in pieces of at most this size.
const PIECE: usize = 1 << 20;

pub(super) enum Work {
    Upload { to: u64, from: *const u8, bytes: usize },
    Download { to: *mut u8, from: u64, bytes: usize },
    Copy { to: u64, from: u64, bytes: usize },
    Zero { to: u64, bytes: usize },
    Fill { to: u64, word: Word, bytes: usize },
    ZeroRows { to: u64, rows: Rows },
    Free(u64),
    Launch(Call),
}

// SAFETY: whoever submits a command vouches for its memory until it has run, on whichever thread.
unsafe impl Send for Work {}
// SAFETY: as above.
unsafe impl Sync for Work {}

pub(super) struct Call {
    pub function: FunctionId,
    kernel: cuda_sim::__private::Kernel,
    site: LaunchSite,
    shape: Shape,
    params: Vec<Vec<u8>>,
    pointers: Vec<cuda_sim::__private::Pointer<'static>>,
    is_checked: bool,
    settings: Settings,
}

impl Call {
    /// Copies the arguments, since the launch may run later.
    ///
    /// # Safety
    ///
    /// Each pointer in `args` leads to as many readable bytes as its `info` says.
    pub unsafe fn new(
        (function, kernel): (FunctionId, cuda_sim::__private::Kernel),
        signature: &Signature,
        site: LaunchSite,
        shape: Shape,
        args: RawArgs<'_>,
        settings: Settings,
    ) -> Self {
        let params = args.params.iter().enumerate().map(|(index, &start)| {
            // SAFETY: the caller keeps that many bytes readable.
            unsafe { copy_frozen(start, (args.info)(index).size) }
        });
        let declared = signature.params.iter().take(args.params.len());
        let pointers = declared.enumerate().filter_map(|(param, declared)| {
            let &Param::Pointer { name, element_size, is_const } = declared else {
                return None;
            };
            let arg = (args.info)(param);
            let access = match (is_const, arg.is_read_only) {
                (true, _) => Access::Const,
                (false, true) => Access::SharedBorrow,
                (false, false) => Access::Write,
            };
            Some(cuda_sim::__private::Pointer {
                param,
                name,
                element_size,
                fields: signature.fields.iter().find(|it| it.0 == param).map(|it| it.1),
                bytes: arg.extent.map(|bytes| bytes as u64),
                access,
            })
        });
        Self {
            function,
            kernel,
            site,
            shape,
            params: params.collect(),
            pointers: pointers.collect(),
            is_checked: args.is_checked,
            settings,
        }
    }

    fn run(
        &self,
        machine: &cuda_sim::__private::Device,
        counting: Option<&Counting>,
        printed: &mut Vec<u8>,
    ) -> Result<(), cuda_sim::__private::Error> {
        let Self {
            site,
            shape: Shape { grid, block, shared_bytes, cooperative, cluster },
            settings,
            ..
        } = *self;
        let params: Vec<&[u8]> = self.params.iter().map(Vec::as_slice).collect();
        let launch = cuda_sim::__private::Launch {
            name: site.kernel,
            grid,
            block,
            cluster,
            shared_bytes,
            cooperative,
            params: &params,
            pointers: &self.pointers,
            is_checked: self.is_checked,
            settings,
        };
        let Some(counting) = counting else {
            return machine.launch(&self.kernel, &launch, printed);
        };
        if let Some(lines) = machine.count(&counting.kernel, &launch, printed)? {
            counting.deliver(site, lines);
        }
        Ok(())
    }
}

impl Work {
    /// # Safety
    ///
    /// The host memory that the work names is valid, and nothing else is using it.
    pub unsafe fn run(
        &self,
        machine: &cuda_sim::__private::Device,
        counting: Option<&Counting>,
        printed: &mut Vec<u8>,
    ) -> Outcome {
        let outcome = match *self {
            Self::Upload { to, from, bytes } => (0..bytes).step_by(PIECE).try_for_each(|offset| {
                // SAFETY: the piece lies within the caller's bytes.
                machine.write(to + offset as u64, &unsafe {
                    copy_frozen(from.add(offset), PIECE.min(bytes - offset))
                })
            }),
            // SAFETY: the caller vouches for the bytes, and zeroing them first makes them a slice.
            Self::Download { to, from, bytes } => machine.read(from, unsafe {
                to.write_bytes(0, bytes);
                std::slice::from_raw_parts_mut(to, bytes)
            }),
            Self::Copy { to, from, bytes } => machine.copy(to, from, bytes as u64),
            Self::Zero { to, bytes } => machine.fill(to, 0, bytes as u64),
            Self::Fill { to, word, bytes } => {
                let word = match word {
                    Word::U8(value) => u32::from(value) * 0x0101_0101,
                    Word::U16(value) => u32::from(value) * 0x0001_0001,
                    Word::U32(value) => value,
                };
                let piece = word.to_le_bytes().repeat(bytes.min(PIECE).div_ceil(4));
                (0..bytes).step_by(PIECE).try_for_each(|offset| {
                    machine.write(to + offset as u64, &piece[..PIECE.min(bytes - offset)])
                })
            }
            Self::ZeroRows { to, rows: Rows { offset, width, pitch, height } } => (0..height)
                .try_for_each(|row| {
                    machine.fill(to + (offset + row * pitch) as u64, 0, width as u64)
                }),
            Self::Free(address) => machine.free(address),
            Self::Launch(ref call) => call.run(machine, counting, printed),
        };
        outcome.map_err(|error| match (failure(error), self) {
            (Failure::Fault { kind, report, .. }, Self::Launch(call)) => {
                Failure::Fault { kind, report, launch: Some(call.site) }
            }
            (other, _) => other,
        })
    }
}

/// Copies bytes that may include a struct's padding, as a real device's copy would.
///
/// # Safety
///
/// `start` is readable for `bytes` bytes.
unsafe fn copy_frozen(start: *const u8, bytes: usize) -> Vec<u8> {
    let mut copy = Vec::<u8>::with_capacity(bytes);
    // SAFETY: the copy has room, and then each of its bytes has a value.
    unsafe {
        freeze(copy.as_mut_ptr(), start, bytes);
        copy.set_len(bytes);
    }
    copy
}

pub(super) fn failure(error: cuda_sim::__private::Error) -> Failure {
    use cuda_sim::__private::FaultKind::*;
    let kind = match &error {
        cuda_sim::__private::Error::OutOfMemory { .. } => return Failure::OutOfMemory,
        cuda_sim::__private::Error::BadRange { .. } => FaultKind::IllegalAddress,
        cuda_sim::__private::Error::Fault(report) => match report.kind {
            OutOfBounds | Null | ReadOnly => FaultKind::IllegalAddress,
            Misaligned => FaultKind::MisalignedAddress,
            Uninitialized => FaultKind::UninitializedRead,
            Race => FaultKind::DataRace,
            Barrier | Deadlock => FaultKind::Deadlock,
            StepLimit => FaultKind::Timeout,
            Assert => FaultKind::Assert,
            Trap | StackOverflow => FaultKind::Trap,
            _ => FaultKind::Other,
        },
        _ => return Failure::Unsupported(error.to_string()),
    };
    Failure::Fault { kind, report: error.to_string(), launch: None }
}
