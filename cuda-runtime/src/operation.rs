//! Launches the kernel that the build has made for an entry of `map`, `reduce`, `scan` or `filter`.
//!
//! Its parameters are a pointer for each operand, a value for each that stands in where the pointer is null,
//! and then `result`, `initial`, `kept`, `slots`, `length`, `indices` and `epoch`. Prepared files hold such
//! kernels, so this must stay as `compiler/operations/kernel.h` of `cuda-build` first had it.

use crate::code::{Kernel, Param, Tiling};
use crate::element::Element;
use crate::error::{Error, Result};
use crate::launch::{Arg, OperandArg, Out, Source, Supply, launch_checked, pointer};
use crate::stream::Stream;

/// What the kernel gets for a value that it does not use. The build allows no larger parameter.
static UNUSED: [u8; 2048] = [0; 2048];

/// The children of a node in the kernel's tree of partial results.
const FAN_IN: usize = 32;

fn unused<'a>(bytes: usize) -> Arg<'a> {
    Arg::new(Source::Value { start: UNUSED[..bytes].as_ptr(), bytes }, 0)
}

fn null<'a>() -> Arg<'a> {
    Arg::new(Source::Null, 0)
}

/// Compares two arguments of `call`, each given by its name and its length.
///
/// # Errors
///
/// [`Error::LengthMismatch`] if they differ.
pub fn require_same_length(
    call: &str,
    (first, source): (&str, usize),
    (second, target): (&str, usize),
) -> Result<()> {
    if source == target {
        return Ok(());
    }
    let reason = format!(
        "the arguments of `{call}` differ in length: `{first}` has {source} elements, and `{second}` has {target}\n\
         help: slice the longer one"
    );
    Err(Error::LengthMismatch { source, target, reason: Some(reason.into()) })
}

/// A call of a launcher with `M` operands. `N` is the number of its kernel's parameters.
pub struct Operation<'a, const M: usize, const N: usize> {
    stream: &'a Stream,
    kernel: &'static Kernel,
    operands: [OperandArg<'a>; M],
}

/// The arguments that an operation has only if its kind needs them.
#[derive(Default)]
struct Ends<'a> {
    result: Option<Arg<'a>>,
    initial: Option<Arg<'a>>,
    kept: Option<Arg<'a>>,
}

#[allow(clippy::missing_errors_doc, reason = "each launcher's docs list them")]
impl<'a, const M: usize, const N: usize> Operation<'a, M, N> {
    const RESULT: usize = 2 * M;
    const KEPT: usize = 2 * M + 2;

    /// # Safety
    ///
    /// `kernel` is the checked kernel of an operation, whose function's parameters match `operands`. Only
    /// a method for its kind is called, with arguments of the kernel's types.
    #[inline]
    pub unsafe fn new(
        stream: &'a Stream,
        kernel: &'static Kernel,
        operands: [OperandArg<'a>; M],
    ) -> Self {
        const { assert!(N == 2 * M + 7) };
        Self { stream, kernel, operands }
    }

    /// Enqueues a map or a scan. A map has no `result` if its function returns nothing.
    #[track_caller]
    pub fn each(self, result: Option<Arg<'a>>) -> Result<()> {
        let length = self.length(result.as_ref())?;
        self.launch(length, 0, Ends { result, ..Ends::default() })
    }

    /// Enqueues a reduction.
    #[track_caller]
    pub fn reduce_to(self, result: Arg<'a>, initial: Arg<'a>) -> Result<()> {
        self.require_one(Self::RESULT, &result)?;
        let length = self.length(None)?;
        self.launch(length, 1, Ends { result: Some(result), initial: Some(initial), kept: None })
    }

    /// Runs a reduction, and waits for its result.
    #[track_caller]
    pub fn reduce<T: Element>(self, initial: Arg<'a>) -> Result<T> {
        self.refuse_in_capture()?;
        // SAFETY: zeros are a valid value of every `Element`.
        let mut result = [unsafe { std::mem::zeroed::<T>() }];
        self.reduce_to(pointer::<T, _>(Out(&mut result)), initial)?;
        Ok(result[0])
    }

    /// Enqueues a filter.
    #[track_caller]
    pub fn filter_to(self, kept: Arg<'a>, result: Arg<'a>) -> Result<()> {
        self.require_one(Self::KEPT, &kept)?;
        let length = self.length(Some(&result))?;
        self.launch(length, 1, Ends { result: Some(result), initial: None, kept: Some(kept) })
    }

    /// Runs a filter, and waits for the number of elements that it has kept.
    #[track_caller]
    pub fn filter(self, result: Arg<'a>) -> Result<usize> {
        self.refuse_in_capture()?;
        let mut kept = [0];
        self.filter_to(pointer::<usize, _>(Out(&mut kept)), result)?;
        Ok(kept[0])
    }

    fn refuse_in_capture(&self) -> Result<()> {
        if !self.stream.is_capturing() {
            return Ok(());
        }
        let (call, name) =
            (self.kernel.name(), self.kernel.name().split('<').next().unwrap_or_default());
        let reason = format!(
            "`{name}` waits for its result, so it cannot be part of a graph\n\
             help: use `{name}::to`, which leaves the result in a buffer"
        );
        Err(Error::Capture { call, reason })
    }

    fn element_size(&self, param: usize) -> usize {
        match self.kernel.signature.params[param] {
            Param::Pointer { element_size, .. } => element_size,
            _ => 1,
        }
    }

    /// The number of elements that `pointer` has for the parameter `param`.
    fn count(&self, param: usize, pointer: &Arg<'_>) -> usize {
        pointer.extent().unwrap_or(0) / self.element_size(param)
    }

    fn name(&self, param: usize) -> &'static str {
        self.kernel.signature.params[param].name()
    }

    fn require_one(&self, param: usize, pointer: &Arg<'_>) -> Result<()> {
        let target = self.count(param, pointer);
        if target == 1 {
            return Ok(());
        }
        let (kernel, param) = (self.kernel.name(), self.name(param));
        let reason = format!(
            "`{param}` of `{kernel}` must have one element, and has {target}\nhelp: pass a slice such as `..1`"
        );
        Err(Error::LengthMismatch { source: 1, target, reason: Some(reason.into()) })
    }

    /// The length that all buffers of elements have. `result` is one too.
    fn length(&self, result: Option<&Arg<'_>>) -> Result<usize> {
        let buffers = self.operands.iter().enumerate().filter_map(|(param, it)| match &it.0 {
            Supply::Elements { pointer, .. } => Some((param, pointer)),
            _ => None,
        });
        let mut lengths = (buffers.chain(result.map(|it| (Self::RESULT, it))))
            .map(|(param, pointer)| (self.name(param), self.count(param, pointer)));
        let Some(first) = lengths.next() else {
            let reason = "none of its arguments has a length\n\
                          help: pass a buffer or a slice for at least one parameter that takes elements";
            return Err(Error::InvalidLaunch { kernel: self.kernel.name(), reason: reason.into() });
        };
        lengths.try_for_each(|it| require_same_length(self.kernel.name(), first, it))?;
        Ok(first.1)
    }

    /// The mask of the parameters that get `Indices`. Each must be among the `numbers`, and hold `length`
    /// positions.
    fn indices(&self, numbers: u32, length: usize) -> Result<u32> {
        let mut mask = 0;
        for (param, operand) in self.operands.iter().enumerate() {
            let Supply::Indices { last, name } = operand.0 else { continue };
            let problem = if numbers >> param & 1 == 0 {
                "but its CUDA type is no integer, `float` or `double`".to_owned()
            } else if length.saturating_sub(1) as u64 > last {
                format!("up to {}, but `{name}` counts only to {last}", length - 1)
            } else {
                mask |= 1 << param;
                continue;
            };
            let param = self.name(param);
            let reason =
                format!("`{param}` gets `Indices` {problem}\nhelp: declare it as a `size_t`");
            return Err(Error::InvalidLaunch { kernel: self.kernel.name(), reason });
        }
        Ok(mask)
    }

    /// Gives the kernel its slots, and launches it with at least `least_blocks`.
    #[track_caller]
    fn launch(self, length: usize, least_blocks: usize, ends: Ends<'a>) -> Result<()> {
        let stream = self.stream;
        let Tiling { threads, tile, partial_bytes, numbers } =
            self.kernel.signature.facts.tiling.expect("the kernel is an operation's");
        let (indices, blocks) =
            (self.indices(numbers, length)?, length.div_ceil(tile).max(least_blocks));
        let words = if blocks > 1 {
            (blocks + blocks / (FAN_IN - 1)) * partial_bytes.div_ceil(4)
        } else {
            0
        };
        let (in_graph, lease);
        let (slots, epoch) = if words == 0 {
            (null(), 0)
        } else if stream.is_capturing() {
            // The graph owns these, and zeroes them on each run.
            in_graph = stream.zeros::<u64>(words)?;
            (in_graph.region().into_arg(true), 1)
        } else {
            lease = stream.lease_slots(words * size_of::<u64>())?;
            (Arg::new(Source::Slots { bytes: lease.bytes }, lease.address), lease.epoch)
        };

        let mut args: [Arg<'_>; N] = std::array::from_fn(|_| null());
        let sizes: [usize; M] = std::array::from_fn(|param| self.element_size(param));
        for (param, OperandArg(supply)) in self.operands.into_iter().enumerate() {
            (args[param], args[M + param]) = match supply {
                Supply::Elements { pointer, is_written: false } => (pointer, unused(sizes[param])),
                Supply::Elements { pointer, .. } | Supply::Lookup(pointer) => (pointer, unused(1)),
                Supply::Fill(value) => (null(), value),
                Supply::Indices { .. } => (null(), unused(sizes[param])),
            };
        }
        let rest = [
            ends.result.unwrap_or_else(null),
            ends.initial.unwrap_or_else(|| unused(1)),
            ends.kept.unwrap_or_else(null),
            slots,
            Arg::value(&length),
            Arg::value(&indices),
            Arg::value(&epoch),
        ];
        args[2 * M..].iter_mut().zip(rest).for_each(|(arg, value)| *arg = value);
        // SAFETY: the caller of `new` vouches for the kernel and for the types of the arguments.
        unsafe { launch_checked(stream.launch(blocks, threads), self.kernel, &mut args) }
    }
}
