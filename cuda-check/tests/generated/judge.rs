//! Holds a checked kernel to what the simulator finds in the same kernel unchecked.
//!
//! 1. The simulator's bounds check never fires on the checked kernel, which never traps either.
//! 2. If the unchecked kernel goes out of bounds or traps, the checked one records a failure.
//! 3. If the unchecked kernel runs clean, the checked one records none, and gives the same results.
//! 4. A lone thread prints the same text, also if it goes on to fail.
//!
//! A wrong check is often wrong by little. So a trial searches for the least size of one object with which
//! the unchecked kernel runs clean, and launches with that size and with one byte less.

use cuda_check::__private::{self as pass, Checked, Handle, Parameter, Request, check};
use cuda_sim::__private::{Access, FaultKind, Settings};

use crate::choices::Choices;
use crate::kernels::{Kernel, Object, SLOT_BYTES, STRUCT_PARAM, Sizes};
use crate::launch::{Argument, Arguments, Loaded, Outcome, Record};

/// The size of an object that is not meant to be short.
const AMPLE: usize = 1024;
/// The steps that an unchecked kernel gets, since many loops never end.
const STEPS: u64 = 8000;
/// On the simulator, an address that is this far from its object may be in another.
const FAR: u64 = 1 << 18;
/// How many sets of scalars a kernel is launched with.
const ROUNDS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    SameResult,
    /// Both ran clean, but a race leaves the results open.
    BothClean,
    Caught,
    /// With one more byte, the kernel would have run clean.
    CaughtByOneByte,
    /// Nothing escaped, but the unchecked kernel shows no more: it hangs, or has some other fault.
    Undecided,
}

/// What a launch consists of, apart from the sizes of the objects.
#[derive(Clone, Debug)]
struct Round {
    blocks: u32,
    block: [u32; 3],
    /// In the order of the kernel's parameters.
    scalars: [i64; 5],
    /// The seed of each thread's wild number.
    wild: u64,
    lent: Access,
    is_empty_null: bool,
    /// The number of dimensions of each image.
    ranks: Option<[usize; 2]>,
}

impl Round {
    fn new(choices: &mut Choices<'_>, kernel: &Kernel) -> Round {
        let most = kernel.max_threads.unwrap_or(40);
        let shapes =
            [[1, 1, 1], [1, 1, 1], [most, 1, 1], [most, 1, 1], [2, most / 2, 1], [3, 1, 1]];
        let start = if choices.one_in(2) { choices.edge() } else { choices.between(-1, 3) };
        let mut count = if choices.one_in(5) { choices.edge() } else { choices.between(-1, 14) };
        let stride = match choices.below(6) {
            0 => choices.edge(),
            // Sixteen of these steps lead back to the start.
            1 => {
                count = choices.pick(&[16, 17, 48, 49]);
                1 << choices.between(60, 61)
            }
            _ => choices.between(-1, 3),
        };
        let mut ends = [start.wrapping_add(count), start.wrapping_sub(count)];
        if choices.one_in(8) {
            ends = [choices.edge(); 2];
        }
        Round {
            blocks: choices.pick(&[1, 1, 1, 2]),
            block: choices.pick(&shapes),
            scalars: [start, count, stride, ends[0], ends[1]],
            wild: choices.below(256) as u64,
            lent: if choices.one_in(4) { Access::SharedBorrow } else { Access::Write },
            is_empty_null: choices.one_in(2),
            ranks: kernel
                .ranks
                .map(|ranks| [8, 4].map(|it| ranks[usize::from(choices.one_in(it))])),
        }
    }

    fn threads(&self) -> u32 {
        self.blocks * self.block[0] * self.block[1]
    }

    fn arguments(&self, sizes: &Sizes) -> Arguments {
        static PATTERN: std::sync::LazyLock<Vec<u8>> =
            std::sync::LazyLock::new(|| (0..AMPLE).map(|it| (it % 251) as u8).collect());
        let contents = |object| PATTERN[..sizes[object as usize]].to_vec();
        let buffer = |object: Object, access| match sizes[object as usize] {
            0 if self.is_empty_null => Argument::Null,
            _ => Argument::Buffer(contents(object), access),
        };
        let mut random = fastrand::Rng::with_seed(self.wild);
        let mut slots = vec![0; SLOT_BYTES * self.threads() as usize];
        for slot in slots.chunks_mut(SLOT_BYTES) {
            let extremes = [0, -1, i64::MAX, i64::MIN, i32::MAX.into(), i32::MIN.into()];
            let wild = extremes.get(random.usize(..16)).copied().unwrap_or(random.i64(..));
            slot[..8].copy_from_slice(&wild.to_le_bytes());
        }
        let mut params = vec![
            Argument::Buffer(slots, Access::Write),
            buffer(Object::Input, Access::Const),
            buffer(Object::Either, self.lent),
            buffer(Object::Output, Access::Write),
        ];
        params.extend(self.scalars.map(|it| Argument::Value(it.to_le_bytes().to_vec())));
        params.push(Argument::Value(contents(Object::Struct)));
        let widths = [sizes[Object::Image as usize].max(1) as u32, 42];
        for (rank, width) in self.ranks.into_iter().flatten().zip(widths) {
            let extent =
                std::array::from_fn(|axis| if axis < rank { [width, 3, 2][axis] } else { 0 });
            params.push(Argument::Image(extent));
        }
        let shared_bytes = sizes[Object::Dynamic as usize] as u32;
        Arguments { blocks: self.blocks, block: self.block, shared_bytes, params }
    }
}

fn load(ptx: &str, is_checked: bool) -> Loaded {
    Loaded::new(ptx, "kernel", &["variable"], is_checked).unwrap_or_else(|it| panic!("{it}\n{ptx}"))
}

fn run(loaded: &Loaded, arguments: &Arguments, check_races: bool, step_limit: u64) -> Outcome {
    loaded
        .launch(arguments, Settings { check_races, step_limit, ..Settings::default() })
        .expect("the launch is valid")
}

fn is_clean(unchecked: &Loaded, round: &Round, sizes: &Sizes) -> bool {
    run(unchecked, &round.arguments(sizes), false, STEPS).fault.is_none()
}

/// The least size of `object` from `low` on at which a kernel runs clean, given that it does with `sizes`.
fn fit(mut sizes: Sizes, object: Object, mut low: usize, clean: impl Fn(&Sizes) -> bool) -> usize {
    let mut high = sizes[object as usize];
    while low < high {
        // Most fits are small.
        let middle = low + (high - low) / if high == AMPLE { 8 } else { 2 };
        sizes[object as usize] = middle;
        if clean(&sizes) { high = middle } else { low = middle + 1 }
    }
    high
}

fn checked(ptx: &str, has_images: bool) -> Checked {
    use Parameter::{Input, InputOrOutput, Output, Value};
    let handles = [Handle::Texture, Handle::Surface]
        .map(Parameter::Image)
        .repeat(2 * usize::from(has_images));
    let params = [&[Output, Input, InputOrOutput, Output][..], &[Value; 6], &handles].concat();
    let kernels = vec![pass::Kernel { symbol: "kernel", params, ..Default::default() }];
    let request = Request { kernels, read_only: vec!["fixed"], ..Request::default() };
    check(ptx, &request).unwrap_or_else(|refusals| panic!("{refusals:?}\n{ptx}"))
}

/// Generates one kernel, and judges some launches of it.
///
/// # Panics
///
/// If a property does not hold.
pub fn trial(choices: &mut Choices<'_>) -> Vec<Verdict> {
    let kernel = Kernel::generate(choices);
    let mut rounds: Vec<_> = (0..ROUNDS).map(|_| Round::new(choices, &kernel)).collect();
    let mut sizes: Sizes = [AMPLE; _];
    let mut unchecked = load(&kernel.reference(&sizes), false);

    // A size that is part of the code is fitted to one round only.
    let (object, mut is_one_short) = (choices.pick(&kernel.objects), false);
    if !object.is_sized_by_launch() {
        rounds.sort_by_key(|it| std::cmp::Reverse(it.threads()));
        if let Some(clean) = rounds.iter().position(|it| is_clean(&unchecked, it, &sizes)) {
            rounds.swap(0, clean);
            let least = fit(sizes, object, 1, |sizes| {
                is_clean(&load(&kernel.reference(sizes), false), &rounds[0], sizes)
            });
            is_one_short = least > 1 && !choices.one_in(3);
            sizes[object as usize] = least - usize::from(is_one_short);
            unchecked = load(&kernel.reference(&sizes), false);
        }
    }
    let source = kernel.source(&sizes);
    let Checked { ptx, sites, .. } = checked(&source, kernel.ranks.is_some());
    // Without this label the simulator runs the placeholders too, as a GPU does.
    let ptx = ptx.replace("$L__checked_start", "$start");
    let pair = Pair { checked: load(&ptx, true), unchecked, source, ptx, sites };

    let mut verdicts = Vec::new();
    for round in &rounds {
        let verdict = pair.judge(round, &sizes, std::mem::take(&mut is_one_short));
        verdicts.push(verdict);
        let (object, mut sizes) = (choices.pick(&kernel.objects), sizes);
        if !object.is_sized_by_launch() {
            continue;
        }
        if let Verdict::SameResult | Verdict::BothClean = verdict {
            let least = fit(sizes, object, 0, |sizes| is_clean(&pair.unchecked, round, sizes));
            for size in least.saturating_sub(1)..=least {
                sizes[object as usize] = size;
                verdicts.push(pair.judge(round, &sizes, size < least));
            }
        }
        if choices.one_in(3) {
            sizes[object as usize] = choices.pick(&[0, 0, 1, 3, 8, 20]);
            verdicts.push(pair.judge(round, &sizes, false));
        }
    }
    verdicts
}

struct Pair {
    unchecked: Loaded,
    checked: Loaded,
    source: String,
    /// The checked kernel.
    ptx: String,
    sites: String,
}

impl Pair {
    /// Whether the access may be in another object or another parameter, which the simulator allows.
    fn has_strayed(&self, record: Record, round: &Round) -> bool {
        let site = self.sites.lines().nth(record.site as usize).expect("a record names a site");
        let starts = site.split(' ').filter_map(|it| it.split(':').nth(1)?.parse::<i64>().ok());
        starts.map(|it| record.offset.wrapping_add(it)).any(|offset| {
            let has_neighbour = offset < 0 || round.ranks.is_some();
            offset.unsigned_abs() >= FAR || (record.object == STRUCT_PARAM && has_neighbour)
        })
    }

    fn judge(&self, round: &Round, sizes: &Sizes, is_one_short: bool) -> Verdict {
        let arguments = round.arguments(sizes);
        let expected = run(&self.unchecked, &arguments, false, STEPS);
        let steps = if expected.fault.is_none() { 20 * STEPS } else { 2 * STEPS };
        let found = run(&self.checked, &arguments, false, steps);
        let require = |holds: bool, mistake: &str| {
            let faults = [&expected, &found].map(|it| it.fault.as_ref().map(|it| it.to_string()));
            assert!(
                holds,
                "{}\n{}\n{mistake}\n{round:?}\nsizes: {sizes:?}\nunchecked: {:?}\nchecked: {:?}, {:?}",
                self.ptx, self.source, faults[0], faults[1], found.record
            );
        };
        let is_wrong = |outcome: &Outcome| {
            let kind = outcome.fault.as_ref().map(|it| it.kind);
            outcome.is_out_of_bounds() || matches!(kind, Some(FaultKind::Trap | FaultKind::Assert))
        };
        require(!is_wrong(&found), "something escaped");
        let has_strayed = found.record.is_some_and(|it| self.has_strayed(it, round));
        let is_alone = round.threads() == 1;
        if is_alone && !has_strayed && (expected.fault.is_none() || is_wrong(&expected)) {
            require(found.printed == expected.printed, "the printed text differs");
        }

        if is_wrong(&expected) {
            require(found.record.is_some() || found.fault.is_some(), "no failure was recorded");
            return match found.record {
                Some(_) if is_one_short => Verdict::CaughtByOneByte,
                Some(_) => Verdict::Caught,
                None => Verdict::Undecided,
            };
        }
        if expected.fault.is_some() || has_strayed {
            return Verdict::Undecided;
        }
        // With a race, the order of the lanes also decides whether memory is written before it is read.
        let is_open = found.fault.as_ref().is_some_and(|it| it.kind == FaultKind::Uninitialized);
        require(
            found.record.is_none() && (found.fault.is_none() || is_open),
            "a clean launch failed",
        );
        if found.memory == expected.memory && !is_open {
            return Verdict::SameResult;
        }
        let has_race = !is_alone && run(&self.unchecked, &arguments, true, STEPS).fault.is_some();
        require(has_race, "the memory differs, or was read before it was written");
        Verdict::BothClean
    }
}
