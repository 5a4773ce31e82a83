//! Work that a capture's closure runs at once: what makes the graph wrong, and what does not.

use cuda_runtime::{Buffer, Device, Error, Graph, In, InOut, Pinned, Result, Stream, cuda_kernel};

use crate::{affine, child, device, mix, refusal, slow_fill};

cuda_kernel! {
    __constant__ unsigned step, factor;
    __device__ unsigned total, untouched, limit;
    __device__ __noinline__ unsigned scaled(unsigned x) { return x * factor; }

    __global__ void add_step(unsigned *x) { *x += step; }
    __global__ void scale(unsigned *x) { *x = scaled(*x); }
    __global__ void count(unsigned *x) { total += min(*x, limit); }
    __device__ __noinline__ void touch() { untouched++; }
    __global__ void never_captured() { touch(); }
}

cuda_kernel! {
    __constant__ unsigned own_step;

    __global__ void add_own_step(unsigned *x) { *x += own_step; }
}

/// What a closure works on. The graph reads `read` and `input`, and writes `written` and `output`.
struct Memory {
    device: Device,
    side: Stream,
    read: Buffer<u32>,
    written: Buffer<u32>,
    other: Buffer<u32>,
    input: Pinned<u32>,
    output: Pinned<u32>,
}

impl Memory {
    fn new() -> Result<Self> {
        let device = device();
        Ok(Self {
            side: device.new_stream()?,
            read: device.upload(&[1, 1])?,
            written: device.upload(&[2])?,
            other: device.upload(&[3])?,
            input: device.pinned(1)?,
            output: device.pinned(1)?,
            device,
        })
    }

    /// Captures work on all but `other` and the second half of `read`, and then does `after`.
    fn capture(&mut self, after: Step) -> Result<Graph> {
        self.device.clone().capture(|stream| {
            stream.copy(&self.input, &mut self.written)?;
            mix(stream.threads(1), &mut self.written, self.read.slice(..1), 1)?;
            stream.copy(&self.written, &mut self.output)?;
            after(self)
        })
    }
}

type Step = fn(&mut Memory) -> Result<()>;

#[track_caller]
fn wrong_graph<T>(result: Result<T>, parts: &[&str]) {
    let error = refusal(result, &[parts, &["is not captured", "help: "]].concat());
    assert!(matches!(error, Error::Capture { .. }));
}

fn replay(device: &Device, graph: &Graph) -> Result<()> {
    // SAFETY: no test holds a reference into pinned memory here, and their buffers outlive the graph.
    unsafe { device.replay(graph) }
}

#[test]
fn a_variable_cannot_change_after_a_captured_launch_that_uses_it() -> Result<()> {
    let device = Device::simulator();
    let mut x = device.zeros(1)?;
    let mut attempt = |after: &dyn Fn() -> Result<()>| {
        // SAFETY: one thread uses one element.
        device.capture(|stream| unsafe {
            add_step(stream.launch(1, 1), &mut x)?;
            scale(stream.launch(1, 1), &mut x)?;
            count(stream.launch(1, 1), &mut x)?;
            after()
        })
    };
    wrong_graph(attempt(&|| step::GLOBAL.write(&device, &5)), &["`write` of `step`", "`add_step`"]);
    wrong_graph(attempt(&|| factor::GLOBAL.write(&device, &5)), &["`factor`", "`scale`"]);
    wrong_graph(attempt(&|| total::GLOBAL.write(&device, &5)), &["`total`", "`count`"]);
    wrong_graph(attempt(&|| total::GLOBAL.read(&device).map(drop)), &["`read` of `total`"]);
    wrong_graph(attempt(&|| step::GLOBAL.write(&device, &5).or(Ok(()))), &["`step`"]);
    attempt(&|| step::GLOBAL.read(&device).map(|value| assert_eq!(value, 0)))?;
    attempt(&|| limit::GLOBAL.read(&device).map(drop))?;
    attempt(&|| untouched::GLOBAL.write(&device, &5))?;
    attempt(&|| own_step::GLOBAL.write(&device, &5))?;
    attempt(&|| step::GLOBAL.write(&Device::simulator(), &5))?;
    step::GLOBAL.write(&device, &5)
}

#[test]
fn each_variable_can_be_written_before_its_first_captured_use() -> Result<()> {
    let device = device();
    let mut x = device.upload(&[1])?;
    // SAFETY: one thread uses one element.
    let graph = device.capture(|stream| unsafe {
        step::GLOBAL.write(&device, &2)?;
        add_step(stream.launch(1, 1), &mut x)?;
        factor::GLOBAL.write(&device, &10)?;
        scale(stream.launch(1, 1), &mut x)
    })?;
    replay(&device, &graph)?;
    assert_eq!(x.to_vec()?, [30]);
    Ok(())
}

#[test]
fn memory_cannot_be_used_at_once_in_conflict_with_captured_work() -> Result<()> {
    let steps: [(Step, &str); 13] = [
        (|it| it.read.copy_from_slice(&[9, 9]), "`copy_from_slice`"),
        (|it| it.written.copy_from_slice(&[9]), "`copy_from_slice`"),
        (|it| it.written.to_vec().map(drop), "`to_vec`"),
        (|it| it.written.copy_to_slice(&mut [0]), "`copy_to_slice`"),
        (|it| it.device.zero(&mut it.read), "`zero`"),
        (|it| it.side.copy(&it.written, &mut it.other), "`copy`"),
        (|it| it.side.copy(&it.other, &mut it.input), "`copy`"),
        (|it| it.side.copy(&Device::simulator().zeros(1)?, &mut it.written), "`copy`"),
        (|it| mix(it.device.threads(1), &mut it.read, In(&[9]), 1), "`mix`"),
        (|it| mix(it.device.threads(1), InOut(&mut [9]), &it.written, 1), "`mix`"),
        (
            |it| {
                it.input[0] = 9;
                Ok(())
            },
            "a write to a `Pinned`",
        ),
        (|it| it.other.copy_from_slice(&[it.output[0] + 3]), "a read of a `Pinned`"),
        (|it| it.side.lend_mut(&mut it.read).map(drop), "a loan"),
    ];
    let mut memory = Memory::new()?;
    for (step, call) in steps {
        wrong_graph(memory.capture(step), &[call, "same memory"]);
    }
    let Memory { read, written, other, .. } = memory;
    assert_eq!([read.to_vec()?, written.to_vec()?, other.to_vec()?].concat(), [1, 1, 2, 3]);
    Ok(())
}

#[test]
fn memory_can_be_used_at_once_without_a_conflict() -> Result<()> {
    let steps: [Step; 7] = [
        |it| it.read.to_vec().map(drop),
        |it| it.read.slice_mut(1..).copy_from_slice(&[9]),
        |it| it.other.copy_from_slice(&[9]),
        |it| it.side.copy(&it.input, &mut it.other),
        |it| mix(it.device.threads(1), InOut(&mut [9]), &it.read, 1),
        |it| it.device.upload(&it.input).map(drop),
        |it| it.device.synchronize(),
    ];
    let mut memory = Memory::new()?;
    for (value, step) in (0..).zip(steps) {
        let graph = memory.capture(step)?;
        memory.input[0] = value;
        replay(&memory.device, &graph)?;
        assert_eq!(*memory.output, [31 * value + 1]);
    }
    Ok(())
}

fn bump(on: &Stream, x: &mut Buffer<u32>) -> Result<()> {
    affine(on.threads(1), x, 1, 1, 1)
}

#[test]
fn a_launch_on_another_stream_cannot_overtake_a_captured_one() -> Result<()> {
    let device = device();
    let (side, mut x) = (device.new_stream()?, device.zeros(1)?);
    let inner = device.capture(|stream| bump(stream, &mut x))?;
    for outer in [&*device, &side] {
        let result =
            device.capture(|stream| bump(stream, &mut x).and_then(|()| bump(outer, &mut x)));
        wrong_graph(result, &["`affine`", "missing from the graph", "passes to the closure"]);
    }
    let replayed =
        device.capture(|stream| bump(stream, &mut x).and_then(|()| replay(&device, &inner)));
    wrong_graph(replayed, &["`replay`"]);
    assert_eq!(x.to_vec()?, [0]);
    Ok(())
}

#[test]
fn a_launch_that_may_prepare_the_data_gets_one_warning() {
    let ended =
        child::run("captures::a_launch_that_may_prepare_the_data_gets_one_warning", &[], || {
            let device = device();
            let mut x = device.zeros(1)?;
            for _ in 0..2 {
                let graph = device
                    .capture(|stream| bump(&device, &mut x).and_then(|()| bump(stream, &mut x)))?;
                replay(&device, &graph)?;
            }
            x.to_vec().map(|x| assert_eq!(x, [4]))
        });
    assert_eq!(ended.code, Some(0), "{ended:?}");
    assert_eq!(ended.stderr.matches("warning: ").count(), 1, "{ended:?}");
    assert!(ended.stderr.contains("`affine` is not captured"), "{ended:?}");
}

#[test]
fn a_graph_is_empty_only_if_its_closure_enqueued_nothing() -> Result<()> {
    let mut memory = Memory::new()?;
    let mut capture = |step: Step| memory.device.clone().capture(|_| step(&mut memory));
    let missed: [Step; 6] = [
        |it| bump(&it.side, &mut it.other),
        |it| it.device.zero(&mut it.other),
        |it| it.side.copy(&it.input, &mut it.other),
        |it| affine(it.device.threads(1), InOut(&mut [1]), 1, 1, 1),
        |it| affine(it.device.threads(1), &mut it.device.zeros(1)?, 1, 1, 1),
        |_| {
            let other = Device::simulator();
            affine(other.threads(1), &mut other.zeros(1)?, 1, 1, 1)
        },
    ];
    for step in missed {
        wrong_graph(capture(step), &["the graph is empty"]);
    }
    capture(|_| Ok(()))?;
    capture(|it| it.device.zeros::<u32>(1).and(it.device.upload(&[1u32])).map(drop)).map(drop)
}

#[test]
fn a_closure_can_prepare_the_memory_that_it_goes_on_to_capture() -> Result<()> {
    let device = device();
    let (mut sum, mut input) = (device.upload(&[7])?, device.pinned(1)?);
    let graph = device.capture(|stream| {
        device.zero(&mut sum)?;
        for value in [1, 2] {
            mix(stream.threads(1), &mut sum, &device.upload(&[value])?, 1)?;
        }
        let mut made = device.zeros(1)?;
        slow_fill(device.launch(1, 1), &mut made, 3, 0)?;
        mix(stream.threads(1), &mut sum, &made, 1)?;
        input[0] = 4;
        stream.copy(&input, &mut made)?;
        mix(stream.threads(1), &mut sum, &made, 1)
    })?;
    replay(&device, &graph)?;
    assert_eq!(sum.to_vec()?, [((31 + 2) * 31 + 3) * 31 + 4]);
    Ok(())
}

#[test]
fn another_thread_is_checked_only_once_it_adds_to_the_capture() -> Result<()> {
    fn elsewhere(work: impl FnOnce() -> Result<()> + Send) -> Result<()> {
        std::thread::scope(|scope| scope.spawn(work).join().unwrap())
    }
    let device = device();
    let (mut x, mut y) = (device.zeros(1)?, device.zeros(1)?);
    let graph = device.capture(|stream| {
        affine(stream.threads(1), &mut x, 1, 1, 1)?;
        elsewhere(|| affine(device.threads(1), &mut y, 1, 5, 1))
    })?;
    replay(&device, &graph)?;
    assert_eq!([x.to_vec()?, y.to_vec()?], [[1], [5]]);

    let captured = device.capture(|stream| {
        elsewhere(|| {
            // SAFETY: one thread uses one element.
            unsafe { add_own_step(stream.launch(1, 1), &mut x) }?;
            own_step::GLOBAL.write(&device, &1)
        })
    });
    wrong_graph(captured, &["`own_step`"]);
    Ok(())
}

#[test]
fn a_capture_inside_another_checks_both() -> Result<()> {
    let device = device();
    let (mut x, mut y) = (device.zeros::<u32>(1)?, device.zeros::<u32>(1)?);
    device.capture(|outer| {
        outer.zero(&mut x).and(device.capture(|inner| inner.zero(&mut y))).map(drop)
    })?;
    let captured = device.capture(|outer| {
        outer.zero(&mut x)?;
        device.capture(|inner| inner.zero(&mut y))?;
        x.copy_from_slice(&[1])
    });
    wrong_graph(captured, &["same memory"]);
    Ok(())
}
