//! A property test: the short path of a launch does what the long path does.
//!
//! A seed gives a device with random limits, and a random program of launches. The program runs
//! once as in a launcher and once with the short path turned off. Both runs must leave the same
//! log: each result, each backend command, and the ordering state after each launch.
//!
//! Whoever adds an option of `Launch` or a kind of argument adds it to the generators here.

mod backend;

use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;

use super::arg::Arg;
use super::config::Launch;
use super::pointer::{In, InOut, Null, Out, pointer};
use super::steps::run;
use crate::backend::Failure;
use crate::code::{Condition, Expr, Image, Kernel, Module, Op, Param, Signature, kernel};
use crate::descriptor::Sampling;
use crate::device::Device;
use crate::element::opaque::{SurfaceObject, TextureObject};
use crate::element::{DevicePtr, Element};
use crate::error::{FaultKind, Result};
use crate::lock::lock;
use crate::memory::{self, Buffer};
use crate::stream::Stream;
use backend::LoggingBackend;

const SEEDS: u64 = 200;
const STEPS: usize = 40;
const LEN: usize = 4;

const IMAGES: &[Image] = &[Image::ptx("sm_75", "")];
static WITHOUT_VARIABLES: Module = Module::new("test", IMAGES).without_variables();
static READS_VARIABLES: Module = Module::new("test", IMAGES);
static WRITES_VARIABLES: Module = Module::new("test", IMAGES).with_device_variables(&[], &[]);

const FITS: &[Condition] = &[Condition {
    text: "x.len() >= n",
    expr: Expr::Binary(Op::Ge, &Expr::Len(0), &Expr::Param(2)),
}];

static KERNELS: [Kernel; 5] = [
    test_kernel(&WITHOUT_VARIABLES, &[], false),
    test_kernel(&WITHOUT_VARIABLES, &[], true),
    test_kernel(&READS_VARIABLES, FITS, false),
    test_kernel(&WRITES_VARIABLES, FITS, true),
    test_kernel(&WRITES_VARIABLES, &[], false),
];

const fn test_kernel(
    module: &'static Module,
    conditions: &'static [Condition],
    trusted: bool,
) -> Kernel {
    let params = &[
        Param::Pointer { name: "x", element_size: 4, is_const: false },
        Param::Pointer { name: "y", element_size: 4, is_const: false },
        Param::Signed { name: "n" },
        Param::Value { name: "value" },
    ];
    kernel(module, Signature { params, conditions, trusted, ..Signature::new("k") })
}

/// Stands for a struct whose first byte is padding.
#[derive(Clone, Copy)]
struct Padded(#[expect(dead_code)] [u8; 8]);

// SAFETY: it is bytes.
unsafe impl Element for Padded {
    const HAS_PADDING: bool = true;

    unsafe fn zero_padding(value: *mut Self) {
        // SAFETY: the byte lies within the value.
        unsafe { value.cast::<u8>().write(0) }
    }
}

fn rarely(rng: &mut Rng) -> bool {
    rng.u8(..10) == 0
}

fn random_sizes(rng: &mut Rng) -> (i32, i32, i32) {
    let mut size = |usual| match rng.u8(..100) {
        0 => [-1, 0, i32::MAX][rng.usize(..3)],
        1..12 => rng.i32(1..9),
        _ => rng.i32(1..=usual),
    };
    (size(4), size(1), size(1))
}

fn random_launch<'a>(rng: &mut Rng, stream: &'a Stream) -> Launch<'a> {
    let extent = random_sizes(rng);
    let mut launch = match rng.u8(..6) {
        0 => stream.threads(extent),
        _ => stream.launch(extent, random_sizes(rng)),
    };
    if rng.u8(..4) == 0 {
        launch = launch.shared_bytes(if rarely(rng) { usize::MAX } else { rng.usize(..8) });
    }
    if rarely(rng) {
        launch = launch.cluster(random_sizes(rng));
    }
    if rarely(rng) { launch.cooperative() } else { launch }
}

/// What one pointer parameter can be given.
struct Memory {
    buffer: Buffer<u32>,
    on_other_device: Buffer<u32>,
    host: [u32; LEN],
}

impl Memory {
    fn random_arg(&mut self, rng: &mut Rng) -> Arg<'_> {
        let start = rng.usize(..=LEN);
        let part = start..rng.usize(start..=LEN);
        match rng.u8(..40) {
            0 => pointer::<u32, _>(&self.on_other_device),
            1 => pointer::<u32, _>(In(&self.host[part])),
            2 => pointer::<u32, _>(Out(&mut self.host[part])),
            3 => pointer::<u32, _>(InOut(&mut self.host[part])),
            4..6 => pointer::<u32, _>(Null),
            6..8 => pointer::<u32, _>(DevicePtr::<u32>::from_address(64)),
            8..16 => pointer::<u32, _>(self.buffer.slice(part)),
            16..24 => pointer::<u32, _>(self.buffer.slice_mut(part)),
            24..32 => pointer::<u32, _>(&self.buffer),
            _ => pointer::<u32, _>(&mut self.buffer),
        }
    }
}

/// What a parameter can be given for a texture or a surface.
struct Handles {
    image: memory::Image<u32>,
    _on_other_device: memory::Image<u32>,
    /// The texture and the surface of `image`, and then handles that no checked launch takes.
    values: [u64; 5],
}

impl Handles {
    fn new(device: &Device, other: &Device) -> Result<Self> {
        let (image, on_other_device) = (device.image((3, 2))?, other.image(1)?);
        let (texture, dropped) =
            (image.texture(Sampling::default())?, device.image::<u8>(1)?.surface()?);
        let values = [texture.0, image.surface()?.0, on_other_device.surface()?.0, dropped.0, 7];
        Ok(Self { image, _on_other_device: on_other_device, values })
    }

    fn random_arg(&self, rng: &mut Rng) -> Arg<'static> {
        let kind = rng.usize(..2);
        let value = self.values[if rng.bool() { kind } else { rng.usize(..self.values.len()) }];
        if kind == 0 {
            Arg::texture(&TextureObject(value))
        } else {
            Arg::surface(&SurfaceObject(value))
        }
    }
}

struct Program<const SHORT_PATH: bool> {
    rng: Rng,
    backend: Arc<LoggingBackend>,
    device: Device,
    memory: [Memory; 2],
    handles: Handles,
}

impl<const SHORT_PATH: bool> Program<SHORT_PATH> {
    /// The log of the seed's program, and how many of its launches took `Backend::try_launch`.
    fn run(seed: u64) -> Result<(Vec<String>, usize)> {
        let mut rng = Rng::with_seed(seed);
        let backend = Arc::new(LoggingBackend::new(&mut rng, 0));
        let device = Device::new(backend.clone())?;
        let other = Device::new(Arc::new(LoggingBackend::new(&mut rng, 1)))?;
        let streams = [Stream::clone(&device), device.new_stream()?, device.new_stream()?];
        let memory = || -> Result<_> {
            Ok(Memory {
                buffer: device.zeros(LEN)?,
                on_other_device: other.zeros(LEN)?,
                host: [0; LEN],
            })
        };
        let handles = Handles::new(&device, &other)?;
        let mut program = Self { rng, backend, handles, memory: [memory()?, memory()?], device };
        for _ in 0..STEPS {
            let stream = &streams[program.rng.usize(..streams.len())];
            match program.rng.u8(..12) {
                0 => program.note(format!("synchronized: {:?}", stream.synchronize())),
                1 => program.capture(stream),
                _ => program.launch(stream),
            }
        }
        let log = lock(&program.backend.log).clone();
        Ok((log, program.backend.short_launches.load(Relaxed)))
    }

    fn note(&self, line: String) {
        lock(&self.backend.log).push(line);
    }

    /// Launches inside a capture and beside it.
    fn capture(&mut self, stream: &Stream) {
        let graph = stream.capture(|capturing| {
            for _ in 0..3 {
                let is_beside = self.rng.u8(..4) == 0;
                self.launch(if is_beside { stream } else { capturing });
            }
            Ok(())
        });
        self.note(format!("captured: {graph:?}"));
    }

    fn launch(&mut self, stream: &Stream) {
        let rng = &mut self.rng;
        *lock(&self.backend.launch_outcome) = match rng.u8(..100) {
            0 => {
                Err(Failure::Fault { kind: FaultKind::Trap, report: "a trap".into(), launch: None })
            }
            1..4 => Err(Failure::Driver { call: "launch", code: 1, description: "no".into() }),
            _ => Ok(()),
        };
        let (launch, kernel) = (random_launch(rng, stream), &KERNELS[rng.usize(..KERNELS.len())]);
        let (n, number, padded) = (rng.i64(-1..=LEN as i64), rng.u64(..), Padded([7; 8]));
        let value = match rng.u8(..10) {
            0 => Arg::value(&padded),
            1 => self.handles.random_arg(rng),
            _ => Arg::value(&number),
        };
        let [x, y] = &mut self.memory;
        let mut args = [x.random_arg(rng), y.random_arg(rng), Arg::value(&n), value];
        let (is_checked, location) = (!kernel.signature.trusted && rng.bool(), Location::caller());
        // SAFETY: the arguments match the parameters, and the backend runs nothing.
        let result = unsafe {
            if is_checked {
                run::<SHORT_PATH, true, 4>(&launch, kernel, &mut args, location)
            } else {
                run::<SHORT_PATH, false, 4>(&launch, kernel, &mut args, location)
            }
        };
        drop(args);
        self.note(format!("result: {result:?}"));
        self.note_ordering_state();
    }

    /// Notes the launches in flight, and the tickets that each access to an element would wait for
    /// or collect failed checks from.
    fn note_ordering_state(&self) {
        let tracker = self.device.context().tracker();
        let mut tickets = Vec::new();
        let elements = self.memory.iter().flat_map(|Memory { buffer, .. }| {
            (0..LEN).map(move |index| buffer.slice(index..=index).region())
        });
        for region in elements.chain([self.handles.image.region()]) {
            for access in [region.access(false), region.access(true)] {
                let conflicts = tracker.ledger.unfinished_conflicts(access).into_iter();
                tickets
                    .push(Vec::from_iter(conflicts.map(|(on, ticket)| (ticket, on.submitted()))));
                let writers = tracker.ledger.lineage.writers(access).into_iter();
                tickets
                    .push(Vec::from_iter(writers.map(|it| (it.ticket, it.timeline.submitted()))));
            }
        }
        self.note(format!("state: {tickets:?} {:?}", tracker.in_flight.unfinished()));
    }
}

#[test]
fn the_short_path_agrees_with_the_long_path() -> Result<()> {
    let (mut all_lines, mut short_launches) = (Vec::new(), 0);
    for seed in 0..SEEDS {
        let (short, long) = (Program::<true>::run(seed)?, Program::<false>::run(seed)?);
        for (line, (short, long)) in short.0.iter().zip(&long.0).enumerate() {
            assert_eq!(short, long, "line {line} of seed {seed}");
        }
        assert_eq!((short.0.len(), long.1), (long.0.len(), 0), "seed {seed}");
        short_launches += short.1;
        all_lines.extend(long.0);
    }

    // The programs must reach both sides of every check, or their agreement says little.
    assert!(short_launches > 500, "{short_launches}");
    for expected in [
        "a size cannot be negative",
        "threads is over the device's limit",
        "block.z is",
        "grid.y is",
        "registers a thread",
        "of static shared memory",
        "does not divide",
        "a cooperative grid must fit",
        "trusted only in one dimension",
        "it requires `x.len() >= n`",
        "belongs to GPU 1",
        "the image for `value`",
        "has been dropped",
        "and not its surface",
        "no texture of an `Image`",
        "is not captured",
        "cannot be part of a graph",
        "a trap",
        "launch failed",
        "opt in",
        "hidden [",
        "wait StreamId",
        "captured: Ok",
    ] {
        assert!(all_lines.iter().any(|line| line.contains(expected)), "nothing says {expected:?}");
    }
    Ok(())
}
